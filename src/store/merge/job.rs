//! What the steps of a pass work on. No step changes it.

use super::delivery::Delivery;
use super::journal::Journal;
use super::refusals::Origin;
use super::target::Target;
use crate::load::Load;
use crate::rows::{Faults, Provenance, RowBuilder, RowRules};
use crate::shape::feed::Settings;
use crate::shape::map::row::Record;
use crate::shape::plan::{Caster, Plan, TablePlan};
use crate::store::ledger::Feed;
use crate::value::{Converter, Value};
use crate::workers::Threads;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassKind {
    Ordinary,
    /// It follows one that the database refused, to find the row at fault.
    Tracing,
}

/// What the merged tables are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They are the user's main tables.
    Load,
    /// They are read back into Parquet, where the id of a dimension row comes from its checksum.
    Convert,
    /// Only the warnings are wanted. The tables that lookups read may not be there.
    Check,
}

impl Purpose {
    pub fn resolves_lookups(self) -> bool {
        self != Self::Check
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub feed: &'a Feed,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub delivery: &'a Delivery<'a>,
    /// One for each table of the plan.
    pub targets: &'a [Target<'a>],
    pub journal: &'a Journal,
    /// The first load's time. Each further load of a group is a microsecond later.
    pub now: i64,
    pub kind: PassKind,
    pub threads: Threads,
    pub purpose: Purpose,
}

impl<'a> Job<'a> {
    /// The only load, or the first of a group.
    pub fn load(&self) -> &'a Load {
        &self.delivery.loads[0]
    }

    /// The time of the load with this index.
    pub fn time_of(&self, load: usize) -> i64 {
        self.now + load as i64
    }

    /// Whether this is a retry that leaves nothing set aside, and so does what the file's first load had to withhold.
    pub fn completes_file(&self) -> bool {
        self.targets.iter().any(|target| target.strategy.completes_file)
    }

    /// Whether a table passes over the rows of a record, because the load that is being retried has loaded it.
    #[inline]
    pub fn passes_over(&self, target: &Target<'_>, record: Record) -> bool {
        !target.strategy.takes_loaded_records && self.delivery.was_loaded(record)
    }

    /// Whether the rows of a record take part in the pass over a table.
    #[inline]
    pub fn delivers(&self, target: &Target<'_>, faults: &Faults, record: Record) -> bool {
        !faults.is_rejected(record.ordinal()) && !self.passes_over(target, record)
    }

    pub fn provenance(&self) -> Provenance<'a> {
        Provenance { loads: &self.delivery.loads, members: &self.delivery.members, now: self.now }
    }

    pub fn row_builder(&self, table: &'a TablePlan) -> RowBuilder<'a> {
        RowBuilder::new(table, RowRules { settings: self.settings, converter: self.converter })
    }

    pub fn caster(&self) -> Caster<'a> {
        Caster::new(self.converter, self.settings)
    }

    /// SQL for the id of the load of a work row `w`.
    pub fn load_id_of_row(&self) -> String {
        if self.delivery.is_group() { "w._load".to_owned() } else { self.load().id.to_string() }
    }

    /// SQL for that load's time.
    pub fn time_of_row(&self, target: &Target<'_>) -> String {
        if self.delivery.is_group() { "w._now".to_owned() } else { target.engine.literal(Value::Timestamp(self.now)) }
    }

    /// The rows `w` of a table's work table, for tracing a refusal to one of them.
    pub fn origin(&self, target: &Target<'a>) -> Origin<'a> {
        Origin {
            rows: format!("FROM {} WHERE 1 = 1", target.scratch.work.joined("w")),
            number: "w._id",
            line: "w._line",
            path: target.plan.path(),
            table: target.plan.name.to_string(),
            is_order_sensitive: !target.self_references().is_empty(),
            is_traced: self.kind == PassKind::Tracing,
        }
    }
}
