//! Finds the stored columns that an edited feed no longer fills.

use crate::problem::{Position, Problem, Violation};
use crate::store::merge::target::Target;

/// A warning for each abandoned column. Only the merge that stores the new mapping warns, so each warning appears once.
pub fn abandoned_columns(target: &Target<'_>) -> Vec<Problem> {
    let Some(new) = &target.revision.mapping else { return Vec::new() };
    let was_mapped = |name: &str| match &target.revision.old_mapping {
        Some(old) => old.columns.contains_key(name),
        None => target.plan.user_table().is_none(),
    };
    // Columns such as `_extra` come and go with the files.
    let names = target.table.columns().map(|column| column.name.as_str()).filter(|name| !name.starts_with('_'));
    let warning = |name: &str| {
        let message = "the column is no longer mapped, so stored rows keep their old values and new rows get none";
        Violation::new("column", message).at(Position::default(), format!("{}.{name}", target.plan.name))
    };
    names.filter(|name| was_mapped(name) && !new.columns.contains_key(*name)).map(warning).collect()
}
