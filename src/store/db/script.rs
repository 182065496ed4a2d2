//! DDL as a script for people to read, and SQL that people have written.

use super::{Db, Dialect, Table, TableName, TableSpec, text_literal};
use crate::error::Result;
use crate::value::ColumnType;

impl Dialect {
    /// MySQL and MariaDB take the same DDL.
    pub const MYSQL: Self = Self::Mysql { is_mariadb: false, packet_bytes: usize::MAX, requires_primary_key: false };

    /// What a client must run first.
    pub fn script_preamble(self) -> &'static str {
        match self {
            Self::Mysql { .. } => "SET NAMES utf8mb4;\nSET SESSION sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES';\n",
            _ => "",
        }
    }

    /// The statements that make a table and its indexes, with a remark of one line on any column; and those that
    /// declare its foreign keys.
    pub fn script(self, spec: &TableSpec, remark: impl Fn(&str) -> Option<String>) -> (String, String) {
        let (table, creations) = self.evolve(&Table::default(), spec);
        let mut script = String::new();
        for (part, creation) in table.parts.iter().zip(creations) {
            // Each column has a line of its own, after the first.
            let remarks = [None].into_iter().chain(part.columns.iter().map(|column| remark(&column.name)));
            for (line, remark) in format!("{creation};").lines().zip(remarks.chain(std::iter::repeat(None))) {
                script += &format!("{line}{}\n", remark.map(|remark| format!(" -- {remark}")).unwrap_or_default());
            }
            script.extend(self.index(part, spec, &[]).into_iter().map(|sql| sql + ";\n"));
        }
        let keys = spec.foreign_keys.iter().filter_map(|key| Some((key, table.find(&key.0)?)));
        let declarations =
            keys.flat_map(|(key, (part, column))| self.foreign_key(&table.parts[part].name, column, key, true));
        (script, declarations.map(|sql| sql + ";\n").collect())
    }
}

impl Db {
    /// A SQLite table's columns, less those whose default is the time or a random value.
    pub fn steady_columns(&mut self, table: &TableName) -> Result<Vec<String>> {
        let unsteady = ["%current\\_%", "%''now''%", "%random%", "%unixepoch()%"]
            .map(|pattern| format!("coalesce(dflt_value, '') NOT LIKE '{pattern}' ESCAPE '\\'"));
        let sql = format!(
            "SELECT name FROM pragma_table_xinfo({}) WHERE {} ORDER BY cid",
            text_literal(&table.name),
            unsteady.join(" AND ")
        );
        Ok(self.fetch(&sql, &[ColumnType::Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }
}
