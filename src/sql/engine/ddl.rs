//! The statements that take a table from what it is to what it should be. They only add and widen.

use std::collections::{HashMap, HashSet};

use super::Engine;
use crate::shape::table::{Index, Part, StoredColumn, Table, TableName, TableSpec};
use crate::sql::{quote, quoted_list};
use crate::value::ColumnType;

/// The lowest of the engines' limits.
const MAX_INDEX_COLUMNS: usize = 16;
/// For the bookkeeping that a table may gain later.
const SPARE_COLUMNS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Lasting,
    /// It serves one merge, on one connection.
    Scratch,
}

/// A column before and after it is widened.
pub struct Retyped {
    pub old: StoredColumn,
    pub new: StoredColumn,
}

impl Retyped {
    pub fn becomes_text(&self) -> bool {
        self.new.column_type.is_text() && !self.old.column_type.is_text()
    }
}

/// The room that columns take in a row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Room {
    /// Within the page.
    pub inline: usize,
    /// By the sizes that the columns declare, where those are limited.
    pub declared: usize,
}

impl Room {
    fn plus(self, each: Self, times: usize) -> Self {
        Self { inline: self.inline + each.inline * times, declared: self.declared + each.declared * times }
    }

    fn fits(self) -> bool {
        self.inline <= 7900 && self.declared <= 64_000
    }
}

impl dyn Engine {
    /// The table as it will be, and the statements that make it so. Indexes come apart.
    pub fn evolve(&self, stored: &Table, spec: &TableSpec, lifetime: Lifetime) -> (Table, Vec<String>) {
        let (mut table, mut statements) = (stored.clone(), Vec::new());
        let wanted: HashMap<&str, ColumnType> =
            spec.columns.iter().map(|(name, column_type)| (name.as_str(), *column_type)).collect();
        for part in &mut table.parts {
            let changes = self.widen(part, &wanted);
            statements.extend(self.retype_columns(&part.name, &changes));
        }
        let known: HashSet<&str> = stored.columns().map(|column| column.name.as_str()).collect();
        let new: Vec<&(String, ColumnType)> =
            spec.columns.iter().filter(|(name, _)| !known.contains(name.as_str())).collect();
        self.place(&mut table, spec, &new);
        for (index, part) in table.parts.iter().enumerate() {
            match stored.parts.get(index) {
                Some(old) => statements.extend(self.add_columns(&part.name, &part.columns[old.columns.len()..])),
                None => statements.push(self.create_table(part, spec.has_primary_key, lifetime, None)),
            }
        }
        (table, statements)
    }

    /// A value of one of our own columns, for a copy into another. Left to itself, the database would write a typed
    /// value into a text column in its own spelling, such as `1` for `true`.
    pub fn copied_value(&self, value: &str, from: ColumnType, to: ColumnType) -> String {
        if from.is_text() || !to.is_text() {
            return value.to_owned();
        }
        format!("CASE WHEN {value} IS NOT NULL THEN {} END", self.as_xsd_text(value, from))
    }

    fn new_column(&self, name: &str, physical: ColumnType) -> StoredColumn {
        StoredColumn { declared: self.type_name(physical), ..StoredColumn::new(name, physical) }
    }

    fn room_of<'a>(&self, columns: impl Iterator<Item = &'a StoredColumn>) -> Room {
        columns.fold(Room::default(), |sum, column| sum.plus(self.room(column.column_type), 1))
    }

    /// Finds a part for each new column.
    fn place(&self, table: &mut Table, spec: &TableSpec, new: &[&(String, ColumnType)]) {
        let mut used = table.parts.last().map(|part| self.room_of(part.columns.iter()));
        for (index, (name, wanted)) in new.iter().enumerate() {
            let room = match used.filter(|used| used.plus(self.room(ColumnType::Checksum), 1).fits()) {
                Some(room) => room,
                None => self.add_part(table, spec),
            };
            let mut physical = self.physical(*wanted);
            let rest = new.len() - index + SPARE_COLUMNS;
            let with_the_rest = room.plus(self.room(physical), 1).plus(self.room(ColumnType::Text), rest);
            if self.yields_to_text(physical) && !with_the_rest.fits() {
                physical = ColumnType::Text;
            }
            used = Some(room.plus(self.room(physical), 1));
            if let Some(part) = table.parts.last_mut() {
                part.columns.push(self.new_column(name, physical));
            }
        }
    }

    /// Returns the room that the new part's shared columns take.
    fn add_part(&self, table: &mut Table, spec: &TableSpec) -> Room {
        let is_shared = |name: &str| !table.parts.is_empty() && Table::SHARED.contains(&name);
        let shared = spec.columns.iter().filter(|(name, _)| is_shared(name));
        let columns: Vec<StoredColumn> =
            shared.map(|(name, column_type)| self.new_column(name, self.physical(*column_type))).collect();
        let room = self.room_of(columns.iter());
        table.parts.push(Part { name: spec.name.part(table.parts.len()), columns });
        room
    }

    fn widen(&self, part: &mut Part, wanted: &HashMap<&str, ColumnType>) -> Vec<Retyped> {
        let mut changes = Vec::new();
        for index in 0..part.columns.len() {
            let old = &part.columns[index];
            let Some(&wanted) = wanted.get(old.name.as_str()) else { continue };
            if old.column_type.holds(self.physical(wanted)) {
                continue;
            }
            let mut wide = self.physical(old.column_type.widen(wanted));
            let others = self.room_of(part.columns.iter().filter(|other| other.name != old.name));
            if matches!(wide, ColumnType::Varchar(_)) && !others.plus(self.room(wide), 1).fits() {
                wide = ColumnType::Text;
            }
            if wide != old.column_type {
                let new = self.new_column(&old.name, wide);
                let old = std::mem::replace(&mut part.columns[index], new.clone());
                changes.push(Retyped { old, new });
            }
        }
        changes
    }

    fn create_table(&self, part: &Part, has_primary_key: bool, lifetime: Lifetime, key: Option<String>) -> String {
        let definitions = part.columns.iter().enumerate().map(|(index, column)| {
            if index == 0 && has_primary_key { self.id_definition(column) } else { self.column_definition(column) }
        });
        let key = key.or_else(|| self.hidden_key().filter(|_| !has_primary_key).map(str::to_owned));
        let is_temporary = lifetime == Lifetime::Scratch && self.abilities().has_temporary_tables;
        format!(
            "CREATE {}TABLE {} (\n  {}\n){}",
            if is_temporary { "TEMPORARY " } else { "" },
            part.name.sql(),
            definitions.chain(key).collect::<Vec<_>>().join(",\n  "),
            self.table_options()
        )
    }

    /// Makes a table with just these columns, as they are declared, and no key.
    pub fn create_as_declared(&self, part: &Part) -> String {
        self.create_table(part, false, Lifetime::Lasting, None)
    }

    /// Makes a table with no column of ours, and `key` as its primary key. `None` if it does not fit in one.
    pub fn create_plain(&self, spec: &TableSpec, key: &[String]) -> Option<String> {
        let (mut table, _) = self.evolve(&Table::default(), spec, Lifetime::Lasting);
        let [part] = table.parts.as_mut_slice() else { return None };
        for column in part.columns.iter_mut().filter(|column| key.contains(&column.name)) {
            column.declared = self.key_type(column, key.len());
        }
        Some(self.create_table(part, false, Lifetime::Lasting, Some(format!("PRIMARY KEY ({})", quoted_list(key)))))
    }

    /// The statements that give a part the indexes which it lacks.
    pub fn missing_indexes(&self, part: &Part, spec: &TableSpec, existing: &[Index]) -> Vec<String> {
        let mut statements = Vec::new();
        let name = |kind: &str, columns: &[String]| {
            let hash = blake3::hash(format!("{}\0{}", part.name, columns.join("\0")).as_bytes());
            quote(&format!("xmlstage_{kind}_{}", &hash.to_hex()[..16]))
        };
        if spec.has_primary_key && !existing.iter().any(|index| index.is_primary) {
            statements.extend(self.add_primary_key(&part.name, &name("pk", &[])));
        }
        let mut covered: Vec<Vec<String>> = existing.iter().map(|index| index.columns.clone()).collect();
        for wanted in &spec.indexes {
            let columns: Vec<&StoredColumn> =
                wanted.iter().map_while(|name| part.column(name)).take(MAX_INDEX_COLUMNS).collect();
            let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
            if names.is_empty() || covered.iter().any(|columns| columns.starts_with(&names)) {
                continue;
            }
            statements.push(self.create_index(&part.name, &name("ix", &names), &columns));
            covered.push(names);
        }
        statements
    }

    /// The statements that drop those of our indexes which stand in the way of widening these columns to text.
    pub fn outgrown_indexes(&self, table: &TableName, columns: &[&String], existing: &[Index]) -> Vec<String> {
        existing
            .iter()
            .filter(|index| index.name.starts_with("xmlstage_ix_"))
            .filter(|index| index.columns.iter().any(|column| columns.contains(&column)))
            .filter_map(|index| self.drop_outgrown_index(table, &quote(&index.name)))
            .collect()
    }

    /// For people to read: the statements that make a table and its indexes, with a remark of one line on any column;
    /// and those that declare its foreign keys.
    pub fn script(&self, spec: &TableSpec, remark: impl Fn(&str) -> Option<String>) -> (String, String) {
        let (table, creations) = self.evolve(&Table::default(), spec, Lifetime::Lasting);
        let mut script = String::new();
        for (part, creation) in table.parts.iter().zip(creations) {
            // Each column has a line of its own, after the first.
            let remarks = [None].into_iter().chain(part.columns.iter().map(|column| remark(&column.name)));
            for (line, remark) in format!("{creation};").lines().zip(remarks.chain(std::iter::repeat(None))) {
                script += &format!("{line}{}\n", remark.map(|remark| format!(" -- {remark}")).unwrap_or_default());
            }
            script.extend(self.missing_indexes(part, spec, &[]).into_iter().map(|sql| sql + ";\n"));
        }
        let mut declarations = Vec::new();
        for key in &spec.foreign_keys {
            if let Some((part, column)) = table.find(&key.column) {
                declarations.extend(self.add_foreign_key(&table.parts[part].name, column, key));
            }
        }
        (script, declarations.into_iter().map(|sql| sql + ";\n").collect())
    }
}
