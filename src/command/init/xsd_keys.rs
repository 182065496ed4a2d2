//! Finds the keys that an XSD declares for the elements of the samples.

use super::evidence::Evidence;
use super::tree::SampleField;
use crate::read::model::{ConstraintKind, ConstraintPath, Element, IdentityConstraint, Model, Name};

/// A key or a unique constraint that selects the elements at some path.
pub struct XsdKey<'a> {
    pub constraint: &'a IdentityConstraint,
    /// The depth of the element within which the values are unique. The root is at 1.
    pub scope_depth: usize,
}

/// Returns the constraints on each node, keys before unique constraints, and the widest scope first.
pub fn keys_by_node<'a>(evidence: &Evidence, models: &[&'a Model]) -> Vec<Vec<XsdKey<'a>>> {
    let keys_of = |node: usize| {
        let chain = std::iter::successors(Some(node), |&node| evidence.nodes[node].parent);
        let mut names: Vec<&Name> = chain.map(|node| &evidence.nodes[node].name).collect();
        names.reverse();
        let mut keys: Vec<XsdKey<'a>> = models.iter().flat_map(|model| keys_at(model, &names)).collect();
        keys.sort_by_key(|key| (key.constraint.kind != ConstraintKind::Key, key.scope_depth));
        keys
    };
    (0..evidence.nodes.len()).map(keys_of).collect()
}

fn keys_at<'a>(model: &'a Model, names: &[&Name]) -> Vec<XsdKey<'a>> {
    let mut keys = Vec::new();
    let mut element: Option<&'a Element> = None;
    for (index, &name) in names.iter().enumerate() {
        let declared = match element {
            None => model.global_elements.get(name).copied(),
            Some(parent) => {
                let types = model.with_derived_types(parent.type_id);
                let mut children = types.into_iter().flat_map(|id| model.type_of(id).children());
                children.find(|child| child.name == *name).map(|child| child.places[0].1)
            }
        };
        let Some(declared) = declared else { break };
        let constraints = element.insert(model.element(declared)).constraints.iter();
        let selects = |constraint: &&IdentityConstraint| {
            constraint.kind != ConstraintKind::KeyRef && constraint.selector.selects_element(&names[index + 1..])
        };
        keys.extend(constraints.filter(selects).map(|constraint| XsdKey { constraint, scope_depth: index + 1 }));
    }
    keys
}

impl XsdKey<'_> {
    /// The row's value for each of the key's fields, if it has them all.
    pub fn fields<'f, 'a>(&self, row: &'f [SampleField<'a>]) -> Option<Vec<&'f SampleField<'a>>> {
        let selects = |path: &ConstraintPath, field: &SampleField<'_>| match field.attribute {
            Some(attribute) => path.selects_attribute(&field.elements, attribute),
            None => path.selects_element(&field.elements),
        };
        let own = || row.iter().filter(|field| !field.path.starts_with(".."));
        self.constraint.fields.iter().map(|path| own().find(|field| selects(path, field))).collect()
    }
}
