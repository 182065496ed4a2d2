//! Copies one element type's staged rows to its main table.

use super::select::StagedQuery;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::progress::{self, Unit};
use crate::shape::plan::{CopyTable, JoinPath};
use crate::sql::db::Db;
use crate::sql::{Assignment, Literal, Sql};
use crate::store::ledger::members;
use crate::store::merge::counts::{IgnoredWrites, MergeResult};
use crate::store::merge::pinned::PinnedColumn;
use crate::store::merge::refusals::{self, RowPaths, StatementRows};
use crate::store::stage::StagedElements;
use crate::table::{StoredTable, TableName, TablePart};
use crate::value::{ColumnType, Converter};

/// The lowest id that a row of the loads can have.
pub fn first_row_id(loads: &[Load]) -> Result<i64> {
    loads.iter().map(|load| load.ids.start).min().ok_or_else(|| Error::internal("a merge has no loads"))
}

pub struct TableCopy<'a> {
    pub staged: &'a StagedElements<'a>,
    pub plan: &'a CopyTable,
}

impl TableCopy<'_> {
    /// Copies the rows and adds the counts to `merged`. With `is_traced`, a refusal is traced to its row.
    pub fn run(&self, db: &mut Db, table: &StoredTable, is_traced: bool, merged: &mut MergeResult) -> Result<()> {
        let mut inserted = 0;
        for join_path in &self.plan.join_paths {
            for (index, part) in table.parts.iter().enumerate() {
                let count = self.copy_part(db, join_path, part, is_traced)?;
                inserted += if index == 0 { count } else { 0 };
            }
        }
        progress::advance(Unit::Rows, inserted as usize);
        let linked = if inserted == self.staged_rows() { inserted } else { self.count_linked(db)? };
        self.check_complete(linked)?;
        merged.counts(&self.plan.spec.name).inserted = linked;
        let ignored = IgnoredWrites { inserts: linked.saturating_sub(inserted), ..IgnoredWrites::default() };
        merged.add_ignored(&self.plan.spec.name, ignored);
        Ok(())
    }

    /// Splits the table's count among several loads.
    pub fn count_by_load(&self, db: &mut Db, loads: &[Load], merged: &mut MergeResult) -> Result<()> {
        let name = &self.plan.spec.name;
        if merged.counts(name).inserted == self.staged_rows() {
            for (load, tally) in loads.iter().filter_map(|load| Some((load, load.tally.0.get(&self.plan.element)?))) {
                merged.counts_of_load(load.id, name).inserted = tally.rows;
            }
            return Ok(());
        }
        // Some of the staged elements are folded into other tables.
        let query = sql!(
            "SELECT _load_id, count(*) FROM {name} WHERE _id >= {} AND _load_id IN ({}) GROUP BY _load_id",
            first_row_id(loads)?,
            Sql::list(loads.iter().map(|load| load.id)),
            name
        );
        for row in db.fetch(&query, &[ColumnType::BigInt; 2])?.iter() {
            merged.counts_of_load(row.integer(0)?, name).inserted = row.count(1)?;
        }
        Ok(())
    }

    pub fn staged_rows(&self) -> u64 {
        self.staged.tally.0.get(&self.plan.element).map_or(0, |counted| counted.rows)
    }

    fn copy_part(&self, db: &mut Db, join_path: &JoinPath, part: &TablePart, is_traced: bool) -> Result<u64> {
        let layout = self.staged.layout;
        let mut select = StagedQuery::new(self.staged, join_path);
        let mut values = self.system_values(&mut select, join_path, part);
        for (name, folded) in &self.plan.columns {
            let Some(stored) = part.column(name) else { continue };
            let Some(selected) = select.value(folded) else { continue };
            // The staging column has become text, but a view has kept the main column from being widened too.
            let is_pinned = selected.column_type.is_text() && !stored.column_type.is_text();
            let value = match is_pinned {
                true => db.engine.cast_text(&selected.value, stored),
                false => db.engine.copied_value(&selected.value, selected.column_type, stored.column_type),
            };
            values.push((name.clone(), value));
        }
        let start = if join_path.from_root || layout.roots.contains(&join_path.chain[0]) { "" } else { "/" };
        let origin = StatementRows {
            rows: select.source(),
            number: select.system_column("_id"),
            line: select.system_column("_line"),
            place: sql!("NULL"),
            path: RowPaths::Fixed(format!("{start}{}", layout.path(&join_path.chain))),
            table: self.plan.spec.name.to_string(),
            is_order_sensitive: false,
            is_traced,
        };
        refusals::execute(db, &origin, |more| part.insert_select(&values, &sql!("{}{more}", origin.rows, more)))
    }

    fn system_values(&self, select: &mut StagedQuery<'_>, join_path: &JoinPath, part: &TablePart) -> Vec<Assignment> {
        let mut values = Vec::new();
        for (name, _) in self.plan.spec.columns.iter().filter(|(name, _)| part.column(name).is_some()) {
            let value = match (name.as_str(), join_path.host) {
                ("_parent_id", Some(host)) => select.ancestor_id(host),
                ("_parent_table", Some(host)) => {
                    let parent = TableName::parse(&self.staged.layout.tables[join_path.chain[host]].main_name);
                    Sql::of(Literal(&parent.name))
                }
                ("_id", _) => select.system_column("_id"),
                ("_parent_id", _) => select.system_column("_parent_id"),
                ("_load_id", _) => select.system_column("_load_id"),
                ("_pos", _) => select.system_column("_pos"),
                ("_line", _) => select.system_column("_line"),
                ("_member", _) => members::name_of_row(
                    self.staged.engine,
                    select.system_column("_load_id"),
                    select.system_column("_id"),
                ),
                _ => continue,
            };
            values.push((name.clone(), value));
        }
        values
    }

    /// How many staged rows the table's join paths select.
    fn count_linked(&self, db: &mut Db) -> Result<u64> {
        let mut count = 0;
        for join_path in &self.plan.join_paths {
            count += db.count(&sql!("SELECT count(*) {}", StagedQuery::new(self.staged, join_path).source()))?;
        }
        Ok(count)
    }

    /// Every staged row of an element that is never folded must have become a main row.
    fn check_complete(&self, linked: u64) -> Result<()> {
        let element = self.plan.element;
        let rows = self.staged_rows();
        let parents =
            self.staged.tally.0.get(&element).into_iter().flat_map(|counted| counted.parents.iter().flatten());
        let parents = parents.filter_map(|&parent| self.staged.layout.tables.get(parent));
        let mut edges = parents.flat_map(|parent| &parent.children);
        if linked == rows || edges.any(|edge| edge.table == element && edge.folded == Some(true)) {
            return Ok(());
        }
        let name = &self.plan.spec.name;
        Err(Error::Data(format!("{rows} rows were staged for {name}, but {linked} of them can be linked to a parent")))
    }

    /// Refuses the first staged value that needs a pinned column to be widened.
    pub fn check_pinned(&self, db: &mut Db, pinned: &PinnedColumn, converter: &Converter) -> Result<()> {
        let Some((_, folded)) = self.plan.columns.iter().find(|(name, _)| *name == pinned.column) else {
            return Ok(());
        };
        for join_path in &self.plan.join_paths {
            let mut select = StagedQuery::new(self.staged, join_path);
            let Some(selected) = select.value(folded) else { continue };
            let query = sql!("SELECT {}, {}\n{}", selected.value, select.system_column("_line"), select.source());
            // An error must not leave the connection in the middle of a result.
            db.spool(&query, &[selected.column_type, ColumnType::BigInt])?.for_each_row(|row| {
                if pinned.holds(converter, row.get(0)) {
                    Ok(())
                } else {
                    Err(pinned.refusal_of(row.get(0), row.count(1)?))
                }
            })?;
        }
        Ok(())
    }
}
