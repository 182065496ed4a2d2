//! The writes that the database let pass without carrying them out, for a trigger, a policy or `ON CONFLICT IGNORE`.

use super::Merged;
use crate::plan::TablePlan;
use crate::problem::{Position, Violation};

#[derive(Debug, Clone, Copy, Default)]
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
    /// Takes them out of the table's counts, and warns of them.
    pub fn report(self, table: &TablePlan, merged: &mut Merged) {
        let kinds = [(self.inserts, "insert"), (self.updates, "update"), (self.deletes, "delete")];
        let kinds = kinds.into_iter().filter(|&(count, _)| count > 0);
        let kinds: Vec<String> =
            kinds.map(|(count, verb)| format!("{verb} {count} row{}", if count == 1 { "" } else { "s" })).collect();
        if kinds.is_empty() {
            return;
        }
        let name = table.name.to_string();
        let message = format!(
            "the database did not {} of {name}, and gave no error; a trigger, a policy or ON CONFLICT IGNORE may be why",
            kinds.join(" or ")
        );
        let path = table.inputs.first().map(|input| input.path.as_str()).filter(|path| !path.is_empty());
        merged.warnings.push(Violation::new("ignored", message).at(Position::default(), path.unwrap_or(&name)));
        let counts = merged.tables.entry(name).or_default();
        counts.inserted = counts.inserted.saturating_sub(self.inserts);
        counts.updated = counts.updated.saturating_sub(self.updates);
    }
}
