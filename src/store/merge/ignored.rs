//! The writes that the database let pass without carrying them out, for a trigger, a policy or `ON CONFLICT IGNORE`.

use serde::{Deserialize, Serialize};

use super::Merged;
use crate::problem::{Position, Problem, Violation};
use crate::shape::plan::{Plan, TablePlan};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Ignored {
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
}

impl std::ops::AddAssign for Ignored {
    fn add_assign(&mut self, more: Self) {
        self.inserts += more.inserts;
        self.updates += more.updates;
        self.deletes += more.deletes;
    }
}

impl Ignored {
    fn warning(self, table: &TablePlan) -> Option<Problem> {
        let kinds = [(self.inserts, "insert"), (self.updates, "update"), (self.deletes, "delete")];
        let kinds = kinds.into_iter().filter(|&(count, _)| count > 0);
        let kinds: Vec<String> =
            kinds.map(|(count, verb)| format!("{verb} {count} row{}", if count == 1 { "" } else { "s" })).collect();
        if kinds.is_empty() {
            return None;
        }
        let name = table.name.to_string();
        let message = format!(
            "the database did not {} of {name}, and gave no error; a trigger, a policy or ON CONFLICT IGNORE may be why",
            kinds.join(" or ")
        );
        let path = table.inputs.first().map(|input| input.path.as_str()).filter(|path| !path.is_empty());
        Some(Violation::new("ignored", message).at(Position::default(), path.unwrap_or(&name)))
    }
}

impl Merged {
    /// `ignored` has an entry for each table of the plan.
    pub(super) fn add_ignored(&mut self, plan: &Plan, ignored: Vec<Ignored>) {
        for (table, more) in plan.tables.iter().zip(ignored) {
            *self.ignored.entry(table.name.to_string()).or_default() += more;
        }
    }

    /// Takes the ignored writes out of each table's counts, and warns of them.
    pub(super) fn report_ignored(&mut self, plan: &Plan) {
        for table in &plan.tables {
            let name = table.name.to_string();
            let Some(ignored) = self.ignored.shift_remove(&name) else { continue };
            let Some(warning) = ignored.warning(table) else { continue };
            self.warnings.push(warning);
            let counts = self.tables.entry(name).or_default();
            counts.inserted = counts.inserted.saturating_sub(ignored.inserts);
            counts.updated = counts.updated.saturating_sub(ignored.updates);
        }
    }
}
