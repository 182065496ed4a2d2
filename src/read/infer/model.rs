//! Makes a model of the shapes, in which children come in any order and nothing is required.

use std::collections::HashSet;
use std::sync::Arc;

use super::shapes::{Place, Shape};
use super::{Kind, Shapes};
use crate::read::model::{
    AttributeUse, Content, ContentModel, Element, ElementId, Model, Name, Occurs, Origin, Particle, Process,
    SimpleType, Term, Type, TypeId,
};

/// Under `infer`, the key of the types with no children, which share no table with the groups of their name.
const PLAIN: &str = "plain";

impl Shapes {
    /// `infers` says that its tables are to be folded and typed.
    pub fn model(&self, infers: bool) -> Model {
        let mut builder = Builder { shapes: self, infers, repeating: HashSet::new() };
        if infers {
            builder.repeating = builder.repeating_things();
        }
        let mut model = Model::new();
        model.origin = if infers { Origin::Inference } else { Origin::Scan };
        model.prefixes.extend(self.prefixes.clone());
        for (place, shape) in &self.shapes {
            let element = Element::new(place.name.clone(), TypeId(model.types.len()));
            model.elements.push(Element { nillable: true, ..element });
            model.types.push(builder.type_of(place, shape));
        }
        let element = |root: &Name| self.shapes.get_index_of(&Place { name: root.clone(), parent: None });
        model.global_elements =
            self.roots.iter().filter_map(|root| Some((root.clone(), ElementId(element(root)?)))).collect();
        model
    }
}

/// A name, and whether it is used for a group. A name that is used for plain text too is two things.
type Thing<'a> = (&'a Name, bool);

struct Builder<'a> {
    shapes: &'a Shapes,
    infers: bool,
    /// What repeats under one parent is a table under all.
    repeating: HashSet<Thing<'a>>,
}

impl<'a> Builder<'a> {
    fn child(&self, parent: &Place, name: &Name) -> Option<(ElementId, Thing<'a>)> {
        let place = Place { name: name.clone(), parent: self.infers.then(|| parent.name.clone()) };
        let (index, place, shape) = self.shapes.shapes.get_full(&place)?;
        Some((ElementId(index), (&place.name, !shape.children.is_empty())))
    }

    fn repeating_things(&self) -> HashSet<Thing<'a>> {
        let mut things = HashSet::new();
        for (place, shape) in &self.shapes.shapes {
            let repeating = shape.children.iter().filter(|(_, repeats)| **repeats);
            things.extend(repeating.filter_map(|(name, _)| self.child(place, name)).map(|(_, thing)| thing));
        }
        things
    }

    fn type_of(&self, place: &Place, shape: &Shape) -> Type {
        let attribute = |name: &Name| AttributeUse {
            name: name.clone(),
            simple: self.simple_type(shape.attribute_kinds.get(name).copied(), name, Some(&place.name)),
            required: false,
            preset: None,
        };
        let content = match shape {
            Shape { is_markup: true, .. } => Content::Elements(Arc::new(ContentModel::anything(Process::Skip))),
            Shape { children, .. } if !children.is_empty() => {
                Content::Elements(Arc::new(self.content_model(place, shape)))
            }
            Shape { has_text: false, attributes, .. } if !attributes.is_empty() => Content::Empty,
            _ => Content::Simple(self.simple_type(shape.text_kind, &place.name, place.parent.as_ref())),
        };
        Type {
            key: if self.infers && shape.children.is_empty() { PLAIN.to_owned() } else { String::new() },
            attributes: shape.attributes.iter().map(attribute).collect(),
            content,
            is_opaque: shape.is_markup,
            ..Type::default()
        }
    }

    /// What is called `value` is known by the name of its `holder`.
    fn simple_type(&self, kind: Option<Kind>, name: &Name, holder: Option<&Name>) -> Arc<SimpleType> {
        let telling = holder.filter(|_| name.local.eq_ignore_ascii_case("value")).unwrap_or(name);
        match kind.filter(|_| self.infers).map(|kind| kind.under_name(&telling.local)) {
            None | Some(Kind::Text) => SimpleType::string().clone(),
            Some(kind) => Arc::new(SimpleType::inferred(kind.column_type())),
        }
    }

    fn content_model(&self, place: &Place, shape: &Shape) -> ContentModel {
        let parts = shape.children.iter().filter_map(|(name, &repeats)| {
            let (element, thing) = self.child(place, name)?;
            let occurs =
                if repeats || self.repeating.contains(&thing) { Occurs::ANY } else { Occurs { min: 0, max: 1 } };
            Some(Particle { occurs, term: Term::Element(element) })
        });
        let all = Particle { occurs: Occurs::ONCE, term: Term::All(parts.collect()) };
        let itself = |id: ElementId| {
            self.shapes.shapes.get_index(id.0).map(|(place, _)| (place.name.clone(), id)).into_iter().collect()
        };
        // A scan stops at a limit far below the size at which a content model is refused.
        ContentModel::new(&all, shape.has_text, &itself).unwrap_or_else(|_| ContentModel::anything(Process::Skip))
    }
}
