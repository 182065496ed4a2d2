//! Which of an XSD's global elements are the roots of a feed's documents, when there is no document to show it.

use std::collections::HashSet;

use crate::command::{self, Reading};
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::read::model::{ElementId, Model};
use crate::read::xsd;
use crate::shape::layout::{Growth, Layout};

pub fn layout(reading: &Reading, root: Option<&str>) -> Result<Layout> {
    let Some(model) = &reading.model else {
        return Err(Error::Usage("schema needs an XSD (--xsd or --feed), or sample files to scan".to_owned()));
    };
    let mut layout = Layout { prefix: reading.settings.keys().prefix.clone().unwrap_or_default(), ..Layout::default() };
    for root in roots(reading, model, root)? {
        let extended = layout.extend(model, root, &reading.options.limits, &mut Growth::default());
        extended.map_err(|violation| {
            Error::Usage(format!("{}; {}", violation.message, violation.hint.unwrap_or_default()))
        })?;
    }
    Ok(layout)
}

fn roots(reading: &Reading, model: &Model, wanted: Option<&str>) -> Result<Vec<ElementId>> {
    let (settings, globals) = (&reading.settings, || model.global_elements.iter());
    let named = |local: &str| {
        globals().filter(|(name, _)| *name.local == *local).map(|(_, &id)| id).collect::<Vec<ElementId>>()
    };
    if let Some(wanted) = wanted {
        let nearest = suggestion(wanted, globals().map(|(name, _)| &*name.local));
        let unknown = || Error::Usage(format!("--root: the XSD declares no root element {}{nearest}", Quoted(wanted)));
        return Some(named(wanted)).filter(|found| !found.is_empty()).ok_or_else(unknown);
    }
    let namespaces: Vec<String> = settings.keys().xsd.iter().filter_map(|path| xsd::target_namespace(path)).collect();
    let is_offered = |&id: &ElementId| {
        !model.element(id).is_abstract && namespaces.iter().any(|own| *own == *model.element(id).name.namespace)
    };
    let offered: Vec<ElementId> = globals().map(|(_, &id)| id).filter(is_offered).collect();
    let children = model.types.iter().flat_map(|own| own.children()).flat_map(|child| &child.places);
    let used: HashSet<ElementId> = children.map(|&(_, id)| id).collect();
    let is_top =
        |id: &ElementId| !used.contains(id) && !model.type_of(model.element(*id).type_id).children().is_empty();
    let of_record = settings.record_steps().and_then(|steps| Some(named(steps.first()?))).unwrap_or_default();
    let guesses =
        [command::mapped_roots(settings, model), of_record, offered.iter().copied().filter(is_top).collect(), offered];
    let none =
        || Error::Usage("the XSD declares no root element of its own; --root names one that it imports".to_owned());
    guesses.into_iter().find(|roots| !roots.is_empty()).ok_or_else(none)
}
