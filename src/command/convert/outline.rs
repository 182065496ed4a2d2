//! All that the first pass settles, as one process tells another.

use serde::{Deserialize, Serialize};

use crate::store::ledger::Catalog;

#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    /// Without `name` or `[tables]`, there is one for each root.
    pub feeds: Vec<FeedOutline>,
    /// The `loaded_at` of every row.
    pub now: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FeedOutline {
    pub catalog: Catalog,
    /// The default tables have every `_type` and `_extra`, and not only those that the model foresees.
    pub has_spare_columns: bool,
}
