//! Refuses an edit under which delivered rows would no longer match the stored rows, and so would duplicate them.

use indexmap::IndexMap;

use super::table_review::TableReview;
use crate::error::{Error, Result};
use crate::problem::{Quoted, abbreviated_list};
use crate::shape::plan::{ColumnId, Mode, TableId};
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::store::ledger::mappings::Mapping;
use crate::table::{StoredColumn, Validity};
use crate::value::{Notation, Value};

const VALUES_PER_QUERY: usize = 1000;

/// Checks what differs between two mappings of a table that has rows.
pub fn check_edit(db: &mut Db, review: &TableReview<'_>, old: &Mapping, new: &Mapping) -> Result<()> {
    review.check_versions(old.validity.as_ref(), old.key == new.key)?;
    let finds_rows_alike = old.mode == new.mode
        && old.parent == new.parent
        && old.key == new.key
        && old.scope == new.scope
        && old.watermark == new.watermark;
    if !finds_rows_alike {
        review.check_structure(db)?;
    }
    for (id, column) in review.table.columns.iter_enumerated() {
        let family = |mapping: &Mapping| mapping.columns.get(column.name()).map(|mapped| mapped.family);
        if !finds_rows_alike || family(old) != family(new) {
            review.check_spelling(db, id)?;
        }
    }
    Ok(())
}

/// Checks a table that has no stored mapping. `default_plans` are the hashes of the feed's settings that had no
/// `[tables]`.
pub fn check_all(db: &mut Db, review: &TableReview<'_>, default_plans: &[String]) -> Result<()> {
    review.check_versions(None, true)?;
    review.check_default_rows(db, default_plans)?;
    review.check_structure(db)?;
    review.table.columns.keys().try_for_each(|id| review.check_spelling(db, id))
}

impl TableReview<'_> {
    fn refusal(&self, reason: &str, remedy: &str) -> Error {
        let file = &self.job.settings.file;
        let span = file.section_of(&self.table.name).map(|(title, _)| title.span()).unwrap_or_default();
        file.error(span, format!("{reason}; {remedy}, or load into a table with a new name"))
    }

    fn stored_column(&self, id: ColumnId) -> Option<&StoredColumn> {
        self.stored.column(self.table.columns[id].name())
    }

    /// The default plan's rows would keep their values in columns that the written plan no longer fills.
    fn check_default_rows(&self, db: &mut Db, default_plans: &[String]) -> Result<()> {
        let table = self.table;
        let is_mapped = |name: &str| table.columns.iter().any(|column| column.name() == name);
        let names = self.stored.columns().map(|column| column.name.as_str());
        let unmapped: Vec<&str> = names.filter(|name| !name.starts_with('_') && !is_mapped(name)).collect();
        let gains_columns = table.columns.keys().any(|id| self.stored_column(id).is_none());
        let keeps_rows = table.user_table().is_none() && !matches!(table.mode, Mode::Replace { .. });
        if default_plans.is_empty() || unmapped.is_empty() || !gains_columns || !keeps_rows {
            return Ok(());
        }
        let hashes = Sql::list(default_plans.iter().map(|hash| Literal(hash)));
        let loads = sql!("SELECT id FROM xmlstage_loads WHERE settings_hash IN ({hashes})", hashes);
        if !self.has_row(db, &sql!("m._load_id IN ({loads})", loads))? {
            return Ok(());
        }
        let reason = format!(
            "{} holds rows from a load with no [tables], whose values stand in other columns ({})",
            table.name,
            abbreviated_list(unmapped)
        );
        Err(self.refusal(&reason, "load the files again into a new database"))
    }

    /// The rows of a managed table are versions only under the key and the bounds that they were written with.
    fn check_versions(&self, old: Option<&Validity>, has_same_key: bool) -> Result<()> {
        let name = &self.table.name;
        let reason = match (old, self.table.scd2().map(|scd2| &scd2.validity)) {
            _ if self.table.user_table().is_some() => return Ok(()),
            (None, Some(_)) => format!("the stored rows of {name} are no versions, since another mode has filled it"),
            (Some(_), None) => {
                format!("{name} has a row for each version of a key, which only mode = \"scd2\" can keep")
            }
            (Some(old), Some(new)) if old != new || !has_same_key => {
                format!("the stored versions of {name} have another key, valid_from, valid_to, is_current or open_end")
            }
            _ => return Ok(()),
        };
        Err(self.refusal(&reason, "keep the feed as it was"))
    }

    fn check_structure(&self, db: &mut Db) -> Result<()> {
        let table = self.table;
        // A user table may legitimately hold rows from other writers.
        if table.user_table().is_some() {
            return Ok(());
        }
        match table.mode {
            Mode::Upsert { .. } => self.check_key(db)?,
            Mode::Child { parent, .. } => self.check_parents(db, parent)?,
            _ => {}
        }
        let is_new = |&id: &ColumnId| self.stored_column(id).is_none();
        if table.deletes_in_scope()
            && let Some(id) = table.scope().iter().copied().find(is_new)
        {
            return Err(self.lacks_value("scope", id));
        }
        if matches!(table.mode, Mode::Append(_))
            && let Some(watermark) = table.watermark()
            && watermark.columns.iter().all(is_new)
            && let Some(&id) = watermark.columns.first()
        {
            return Err(self.lacks_value("watermark", id));
        }
        Ok(())
    }

    fn lacks_value(&self, role: &str, id: ColumnId) -> Error {
        let table = &self.table.name;
        let column = self.table.columns[id].name();
        let reason =
            format!("stored rows of {table} have no value for the {role} column {column}, so no load would find them");
        self.refusal(&reason, &format!("give them one first, by SQL or by a load that maps {column} but not as {role}"))
    }

    /// Whether some stored row has no value for a column.
    fn has_nulls(&self, db: &mut Db, id: ColumnId) -> Result<bool> {
        let Some(stored) = self.stored_column(id) else { return Ok(true) };
        self.has_row(db, &sql!("{} IS NULL", self.stored.at("m", &stored.name)))
    }

    fn check_key(&self, db: &mut Db) -> Result<()> {
        let table = self.table;
        for &id in table.key() {
            if self.has_nulls(db, id)? {
                return if table.is_new_to_key(id) {
                    self.check_former_key(db)
                } else {
                    Err(self.lacks_value("key", id))
                };
            }
        }
        let key = Sql::list(table.key().iter().map(|&id| self.stored.at("m", table.columns[id].name())));
        if !db.exists(&sql!("SELECT 1 FROM {} GROUP BY {key} HAVING count(*) > 1", self.stored.joined("m"), key))? {
            return Ok(());
        }
        let names = abbreviated_list(table.key().iter().map(|&id| table.columns[id].name()));
        let reason = format!("several stored rows of {} have the same {names}, so that cannot be its key", table.name);
        Err(self.refusal(&reason, "delete the rows that repeat"))
    }

    fn check_former_key(&self, db: &mut Db) -> Result<()> {
        for &id in self.table.former_key.iter().flat_map(|former| &former.columns) {
            if self.has_nulls(db, id)? {
                return Err(self.lacks_value("former_key", id));
            }
        }
        Ok(())
    }

    fn check_parents(&self, db: &mut Db, parent: TableId) -> Result<()> {
        let parent = &self.job.plan.tables[parent];
        let stored_parents = db.table(&parent.name)?;
        let id = parent.id().and_then(|id| stored_parents.column(&id.name).cloned());
        let has_orphans = match (id, self.stored.column("_parent_id")) {
            (Some(id), Some(link)) if link.column_type.family() == id.column_type.family() => {
                let id = db.engine.read(&stored_parents.at("p", &id.name), &id);
                let link = self.stored.at("m", "_parent_id");
                self.has_row(
                    db,
                    &sql!("NOT EXISTS (SELECT 1 FROM {} AS p WHERE {id} = {link})", parent.name, id, link),
                )?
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
    fn check_spelling(&self, db: &mut Db, id: ColumnId) -> Result<()> {
        let table = self.table;
        let to = table.columns[id].value_type();
        let Some(stored) = self.stored_column(id).filter(|stored| stored.column_type.family() != to.family()) else {
            return Ok(());
        };
        let is_key = table.is_keyed() && table.key().contains(&id);
        let identifies = is_key || (table.deletes_in_scope() && table.scope().contains(&id));
        let is_compared =
            matches!(table.mode, Mode::Append(_)) && table.watermark().is_some() && table.columns[id].is_checksummed;
        let respelt = match to.is_text() {
            false if identifies => self.respelt_stored_value(db, id, stored)?,
            true if identifies || is_compared => self.respelt_delivered_value(db, id, stored)?,
            _ => None,
        };
        let Some(Respelling { was, becomes }) = respelt else { return Ok(()) };
        let reason = format!(
            "{}.{} holds {}, which as {to} would be {}, so its row would be stored twice",
            table.name,
            stored.name,
            Quoted(&was),
            Quoted(&becomes)
        );
        Err(self.refusal(&reason, "keep the column's type, respell the stored values by SQL"))
    }

    fn respelt_stored_value(&self, db: &mut Db, id: ColumnId, stored: &StoredColumn) -> Result<Option<Respelling>> {
        let column = db.engine.read(&self.stored.at("m", &stored.name), stored);
        let query = sql!("SELECT {column} FROM {} WHERE {column} IS NOT NULL", self.stored.joined("m"), column);
        let mut caster = self.job.caster();
        let mut found = None;
        db.query(&query, &[stored.column_type], &mut |page| {
            for was in page.iter().map(|row| row.get(0).to_string()) {
                let becomes = caster.normalize_stored(Value::Text(&was), &self.table.columns[id]).to_string();
                if found.is_none() && becomes != was {
                    found = Some(Respelling { was, becomes });
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// A typed column does not show how its values were spelt, so only this load's values can reveal a difference.
    fn respelt_delivered_value(&self, db: &mut Db, id: ColumnId, stored: &StoredColumn) -> Result<Option<Respelling>> {
        // By the typed value's text: its literal, and the text that was sent.
        let mut respelt = IndexMap::<String, (Sql, String)>::new();
        let notation = Notation::default();
        self.job.delivery.for_each_value(self.table, id, |sent, _| {
            let sent = sent.to_string();
            let mut scratch = String::new();
            let typed =
                self.job.converter.cast(Value::Text(&sent), stored.column_type, &notation, &mut scratch, &mut None);
            if let Ok(typed) = typed
                && typed.to_string() != sent
            {
                respelt.insert(typed.to_string(), (db.literal(typed), sent.clone()));
            }
        })?;
        let column = self.stored.at("m", &stored.name);
        let table = self.stored.joined("m");
        let literals: Vec<&Sql> = respelt.values().map(|(literal, _)| literal).collect();
        for batch in literals.chunks(VALUES_PER_QUERY) {
            let query = sql!("SELECT {column} FROM {table} WHERE {column} IN ({})", Sql::list(batch), column, table);
            let rows = db.fetch(&db.engine.limited(&query, 1), &[stored.column_type])?;
            if let Some((was, (_, sent))) = rows.first().and_then(|row| respelt.get_key_value(&row.get(0).to_string()))
            {
                return Ok(Some(Respelling { was: was.clone(), becomes: sent.clone() }));
            }
        }
        Ok(None)
    }
}

/// A stored value, and how the same value will be delivered.
struct Respelling {
    was: String,
    becomes: String,
}
