//! What a feed's settings ask of the scan and of the model that is built from it.

use std::sync::Arc;

use crate::value::NullValues;

#[derive(Debug, Clone, Default)]
pub struct InferenceRules {
    pub ignore_namespaces: bool,
    pub empty_as_null: bool,
    /// These texts do not count toward the type of a column.
    pub null_values: NullValues,
    /// Elements are told apart by their parents' names too, and a child that has never repeated is folded.
    pub folds: bool,
    /// Columns get the types of their values. Requires `folds`.
    pub has_types: bool,
    /// Unlike uses of a name get tables of their own, and a name repeats only under the parents where it has.
    pub tells_places_apart: bool,
    /// A column whose times have no zone gets none.
    pub has_local_times: bool,
    /// A child that stands between repeats of a sibling, or alone in a list, keeps its table.
    pub keeps_lists: bool,
    pub rows_in_prose: RowsInProse,
}

impl InferenceRules {
    /// A table in `[tables]` is refused once something in it repeats, and its checksums depend on its columns. So it gets
    /// the rules that change least with the data.
    pub fn for_written_tables(self) -> Self {
        Self {
            tells_places_apart: false,
            has_local_times: false,
            keeps_lists: false,
            rows_in_prose: RowsInProse::Never,
            ..self
        }
    }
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
