//! The statements that take a table from what it is to what it should be. They only add and widen.

use std::collections::{HashMap, HashSet};

use super::dialect::quoted_list;
use super::{Db, Dialect, ForeignKey, Index, Part, StoredColumn, Table, TableName, TableSpec, quote, text_literal};
use crate::error::Result;
use crate::value::ColumnType;

/// A scratch table serves one merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lifetime {
    Lasting,
    Scratch,
}

/// How a scratch table is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scratch {
    /// It is only joined as a whole, so an engine that joins by hashing leaves out the indexes.
    Joined,
    Searched,
    /// Other connections read it, and it outlasts a crash.
    Shared,
}

impl Dialect {
    /// The table as it will be, and the statements that make it so. Indexes come apart.
    pub fn evolve(self, stored: &Table, spec: &TableSpec) -> (Table, Vec<String>) {
        self.lay_out(stored, spec, Lifetime::Lasting)
    }

    fn lay_out(self, stored: &Table, spec: &TableSpec, lifetime: Lifetime) -> (Table, Vec<String>) {
        let (mut table, mut statements) = (stored.clone(), Vec::new());
        let wanted: HashMap<&str, ColumnType> =
            spec.columns.iter().map(|(name, column_type)| (name.as_str(), *column_type)).collect();
        for part in &mut table.parts {
            statements.extend(self.widen(part, &wanted));
        }
        let known: HashSet<&str> = stored.columns().map(|column| column.name.as_str()).collect();
        let new: Vec<&(String, ColumnType)> =
            spec.columns.iter().filter(|(name, _)| !known.contains(name.as_str())).collect();
        self.place(&mut table, spec, &new);
        for (index, part) in table.parts.iter().enumerate() {
            match stored.parts.get(index) {
                Some(old) => statements.extend(self.add_columns(&part.name, &part.columns[old.columns.len()..])),
                None => {
                    statements.push(self.create(part, spec.has_primary_key, lifetime, None));
                }
            }
        }
        (table, statements)
    }

    /// Finds a part for each new column. A `varchar` becomes text sooner than make the table split.
    fn place(self, table: &mut Table, spec: &TableSpec, new: &[&(String, ColumnType)]) {
        let column = |name: &str, physical: ColumnType| StoredColumn {
            declared: self.type_name(physical),
            ..StoredColumn::new(name, physical)
        };
        let mut used = table.parts.last().map(|part| self.room_of(part.columns.iter()));
        for (index, (name, wanted)) in new.iter().enumerate() {
            let mut room = match used.filter(|&used| self.plus(used, ColumnType::Checksum, 1).fits()) {
                Some(room) => room,
                None => {
                    let shared = spec
                        .columns
                        .iter()
                        .filter(|(name, _)| !table.parts.is_empty() && Table::SHARED.contains(&name.as_str()));
                    let columns: Vec<StoredColumn> =
                        shared.map(|(name, column_type)| column(name, self.physical(*column_type))).collect();
                    let room = self.room_of(columns.iter());
                    table.parts.push(Part { name: spec.name.part(table.parts.len()), columns });
                    room
                }
            };
            let mut physical = self.physical(*wanted);
            // The spare columns are for the bookkeeping that a table may gain later.
            let with_the_rest = self.plus(self.plus(room, physical, 1), ColumnType::Text, new.len() - index + 4);
            if matches!(self, Self::Mysql { .. })
                && matches!(physical, ColumnType::Varchar(11..))
                && !with_the_rest.fits()
            {
                physical = ColumnType::Text;
            }
            room = self.plus(room, physical, 1);
            used = Some(room);
            table.parts.last_mut().into_iter().for_each(|part| part.columns.push(column(name, physical)));
        }
    }

    fn widen(self, part: &mut Part, wanted: &HashMap<&str, ColumnType>) -> Vec<String> {
        let (mut statements, mut clauses, mut updates) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..part.columns.len() {
            let old = part.columns[index].clone();
            let Some(&wanted) =
                wanted.get(old.name.as_str()).filter(|&&wanted| !old.column_type.holds(self.physical(wanted)))
            else {
                continue;
            };
            let mut wide = self.physical(old.column_type.widen(wanted));
            let others = self.room_of(part.columns.iter().filter(|other| other.name != old.name));
            if matches!(wide, ColumnType::Varchar(_)) && !self.plus(others, wide, 1).fits() {
                wide = ColumnType::Text;
            }
            if wide == old.column_type {
                continue;
            }
            let (name, declared) = (quote(&old.name), self.type_name(wide));
            part.columns[index] = StoredColumn { declared: declared.clone(), ..StoredColumn::new(&old.name, wide) };
            let respelt = self.respell(&name, old.column_type).filter(|_| wide.is_text());
            match self {
                Self::Postgres => clauses.push(format!(
                    "ALTER COLUMN {name} TYPE {declared}{}",
                    respelt.as_ref().map(|sql| format!(" USING {sql}")).unwrap_or_default()
                )),
                Self::Mysql { .. } => clauses.push(format!("MODIFY {name} {declared}")),
                Self::Sqlite => {
                    statements.extend(sqlite_edit(
                        &part.name,
                        &self.definition(&old),
                        &self.definition(&part.columns[index]),
                    ));
                }
            }
            updates.extend(
                respelt
                    .filter(|_| self != Self::Postgres)
                    .map(|sql| format!("UPDATE {} SET {name} = {sql} WHERE {name} IS NOT NULL", part.name.sql())),
            );
        }
        statements.extend(alter(&part.name, &clauses).into_iter().chain(updates));
        statements
    }

    /// The values of a column that becomes text, in XSD's notation on every engine.
    fn respell(self, name: &str, old: ColumnType) -> Option<String> {
        let trimmed = |text: &str| format!("trim(TRAILING '.' FROM trim(TRAILING '0' FROM {text}))");
        Some(match (self, old) {
            (_, ColumnType::Text | ColumnType::Varchar(_)) => return None,
            (Self::Postgres, ColumnType::Timestamp) => format!(
                "{} || 'Z'",
                trimmed(&format!("to_char({name} AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US')"))
            ),
            (Self::Postgres, ColumnType::Date) => format!("to_char({name}, 'YYYY-MM-DD')"),
            (Self::Postgres, ColumnType::Decimal(..) | ColumnType::Numeric) => format!("trim_scale({name})::text"),
            // A cast to numeric would round to 15 digits; the text has them all.
            (Self::Postgres, ColumnType::Double) => format!("replace({name}::text::numeric::text, 'Infinity', 'INF')"),
            (Self::Postgres, _) => format!("{name}::text"),
            (_, ColumnType::Boolean) => format!("CASE CAST({name} AS char) WHEN '0' THEN 'false' ELSE 'true' END"),
            (Self::Sqlite, ColumnType::Timestamp) => {
                format!("replace(CASE WHEN {name} LIKE '%.%' THEN rtrim({name}, '0') ELSE {name} END, ' ', 'T') || 'Z'")
            }
            (Self::Sqlite, _) => format!("xmlstage_text({name})"),
            (_, ColumnType::Timestamp) => format!("concat(replace({}, ' ', 'T'), 'Z')", trimmed(name)),
            (_, ColumnType::Decimal(_, 1..)) => trimmed(name),
            _ => return None,
        })
    }

    /// In SQLite the `NULL` marks the end of the type, for [`sqlite_edit`].
    fn definition(self, column: &StoredColumn) -> String {
        let words = [
            quote(&column.name),
            column.declared.clone(),
            if self == Self::Sqlite { "NULL".to_owned() } else { String::new() },
        ];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn add_columns(self, table: &TableName, columns: &[StoredColumn]) -> Vec<String> {
        let clauses: Vec<String> =
            columns.iter().map(|column| format!("ADD COLUMN {}", self.definition(column))).collect();
        clauses
            .chunks(if self == Self::Sqlite { 1 } else { usize::MAX })
            .filter_map(|clauses| alter(table, clauses))
            .collect()
    }

    fn create(self, part: &Part, has_primary_key: bool, lifetime: Lifetime, constraint: Option<String>) -> String {
        let definitions = part.columns.iter().enumerate().map(|(index, column)| match self {
            // Only this spelling makes the column SQLite's own row id.
            Self::Sqlite if index == 0 && has_primary_key => format!("{} integer PRIMARY KEY", quote(&column.name)),
            Self::Mysql { .. } if index == 0 && has_primary_key => format!("{} PRIMARY KEY", self.definition(column)),
            _ => self.definition(column),
        });
        // MySQL and MariaDB each run one of the two comments, for their own name of the exact collation.
        let options = match self {
            Self::Mysql { .. } => {
                " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 \
                 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */"
            }
            _ => "",
        };
        let needs_key = matches!(self, Self::Mysql { requires_primary_key: true, .. }) && !has_primary_key;
        let constraint = constraint.or_else(|| needs_key.then(|| super::mysql::HIDDEN_KEY.to_owned()));
        let kind = if lifetime == Lifetime::Scratch && self.has_usable_temporary_tables() { "TEMPORARY " } else { "" };
        format!(
            "CREATE {kind}TABLE {} (\n  {}\n){options}",
            part.name.sql(),
            definitions.chain(constraint).collect::<Vec<_>>().join(",\n  ")
        )
    }

    /// Makes a table with no column of ours, and `key` as its primary key. `None` if it does not fit in one.
    pub fn create_plain(self, spec: &TableSpec, key: &[String]) -> Option<String> {
        let (mut table, _) = self.evolve(&Table::default(), spec);
        let [part] = table.parts.as_mut_slice() else { return None };
        // MySQL's primary key has at most 3,072 bytes, and no long type.
        let share = 700 / key.len().max(1) as u32;
        for column in
            part.columns.iter_mut().filter(|own| key.contains(&own.name) && matches!(self, Self::Mysql { .. }))
        {
            match column.column_type {
                ColumnType::Binary => column.declared = format!("varbinary({share})"),
                own if own.is_text() && !ColumnType::Varchar(share).holds(own) => {
                    column.declared = format!("varchar({share})")
                }
                _ => {}
            }
        }
        Some(self.create(part, false, Lifetime::Lasting, Some(format!("PRIMARY KEY ({})", quoted_list(key)))))
    }

    /// MySQL cannot open a temporary table twice in one statement, and MariaDB cannot in all of them.
    fn has_usable_temporary_tables(self) -> bool {
        !matches!(self, Self::Mysql { .. })
    }

    /// The statements that give a part the indexes which it lacks.
    pub fn index(self, part: &Part, spec: &TableSpec, existing: &[Index]) -> Vec<String> {
        let mut statements = Vec::new();
        let name = |kind: &str, columns: &[String]| {
            let hash = blake3::hash(format!("{}\0{}", part.name, columns.join("\0")).as_bytes());
            quote(&format!("xmlstage_{kind}_{}", &hash.to_hex()[..16]))
        };
        // PostgreSQL builds a key three times faster once the rows are in.
        if self == Self::Postgres && spec.has_primary_key && !existing.iter().any(|index| index.is_primary) {
            statements.push(format!(
                "ALTER TABLE {} ADD CONSTRAINT {} PRIMARY KEY (\"_id\")",
                part.name.sql(),
                name("pk", &[])
            ));
        }
        let mut covered: Vec<Vec<String>> = existing.iter().map(|index| index.columns.clone()).collect();
        for wanted in &spec.indexes {
            // MySQL's index has at most 16 columns.
            let columns: Vec<&StoredColumn> = wanted.iter().map_while(|name| part.column(name)).take(16).collect();
            let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
            if names.is_empty() || covered.iter().any(|columns| columns.starts_with(&names)) {
                continue;
            }
            let table = match (self, &part.name.schema) {
                (Self::Sqlite, Some(_)) => quote(&part.name.name),
                _ => part.name.sql(),
            };
            statements.push(format!(
                "CREATE INDEX {} ON {table} ({})",
                name("ix", &names),
                self.index_columns(&columns)
            ));
            covered.push(names);
        }
        statements
    }

    /// PostgreSQL refuses a value of a few kilobytes in an index, which a scratch table must never be the one to do.
    fn with_safe_indexes(self, spec: &TableSpec, table: &Table) -> TableSpec {
        let bytes = |name: &String| match table.column(name).map(|column| column.column_type) {
            Some(ColumnType::Text | ColumnType::Binary) => u64::from(u32::MAX),
            Some(ColumnType::Varchar(length)) => 4 * u64::from(length),
            _ => 32,
        };
        let mut spec = spec.clone();
        spec.indexes.retain(|columns| self != Self::Postgres || columns.iter().map(bytes).sum::<u64>() <= 2500);
        spec
    }

    /// MySQL indexes at most 3,072 bytes, so it takes the start of each text; of all of them, since any may be widened.
    fn index_columns(self, columns: &[&StoredColumn]) -> String {
        if !matches!(self, Self::Mysql { .. }) {
            return quoted_list(&columns.iter().map(|column| &column.name).collect::<Vec<_>>());
        }
        let share = (640 / columns.len() as u32).min(255);
        let spelt = columns.iter().map(|column| match column.column_type {
            ColumnType::Text | ColumnType::Binary => format!("{}({share})", quote(&column.name)),
            ColumnType::Varchar(length) => format!("{}({})", quote(&column.name), length.min(share)),
            _ => quote(&column.name),
        });
        spelt.collect::<Vec<_>>().join(", ")
    }

    /// Declares or drops the foreign key on a column.
    pub fn foreign_key(
        self,
        table: &TableName,
        column: &StoredColumn,
        (_, target, key): &ForeignKey,
        declare: bool,
    ) -> Vec<String> {
        let hash = blake3::hash(format!("{table}\0{}", column.name).as_bytes());
        let name = quote(&format!("xmlstage_fk_{}", &hash.to_hex()[..16]));
        let (plain, references) = (self.definition(column), format!("REFERENCES {} ({})", target.sql(), quote(key)));
        let clause = match (self, declare) {
            (Self::Sqlite, true) => return sqlite_edit(table, &plain, &format!("{plain} {references}")),
            (Self::Sqlite, false) => return sqlite_edit(table, &format!("{plain} {references}"), &plain),
            (_, true) => format!("ADD CONSTRAINT {name} FOREIGN KEY ({}) {references}", quote(&column.name)),
            (Self::Postgres, false) => format!("DROP CONSTRAINT IF EXISTS {name}"),
            (Self::Mysql { .. }, false) => format!("DROP FOREIGN KEY {name}"),
        };
        alter(table, &[clause]).into_iter().collect()
    }
}

fn alter(table: &TableName, clauses: &[String]) -> Option<String> {
    (!clauses.is_empty()).then(|| format!("ALTER TABLE {}\n  {}", table.sql(), clauses.join(",\n  ")))
}

/// SQLite cannot alter a column, and making the table anew would cost users their views and indexes.
/// So its stored definition is edited, as SQLite's manual describes for changes that leave the rows readable.
fn sqlite_edit(table: &TableName, old: &str, new: &str) -> Vec<String> {
    let (name, old, new) = (text_literal(&table.name), text_literal(old), text_literal(new));
    vec![
        "PRAGMA writable_schema = ON".to_owned(),
        format!("UPDATE sqlite_schema SET sql = replace(sql, {old}, {new}) WHERE type = 'table' AND name = {name}"),
        "PRAGMA writable_schema = RESET".to_owned(),
        // Any DDL makes other connections read the schema again.
        "CREATE VIEW xmlstage_schema_changed AS SELECT 1".to_owned(),
        "DROP VIEW xmlstage_schema_changed".to_owned(),
    ]
}

impl Db {
    /// MySQL's 65 digits may leave a widened number less room before the point. A column with a value that needs it becomes text.
    pub fn make_room(&mut self, stored: &Table, spec: &TableSpec) -> Result<TableSpec> {
        let mut spec = spec.clone();
        for (name, wanted) in spec.columns.iter_mut().filter(|(_, wanted)| wanted.is_exact_number()) {
            let Some((part, old)) =
                stored.find(name).filter(|(_, old)| !old.column_type.holds(self.dialect.physical(*wanted)))
            else {
                continue;
            };
            if let wide @ ColumnType::Decimal(precision, scale) = self.dialect.physical(old.column_type.widen(*wanted))
                && !wide.holds(old.column_type)
            {
                let bound = format!("1{}", "0".repeat((precision - scale) as usize));
                let sql = format!(
                    "SELECT 1 FROM {} WHERE abs({}) >= {bound} LIMIT 1",
                    stored.parts[part].name.sql(),
                    quote(name)
                );
                *wanted = self.integer(&sql)?.map_or(*wanted, |_| ColumnType::Text);
            }
        }
        Ok(spec)
    }

    /// Makes an empty table, in place of any that a crash left behind.
    pub fn create_scratch(&mut self, spec: &TableSpec, usage: Scratch) -> Result<Table> {
        let lifetime = if usage == Scratch::Shared { Lifetime::Lasting } else { Lifetime::Scratch };
        let (table, mut statements) = self.dialect.lay_out(&Table::default(), spec, lifetime);
        if usage != Scratch::Joined || !self.dialect.joins_by_hashing() {
            let spec = self.dialect.with_safe_indexes(spec, &table);
            statements.extend(table.parts.iter().flat_map(|part| self.dialect.index(part, &spec, &[])));
        }
        if usage == Scratch::Shared || !self.dialect.has_usable_temporary_tables() {
            self.drop_scratch(&table)?;
        }
        self.execute_all(&statements)?;
        if usage == Scratch::Shared && self.replicates_tables()? {
            table.parts.iter().try_for_each(|part| self.identify_rows(&part.name))?;
        }
        Ok(table)
    }

    /// Empties a scratch table within a transaction.
    pub fn clear_scratch(&mut self, table: &Table) -> Result<()> {
        // MySQL's TRUNCATE would commit.
        let verb = if self.dialect == Dialect::Postgres { "TRUNCATE" } else { "DELETE FROM" };
        table.parts.iter().try_for_each(|part| self.execute(&format!("{verb} {}", part.name.sql())).map(drop))
    }

    pub fn drop_scratch(&mut self, table: &Table) -> Result<()> {
        table
            .parts
            .iter()
            .try_for_each(|part| self.execute(&format!("DROP TABLE IF EXISTS {}", part.name.sql())).map(drop))
    }
}
