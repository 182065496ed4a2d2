//! The table keys `pages` and `former_key`, as written.

use indexmap::IndexMap;
use serde::Deserialize;

use super::OneOrMany;

/// The rows of a table are the pages of documents.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PagesSection {
    pub number: String,
    pub last: String,
    pub within: Option<String>,
}

/// How the rows that were stored before the key gained a column are recognised.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormerKeySection {
    pub columns: OneOrMany,
    #[serde(default)]
    pub cases: Vec<FormerCaseSection>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormerCaseSection {
    pub same: OneOrMany,
    pub sent: IndexMap<String, OneOrMany>,
    pub stored: IndexMap<String, OneOrMany>,
    pub not_stored: IndexMap<String, OneOrMany>,
}
