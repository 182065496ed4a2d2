//! Reads and revokes PostgreSQL's grants. A new table gets its owner's default privileges, regardless of its contents.

use super::Postgres;
use super::catalog::{HAS_OTHER_LEDGER, is_named};
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::engine::catalog::{is_true, read_table_names, table_name_at};
use crate::sql::engine::{Cascades, Grant, Privileges};
use crate::sql::{Ident, Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{BigInt, Text};

/// Keeps the catalog query of [`Privileges::first_unreadable`] short for a ledger with many tables.
const TABLES_PER_QUERY: usize = 200;

impl Privileges for Postgres {
    fn grants(&self, db: &mut Db, only: Option<&[TableName]>) -> Result<Vec<Grant>> {
        let is_wanted = match only {
            Some(tables) => any_of(tables),
            None => sql!(
                "pg_table_is_visible(c.oid) AND NOT {HAS_OTHER_LEDGER}
                     AND (starts_with(c.relname, 'xmlstage_') OR c.relname IN (SELECT name FROM xmlstage_tables))
                     OR nspname || '.' || c.relname IN (SELECT name FROM xmlstage_tables)",
                HAS_OTHER_LEDGER
            ),
        };
        let query = sql!(
            "SELECT nspname::text, c.relname::text, role, bool_or(privilege_type = 'SELECT')::int,
               EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl) d
                 WHERE defaclrole = c.relowner AND defaclobjtype = 'r'
                 AND defaclnamespace IN (0, c.relnamespace) AND d.grantee = a.grantee)::int,
               has_table_privilege(role, 'xmlstage_loads', 'INSERT')::int,
               has_schema_privilege(role, c.relnamespace, 'CREATE')::int
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, aclexplode(c.relacl) a,
               LATERAL (SELECT CASE a.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(a.grantee)::text END)
                 named (role)
             WHERE c.relkind = 'r' AND c.relacl IS NOT NULL AND a.grantor = c.relowner
               AND pg_has_role(c.relowner, 'USAGE')
               AND CASE a.grantee WHEN 0 THEN true ELSE NOT pg_has_role(a.grantee, c.relowner, 'USAGE') END
               AND has_schema_privilege(c.relnamespace, 'USAGE')
               AND NOT current_setting('transaction_read_only')::boolean
               AND ({is_wanted})
             GROUP BY nspname, c.relname, c.relowner, c.relnamespace, a.grantee, role ORDER BY 1, 2, 3",
            is_wanted
        );
        let rows = db.fetch(&query, &[Text, Text, Text, BigInt, BigInt, BigInt, BigInt])?;
        let grant = |row| {
            Ok(Grant {
                table: table_name_at(row, 0)?,
                role: row.text(2)?.to_owned(),
                includes_select: is_true(row, 3),
                is_default: is_true(row, 4),
                role_writes_ledger: is_true(row, 5),
                role_creates_tables: is_true(row, 6),
            })
        };
        rows.iter().map(grant).collect()
    }

    /// A role to which row security applies does not read a table in full.
    fn first_unreadable(&self, db: &mut Db, role: &str, tables: &[TableName]) -> Result<Option<TableName>> {
        let role = Literal(role);
        let tables = with_invoked_tables(db, tables)?;
        for chunk in tables.chunks(TABLES_PER_QUERY) {
            let query = sql!(
                "SELECT nspname::text, c.relname::text
                 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                 WHERE ({}) AND NOT (has_table_privilege({role}, c.oid, 'SELECT')
                   AND has_schema_privilege({role}, n.oid, 'USAGE')
                   AND (NOT relrowsecurity OR EXISTS (SELECT FROM pg_roles r WHERE rolname = {role}
                     AND (rolbypassrls OR NOT relforcerowsecurity AND pg_has_role(r.oid, c.relowner, 'USAGE')))))
                 ORDER BY 1, 2 LIMIT 1",
                any_of(chunk),
                role
            );
            if let Some(table) = read_table_names(db, &query)?.pop() {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    fn revoke(&self, grant: &Grant, kept_columns: &[&str]) -> Vec<Sql> {
        let table = &grant.table;
        // Quoted, "public" still means every role.
        let role = Ident(&grant.role);
        let mut statements = vec![sql!("REVOKE ALL ON {table} FROM {role} CASCADE", table, role)];
        if !kept_columns.is_empty() {
            statements.push(sql!("GRANT SELECT ({}) ON {table} TO {role}", Sql::idents(kept_columns), table, role));
        }
        statements
    }
}

/// Adds the tables behind each view that runs with its reader's rights, since their row security then applies.
fn with_invoked_tables(db: &mut Db, tables: &[TableName]) -> Result<Vec<TableName>> {
    let mut all = tables.to_vec();
    for chunk in tables.chunks(TABLES_PER_QUERY) {
        let query = sql!(
            "SELECT nspname::text, c.relname::text
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, pg_options_to_table(c.reloptions)
             WHERE ({}) AND CASE option_name WHEN 'security_invoker' THEN option_value::boolean END",
            any_of(chunk)
        );
        for view in read_table_names(db, &query)? {
            all.extend(Postgres.base_tables(db, &view)?);
        }
    }
    Ok(all)
}

fn any_of(tables: &[TableName]) -> Sql {
    Sql::join(tables.iter().map(is_named).chain([sql!("false")]), " OR ")
}
