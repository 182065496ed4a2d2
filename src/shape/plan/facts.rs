//! What keeps facts joined to a dimension that arrives late: placeholders, and columns that follow late versions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::shape::feed::Missing;

/// The `_hash` of a placeholder in a managed table. No row has this checksum.
pub const PLACEHOLDER_HASH: [u8; 32] = [0; 32];

/// A fact's column that follows the versions of an `scd2` table. The ledger stores this as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Follower {
    pub column: String,
    pub dimension: String,
    /// The dimension's column that `column` takes its value from.
    pub value: String,
    /// The fact's column with its time.
    pub as_of: String,
    pub timezone: Option<String>,
    pub missing: Missing,
    pub link: FactLink,
}

/// How a stored fact shows which key of the dimension it belongs to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FactLink {
    /// This column has the id of one of the key's versions.
    Id(String),
    /// The fact has a value for each column of the dimension's key.
    Key(BTreeMap<String, KeyPart>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyPart {
    Column(String),
    Constant(String),
}
