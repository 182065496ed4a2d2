//! Reads the scripts that create the ledger.

use super::Engine;
use crate::sql::Sql;

impl dyn Engine {
    /// The statements of each migration, in order.
    pub fn migration_statements(&self) -> impl Iterator<Item = Vec<Sql>> + use<> {
        let split = |script: &&str| {
            let code: Vec<&str> = script.lines().filter(|line| !line.starts_with("--")).collect();
            code.join("\n").split(';').map(str::trim).filter(|sql| !sql.is_empty()).map(Sql::unchecked).collect()
        };
        self.migrations().iter().map(split)
    }

    /// The names of the tables that the migrations create.
    pub fn ledger_tables(&self) -> Vec<&'static str> {
        let definitions =
            self.migrations().iter().flat_map(|script| script.split("CREATE TABLE IF NOT EXISTS ").skip(1));
        definitions.filter_map(|definition| definition.split_whitespace().next()).collect()
    }
}
