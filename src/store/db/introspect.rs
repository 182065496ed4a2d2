//! Reads back from the database which tables, columns and keys it has.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{Db, Dialect, ForeignKey, Index, Part, StoredColumn, Table, TableName, text_literal};
use super::{mysql, postgres, sqlite};
use crate::error::Result;
use crate::value::ColumnType::{BigInt, Text};

/// Where a table stands among the schemas of a search path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// In the schema that new tables go to.
    Here,
    /// In a later schema, so that a new table of its name would hide it.
    Later,
    /// The same, beside a ledger that is not the one in use.
    LaterWithOtherLedger,
}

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
        let columns = match self.dialect {
            Dialect::Sqlite => sqlite::columns::describe(self, &table, &schema)?,
            Dialect::Postgres => postgres::columns::describe(self, &table)?,
            Dialect::Mysql { .. } => mysql::columns::describe(self, &table, &schema)?,
        };
        Ok((!columns.is_empty()).then(|| Part { name: name.clone(), columns }))
    }

    /// The storage engine of a table whose writes a rollback does not undo.
    pub fn non_transactional_engine(&mut self, name: &TableName) -> Result<Option<String>> {
        let (table, schema) = self.address(name);
        match self.dialect {
            Dialect::Sqlite | Dialect::Postgres => Ok(None),
            Dialect::Mysql { .. } => mysql::non_transactional_engine(self, &table, &schema),
        }
    }

    /// Whether a write to a table or view says how many rows it took. On SQLite, one to a view always says none.
    pub fn counts_writes_to(&mut self, name: &TableName) -> Result<bool> {
        let (table, schema) = self.address(name);
        match self.dialect {
            Dialect::Sqlite => sqlite::is_view(self, &table, &schema).map(|is_view| !is_view),
            Dialect::Postgres | Dialect::Mysql { .. } => Ok(true),
        }
    }

    /// The columns whose type cannot be altered, each with what depends on it, such as `view sales`.
    pub fn pinned_columns(&mut self, name: &TableName) -> Result<HashMap<String, String>> {
        let (table, _) = self.address(name);
        match self.dialect {
            Dialect::Postgres => postgres::catalog::pinned_columns(self, &table),
            Dialect::Sqlite | Dialect::Mysql { .. } => Ok(HashMap::new()),
        }
    }

    /// The tables that a name with no schema can mean and that can be this ledger's.
    pub fn reachable_tables(&mut self) -> Result<HashSet<String>> {
        match self.dialect {
            Dialect::Postgres => postgres::catalog::reachable_tables(self),
            Dialect::Sqlite | Dialect::Mysql { .. } => self.table_names(),
        }
    }

    /// Where the table stands that a name means.
    pub fn placement(&mut self, name: &TableName) -> Result<Placement> {
        match self.dialect {
            Dialect::Postgres if name.schema.is_none() => postgres::catalog::placement(self, &self.address(name).0),
            _ => Ok(Placement::Here),
        }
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
        match self {
            Self::Sqlite => sqlite::columns::column(name, declared),
            Self::Postgres => postgres::columns::column(name, declared),
            Self::Mysql { .. } => mysql::columns::column(name, declared),
        }
    }
}
