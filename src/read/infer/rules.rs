//! What a feed's settings ask of the scan and of the model that is built from it.

use std::sync::Arc;

#[derive(Debug, Clone, Default)]
pub struct InferenceRules {
    pub ignore_namespaces: bool,
    pub empty_as_null: bool,
    /// Elements are told apart by their parents' names too, and a child that has never repeated is folded.
    pub folds: bool,
    /// Columns get the types of their values. Requires `folds`.
    pub has_types: bool,
    /// A column whose times have no zone gets none.
    pub has_local_times: bool,
    /// A child that stands between repeats of a sibling, or alone in a list, keeps its table.
    pub keeps_lists: bool,
    pub rows_in_prose: RowsInProse,
}

/// Which of the elements within running text get rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum RowsInProse {
    #[default]
    Never,
    /// The elements that have a table elsewhere.
    WithTables,
    /// The elements with these local names.
    Named(Vec<Arc<str>>),
}
