//! Chooses a feed's root elements from the XSD's global elements, when there is no sample document.

use crate::error::{Error, Result};
use crate::ingest::{CatalogDraft, Reading, mapped_roots};
use crate::problem::{Quoted, suggestion};
use crate::read::model::{ElementId, Model};
use crate::read::xsd;
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::Layout;

pub fn layout(reading: &Reading, wanted: &[String]) -> Result<Layout> {
    let Some(model) = &reading.model else {
        if reading.settings.has_loose_paths {
            return Ok(Layout::default());
        }
        return Err(Error::Usage("schema needs an XSD (--xsd or --feed), or sample files to scan".to_owned()));
    };
    let roots = match wanted {
        [] => default_roots(reading, model)?,
        _ => wanted.iter().map(|name| wanted_roots(model, name)).collect::<Result<Vec<_>>>()?.concat(),
    };
    let mut draft = CatalogDraft::new(FeedCatalog::default(), reading);
    draft.add_xsd_roots(model, &roots, reading).map_err(Error::refusal)?;
    draft.into_layout(reading)
}

fn roots_named(model: &Model, local: &str) -> Vec<ElementId> {
    model.global_elements.iter().filter(|(name, _)| *name.local == *local).map(|(_, &id)| id).collect()
}

fn wanted_roots(model: &Model, wanted: &str) -> Result<Vec<ElementId>> {
    let nearest = suggestion(wanted, model.global_elements.keys().map(|name| &*name.local));
    let unknown = || Error::Usage(format!("--root: the XSD declares no root element {}{nearest}", Quoted(wanted)));
    Some(roots_named(model, wanted)).filter(|found| !found.is_empty()).ok_or_else(unknown)
}

fn default_roots(reading: &Reading, model: &Model) -> Result<Vec<ElementId>> {
    let settings = &reading.settings;
    let namespaces: Vec<String> = settings.keys().xsd.iter().filter_map(|path| xsd::target_namespace(path)).collect();
    let is_offered = |&id: &ElementId| {
        !model.element(id).is_abstract && namespaces.iter().any(|target| *target == *model.element(id).name.namespace)
    };
    let offered: Vec<ElementId> = model.global_elements.values().copied().filter(is_offered).collect();
    let top_elements = model.top_elements().into_iter().filter(is_offered).collect();
    let of_record = settings
        .record_steps()
        .iter()
        .filter_map(|steps| steps.first())
        .flat_map(|root| roots_named(model, root))
        .collect();
    let candidates = [mapped_roots(&reading.mapped_roots, model), of_record, top_elements, offered];
    let no_root =
        || Error::Usage("the XSD declares no root element of its own; --root names one that it imports".to_owned());
    candidates.into_iter().find(|roots| !roots.is_empty()).ok_or_else(no_root)
}
