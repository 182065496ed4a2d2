//! The grants on managed tables and the ledger, for an engine that has table-level privileges.

use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::TableName;

/// The privileges that a role other than the owner has on one table.
pub struct Grant {
    /// The schema-qualified name.
    pub table: TableName,
    /// `public` means every role.
    pub role: String,
    pub includes_select: bool,
    /// The owner's default privileges name the role, so the grant may not be deliberate.
    pub is_default: bool,
    /// The role may insert loads into the ledger.
    pub role_writes_ledger: bool,
    /// The role may create tables in the table's schema.
    pub role_creates_tables: bool,
}

pub trait Privileges {
    /// The grants that this login can revoke on the ledger and on the managed tables, or on `only` these tables.
    fn grants(&self, db: &mut Db, only: Option<&[TableName]>) -> Result<Vec<Grant>>;
    /// The first of the tables that exists and that a role cannot read in full.
    fn first_unreadable(&self, db: &mut Db, role: &str, tables: &[TableName]) -> Result<Option<TableName>>;
    /// The statements that revoke a grant, except for SELECT on `kept_columns`.
    fn revoke(&self, grant: &Grant, kept_columns: &[&str]) -> Vec<Sql>;
}
