//! The catalog of a feed.

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::read::infer::Shapes;

/// What a feed knows about its documents and tables. A stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub layout: Layout,
    /// What the files loaded with no XSD have shown.
    pub shapes: Shapes,
}
