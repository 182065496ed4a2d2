//! Creates a table's workspace, with the columns and indexes that its strategy needs.

use super::strategy::{IdSearch, Matching, NewIds, Positions, RetryRule, RowComparison, Timing};
use super::target::Target;
use super::workspace::{WORK_COLUMNS, Workspace, work_column};
use crate::error::Result;
use crate::shape::plan::ColumnId;
use crate::sql::db::{Db, ScratchUsage};
use crate::table::{TableName, TableSpec};
use crate::value::ColumnType::{self, BigInt, Checksum, Integer, Timestamp};

#[derive(Debug, Clone, Copy)]
pub struct WorkspaceOptions {
    /// How the work and state tables are used.
    pub usage: ScratchUsage,
    pub is_for_group: bool,
    /// The key of a row's element tells which member a guard's problem is in.
    pub is_for_archive: bool,
    pub has_logged_keys: bool,
}

/// After an error, the target's workspace has the tables that were created, so that they can be dropped.
pub fn create_workspace(
    db: &mut Db,
    target: &mut Target<'_>,
    name: &TableName,
    options: WorkspaceOptions,
) -> Result<()> {
    let inserts_one_by_one = target.strategy.id_search == IdSearch::OnInsert;
    let usage = if options.usage == ScratchUsage::Joined && inserts_one_by_one {
        ScratchUsage::Searched
    } else {
        options.usage
    };
    let specs = WorkspaceSpecs { target, name, options };
    let work = specs.work();
    let state = specs.state();
    let scopes = specs.scopes();
    let stored_hashes = specs.stored_hashes();
    let logged = specs.logged();
    let unmatched = specs.spec("_left", &[("_id", Some(BigInt))], &[]);
    let needs_stored_hashes = target.strategy.pairing().is_some()
        || inserts_one_by_one
        || target.revision.needs_checksums
        || target.plan.former_key.is_some();

    target.workspace = Workspace::default();
    target.workspace.work = db.create_scratch(&work, usage)?;
    target.workspace.state = db.create_scratch(&state, usage)?;
    if target.plan.lists_scopes() {
        target.workspace.scopes = db.create_scratch(&scopes, ScratchUsage::Joined)?;
    }
    if needs_stored_hashes {
        let usage = if usage == ScratchUsage::Searched { usage } else { ScratchUsage::Joined };
        target.workspace.stored_hashes = db.create_scratch(&stored_hashes, usage)?;
    }
    // A small delivery has too few unchanged rows for one more table to pay.
    if target.strategy.shortcuts.skips_unchanged && usage == ScratchUsage::Joined && !options.is_for_group {
        target.workspace.unmatched = db.create_scratch(&unmatched, usage)?;
    }
    if options.has_logged_keys {
        target.workspace.logged = db.create_scratch(&logged, ScratchUsage::Searched)?;
    }
    Ok(())
}

struct WorkspaceSpecs<'a> {
    target: &'a Target<'a>,
    name: &'a TableName,
    options: WorkspaceOptions,
}

/// A column's name, and its type if the table has it.
type SystemColumn<'a> = (&'a str, Option<ColumnType>);

fn work_columns(columns: &[ColumnId]) -> Vec<String> {
    columns.iter().copied().map(work_column).collect()
}

fn indexes(wanted: &[(&str, bool)]) -> Vec<Vec<String>> {
    wanted.iter().filter(|(_, is_needed)| *is_needed).map(|&(column, _)| vec![column.to_owned()]).collect()
}

impl WorkspaceSpecs<'_> {
    fn spec(&self, suffix: &str, system: &[SystemColumn<'_>], mapped: &[ColumnId]) -> TableSpec {
        let system = system.iter().filter_map(|&(name, column_type)| Some((name.to_owned(), column_type?)));
        let mapped = mapped.iter().map(|&column| (work_column(column), self.target.columns[column].column_type));
        TableSpec::new(self.name.with_suffix(suffix), system.chain(mapped).collect())
    }

    fn id_type(&self) -> Option<ColumnType> {
        Some(self.target.id.as_ref().map_or(BigInt, |id| id.column_type))
    }

    fn is_shared(&self) -> bool {
        self.options.usage == ScratchUsage::Shared
    }

    fn is_chunked(&self) -> bool {
        self.target.strategy.timing != Timing::InPass
    }

    fn work(&self) -> TableSpec {
        let system = WORK_COLUMNS.map(|name| (name, self.work_type(name)));
        let mut spec = self.spec("", &system, &Vec::from_iter(self.target.columns.keys()));
        spec.indexes = indexes(&[("_chunk", self.is_shared())]);
        if self.target.id.is_none() && !self.target.plan.key().is_empty() {
            spec.indexes.push(work_columns(self.target.plan.key()));
        }
        spec
    }

    fn work_type(&self, column: &str) -> Option<ColumnType> {
        let target @ Target { plan, strategy, .. } = self.target;
        let is_child = strategy.positions != Positions::None;
        let is_scd2 = plan.scd2().is_some();
        // With one input, row numbers are in document order. Only a chunk's new children need to find their parents.
        let needs_element_keys = plan.inputs.len() > 1 || self.is_chunked() || plan.has_partial_rows() || is_scd2;
        let has_checksums = strategy.stores_checksums
            || strategy.matching == Matching::Key
            || strategy.pairing().is_some()
            || strategy.records_appended_rows;
        match column {
            "_src" => (needs_element_keys || self.options.is_for_archive).then_some(BigInt),
            "_record" => plan.inputs.iter().any(|input| input.has_records()).then_some(BigInt),
            "_skip" => Some(Integer),
            "_chunk" => self.is_shared().then_some(BigInt),
            "_pos" => is_child.then_some(Integer),
            "_parent" => target.link.as_ref().map(|link| link.column_type),
            "_parent_src" => {
                (is_child && (needs_element_keys || strategy.positions != Positions::Given)).then_some(BigInt)
            }
            "_key" => (strategy.matching == Matching::Key).then_some(Checksum),
            "_hash" => has_checksums.then_some(Checksum),
            "_version" => (!plan.version().is_empty()).then(|| target.common_type(plan.version())),
            "_twins" | "_tracked" => (strategy.retry != RetryRule::NoRetry).then_some(BigInt),
            "_load" => (self.options.is_for_group || is_scd2).then_some(BigInt),
            "_now" => (self.options.is_for_group && target.history.is_some()).then_some(Timestamp),
            "_new_id" => (strategy.new_ids == NewIds::FromChecksum).then_some(BigInt),
            "_absent" => plan.has_partial_rows().then_some(ColumnType::Binary),
            "_kept" => (plan.has_partial_rows() || is_scd2).then_some(BigInt),
            "_place" => plan.has_several_places().then_some(BigInt),
            _ => Some(BigInt),
        }
    }

    fn state(&self) -> TableSpec {
        let target @ Target { plan, .. } = self.target;
        let is_searched = target.strategy.comparison == RowComparison::Columns;
        let columns = [
            ("_id", Some(BigInt)),
            ("_src", self.is_chunked().then_some(BigInt)),
            ("_pos", self.work_type("_pos")),
            ("_state", Some(Integer)),
            ("_target", self.id_type()),
            ("_chunk", self.work_type("_chunk")),
            ("_load", self.options.is_for_group.then_some(BigInt)),
            ("_depth", (!target.self_references().is_empty()).then_some(BigInt)),
        ];
        let indexes = indexes(&[
            ("_src", target.strategy.id_search != IdSearch::NotNeeded),
            ("_target", plan.parent().is_some() || plan.delete_missing().is_some() || is_searched),
            ("_id", is_searched),
            ("_chunk", self.is_shared()),
        ]);
        TableSpec { has_primary_key: false, indexes, ..self.spec("_state", &columns, &[]) }
    }

    fn scopes(&self) -> TableSpec {
        let plan = self.target.plan;
        let system = [
            ("_id", Some(BigInt)),
            ("_floor", plan.watermark().map(|watermark| watermark.floor_type())),
            ("_version", self.work_type("_version").filter(|_| plan.has_dated_deltas())),
        ];
        TableSpec { indexes: vec![work_columns(plan.scope())], ..self.spec("_scope", &system, plan.scope()) }
    }

    fn stored_hashes(&self) -> TableSpec {
        let system = [("_id", Some(BigInt)), ("_target", self.id_type()), ("_hash", Some(Checksum))];
        TableSpec { indexes: indexes(&[("_hash", true)]), ..self.spec("_mirror", &system, &[]) }
    }

    fn logged(&self) -> TableSpec {
        let key = self.target.plan.key();
        let version = self.work_type("_version");
        let columns = [("_id", Some(BigInt)), ("_version", version), ("_wins_ties", version.map(|_| Integer))];
        TableSpec { indexes: vec![work_columns(key)], ..self.spec("_logged", &columns, key) }
    }
}
