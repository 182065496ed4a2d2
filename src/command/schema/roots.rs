//! Chooses a feed's root elements from the XSD's global elements, when there is no sample document.

use crate::error::{Error, Result};
use crate::ingest::{Reading, mapped_roots};
use crate::problem::{Quoted, suggestion};
use crate::read::model::{ElementId, Model};
use crate::read::xsd;
use crate::shape::layout::{Layout, LayoutChanges};

pub fn layout(reading: &Reading, root: Option<&str>) -> Result<Layout> {
    let Some(model) = &reading.model else {
        if reading.settings.has_loose_paths {
            return Ok(Layout::default());
        }
        return Err(Error::Usage("schema needs an XSD (--xsd or --feed), or sample files to scan".to_owned()));
    };
    let mut layout = Layout { prefix: reading.settings.keys().prefix.clone().unwrap_or_default(), ..Layout::default() };
    for root in roots(reading, model, root)? {
        let extended = layout.extend(model, root, &reading.options.limits, &mut LayoutChanges::default());
        extended.map_err(|violation| {
            Error::Usage(format!("{}; {}", violation.message, violation.hint.unwrap_or_default()))
        })?;
    }
    Ok(layout)
}

fn roots(reading: &Reading, model: &Model, wanted: Option<&str>) -> Result<Vec<ElementId>> {
    let settings = &reading.settings;
    let globals = || model.global_elements.iter();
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
        !model.element(id).is_abstract && namespaces.iter().any(|target| *target == *model.element(id).name.namespace)
    };
    let offered: Vec<ElementId> = globals().map(|(_, &id)| id).filter(is_offered).collect();
    let top_elements = model.top_elements().into_iter().filter(is_offered).collect();
    let of_record = settings.record_steps().and_then(|steps| Some(named(steps.first()?))).unwrap_or_default();
    let candidates = [mapped_roots(&reading.mapped_roots, model), of_record, top_elements, offered];
    let no_root =
        || Error::Usage("the XSD declares no root element of its own; --root names one that it imports".to_owned());
    candidates.into_iter().find(|roots| !roots.is_empty()).ok_or_else(no_root)
}
