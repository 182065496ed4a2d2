//! Refuses an edit under which delivered rows would no longer find the stored ones, and so would stand beside them.

use indexmap::IndexMap;

use super::subject::Review;
use crate::error::{Error, Result};
use crate::problem::{Quoted, some_of};
use crate::shape::plan::{Caster, Mode};
use crate::shape::table::StoredColumn;
use crate::sql::db::Db;
use crate::sql::text_literal;
use crate::store::ledger::mappings::Mapping;
use crate::value::Value;

const VALUES_PER_QUERY: usize = 1000;

/// Checks what differs between two mappings of a table that has rows.
pub fn check_edit(db: &mut Db, review: &Review<'_>, old: &Mapping, new: &Mapping) -> Result<()> {
    let finds_rows_alike = old.mode == new.mode
        && old.parent == new.parent
        && old.key == new.key
        && old.scope == new.scope
        && old.watermark == new.watermark;
    if !finds_rows_alike {
        review.check_structure(db)?;
    }
    for (index, column) in review.table.columns.iter().enumerate() {
        let family = |mapping: &Mapping| mapping.columns.get(column.name()).map(|own| own.family);
        if !finds_rows_alike || family(old) != family(new) {
            review.check_spelling(db, index)?;
        }
    }
    Ok(())
}

/// For a table with no stored mapping. `default_plans` are the hashes of the feed's settings that had no `[tables]`.
pub fn check_all(db: &mut Db, review: &Review<'_>, default_plans: &[String]) -> Result<()> {
    review.check_default_rows(db, default_plans)?;
    review.check_structure(db)?;
    (0..review.table.columns.len()).try_for_each(|index| review.check_spelling(db, index))
}

impl Review<'_> {
    fn refusal(&self, reason: &str, way_out: &str) -> Error {
        let (file, name) = (&self.settings.file, self.table.name.to_string());
        let span = file.tables().get_key_value(name.as_str()).map(|(title, _)| title.span()).unwrap_or_default();
        file.error(span, format!("{reason}; {way_out}, or load into a table with a new name"))
    }

    fn stored_column(&self, index: usize) -> Option<&StoredColumn> {
        self.stored.column(self.table.columns[index].name())
    }

    /// The default plan's rows would keep their values in columns that the written plan no longer fills.
    fn check_default_rows(&self, db: &mut Db, default_plans: &[String]) -> Result<()> {
        let table = self.table;
        let is_mapped = |name: &str| table.columns.iter().any(|column| column.name() == name);
        let left: Vec<&str> = self
            .stored
            .columns()
            .map(|own| own.name.as_str())
            .filter(|name| !name.starts_with('_') && !is_mapped(name))
            .collect();
        let gains_columns = (0..table.columns.len()).any(|index| self.stored_column(index).is_none());
        let keeps_rows = table.user_table().is_none() && !matches!(table.mode, Mode::Replace { .. });
        if default_plans.is_empty() || left.is_empty() || !gains_columns || !keeps_rows {
            return Ok(());
        }
        let hashes: Vec<String> = default_plans.iter().map(|hash| text_literal(hash)).collect();
        let loads = format!("SELECT id FROM xmlstage_loads WHERE settings_hash IN ({})", hashes.join(", "));
        if !self.has_row(db, &format!("m._load_id IN ({loads})"))? {
            return Ok(());
        }
        let reason = format!(
            "{} holds rows from a load with no [tables], whose values stand in other columns ({})",
            table.name,
            some_of(left)
        );
        Err(self.refusal(&reason, "load the files again into a new database"))
    }

    fn check_structure(&self, db: &mut Db) -> Result<()> {
        let table = self.table;
        // The user's table may rightly hold rows of others.
        if table.user_table().is_some() {
            return Ok(());
        }
        match table.mode {
            Mode::Upsert { .. } => self.check_key(db)?,
            Mode::Child { parent, .. } => self.check_parents(db, parent)?,
            _ => {}
        }
        let is_new = |index: &&usize| self.stored_column(**index).is_none();
        let marked = table.watermark().filter(|_| matches!(table.mode, Mode::Append(_))).map(|own| &own.columns);
        let new_scope = table.scope().iter().find(is_new).filter(|_| table.deletes_in_scope());
        let new_mark = marked.filter(|columns| columns.iter().all(|index| is_new(&index))).and_then(|own| own.first());
        match new_scope.map(|index| ("scope", index)).or(new_mark.map(|index| ("watermark", index))) {
            Some((role, &index)) => Err(self.lacks_value(role, index)),
            None => Ok(()),
        }
    }

    fn lacks_value(&self, role: &str, index: usize) -> Error {
        let (table, column) = (&self.table.name, self.table.columns[index].name());
        let reason =
            format!("stored rows of {table} have no value for the {role} column {column}, so no load would find them");
        self.refusal(&reason, &format!("give them one first, by SQL or by a load that maps {column} but not as {role}"))
    }

    fn check_key(&self, db: &mut Db) -> Result<()> {
        let (table, mut key) = (self.table, Vec::new());
        for &index in table.key() {
            let column = self.stored.at("m", table.columns[index].name());
            if self.stored_column(index).is_none() || self.has_row(db, &format!("{column} IS NULL"))? {
                if table.is_new_to_key(index) {
                    return self.check_former_key(db);
                }
                return Err(self.lacks_value("key", index));
            }
            key.push(column);
        }
        let stored = self.stored.joined("m");
        let repeated = format!("SELECT 1 FROM {stored} GROUP BY {} HAVING count(*) > 1 LIMIT 1", key.join(", "));
        if db.integer(&repeated)?.is_none() {
            return Ok(());
        }
        let names = some_of(table.key().iter().map(|&index| table.columns[index].name()));
        let reason = format!("several stored rows of {} have the same {names}, so that cannot be its key", table.name);
        Err(self.refusal(&reason, "delete the rows that repeat"))
    }

    fn check_former_key(&self, db: &mut Db) -> Result<()> {
        for &index in self.table.former_key.iter().flat_map(|former| &former.columns) {
            let column = self.stored.at("m", self.table.columns[index].name());
            if self.stored_column(index).is_none() || self.has_row(db, &format!("{column} IS NULL"))? {
                return Err(self.lacks_value("former_key", index));
            }
        }
        Ok(())
    }

    fn check_parents(&self, db: &mut Db, parent: usize) -> Result<()> {
        let parent = &self.plan.tables[parent];
        let stored_parents = db.table(&parent.name)?;
        let id = parent.id().and_then(|id| stored_parents.column(&id.name).cloned());
        let has_orphans = match (id, self.stored.column("_parent_id")) {
            (Some(id), Some(link)) if link.column_type.family() == id.column_type.family() => {
                let id = db.engine.read(&stored_parents.at("p", &id.name), &id);
                let parents = format!(
                    "SELECT 1 FROM {} AS p WHERE {id} = {}",
                    parent.name.sql(),
                    self.stored.at("m", "_parent_id")
                );
                self.has_row(db, &format!("NOT EXISTS ({parents})"))?
            }
            _ => true,
        };
        if !has_orphans {
            return Ok(());
        }
        let reason =
            format!("{} has rows with no parent in {}, so no load would find them", self.table.name, parent.name);
        Err(self.refusal(&reason, "delete those rows"))
    }

    /// A key that gains or loses a type is spelt differently from then on: `007` or `7`.
    fn check_spelling(&self, db: &mut Db, index: usize) -> Result<()> {
        let (table, to) = (self.table, self.table.columns[index].value_type());
        let Some(stored) = self.stored_column(index).filter(|own| own.column_type.family() != to.family()) else {
            return Ok(());
        };
        let is_key = matches!(table.mode, Mode::Upsert { .. }) && table.key().contains(&index);
        let identifies = is_key || (table.deletes_in_scope() && table.scope().contains(&index));
        let is_compared =
            matches!(table.mode, Mode::Append(_)) && table.watermark().is_some() && table.columns[index].is_checksummed;
        let respelt = match to.is_text() {
            false if identifies => self.respelt_stored_value(db, index, stored)?,
            true if identifies || is_compared => self.respelt_delivered_value(db, index, stored)?,
            _ => None,
        };
        let Some(Respelt { was, becomes }) = respelt else { return Ok(()) };
        let reason = format!(
            "{}.{} holds {}, which as {to} would be {}, so its row would be stored twice",
            table.name,
            stored.name,
            Quoted(&was),
            Quoted(&becomes)
        );
        Err(self.refusal(&reason, "keep the column's type, respell the stored values by SQL"))
    }

    fn respelt_stored_value(&self, db: &mut Db, index: usize, stored: &StoredColumn) -> Result<Option<Respelt>> {
        let column = db.engine.read(&self.stored.at("m", &stored.name), stored);
        let sql = format!("SELECT {column} FROM {} WHERE {column} IS NOT NULL", self.stored.joined("m"));
        let (mut caster, mut found) = (Caster::new(self.converter, self.settings), None);
        db.query(&sql, &[stored.column_type], &mut |page| {
            for was in page.iter().map(|row| row.get(0).to_string()) {
                let becomes = caster.respell(Value::Text(&was), &self.table.columns[index]).to_string();
                if found.is_none() && becomes != was {
                    found = Some(Respelt { was, becomes });
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// A typed column does not show how its values were sent, so only this load's can tell.
    fn respelt_delivered_value(&self, db: &mut Db, index: usize, stored: &StoredColumn) -> Result<Option<Respelt>> {
        let (engine, mut respelt) = (db.engine, IndexMap::<String, (String, String)>::new());
        self.delivery.each_value(self.table, index, |sent, _| {
            let (sent, mut scratch) = (sent.to_string(), String::new());
            let typed = self.converter.cast(
                Value::Text(&sent),
                stored.column_type,
                &Default::default(),
                &mut scratch,
                &mut None,
            );
            if let Some(typed) = typed.ok().filter(|typed| typed.to_string() != sent) {
                respelt.insert(typed.to_string(), (engine.literal(typed), sent.clone()));
            }
        })?;
        let (column, literals): (_, Vec<&str>) =
            (self.stored.at("m", &stored.name), respelt.values().map(|(literal, _)| literal.as_str()).collect());
        for some in literals.chunks(VALUES_PER_QUERY) {
            let sql = format!(
                "SELECT {column} FROM {} WHERE {column} IN ({}) LIMIT 1",
                self.stored.joined("m"),
                some.join(", ")
            );
            let was = db.fetch(&sql, &[stored.column_type])?.first().map(|row| row.get(0).to_string());
            if let Some((was, (_, sent))) = was.and_then(|was| respelt.get_key_value(&was)) {
                return Ok(Some(Respelt { was: was.clone(), becomes: sent.clone() }));
            }
        }
        Ok(None)
    }
}

/// A stored value, and how the same value will be delivered.
struct Respelt {
    was: String,
    becomes: String,
}
