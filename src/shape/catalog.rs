//! The catalog that the ledger stores for each feed.

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::read::infer::Shapes;

/// What a feed knows about its documents and tables. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FeedCatalog {
    pub layout: Layout,
    /// What the files loaded with no XSD have shown.
    pub shapes: Shapes,
}
