//! The grants on xmlstage's own tables, for an engine that has privileges on single tables.

use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;

/// The privileges that a role other than the owner has on one table.
pub struct Grant {
    /// With its schema.
    pub table: TableName,
    /// `public` stands for every role.
    pub role: String,
    pub includes_select: bool,
    /// The owner's default privileges name the role, so nobody need have chosen this grant.
    pub is_default: bool,
    /// The role may enter loads in the ledger.
    pub role_writes_ledger: bool,
    /// The role may create tables beside this one.
    pub role_creates_tables: bool,
}

pub trait Privileges {
    /// The grants that this login can revoke on the ledger and on the tables that xmlstage made, or on `only` these.
    fn grants(&self, db: &mut Db, only: Option<&[TableName]>) -> Result<Vec<Grant>>;
    /// The first of the tables that exists and that a role cannot read in full.
    fn first_unreadable(&self, db: &mut Db, role: &str, tables: &[TableName]) -> Result<Option<TableName>>;
    /// The statements that revoke a grant, but for reading `kept_columns`.
    fn revoke(&self, grant: &Grant, kept_columns: &[&str]) -> Vec<String>;
}
