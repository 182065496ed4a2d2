//! Copies one element type's staged rows to its main table.

use super::select::Select;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::progress::{self, Unit};
use crate::shape::plan::{CopyTable, Way};
use crate::shape::table::{Part, Table};
use crate::sql::db::Db;
use crate::sql::{Assignment, id_list, text_literal};
use crate::store::ledger::members;
use crate::store::merge::counts::{Ignored, Merged};
use crate::store::merge::pinned::Pinned;
use crate::store::merge::refusals::{self, Origin};
use crate::store::stage::StagedElements;
use crate::value::{ColumnType, Converter};

pub struct TableCopy<'a> {
    pub staged: &'a StagedElements<'a>,
    pub plan: &'a CopyTable,
}

impl TableCopy<'_> {
    /// Adds what it has done to `merged`. A refusal `is_traced` to its row on the second try.
    pub fn run(&self, db: &mut Db, table: &Table, is_traced: bool, merged: &mut Merged) -> Result<()> {
        let mut inserted = 0;
        for way in &self.plan.ways {
            for (index, part) in table.parts.iter().enumerate() {
                let count = self.copy_part(db, way, part, is_traced)?;
                inserted += if index == 0 { count } else { 0 };
            }
        }
        progress::advance(Unit::Rows, inserted as usize);
        let linked = if inserted == self.staged_rows() { inserted } else { self.count_linked(db)? };
        self.check_complete(linked)?;
        merged.counts(&self.plan.spec.name).inserted = linked;
        merged.add_ignored(
            &self.plan.spec.name,
            Ignored { inserts: linked.saturating_sub(inserted), ..Ignored::default() },
        );
        Ok(())
    }

    /// Shares the table's count out among several loads.
    pub fn count_by_load(&self, db: &mut Db, loads: &[Load], merged: &mut Merged) -> Result<()> {
        let name = &self.plan.spec.name;
        if merged.counts(name).inserted == self.staged_rows() {
            for (load, tally) in loads.iter().filter_map(|load| Some((load, load.tally.0.get(&self.plan.element)?))) {
                merged.counts_of_load(load.id, name).inserted = tally.rows;
            }
            return Ok(());
        }
        // Some of its elements are folded into other tables.
        let (first_id, ids) =
            (loads.iter().map(|load| load.ids.start).min().unwrap_or(0), id_list(loads.iter().map(|load| load.id)));
        let sql = format!(
            "SELECT _load_id, count(*) FROM {} WHERE _id >= {first_id} AND _load_id IN ({ids}) GROUP BY _load_id",
            name.sql()
        );
        for row in db.fetch(&sql, &[ColumnType::BigInt; 2])?.iter() {
            merged.counts_of_load(row.integer(0), name).inserted = row.count(1);
        }
        Ok(())
    }

    pub fn staged_rows(&self) -> u64 {
        self.staged.tally.0.get(&self.plan.element).map_or(0, |counted| counted.rows)
    }

    fn copy_part(&self, db: &mut Db, way: &Way, part: &Part, is_traced: bool) -> Result<u64> {
        let (layout, mut select) = (self.staged.layout, Select::new(self.staged, way));
        let mut values = self.bookkeeping(&mut select, way, part);
        for (name, folded) in &self.plan.columns {
            let Some(stored) = part.column(name) else { continue };
            let Some(selected) = select.value(folded) else { continue };
            // Staging has become text, but a view has kept this column from following.
            let is_pinned = selected.column_type.is_text() && !stored.column_type.is_text();
            let value = match is_pinned {
                true => db.engine.parsed_for(&selected.value, stored),
                false => db.engine.copied_value(&selected.value, selected.column_type, stored.column_type),
            };
            values.push((name.clone(), value));
        }
        let start = if way.from_root || layout.roots.contains(&way.chain[0]) { "" } else { "/" };
        let origin = Origin {
            rows: select.source(),
            number: &select.system("_id"),
            line: &select.system("_line"),
            path: &format!("{start}{}", layout.path(&way.chain)),
            table: self.plan.spec.name.to_string(),
            is_order_sensitive: false,
            is_traced,
        };
        refusals::execute(db, &origin, |more| part.insert_select(&values, &format!("{}{more}", origin.rows)))
    }

    fn bookkeeping(&self, select: &mut Select<'_>, way: &Way, part: &Part) -> Vec<Assignment> {
        let mut values = Vec::new();
        for (name, _) in self.plan.spec.columns.iter().filter(|(name, _)| part.column(name).is_some()) {
            let value = match (name.as_str(), way.host) {
                ("_parent_id", Some(host)) => select.ancestor_id(host),
                ("_parent_table", Some(host)) => text_literal(&self.staged.layout.tables[way.chain[host]].main_name),
                ("_id" | "_parent_id" | "_load_id" | "_pos" | "_line", _) => select.system(name),
                ("_member", _) => members::name_of_row(&select.system("_load_id"), &select.system("_id")),
                _ => continue,
            };
            values.push((name.clone(), value));
        }
        values
    }

    /// How many staged rows the table's ways select.
    fn count_linked(&self, db: &mut Db) -> Result<u64> {
        let mut count = 0;
        for way in &self.plan.ways {
            let source = Select::new(self.staged, way).source();
            count += db.integer(&format!("SELECT count(*) {source}"))?.map_or(0, i64::unsigned_abs);
        }
        Ok(count)
    }

    /// Every staged row of an element that folds nowhere must have become a row.
    fn check_complete(&self, linked: u64) -> Result<()> {
        let (staged, element, rows) = (self.staged, self.plan.element, self.staged_rows());
        let parents = staged.tally.0.get(&element).into_iter().flat_map(|counted| counted.parents.iter().flatten());
        let mut edges = parents.filter_map(|&parent| staged.layout.tables.get(parent)).flat_map(|own| &own.children);
        if linked == rows || edges.any(|edge| edge.table == element && edge.folded == Some(true)) {
            return Ok(());
        }
        let name = &self.plan.spec.name;
        Err(Error::Data(format!("{rows} rows were staged for {name}, but {linked} of them can be linked to a parent")))
    }

    /// Refuses the first staged value that needs a pinned column to be widened.
    pub fn check_pinned(&self, db: &mut Db, pinned: &Pinned, converter: &Converter) -> Result<()> {
        let Some((_, folded)) = self.plan.columns.iter().find(|(name, _)| *name == pinned.column) else {
            return Ok(());
        };
        for way in &self.plan.ways {
            let mut select = Select::new(self.staged, way);
            let Some(selected) = select.value(folded) else { continue };
            let sql = format!("SELECT {}, {}\n{}", selected.value, select.system("_line"), select.source());
            // An error must not leave the connection in the middle of a result.
            db.spool(&sql, &[selected.column_type, ColumnType::BigInt])?.for_each_row(|row| {
                if pinned.holds(converter, row.get(0)) {
                    Ok(())
                } else {
                    Err(pinned.refusal_of(row.get(0), row.count(1)))
                }
            })?;
        }
        Ok(())
    }
}
