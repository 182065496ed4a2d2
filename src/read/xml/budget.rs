//! Limits entity expansion, so that a small document cannot exhaust memory or time.

use crate::limits::Limits;
use crate::problem::{Quoted, Violation};

const MAX_NESTED: usize = 32;

/// Counts the text that entities and attribute defaults add.
#[derive(Debug, Clone)]
pub struct ExpansionBudget {
    pub limits: Limits,
    /// The bytes of the document read so far. The allowance grows with them, as a long document may use many entities.
    pub document_bytes: usize,
    pub spent: usize,
    open: Vec<String>,
}

impl ExpansionBudget {
    pub fn new(limits: Limits, document_bytes: usize) -> Self {
        Self { limits, document_bytes, spent: 0, open: Vec::new() }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Violation> {
        // Empty entities are charged too, since expanding them takes time.
        self.spent += bytes.max(4);
        if self.spent > (self.limits.entity_mib << 20) + 5 * self.document_bytes {
            return Err(self.limits.entities_too_long());
        }
        Ok(())
    }

    pub fn enter(&mut self, name: &str, text: &str) -> Result<(), Violation> {
        let message = if self.open.iter().any(|open| open == name) {
            format!("the entity {} refers to itself, so its expansion has no limit", Quoted(name))
        } else if self.open.len() == MAX_NESTED {
            format!("entity references are nested past the limit of {MAX_NESTED} levels")
        } else {
            self.open.push(name.to_owned());
            return self.spend(text.len());
        };
        Err(Violation::new("limit", message))
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}
