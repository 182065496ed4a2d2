//! Builds the DDL that evolves a stored table to match its spec. The statements only add and widen.

use std::collections::{HashMap, HashSet};

use super::Engine;
use crate::sql::{Ident, Sql};
use crate::table::{Index, StoredColumn, StoredTable, TableName, TablePart, TableSpec};
use crate::value::ColumnType;

/// The lowest of the engines' limits.
const MAX_INDEX_COLUMNS: usize = 16;
/// Space is reserved for this many bookkeeping columns, which a table may gain later.
const SPARE_COLUMNS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Permanent,
    /// The table is used by one merge, on one connection.
    Scratch,
}

/// A column before and after it is widened.
pub struct TypeChange {
    pub old: StoredColumn,
    pub new: StoredColumn,
}

impl TypeChange {
    pub fn becomes_text(&self) -> bool {
        self.new.column_type.is_text() && !self.old.column_type.is_text()
    }
}

/// The bytes that columns take in a row.
#[derive(Debug, Clone, Copy, Default)]
pub struct RowSize {
    /// The bytes stored within the page.
    pub inline: usize,
    /// The bytes that the column types declare, on an engine that limits their sum.
    pub declared: usize,
}

impl RowSize {
    fn plus(self, column: Self, count: usize) -> Self {
        Self { inline: self.inline + column.inline * count, declared: self.declared + column.declared * count }
    }
}

impl dyn Engine {
    /// Returns the evolved table and the DDL that produces it. [`Self::missing_indexes`] adds the indexes.
    pub fn evolve(&self, stored: &StoredTable, spec: &TableSpec, lifetime: Lifetime) -> (StoredTable, Vec<Sql>) {
        let mut table = stored.clone();
        let mut statements = Vec::new();
        let wanted: HashMap<&str, ColumnType> =
            spec.columns.iter().map(|(name, column_type)| (name.as_str(), *column_type)).collect();
        for part in &mut table.parts {
            let changes = self.widen(part, &wanted);
            statements.extend(self.retype_columns(&part.name, &changes));
        }
        let known: HashSet<&str> = stored.columns().map(|column| column.name.as_str()).collect();
        let new: Vec<&(String, ColumnType)> =
            spec.columns.iter().filter(|(name, _)| !known.contains(name.as_str())).collect();
        self.place_columns(&mut table, spec, &new);
        for (index, part) in table.parts.iter().enumerate() {
            match stored.parts.get(index) {
                Some(old) => statements.extend(self.add_columns(&part.name, &part.columns[old.columns.len()..])),
                None => statements.push(self.create_table(part, spec.has_primary_key, lifetime, None)),
            }
        }
        (table, statements)
    }

    /// Converts a value of a managed column for a copy into another. Without this, the database would write a typed
    /// value into a text column in its native notation, such as `1` for `true`.
    pub fn copied_value(&self, value: &Sql, from: ColumnType, to: ColumnType) -> Sql {
        if from.is_text() || !to.is_text() {
            return value.clone();
        }
        sql!("CASE WHEN {value} IS NOT NULL THEN {} END", self.as_xsd_text(value, from), value)
    }

    fn new_column(&self, name: &str, physical: ColumnType) -> StoredColumn {
        // Every engine reads and writes a local timestamp as it does one in UTC.
        let column_type = if physical == ColumnType::LocalTimestamp { ColumnType::Timestamp } else { physical };
        StoredColumn { declared: self.type_name(physical), ..StoredColumn::new(name, column_type) }
    }

    /// The type that a column was created with. Only some engines declare a local timestamp differently.
    fn created_type(&self, column: &StoredColumn) -> ColumnType {
        let is_local = column.column_type == ColumnType::Timestamp
            && column.declared == self.type_name(ColumnType::LocalTimestamp)
            && column.declared != self.type_name(ColumnType::Timestamp);
        if is_local { ColumnType::LocalTimestamp } else { column.column_type }
    }

    fn row_size<'a>(&self, columns: impl Iterator<Item = &'a StoredColumn>) -> RowSize {
        columns.fold(RowSize::default(), |sum, column| sum.plus(self.column_size(column.column_type), 1))
    }

    fn fits_in_row(&self, size: RowSize) -> bool {
        let limit = self.capabilities().max_row_size;
        size.inline <= limit.inline && size.declared <= limit.declared
    }

    /// Appends each new column to the last part, or to a new part if the last is full.
    fn place_columns(&self, table: &mut StoredTable, spec: &TableSpec, new: &[&(String, ColumnType)]) {
        let mut used = table.parts.last().map(|part| self.row_size(part.columns.iter()));
        for (index, (name, wanted)) in new.iter().enumerate() {
            let size = match used {
                Some(size) if self.fits_in_row(size.plus(self.column_size(ColumnType::Checksum), 1)) => size,
                _ => self.add_part(table, spec),
            };
            let mut physical = self.physical(*wanted);
            let rest = new.len() - index + SPARE_COLUMNS;
            let with_the_rest = size.plus(self.column_size(physical), 1).plus(self.column_size(ColumnType::Text), rest);
            if self.falls_back_to_text(physical) && !self.fits_in_row(with_the_rest) {
                physical = ColumnType::Text;
            }
            used = Some(size.plus(self.column_size(physical), 1));
            if let Some(part) = table.parts.last_mut() {
                part.columns.push(self.new_column(name, physical));
            }
        }
    }

    /// Adds a part, and returns the size of the shared columns that it starts with.
    fn add_part(&self, table: &mut StoredTable, spec: &TableSpec) -> RowSize {
        let is_shared = |name: &str| !table.parts.is_empty() && StoredTable::SHARED.contains(&name);
        let shared = spec.columns.iter().filter(|(name, _)| is_shared(name));
        let columns: Vec<StoredColumn> =
            shared.map(|(name, column_type)| self.new_column(name, self.physical(*column_type))).collect();
        let size = self.row_size(columns.iter());
        table.parts.push(TablePart { name: spec.name.part(table.parts.len()), columns });
        size
    }

    fn widen(&self, part: &mut TablePart, wanted: &HashMap<&str, ColumnType>) -> Vec<TypeChange> {
        let mut changes = Vec::new();
        for index in 0..part.columns.len() {
            let old = &part.columns[index];
            let Some(&wanted) = wanted.get(old.name.as_str()) else { continue };
            let old_type = self.created_type(old);
            if old_type.holds(self.physical(wanted)) {
                continue;
            }
            let mut wide = self.physical(old_type.widen(wanted));
            let others = self.row_size(part.columns.iter().filter(|other| other.name != old.name));
            if matches!(wide, ColumnType::Varchar(_)) && !self.fits_in_row(others.plus(self.column_size(wide), 1)) {
                wide = ColumnType::Text;
            }
            if wide != old_type {
                let new = self.new_column(&old.name, wide);
                let old = std::mem::replace(&mut part.columns[index], new.clone());
                changes.push(TypeChange { old, new });
            }
        }
        changes
    }

    fn create_table(&self, part: &TablePart, has_primary_key: bool, lifetime: Lifetime, key: Option<Sql>) -> Sql {
        let definitions = part.columns.iter().enumerate().map(|(index, column)| {
            if index == 0 && has_primary_key { self.id_definition(column) } else { self.column_definition(column) }
        });
        let key = key.or_else(|| if has_primary_key { None } else { self.hidden_key().map(Sql::of) });
        let is_temporary = lifetime == Lifetime::Scratch && self.capabilities().has_temporary_tables;
        sql!(
            "CREATE {temporary}TABLE {table} (\n  {definitions}\n){options}",
            temporary = is_temporary.then_some("TEMPORARY "),
            table = part.name,
            definitions = Sql::join(definitions.chain(key), ",\n  "),
            options = self.table_options()
        )
    }

    /// Creates a table with only these columns, in their declared types, and no key.
    pub fn create_as_declared(&self, part: &TablePart) -> Sql {
        self.create_table(part, false, Lifetime::Permanent, None)
    }

    /// Creates a table with primary key `key` and no bookkeeping columns. `None` if it would need several parts.
    pub fn create_plain(&self, spec: &TableSpec, key: &[String]) -> Option<Sql> {
        let (mut table, _) = self.evolve(&StoredTable::default(), spec, Lifetime::Permanent);
        let [part] = table.parts.as_mut_slice() else { return None };
        for column in part.columns.iter_mut().filter(|column| key.contains(&column.name)) {
            column.declared = self.key_type(column, key.len());
        }
        Some(self.create_table(part, false, Lifetime::Permanent, Some(sql!("PRIMARY KEY ({})", Sql::idents(key)))))
    }

    /// The statements that create a part's missing indexes.
    pub fn missing_indexes(&self, part: &TablePart, spec: &TableSpec, existing: &[Index]) -> Vec<Sql> {
        let mut statements = Vec::new();
        let name = |kind: &str, columns: &[String]| {
            let hash = blake3::hash(format!("{}\0{}", part.name, columns.join("\0")).as_bytes());
            format!("xmlstage_{kind}_{}", &hash.to_hex()[..16])
        };
        if spec.has_primary_key && !existing.iter().any(|index| index.is_primary) {
            statements.extend(self.add_primary_key(&part.name, Ident(&name("pk", &[]))));
        }
        let mut covered: Vec<Vec<String>> = existing.iter().map(|index| index.columns.clone()).collect();
        for wanted in &spec.indexes {
            let columns: Vec<&StoredColumn> =
                wanted.iter().map_while(|name| part.column(name)).take(MAX_INDEX_COLUMNS).collect();
            let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
            if names.is_empty() || covered.iter().any(|columns| columns.starts_with(&names)) {
                continue;
            }
            statements.push(self.create_index(&part.name, Ident(&name("ix", &names)), &columns));
            covered.push(names);
        }
        statements
    }

    /// The statements that drop the managed indexes which would keep `columns` from being widened to text.
    pub fn drop_indexes_before_widening(&self, table: &TableName, columns: &[&String], existing: &[Index]) -> Vec<Sql> {
        existing
            .iter()
            .filter(|index| index.name.starts_with("xmlstage_ix_"))
            .filter(|index| index.columns.iter().any(|column| columns.contains(&column)))
            .filter_map(|index| self.drop_index_before_widening(table, Ident(&index.name)))
            .collect()
    }

    /// Returns two scripts for people to read. The first creates a table and its indexes, with an optional one-line
    /// `warning` on each column. The second declares the table's foreign keys.
    pub fn script(&self, spec: &TableSpec, warning: impl Fn(&str) -> Option<String>) -> (String, String) {
        let (table, creations) = self.evolve(&StoredTable::default(), spec, Lifetime::Permanent);
        let mut script = String::new();
        for (part, creation) in table.parts.iter().zip(creations) {
            // After its first line, CREATE TABLE has one line per column.
            let remarks = [None].into_iter().chain(part.columns.iter().map(|column| warning(&column.name)));
            for (line, warning) in format!("{creation};").lines().zip(remarks.chain(std::iter::repeat(None))) {
                script += &format!("{line}{}\n", warning.map(|warning| format!(" -- {warning}")).unwrap_or_default());
            }
            script.extend(self.missing_indexes(part, spec, &[]).iter().map(|sql| format!("{sql};\n")));
        }
        let mut declarations = Vec::new();
        for key in &spec.foreign_keys {
            if let Some((part, column)) = table.find(&key.column) {
                declarations.extend(self.add_foreign_key(&table.parts[part].name, column, key));
            }
        }
        (script, declarations.iter().map(|sql| format!("{sql};\n")).collect())
    }
}
