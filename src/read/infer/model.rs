//! Builds a model from the shapes. In that model, children come in any order and nothing is required.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::prose::{Reachable, ShapeReach};
use super::shapes::{ElementShape, ShapeKey, TableGroup};
use super::{InferenceRules, Shapes, ValueKind};
use crate::read::model::{
    AttributeUse, Content, ContentModel, Element, ElementId, Model, ModelOrigin, Name, Occurs, Particle,
    ProcessContents, SeenValues, SimpleType, Term, Type, TypeId, Wildcard,
};

/// The key of a childless type that has no table group, which keeps it apart from same-named elements with children.
const PLAIN: &str = "plain";

impl Shapes {
    pub fn model(&self, rules: &InferenceRules) -> Model {
        let Reachable { shapes: reached, rows_in_prose } = self.reachable(rules);
        let repeating = reached.iter().filter(|(_, reach)| reach.repeats && rules.folds && !rules.tells_places_apart);
        let repeat_everywhere = repeating.filter_map(|(&index, _)| NameKind::of(self, index)).collect();
        let builder = ModelBuilder { shapes: self, rules, reached, rows_in_prose, repeat_everywhere };
        let mut model = Model::new();
        model.origin = if rules.folds { ModelOrigin::Inference } else { ModelOrigin::Scan };
        model.prefixes.extend(self.prefixes.clone());
        for (index, (key, shape)) in self.shapes.iter().enumerate() {
            let element = Element::new(key.name.clone(), TypeId(model.types.len()));
            model.elements.push(Element { nillable: true, ..element });
            model.types.push(builder.type_of(index, key, shape));
        }
        model.global_elements =
            self.roots.iter().filter_map(|root| Some((root.clone(), ElementId(self.root_index(root)?)))).collect();
        model
    }
}

/// A shape's index is also the id of its element.
struct ModelBuilder<'a> {
    shapes: &'a Shapes,
    rules: &'a InferenceRules,
    reached: IndexMap<usize, ShapeReach<'a>>,
    rows_in_prose: HashMap<usize, Vec<usize>>,
    repeat_everywhere: HashSet<NameKind<'a>>,
}

/// A name that is used both with and without children is of two kinds.
#[derive(PartialEq, Eq, Hash)]
struct NameKind<'a> {
    name: &'a Name,
    has_children: bool,
}

impl<'a> NameKind<'a> {
    fn of(shapes: &'a Shapes, index: usize) -> Option<Self> {
        let (key, shape) = shapes.shapes.get_index(index)?;
        Some(Self { name: &key.name, has_children: !shape.children.is_empty() })
    }
}

impl ModelBuilder<'_> {
    fn type_of(&self, index: usize, key: &ShapeKey, shape: &ElementShape) -> Type {
        let attribute = |name: &Name| {
            let kind = shape.attribute_kinds.get(name).copied();
            let seen = shape.seen_attributes.get(name).copied().unwrap_or_default();
            let simple = self.simple_type(kind, seen, name, Some(&key.name));
            AttributeUse { name: name.clone(), simple, required: false, value_constraint: None }
        };
        let content = match shape {
            ElementShape { is_markup: true, .. } => self.content(&self.prose_particle(index), true),
            ElementShape { children, .. } if !children.is_empty() => {
                self.content(&self.children_particle(key, shape), shape.has_text)
            }
            ElementShape { has_text: false, attributes, .. } if !attributes.is_empty() => Content::Empty,
            _ => Content::Simple(self.simple_type(shape.text_kind, shape.seen_text, &key.name, key.parent.as_ref())),
        };
        let named_after = if let Some(TableGroup::Under(parent)) = &shape.table { Some(parent.clone()) } else { None };
        let table_key = match &named_after {
            Some(parent) => format!("under {parent}"),
            None if self.rules.folds && shape.table.is_none() && shape.children.is_empty() => PLAIN.to_owned(),
            None => String::new(),
        };
        Type {
            key: table_key,
            attributes: shape.attributes.iter().map(attribute).collect(),
            content,
            is_opaque: shape.is_markup,
            seen: shape.seen,
            named_after,
            ..Type::default()
        }
    }

    /// For an element or attribute called `value`, the name of its `holder` decides whether numbers are identifiers.
    fn simple_type(
        &self,
        kind: Option<ValueKind>,
        seen: SeenValues,
        name: &Name,
        holder: Option<&Name>,
    ) -> Arc<SimpleType> {
        let label = if name.local.eq_ignore_ascii_case("value") { holder.unwrap_or(name) } else { name };
        let kind = match kind {
            Some(ValueKind::LocalDateTime) if self.rules.has_types && !self.rules.has_local_times => {
                ValueKind::DateTime
            }
            Some(kind) if self.rules.has_types => kind.under_name(&label.local),
            _ => ValueKind::Text,
        };
        if kind == ValueKind::Text && !seen.has_empty {
            return SimpleType::string().clone();
        }
        Arc::new(SimpleType::scanned(kind.column_type(), seen))
    }

    fn children_particle(&self, key: &ShapeKey, shape: &ElementShape) -> Particle {
        let parts = shape.children.iter().filter_map(|(name, &repeats)| {
            let child = self.shapes.shapes.get_index_of(&ShapeKey::child(&key.name, name, self.rules))?;
            let has_rows_here = self.rules.folds && self.reached.get(&child).is_some_and(|reach| reach.repeats);
            let repeats =
                repeats || has_rows_here || self.repeat_everywhere.contains(&NameKind::of(self.shapes, child)?);
            let occurs = if repeats { Occurs::ANY } else { Occurs { min: 0, max: 1 } };
            Some(Particle { occurs, term: Term::Element(ElementId(child)) })
        });
        Particle { occurs: Occurs::ONCE, term: Term::All(parts.collect()) }
    }

    /// Any markup, among which the elements that get rows are declared.
    fn prose_particle(&self, index: usize) -> Particle {
        let rows = self.rows_in_prose.get(&index).into_iter().flatten().map(|&row| Term::Element(ElementId(row)));
        let terms = rows.chain([Term::Any(Wildcard::any(ProcessContents::Skip))]);
        let choices = terms.map(|term| Particle { occurs: Occurs::ONCE, term });
        Particle { occurs: Occurs::ANY, term: Term::Choice(choices.collect()) }
    }

    fn content(&self, particle: &Particle, is_mixed: bool) -> Content {
        let itself = |id: ElementId| {
            self.shapes.shapes.get_index(id.0).map(|(key, _)| (key.name.clone(), id)).into_iter().collect()
        };
        // A scan stops at a limit far below the size at which a content model is refused.
        let model = ContentModel::new(particle, is_mixed, &itself);
        Content::Elements(Arc::new(model.unwrap_or_else(|_| ContentModel::anything(ProcessContents::Skip))))
    }
}
