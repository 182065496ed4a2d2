//! The migrations that make the ledger. A released one is never edited.

use super::Dialect;

impl Dialect {
    /// Each migration's statements. Its version is its place here, from 1.
    pub fn migrations(self) -> Vec<Vec<String>> {
        let scripts: &[&str] = match self {
            Self::Sqlite => &[
                include_str!("../../../migrations/sqlite/0001_ledger.sql"),
                include_str!("../../../migrations/sqlite/0002_retries_and_edits.sql"),
            ],
            Self::Postgres => &[
                include_str!("../../../migrations/postgres/0001_ledger.sql"),
                include_str!("../../../migrations/postgres/0002_retries_and_edits.sql"),
            ],
            Self::Mysql { .. } => &[
                include_str!("../../../migrations/mysql/0001_ledger.sql"),
                include_str!("../../../migrations/mysql/0002_retries_and_edits.sql"),
            ],
        };
        let statements =
            |script: &&str| script.split(';').map(str::trim).filter(|sql| !sql.is_empty()).map(str::to_owned).collect();
        scripts.iter().map(statements).collect()
    }
}
