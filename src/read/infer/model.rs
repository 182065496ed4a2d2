//! Builds a model from the shapes. In that model, children come in any order and nothing is required.

use std::collections::HashSet;
use std::sync::Arc;

use super::shapes::{ElementShape, ShapeKey};
use super::{Shapes, ValueKind};
use crate::read::model::{
    AttributeUse, Content, ContentModel, Element, ElementId, Model, ModelOrigin, Name, Occurs, Particle,
    ProcessContents, SimpleType, Term, Type, TypeId,
};

/// Under `infer`, the key of childless types, which keeps them out of the table of same-named elements with children.
const PLAIN: &str = "plain";

impl Shapes {
    /// With `infers`, the model's tables are to be folded and typed.
    pub fn model(&self, infers: bool) -> Model {
        let mut builder = ModelBuilder { shapes: self, infers, repeating: HashSet::new() };
        if infers {
            builder.repeating = builder.repeating_uses();
        }
        let mut model = Model::new();
        model.origin = if infers { ModelOrigin::Inference } else { ModelOrigin::Scan };
        model.prefixes.extend(self.prefixes.clone());
        for (key, shape) in &self.shapes {
            let element = Element::new(key.name.clone(), TypeId(model.types.len()));
            model.elements.push(Element { nillable: true, ..element });
            model.types.push(builder.type_of(key, shape));
        }
        let element = |root: &Name| self.shapes.get_index_of(&ShapeKey { name: root.clone(), parent: None });
        model.global_elements =
            self.roots.iter().filter_map(|root| Some((root.clone(), ElementId(element(root)?)))).collect();
        model
    }
}

/// One use of an element name. A name that is used both with and without children has two uses.
#[derive(PartialEq, Eq, Hash)]
struct NameUse<'a> {
    name: &'a Name,
    has_children: bool,
}

struct ModelBuilder<'a> {
    shapes: &'a Shapes,
    infers: bool,
    /// An element that repeats under one parent is a table under every parent.
    repeating: HashSet<NameUse<'a>>,
}

impl<'a> ModelBuilder<'a> {
    fn child(&self, parent: &ShapeKey, name: &Name) -> Option<(ElementId, NameUse<'a>)> {
        let key = ShapeKey { name: name.clone(), parent: self.infers.then(|| parent.name.clone()) };
        let (index, key, shape) = self.shapes.shapes.get_full(&key)?;
        Some((ElementId(index), NameUse { name: &key.name, has_children: !shape.children.is_empty() }))
    }

    fn repeating_uses(&self) -> HashSet<NameUse<'a>> {
        let mut uses = HashSet::new();
        for (key, shape) in &self.shapes.shapes {
            let repeating = shape.children.iter().filter(|(_, repeats)| **repeats);
            uses.extend(repeating.filter_map(|(name, _)| self.child(key, name)).map(|(_, name_use)| name_use));
        }
        uses
    }

    fn type_of(&self, key: &ShapeKey, shape: &ElementShape) -> Type {
        let attribute = |name: &Name| AttributeUse {
            name: name.clone(),
            simple: self.simple_type(shape.attribute_kinds.get(name).copied(), name, Some(&key.name)),
            required: false,
            value_constraint: None,
        };
        let content = match shape {
            ElementShape { is_markup: true, .. } => {
                Content::Elements(Arc::new(ContentModel::anything(ProcessContents::Skip)))
            }
            ElementShape { children, .. } if !children.is_empty() => {
                Content::Elements(Arc::new(self.content_model(key, shape)))
            }
            ElementShape { has_text: false, attributes, .. } if !attributes.is_empty() => Content::Empty,
            _ => Content::Simple(self.simple_type(shape.text_kind, &key.name, key.parent.as_ref())),
        };
        Type {
            key: if self.infers && shape.children.is_empty() { PLAIN.to_owned() } else { String::new() },
            attributes: shape.attributes.iter().map(attribute).collect(),
            content,
            is_opaque: shape.is_markup,
            ..Type::default()
        }
    }

    /// For an element or attribute called `value`, the name of its `holder` decides whether numbers are identifiers.
    fn simple_type(&self, kind: Option<ValueKind>, name: &Name, holder: Option<&Name>) -> Arc<SimpleType> {
        let label = if name.local.eq_ignore_ascii_case("value") { holder.unwrap_or(name) } else { name };
        match kind.map(|kind| kind.under_name(&label.local)) {
            Some(kind) if self.infers && kind != ValueKind::Text => Arc::new(SimpleType::inferred(kind.column_type())),
            _ => SimpleType::string().clone(),
        }
    }

    fn content_model(&self, key: &ShapeKey, shape: &ElementShape) -> ContentModel {
        let parts = shape.children.iter().filter_map(|(name, &repeats)| {
            let (element, name_use) = self.child(key, name)?;
            let occurs =
                if repeats || self.repeating.contains(&name_use) { Occurs::ANY } else { Occurs { min: 0, max: 1 } };
            Some(Particle { occurs, term: Term::Element(element) })
        });
        let all = Particle { occurs: Occurs::ONCE, term: Term::All(parts.collect()) };
        let itself = |id: ElementId| {
            self.shapes.shapes.get_index(id.0).map(|(key, _)| (key.name.clone(), id)).into_iter().collect()
        };
        // A scan stops at a limit far below the size at which a content model is refused.
        ContentModel::new(&all, shape.has_text, &itself)
            .unwrap_or_else(|_| ContentModel::anything(ProcessContents::Skip))
    }
}
