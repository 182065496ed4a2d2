//! The read-only context that all the steps of a merge pass share.

use typed_index_collections::TiSlice;

use super::delivery::Delivery;
use super::journal::Journal;
use super::refusals::{RowPaths, StatementRows};
use super::target::Target;
use crate::load::Load;
use crate::rows::{Faults, Provenance, RowBuilder, RowRules};
use crate::shape::feed::Settings;
use crate::shape::map::row::Record;
use crate::shape::plan::{Caster, Plan, TableId, TablePlan};
use crate::sql::Sql;
use crate::store::ledger::Feed;
use crate::value::{Converter, Value};
use crate::workers::Threads;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassKind {
    Ordinary,
    /// Repeats a pass that the database refused, to find the row at fault.
    LocatingRefusedRow,
}

/// What the merged tables are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MergePurpose {
    /// The tables are the user's main tables.
    Load,
    /// The tables are read back into Parquet, where the id of a dimension row comes from its checksum.
    Convert,
    /// Only the warnings are wanted. The tables that lookups read may not exist.
    Check,
}

impl MergePurpose {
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
    pub targets: &'a TiSlice<TableId, Target<'a>>,
    pub journal: &'a Journal,
    /// The first load's time. Each further load of a group is a microsecond later.
    pub now: i64,
    pub kind: PassKind,
    pub threads: Threads,
    pub purpose: MergePurpose,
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

    /// Whether this is a retry that leaves no rejected record, and so does what the file's first load had to withhold.
    pub fn completes_file(&self) -> bool {
        self.targets.iter().any(|target| target.strategy.completes_file)
    }

    /// Whether a table skips the rows of a record, because the load that is being retried has loaded that record.
    #[inline]
    pub fn skips_record(&self, target: &Target<'_>, record: Record) -> bool {
        !target.strategy.takes_loaded_records && self.delivery.was_loaded(record)
    }

    /// Whether the rows of a record take part in the pass over a table.
    #[inline]
    pub fn delivers(&self, target: &Target<'_>, faults: &Faults, record: Record) -> bool {
        !faults.is_rejected(record.ordinal()) && !self.skips_record(target, record)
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

    /// The id of the load that a row of the work table is from.
    pub fn load_id_of_row(&self) -> Sql {
        if self.delivery.is_group() { sql!("w._load") } else { Sql::of(self.load().id) }
    }

    /// The time of the load that a row of the work table is from.
    pub fn time_of_row(&self, target: &Target<'_>) -> Sql {
        if self.delivery.is_group() { sql!("w._now") } else { target.engine.literal(Value::Timestamp(self.now)) }
    }

    /// Describes the rows of a work table, so that a database error can be traced to one of them.
    pub fn statement_rows(&self, target: &Target<'a>) -> StatementRows<'a> {
        StatementRows {
            rows: sql!("FROM {} WHERE 1 = 1", target.workspace.work_rows()),
            number: sql!("w._id"),
            line: sql!("w._line"),
            place: target.workspace.work_value_or_null("_place"),
            path: RowPaths::OfTable(target.plan, None),
            table: target.plan.name.to_string(),
            is_order_sensitive: !target.self_references().is_empty(),
            is_traced: self.kind == PassKind::LocatingRefusedRow,
        }
    }
}
