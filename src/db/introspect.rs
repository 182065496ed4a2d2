//! Reads back from the database which tables, columns and keys it has.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Bound, Db, Dialect, ForeignKey, Index, Part, StoredColumn, Table, TableName, text_literal};
use crate::error::Result;
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::time::MICROS_PER_SECOND;

impl Db {
    /// The names, in lower case, that a new table in the default schema would clash with.
    pub fn table_names(&mut self) -> Result<HashSet<String>> {
        let sql = match self.dialect {
            Dialect::Sqlite => "SELECT lower(name) FROM sqlite_schema WHERE type IN ('table', 'view', 'index')",
            Dialect::Postgres => {
                "SELECT relname::text FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())\n\
                 UNION SELECT typname::text FROM pg_type WHERE typnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
            }
            Dialect::Mysql { .. } => "SELECT table_name FROM information_schema.tables WHERE table_schema = database()",
        };
        Ok(self.fetch(sql, &[Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }

    /// A table of ours, with all its parts.
    pub fn table(&mut self, name: &TableName) -> Result<Table> {
        let mut table = Table::default();
        while let Some(part) = self.describe(&name.part(table.parts.len()))? {
            table.parts.push(part);
        }
        Ok(table)
    }

    /// One table or view, if it exists.
    pub fn describe(&mut self, name: &TableName) -> Result<Option<Part>> {
        let (table, schema) = self.address(name);
        let sql = match self.dialect {
            Dialect::Sqlite => format!(
                "SELECT name, lower(type), \"notnull\", 2 * (hidden > 1) + (dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer'\n  \
                 AND NOT EXISTS (SELECT 1 FROM pragma_index_list({table}, {schema}) WHERE origin = 'pk'))), NULL, NULL\n\
                 FROM pragma_table_xinfo({table}, {schema}) ORDER BY cid"
            ),
            Dialect::Postgres => format!(
                "SELECT attname::text, CASE WHEN typtype = 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END,\n  \
                 (attnotnull OR typnotnull)::int, (atthasdef OR attidentity <> '' OR typdefault IS NOT NULL)::int\n  \
                 + 2 * (attgenerated <> '' OR attidentity = 'a')::int, NULL,\n  \
                 (SELECT string_agg(enumlabel, E'\\n') FROM pg_enum WHERE enumtypid = atttypid)\n\
                 FROM pg_attribute JOIN pg_type t ON t.oid = atttypid\n\
                 WHERE attrelid = to_regclass({table}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
            ),
            Dialect::Mysql { .. } => format!(
                "SELECT column_name, column_type, is_nullable = 'NO', (column_default IS NOT NULL OR extra <> '')\n  \
                 + 2 * (coalesce(generation_expression, '') <> ''), character_set_name, collation_name\n\
                 FROM information_schema.columns WHERE table_schema = {schema} AND table_name = {table} ORDER BY ordinal_position"
            ),
        };
        let rows = self.fetch(&sql, &[Text, Text, BigInt, BigInt, Text, Text])?;
        let columns = rows.iter().map(|row| {
            let mut column = self.dialect.column(row.text(0), row.text(1));
            (column.is_required, column.has_default, column.is_generated) =
                (row.integer(2) != 0, row.integer(3) != 0, row.integer(3) > 1);
            // MySQL gives a character set and a collation here, and PostgreSQL the labels of an enum.
            match (row.get(4).as_text(), row.get(5).as_text()) {
                (Some(charset), Some(collation)) => {
                    column.bounds.extend((charset != "utf8mb4").then(|| Bound::CharacterSet(charset.to_owned())));
                    column.collation = Some((charset.to_owned(), collation.to_owned()));
                }
                (None, Some(labels)) => column.bounds.push(Bound::OneOf(labels.lines().map(str::to_owned).collect())),
                _ => {}
            }
            column
        });
        Ok((!rows.is_empty()).then(|| Part { name: name.clone(), columns: columns.collect() }))
    }

    /// The indexes that cover all rows and plain columns, the primary key among them.
    pub fn indexes(&mut self, name: &TableName) -> Result<Vec<Index>> {
        let (table, schema) = self.address(name);
        let sql = match self.dialect {
            Dialect::Sqlite => format!(
                "SELECT '', 1, 1, name, pk FROM pragma_table_info({table}, {schema}) WHERE pk > 0 UNION ALL\n\
                 SELECT l.name, 0, l.\"unique\", i.name, i.seqno FROM pragma_index_list({table}, {schema}) l, pragma_index_info(l.name, {schema}) i\n\
                 WHERE l.origin <> 'pk' AND NOT l.partial ORDER BY 1, 5"
            ),
            Dialect::Postgres => format!(
                "SELECT indexrelid::text, indisprimary::int, indisunique::int, attname::text, place\n\
                 FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY k (number, place)\n\
                 LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number\n\
                 WHERE indrelid = to_regclass({table}) AND indpred IS NULL AND place <= indnkeyatts ORDER BY 1, 5"
            ),
            Dialect::Mysql { .. } => format!(
                "SELECT index_name, index_name = 'PRIMARY', non_unique = 0, column_name, seq_in_index\n\
                 FROM information_schema.statistics WHERE table_schema = {schema} AND table_name = {table} ORDER BY 1, 5"
            ),
        };
        let mut indexes: Vec<Index> = Vec::new();
        for row in self.fetch(&sql, &[Text, BigInt, BigInt, Text, BigInt])?.iter() {
            match indexes.last_mut().filter(|index| index.name == row.text(0)) {
                Some(index) => index.columns.push(row.text(3).to_owned()),
                None => indexes.push(Index {
                    name: row.text(0).to_owned(),
                    is_primary: row.integer(1) != 0,
                    is_unique: row.integer(2) != 0,
                    columns: vec![row.text(3).to_owned()],
                }),
            }
        }
        indexes.retain(|index| !index.columns.iter().any(String::is_empty));
        Ok(indexes)
    }

    /// The foreign keys of one column each.
    pub fn foreign_keys(&mut self, name: &TableName) -> Result<Vec<ForeignKey>> {
        let single = self.references(name)?.into_iter().filter(|columns| columns.len() == 1);
        Ok(single.flatten().collect())
    }

    /// Each foreign key, column by column.
    pub fn references(&mut self, name: &TableName) -> Result<Vec<Vec<ForeignKey>>> {
        let (table, schema) = self.address(name);
        let sql = match self.dialect {
            Dialect::Sqlite => format!(
                "SELECT \"from\", NULL, \"table\", coalesce(\"to\", (SELECT name FROM pragma_table_info(\"table\") WHERE pk = seq + 1)), id\n\
                 FROM pragma_foreign_key_list({table}, {schema})"
            ),
            Dialect::Postgres => format!(
                "SELECT a.attname::text, nspname::text, relname::text, b.attname::text, conname::text\n\
                 FROM pg_constraint CROSS JOIN unnest(conkey, confkey) k (own, other)\n\
                 JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = own\n\
                 JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = other\n\
                 JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace\n\
                 WHERE conrelid = to_regclass({table}) AND contype = 'f' AND conparentid = 0"
            ),
            Dialect::Mysql { .. } => format!(
                "SELECT column_name, referenced_table_schema, referenced_table_name, referenced_column_name, constraint_name\n\
                 FROM information_schema.key_column_usage WHERE table_schema = {schema} AND table_name = {table}\n\
                 AND referenced_table_name IS NOT NULL"
            ),
        };
        let mut keys: IndexMap<String, Vec<ForeignKey>> = IndexMap::new();
        for row in self.fetch(&sql, &[Text; 5])?.iter() {
            let target = TableName { schema: row.get(1).as_text().map(str::to_owned), name: row.text(2).to_owned() };
            let column = (row.text(0).to_owned(), target, row.text(3).to_owned());
            keys.entry(row.text(4).to_owned()).or_default().push(column);
        }
        Ok(keys.into_values().collect())
    }

    /// SQL for a table's name and schema, as the catalog queries take them.
    fn address(&self, name: &TableName) -> (String, String) {
        let schema = name.schema.as_deref().map_or(self.dialect.current_schema().to_owned(), text_literal);
        (text_literal(&if self.dialect == Dialect::Postgres { name.sql() } else { name.name.clone() }), schema)
    }
}

impl Dialect {
    /// A column from its declared type, such as `numeric(8,2)` or `int(10) unsigned`.
    pub(super) fn column(self, name: &str, declared: &str) -> StoredColumn {
        use ColumnType as T;
        let word = declared.split(['(', ' ']).next().unwrap_or_default();
        let arguments = declared.split(['(', ')']).nth(1).unwrap_or_default();
        let sizes: Vec<u32> = arguments.split(',').filter_map(|size| size.trim().parse().ok()).collect();
        let (is_sqlite, is_mysql, is_unsigned) =
            (self == Self::Sqlite, matches!(self, Self::Mysql { .. }), declared.contains("unsigned"));
        let integer = |bits: u32| match is_unsigned {
            true => (T::BigInt, vec![Bound::Range(0, (1 << bits) - 1)]),
            false => (T::Integer, vec![Bound::Range(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)]),
        };
        let tick = |default: u32| Bound::Tick(10_i64.pow(6 - sizes.first().copied().unwrap_or(default).min(6)));
        let unsigned = || is_unsigned.then_some(Bound::Range(0, i64::MAX));
        let known = match (word, sizes.as_slice()) {
            _ if declared.ends_with("[]") => None,
            ("", _) => Some((T::Numeric, vec![])),
            ("boolean" | "bool", _) | ("tinyint", [1]) => Some((T::Boolean, vec![])),
            _ if is_sqlite && word.contains("int") => Some((T::BigInt, vec![])),
            ("tinyint", _) => Some(integer(8)),
            ("smallint", _) => Some(integer(16)),
            ("mediumint", _) => Some(integer(24)),
            ("int" | "integer", _) => Some(integer(32)),
            ("bigint", _) if is_unsigned => Some((T::BigInt, vec![Bound::Range(0, i64::MAX)])),
            ("bigint", _) => Some((T::BigInt, vec![])),
            ("numeric", &[digits]) if self == Self::Postgres && arguments.contains(",-") => {
                let zeros: u32 = arguments.rsplit('-').next().and_then(|zeros| zeros.parse().ok()).unwrap_or(0);
                Some((T::Decimal(digits + zeros, 0), vec![Bound::Zeros(zeros as usize)]))
            }
            ("numeric" | "decimal", sizes) => {
                let exact = sizes
                    .first()
                    .map_or(T::Numeric, |&precision| T::Decimal(precision, sizes.get(1).copied().unwrap_or(0)));
                Some((exact, is_sqlite.then_some(Bound::FifteenDigits).into_iter().chain(unsigned()).collect()))
            }
            ("float" | "double", &[_, scale]) if is_mysql => Some((
                T::Double,
                (word == "float")
                    .then_some(Bound::SinglePrecision)
                    .into_iter()
                    .chain([Bound::Places(scale as usize)])
                    .collect(),
            )),
            ("real" | "float", _) if !is_sqlite => Some((T::Double, vec![Bound::SinglePrecision])),
            ("real" | "float" | "double", _) => Some((T::Double, vec![])),
            ("char" | "character", &[length]) if !is_sqlite && !declared.contains("varying") => {
                Some((T::Varchar(length), vec![Bound::Padded]))
            }
            ("char" | "character" | "varchar" | "nchar" | "nvarchar", sizes) => {
                Some((sizes.first().map_or(T::Text, |&length| T::Varchar(length)), vec![]))
            }
            ("tinytext", _) => Some((T::Text, vec![Bound::Bytes(255)])),
            ("text", _) if is_mysql => Some((T::Text, vec![Bound::Bytes(65_535)])),
            ("mediumtext", _) => Some((T::Text, vec![Bound::Bytes(16_777_215)])),
            ("enum", _) if is_mysql => {
                let labels = declared.trim_start_matches("enum('").trim_end_matches("')").split("','");
                Some((T::Text, vec![Bound::OneOf(labels.map(|label| label.replace("''", "'")).collect())]))
            }
            ("text" | "longtext" | "clob", _) => Some((T::Text, vec![])),
            ("date", _) => Some((T::Date, vec![])),
            ("timestamp", _) if is_mysql => Some((
                T::Timestamp,
                vec![tick(0), Bound::Range(MICROS_PER_SECOND, i64::from(i32::MAX) * MICROS_PER_SECOND)],
            )),
            ("timestamp" | "timestamptz" | "datetime", _) => {
                Some((T::Timestamp, vec![tick(if is_mysql { 0 } else { 6 })]))
            }
            ("bytea" | "blob" | "binary", _) if name == "_hash" => Some((T::Checksum, vec![])),
            ("binary", &[length]) if is_mysql => Some((T::Binary, vec![Bound::ExactBytes(length as usize)])),
            ("varbinary", &[length]) if is_mysql => Some((T::Binary, vec![Bound::Bytes(length as usize)])),
            ("tinyblob", _) => Some((T::Binary, vec![Bound::Bytes(255)])),
            ("blob", _) if is_mysql => Some((T::Binary, vec![Bound::Bytes(65_535)])),
            ("mediumblob", _) => Some((T::Binary, vec![Bound::Bytes(16_777_215)])),
            ("bytea" | "blob" | "longblob" | "binary" | "varbinary", _) => Some((T::Binary, vec![])),
            _ => None,
        };
        let is_foreign = known.is_none();
        let (column_type, bounds) = known.unwrap_or_else(|| {
            let bound = match word {
                _ if is_sqlite => (!["char", "text", "clob", "blob"].iter().any(|kind| declared.contains(kind)))
                    .then_some(Bound::NumericAffinity),
                "uuid" => Some(Bound::Uuid),
                "time" | "interval" => {
                    Some(Bound::Places(sizes.first().map_or(if is_mysql { 0 } else { 6 }, |&places| places as usize)))
                }
                "money" => Some(Bound::Places(2)),
                _ => None,
            };
            (T::Text, bound.into_iter().collect())
        });
        StoredColumn { declared: declared.to_owned(), is_foreign, bounds, ..StoredColumn::new(name, column_type) }
    }
}
