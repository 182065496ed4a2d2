//! The tables in which a target's change set is worked out.

use super::target::Target;
use crate::error::Result;
use crate::shape::plan::Mode;
use crate::shape::table::{TableName, TableSpec};
use crate::store::db::{Db, Scratch};
use crate::store::ledger::{Feed, Load};
use crate::value::ColumnType::{self, BigInt, Checksum, Integer};

/// The work table's own columns, in the order of a work row. The mapped ones follow, as `c0`, `c1`…
///
/// `_id` numbers the rows. `_src` and `_leaf` identify the element. `_skip` is 0, or the state of a
/// row that is not live whatever is stored. A retry has `_twins`, the equal stored rows that stand for other records,
/// and `_tracked`, which is 1 if the ledger would know of a later file's changes to the row.
pub const WORK: [&str; 15] = [
    "_id",
    "_src",
    "_leaf",
    "_line",
    "_record",
    "_skip",
    "_chunk",
    "_pos",
    "_parent",
    "_parent_src",
    "_key",
    "_hash",
    "_version",
    "_twins",
    "_tracked",
];

/// Indexes into [`WORK`].
pub mod place {
    pub const NUMBER: usize = 0;
    pub const LINE: usize = 3;
    pub const SKIP: usize = 5;
    pub const POSITION: usize = 7;
    pub const PARENT: usize = 8;
    pub const HASH: usize = 11;
}

pub fn work_column(index: usize) -> String {
    format!("c{index}")
}

/// The work table of the plan's table with this index. The other scratch tables take its name and a suffix.
pub fn work_name(feed: &Feed, index: usize) -> TableName {
    TableName::plain(&format!("xmlstage_work_{}_{index}", feed.id))
}

impl Target<'_> {
    /// `usage` is that of the work and state tables.
    pub fn create_scratch(&mut self, db: &mut Db, name: &TableName, usage: Scratch, load: &Load) -> Result<()> {
        let plan = self.plan;
        let usage = if usage == Scratch::Joined && self.inserts_singly() { Scratch::Searched } else { usage };
        let spec = |suffix: &str,
                    columns: Vec<(&str, Option<ColumnType>)>,
                    mapped: &[usize],
                    indexes: &[(&str, bool)]| {
            let own = columns.into_iter().filter_map(|(name, column_type)| Some((name.to_owned(), column_type?)));
            let columns =
                own.chain(mapped.iter().map(|&index| (work_column(index), self.columns[index].column_type))).collect();
            let indexes =
                indexes.iter().filter(|(_, applies)| *applies).map(|&(column, _)| vec![column.to_owned()]).collect();
            TableSpec { indexes, ..TableSpec::new(name.with_suffix(suffix), columns) }
        };
        let parent = self.link.as_ref().map(|link| link.column_type);
        let id = Some(self.id.as_ref().map_or(BigInt, |id| id.column_type));
        let version = plan.version().iter().map(|&index| self.columns[index].column_type).reduce(ColumnType::widen);
        let (position, key) = (parent.and(Some(Integer)), (!plan.key().is_empty()).then_some(Checksum));
        let hash = (self.has_checksums() || self.needs_mirror(load) || self.notes_appended).then_some(Checksum);
        let chunk = (usage == Scratch::Shared).then_some(BigInt);
        let (big, small) = (Some(BigInt), Some(Integer));
        // With one input, the numbers follow the document. Only a chunk's new children need to find their parents.
        let is_traced = plan.inputs.len() > 1 || plan.chunking.is_some();
        let (element, leaf) = (big.filter(|_| is_traced), small.filter(|_| is_traced));
        let record = big.filter(|_| plan.inputs.iter().any(|input| input.record.is_some()));
        let above = parent.and(big).filter(|_| is_traced || !self.has_staged_positions());
        let retried = big.filter(|_| load.retry_of.is_some());
        let types = [
            big, element, leaf, big, record, small, chunk, position, parent, above, key, hash, version, retried,
            retried,
        ];
        let all: Vec<usize> = (0..self.columns.len()).collect();
        let mut work = spec("", WORK.into_iter().zip(types).collect(), &all, &[("_chunk", chunk.is_some())]);
        work.indexes.extend(
            (self.id.is_none() && key.is_some()).then(|| plan.key().iter().map(|&index| work_column(index)).collect()),
        );
        let columns = vec![
            ("_id", big),
            ("_src", element.filter(|_| plan.chunking.is_some())),
            ("_leaf", leaf.filter(|_| plan.chunking.is_some())),
            ("_pos", position),
            ("_state", small),
            ("_target", id),
            ("_chunk", chunk),
            ("_depth", big.filter(|_| !self.self_references().is_empty())),
        ];
        let indexes = [
            ("_src", plan.is_referred_to && self.is_users()),
            ("_target", plan.parent().is_some() || plan.delete_missing().is_some() || self.is_users()),
            ("_id", self.is_users()),
            ("_chunk", chunk.is_some()),
        ];
        let state = TableSpec { has_primary_key: false, ..spec("_state", columns, &[], &indexes) };
        let floor = plan.watermark().map(|watermark| watermark.floor_type());
        let mut scopes = spec("_scope", vec![("_id", big), ("_floor", floor)], plan.scope(), &[]);
        scopes.indexes.push(plan.scope().iter().map(|&index| work_column(index)).collect());
        let mirror =
            spec("_mirror", vec![("_id", big), ("_target", id), ("_hash", Some(Checksum))], &[], &[("_hash", true)]);
        self.work = db.create_scratch(&work, usage)?;
        self.state = db.create_scratch(&state, usage)?;
        if matches!(plan.mode, Mode::Replace { .. }) || plan.delete_missing().is_some() {
            self.scopes = db.create_scratch(&scopes, Scratch::Joined)?;
        }
        if self.needs_mirror(load) || self.inserts_singly() || self.revision.needs_checksums {
            self.mirror =
                db.create_scratch(&mirror, if usage == Scratch::Searched { usage } else { Scratch::Joined })?;
        }
        Ok(())
    }

    pub fn create_logged(&mut self, db: &mut Db, name: &TableName) -> Result<()> {
        let key = self.plan.key().iter().map(|&index| (work_column(index), self.columns[index].column_type));
        let columns = [("_id".to_owned(), BigInt)].into_iter().chain(key.clone()).collect();
        let indexes = vec![key.map(|(name, _)| name).collect()];
        let spec = TableSpec { indexes, ..TableSpec::new(name.with_suffix("_logged"), columns) };
        db.create_scratch(&spec, Scratch::Searched).map(|table| self.logged = table)
    }

    /// Takes up the shared tables that an interrupted merge left.
    pub fn open_scratch(&mut self, db: &mut Db, name: &TableName) -> Result<()> {
        (self.work, self.state) = (db.table(name)?, db.table(&name.with_suffix("_state"))?);
        // Where the engine has no temporary ones, these are left too, and only need dropping.
        (self.scopes, self.mirror) = (db.table(&name.with_suffix("_scope"))?, db.table(&name.with_suffix("_mirror"))?);
        Ok(())
    }

    /// The change set of a table that is written in chunks may have to stay, for the next run to finish.
    pub fn drop_scratch(&self, db: &mut Db, keeps_change_set: bool) -> Result<()> {
        let change_set = [&self.work, &self.state].into_iter().filter(|_| !keeps_change_set);
        change_set.chain([&self.scopes, &self.mirror, &self.logged]).try_for_each(|table| db.drop_scratch(table))
    }
}
