//! Checks of a feed's `[tables]` that need no database: against the XSD, and against the roots of a file.

use crate::error::Result;
use crate::limits::Limits;
use crate::problem::{Problem, Quoted, Violation, abbreviated_list, suggestion};
use crate::read::infer::Root;
use crate::read::model::{ElementId, Model, Name};
use crate::shape::feed::{OnUnknown, Settings};
use crate::shape::layout::{Layout, LayoutChanges, LayoutRules};
use crate::shape::plan::{self, ExtraColumns, NoDatabase, Plan, RootNames};

/// The XSD's roots that the feed's tables name.
pub fn mapped_roots(roots: &RootNames, model: &Model) -> Vec<ElementId> {
    let is_named = |name: &Name| roots.named.contains_key(&*name.local);
    model.global_elements.iter().filter(|(name, _)| is_named(name)).map(|(_, &root)| root).collect()
}

/// Returns a problem if no table takes rows from any of a file's roots, so that loading it would store nothing.
pub fn foreign_root(settings: &Settings, mapped: &RootNames, roots: &[Root]) -> Option<Problem> {
    let names = &mapped.named;
    let is_foreign =
        !names.is_empty() && !mapped.takes_any && roots.iter().all(|root| !names.contains_key(&*root.name.local));
    if !is_foreign {
        return None;
    }
    let root = roots.first()?;
    let taken = abbreviated_list(names.keys().map(|name| format!("<{name}>")));
    let message =
        format!("the root is <{}>, but the tables of {} take rows from {taken}", root.name.local, settings.file.path);
    // With no XSD to check it against, a near miss is more likely the feed's fault than the file's.
    let is_misspelt = !settings.has_xsd()
        && !settings.has_loose_paths
        && names.keys().any(|name| !suggestion(name, [&*root.name.local]).is_empty());
    Some(root.problem(Violation::new(if is_misspelt { "feed" } else { "root" }, message)))
}

/// Checks a feed's `[tables]` by themselves, and against the XSD if there is one.
pub fn check_feed(settings: &Settings, roots: &RootNames, model: Option<&Model>, limits: &Limits) -> Result<()> {
    let mut layout = Layout::default();
    let model = if settings.has_loose_paths { None } else { model };
    if let Some(model) = model {
        let mut possible = mapped_roots(roots, model);
        if roots.takes_any {
            let tops = model.top_elements();
            possible.extend(if tops.is_empty() { model.global_elements.values().copied().collect() } else { tops });
        }
        let rules = LayoutRules { limits: *limits, keeps_order: false };
        // An exceeded limit is reported later, for each file.
        if possible.into_iter().any(|root| layout.extend(model, root, rules, &mut LayoutChanges::default()).is_err()) {
            return Ok(());
        }
        check_roots(settings, roots, model)?;
    }
    plan::written_plan(&mut layout, settings, &mut NoDatabase, model.is_some())?;
    Ok(())
}

/// The columns that map undeclared content, or `None` unless a written plan keeps such content.
pub fn extra_columns(plan: &Plan, layout: &Layout, settings: &Settings) -> Option<ExtraColumns> {
    (settings.has_tables() && settings.on_unknown == OnUnknown::Keep).then(|| ExtraColumns::of(plan, layout.clone()))
}

fn check_roots(settings: &Settings, roots: &RootNames, model: &Model) -> Result<()> {
    let declared = || model.global_elements.keys().map(|name| &*name.local);
    match roots.named.iter().find(|(name, _)| !declared().any(|known| known == *name)) {
        Some((name, span)) => {
            let mut reason = format!("the XSD declares no root element {}", Quoted(name));
            if roots.named.len() > 1 {
                reason += " (xsd takes a list, and xmlstage init writes an XSD from samples)";
            }
            Err(settings.file.error(span.clone(), reason + &suggestion(name, declared())))
        }
        None => Ok(()),
    }
}
