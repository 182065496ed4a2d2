//! Makes a table's workspace, with the columns and indexes that its strategy needs.

use super::strategy::{Comparison, IdSearch, Matching, NewIds, Positions, RetryRule, Timing};
use super::target::Target;
use super::workspace::{WORK, Workspace, work_column};
use crate::error::Result;
use crate::shape::table::{TableName, TableSpec};
use crate::sql::db::{Db, Scratch};
use crate::value::ColumnType::{self, BigInt, Checksum, Integer, Timestamp};

#[derive(Debug, Clone, Copy)]
pub struct WorkspaceOptions {
    /// Of the work and state tables.
    pub usage: Scratch,
    pub is_for_group: bool,
    pub has_logged_keys: bool,
}

/// Gives a target its workspace. After an error it has the tables that were made, so that they can be dropped.
pub fn create_workspace(
    db: &mut Db,
    target: &mut Target<'_>,
    name: &TableName,
    options: WorkspaceOptions,
) -> Result<()> {
    let inserts_singly = target.strategy.id_search == IdSearch::OnInsert;
    let usage = if options.usage == Scratch::Joined && inserts_singly { Scratch::Searched } else { options.usage };
    let specs = Specs { target, name, options };
    let (work, state, scopes) = (specs.work(), specs.state(), specs.scopes());
    let (mirror, logged, left) = (specs.mirror(), specs.logged(), specs.spec("_left", &[("_id", Some(BigInt))], &[]));
    let needs_mirror = target.strategy.pairing().is_some()
        || inserts_singly
        || target.revision.needs_checksums
        || target.plan.former_key.is_some();

    target.scratch = Workspace::default();
    target.scratch.work = db.create_scratch(&work, usage)?;
    target.scratch.state = db.create_scratch(&state, usage)?;
    if target.plan.lists_scopes() {
        target.scratch.scopes = db.create_scratch(&scopes, Scratch::Joined)?;
    }
    if needs_mirror {
        let usage = if usage == Scratch::Searched { usage } else { Scratch::Joined };
        target.scratch.mirror = db.create_scratch(&mirror, usage)?;
    }
    // A small delivery has too few unchanged rows for one more table to pay.
    if target.strategy.shortcuts.sifts_unchanged && usage == Scratch::Joined && !options.is_for_group {
        target.scratch.left = db.create_scratch(&left, usage)?;
    }
    if options.has_logged_keys {
        target.scratch.logged = db.create_scratch(&logged, Scratch::Searched)?;
    }
    Ok(())
}

struct Specs<'a> {
    target: &'a Target<'a>,
    name: &'a TableName,
    options: WorkspaceOptions,
}

/// A column's name, and its type if the table has it.
type Optional<'a> = (&'a str, Option<ColumnType>);

fn names(columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&index| work_column(index)).collect()
}

fn indexes(wanted: &[(&str, bool)]) -> Vec<Vec<String>> {
    wanted.iter().filter(|(_, is_needed)| *is_needed).map(|&(column, _)| vec![column.to_owned()]).collect()
}

impl Specs<'_> {
    fn spec(&self, suffix: &str, own: &[Optional<'_>], mapped: &[usize]) -> TableSpec {
        let own = own.iter().filter_map(|&(name, column_type)| Some((name.to_owned(), column_type?)));
        let mapped = mapped.iter().map(|&index| (work_column(index), self.target.columns[index].column_type));
        TableSpec::new(self.name.with_suffix(suffix), own.chain(mapped).collect())
    }

    fn id_type(&self) -> Option<ColumnType> {
        Some(self.target.id.as_ref().map_or(BigInt, |id| id.column_type))
    }

    fn is_shared(&self) -> bool {
        self.options.usage == Scratch::Shared
    }

    fn is_chunked(&self) -> bool {
        self.target.strategy.timing != Timing::InPass
    }

    fn work(&self) -> TableSpec {
        let own = WORK.map(|name| (name, self.work_type(name)));
        let mut spec = self.spec("", &own, &(0..self.target.columns.len()).collect::<Vec<usize>>());
        spec.indexes = indexes(&[("_chunk", self.is_shared())]);
        if self.target.id.is_none() && !self.target.plan.key().is_empty() {
            spec.indexes.push(names(self.target.plan.key()));
        }
        spec
    }

    fn work_type(&self, column: &str) -> Option<ColumnType> {
        let (target, plan, strategy) = (self.target, self.target.plan, &self.target.strategy);
        let is_child = strategy.positions != Positions::None;
        // With one input, the numbers follow the document. Only a chunk's new children need to find their parents.
        let names_elements = plan.inputs.len() > 1 || self.is_chunked();
        let has_checksums = strategy.stores_checksums
            || strategy.matching == Matching::Key
            || strategy.pairing().is_some()
            || strategy.notes_appended;
        match column {
            "_src" => names_elements.then_some(BigInt),
            "_record" => plan.inputs.iter().any(|input| input.has_records()).then_some(BigInt),
            "_skip" => Some(Integer),
            "_chunk" => self.is_shared().then_some(BigInt),
            "_pos" => is_child.then_some(Integer),
            "_parent" => target.link.as_ref().map(|link| link.column_type),
            "_parent_src" => (is_child && (names_elements || strategy.positions != Positions::Given)).then_some(BigInt),
            "_key" => (strategy.matching == Matching::Key).then_some(Checksum),
            "_hash" => has_checksums.then_some(Checksum),
            "_version" => (!plan.version().is_empty()).then(|| target.common_type(plan.version())),
            "_twins" | "_tracked" => (strategy.retry != RetryRule::NoRetry).then_some(BigInt),
            "_load" => self.options.is_for_group.then_some(BigInt),
            "_now" => (self.options.is_for_group && target.history.is_some()).then_some(Timestamp),
            "_new_id" => (strategy.new_ids == NewIds::FromChecksum).then_some(BigInt),
            _ => Some(BigInt),
        }
    }

    fn state(&self) -> TableSpec {
        let (target, plan) = (self.target, self.target.plan);
        let is_searched = target.strategy.comparison == Comparison::Columns;
        let columns = [
            ("_id", Some(BigInt)),
            ("_src", self.is_chunked().then_some(BigInt)),
            ("_pos", self.work_type("_pos")),
            ("_state", Some(Integer)),
            ("_target", self.id_type()),
            ("_chunk", self.work_type("_chunk")),
            ("_load", self.work_type("_load")),
            ("_depth", (!target.self_references().is_empty()).then_some(BigInt)),
        ];
        let indexes = indexes(&[
            ("_src", target.strategy.id_search != IdSearch::Needless),
            ("_target", plan.parent().is_some() || plan.delete_missing().is_some() || is_searched),
            ("_id", is_searched),
            ("_chunk", self.is_shared()),
        ]);
        TableSpec { has_primary_key: false, indexes, ..self.spec("_state", &columns, &[]) }
    }

    fn scopes(&self) -> TableSpec {
        let plan = self.target.plan;
        let own = [("_id", Some(BigInt)), ("_floor", plan.watermark().map(|watermark| watermark.floor_type()))];
        TableSpec { indexes: vec![names(plan.scope())], ..self.spec("_scope", &own, plan.scope()) }
    }

    fn mirror(&self) -> TableSpec {
        let own = [("_id", Some(BigInt)), ("_target", self.id_type()), ("_hash", Some(Checksum))];
        TableSpec { indexes: indexes(&[("_hash", true)]), ..self.spec("_mirror", &own, &[]) }
    }

    fn logged(&self) -> TableSpec {
        let key = self.target.plan.key();
        let version = self.work_type("_version");
        let columns = [("_id", Some(BigInt)), ("_version", version), ("_wins_ties", version.map(|_| Integer))];
        TableSpec { indexes: vec![names(key)], ..self.spec("_logged", &columns, key) }
    }
}
