//! The counts and warnings that a merge reports.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::changes::{Counts, TableCounts};
use crate::problem::{Position, Problem, Violation, Warnings};
use crate::table::TableName;

/// The writes that the database silently skipped, because of a trigger, a policy or `ON CONFLICT IGNORE`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredWrites {
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
}

impl AddAssign for IgnoredWrites {
    fn add_assign(&mut self, more: Self) {
        self.inserts += more.inserts;
        self.updates += more.updates;
        self.deletes += more.deletes;
    }
}

impl IgnoredWrites {
    fn warning(self, table: &str, path: &str) -> Problem {
        let kinds = [(self.inserts, "insert"), (self.updates, "update"), (self.deletes, "delete")];
        let kinds = kinds.into_iter().filter(|&(count, _)| count > 0);
        let kinds: Vec<String> =
            kinds.map(|(count, verb)| format!("{verb} {count} row{}", if count == 1 { "" } else { "s" })).collect();
        let message = format!(
            "the database did not {} of {table}, and gave no error; a trigger, a policy or ON CONFLICT IGNORE may be why",
            kinds.join(" or ")
        );
        Violation::new("ignored", message).at(Position::default(), if path.is_empty() { table } else { path })
    }
}

/// The result of a merge. Tables are keyed by name.
#[derive(Debug, Default)]
pub struct MergeResult {
    pub tables: TableCounts,
    /// The counts of each load, which only the merge of a group needs.
    pub(super) by_load: BTreeMap<i64, TableCounts>,
    /// By load id.
    pub warnings: BTreeMap<i64, Warnings>,
    /// Only tables with ignored writes have an entry.
    pub(super) ignored: IndexMap<String, IgnoredWrites>,
}

impl MergeResult {
    pub(super) fn counts(&mut self, table: &TableName) -> &mut Counts {
        self.tables.entry(table.to_string()).or_default()
    }

    pub(super) fn counts_of_load(&mut self, load_id: i64, table: &TableName) -> &mut Counts {
        self.by_load.entry(load_id).or_default().entry(table.to_string()).or_default()
    }

    pub(super) fn warn(&mut self, load_id: i64, warning: Problem) {
        self.warnings.entry(load_id).or_default().push(warning);
    }

    pub(super) fn add_ignored(&mut self, table: &TableName, more: IgnoredWrites) {
        if more != IgnoredWrites::default() {
            *self.ignored.entry(table.to_string()).or_default() += more;
        }
    }

    /// Subtracts a table's ignored writes from its counts, and warns of them. `path` is the XML path of the table's
    /// rows.
    pub(super) fn report_ignored(&mut self, load_id: i64, table: &TableName, path: &str) {
        let name = table.to_string();
        let Some(ignored) = self.ignored.shift_remove(&name) else { return };
        self.warn(load_id, ignored.warning(&name, path));
        let counts = self.counts(table);
        counts.inserted = counts.inserted.saturating_sub(ignored.inserts);
        counts.updated = counts.updated.saturating_sub(ignored.updates);
    }
}
