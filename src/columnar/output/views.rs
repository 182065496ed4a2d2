//! The script that gives DuckDB a view of each table in an output folder.

use indexmap::IndexSet;

use super::file_name;
use crate::location::Location;

pub const VIEWS: &str = "_views.sql";

/// `folder` is absolute, so that the script works from any folder.
pub(super) fn views_script<'a>(folder: &Location, tables: impl Iterator<Item = &'a str>) -> String {
    let tables: IndexSet<&str> = tables.collect();
    let mut script = format!("-- A view of each table in this folder, for DuckDB: duckdb -init {VIEWS}\n");
    for table in tables {
        let files = format!("{}/part-*.parquet", glob_escaped(&folder.join(file_name(table)).to_string()));
        // DuckDB would otherwise take a folder such as `day=1` for a column.
        script += &format!(
            "CREATE OR REPLACE VIEW \"{}\" AS SELECT * FROM read_parquet('{}', hive_partitioning = false);\n",
            table.replace('"', "\"\""),
            files.replace('\'', "''")
        );
    }
    script
}

fn glob_escaped(path: &str) -> String {
    path.chars().map(|c| if matches!(c, '*' | '?' | '[') { format!("[{c}]") } else { c.to_string() }).collect()
}
