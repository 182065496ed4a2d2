//! Bounds that keep a hostile or runaway file from exhausting the machine or the database.

use serde::{Deserialize, Serialize};

use crate::problem::Violation;

const VISITS_PER_NODE: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    pub depth: usize,
    pub value_mib: usize,
    /// How much text entities may add to a document, beyond five times its own size.
    pub entity_mib: usize,
    pub tables: usize,
    pub columns: usize,
    /// How much memory one expression of a mapping may use.
    pub expression_mib: usize,
    /// How many nodes a table's expressions may look at, beyond what grows in step with the document.
    pub million_visits: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            depth: 256,
            value_mib: 64,
            entity_mib: 8,
            tables: 2000,
            columns: 1500,
            expression_mib: 128,
            million_visits: 10,
        }
    }
}

impl Limits {
    /// For `rows`, which stores none of the default tables. Those of a filing with thousands of kinds of fact would
    /// exceed the usual limits.
    pub fn without_default_tables(self) -> Self {
        Self { tables: self.tables.max(20_000), columns: self.columns.max(20_000), ..self }
    }

    pub fn value_bytes(&self) -> usize {
        self.value_mib << 20
    }

    #[inline]
    pub fn expression_bytes(&self) -> usize {
        self.expression_mib << 20
    }

    #[cold]
    pub fn expression_too_large(&self) -> Violation {
        let message = format!("the expression would hold more than the memory limit of {} MiB", self.expression_mib);
        exceeded(message, "--max-expression-mib")
    }

    /// How many nodes so many expressions may look at, among the `nodes` that their rows wait for.
    #[inline]
    pub fn visits(&self, nodes: usize, expressions: usize) -> u64 {
        self.million_visits as u64 * 1_000_000 + nodes as u64 * (VISITS_PER_NODE + expressions as u64)
    }

    pub fn too_many_visits(&self) -> Violation {
        let message = format!(
            "an expression searches most of the document anew for each row, and is past the limit of {} million visits",
            self.million_visits
        );
        exceeded(message, "--max-million-visits")
            .further_hint("a test with = needs no search, as in [@id = current()/@ref]")
    }

    pub fn too_deep(&self) -> Violation {
        exceeded(format!("elements are nested past the depth limit of {} levels", self.depth), "--max-depth")
    }

    pub fn value_too_long(&self) -> Violation {
        exceeded(format!("a value is longer than the limit of {} MiB for one value", self.value_mib), "--max-value-mib")
    }

    pub fn entities_too_long(&self) -> Violation {
        let message = format!("entities add more text than the entity expansion limit of {} MiB", self.entity_mib);
        exceeded(message, "--max-entity-mib")
    }

    pub fn too_many_tables(&self) -> Violation {
        exceeded(format!("the feed needs more than the limit of {} tables", self.tables), "--max-tables")
    }

    pub fn too_many_columns(&self, element: &str) -> Violation {
        exceeded(
            format!("<{element}> needs more than the limit of {} columns for one element type", self.columns),
            "--max-columns",
        )
    }
}

fn exceeded(message: String, flag: &str) -> Violation {
    Violation::new("limit", message).hint(format!("{flag} raises the limit"))
}
