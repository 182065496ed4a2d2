//! Reads and revokes PostgreSQL's grants. A new table gets its owner's default privileges, whatever it holds.

use super::Postgres;
use super::catalog::{HAS_OTHER_LEDGER, is_named};
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, read_table_names};
use crate::sql::engine::{Grant, Privileges};
use crate::sql::{quote, quoted_list, text_literal};
use crate::value::ColumnType::{BigInt, Text};

/// Keeps the catalog query of [`Privileges::first_unreadable`] short for a ledger with many tables.
const TABLES_PER_QUERY: usize = 200;

impl Privileges for Postgres {
    fn grants(&self, db: &mut Db, only: Option<&[TableName]>) -> Result<Vec<Grant>> {
        let is_wanted = match only {
            Some(tables) => any_of(tables),
            None => format!(
                "pg_table_is_visible(c.oid) AND NOT {HAS_OTHER_LEDGER}\n    \
                 AND (starts_with(c.relname, 'xmlstage_') OR c.relname IN (SELECT name FROM xmlstage_tables))\n    \
                 OR nspname || '.' || c.relname IN (SELECT name FROM xmlstage_tables)"
            ),
        };
        let sql = format!(
            "SELECT nspname::text, c.relname::text, role, bool_or(privilege_type = 'SELECT')::int,\n  \
             EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl) d WHERE defaclrole = c.relowner AND defaclobjtype = 'r'\n    \
             AND defaclnamespace IN (0, c.relnamespace) AND d.grantee = a.grantee)::int,\n  \
             has_table_privilege(role, 'xmlstage_loads', 'INSERT')::int, has_schema_privilege(role, c.relnamespace, 'CREATE')::int\n\
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, aclexplode(c.relacl) a,\n  \
             LATERAL (SELECT CASE a.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(a.grantee)::text END) named (role)\n\
             WHERE c.relkind = 'r' AND c.relacl IS NOT NULL AND a.grantor = c.relowner AND pg_has_role(c.relowner, 'USAGE')\n  \
             AND CASE a.grantee WHEN 0 THEN true ELSE NOT pg_has_role(a.grantee, c.relowner, 'USAGE') END\n  \
             AND has_schema_privilege(c.relnamespace, 'USAGE') AND NOT current_setting('transaction_read_only')::boolean\n  \
             AND ({is_wanted})\n\
             GROUP BY nspname, c.relname, c.relowner, c.relnamespace, a.grantee, role ORDER BY 1, 2, 3"
        );
        let rows = db.fetch(&sql, &[Text, Text, Text, BigInt, BigInt, BigInt, BigInt])?;
        let grants = rows.iter().map(|row| Grant {
            table: TableName { schema: Some(row.text(0).to_owned()), name: row.text(1).to_owned() },
            role: row.text(2).to_owned(),
            includes_select: row.integer(3) != 0,
            is_default: row.integer(4) != 0,
            role_writes_ledger: row.integer(5) != 0,
            role_creates_tables: row.integer(6) != 0,
        });
        Ok(grants.collect())
    }

    /// A role to which row security applies does not read a table in full.
    fn first_unreadable(&self, db: &mut Db, role: &str, tables: &[TableName]) -> Result<Option<TableName>> {
        let role = text_literal(role);
        let tables = with_invoked_tables(db, tables)?;
        for chunk in tables.chunks(TABLES_PER_QUERY) {
            let sql = format!(
                "SELECT nspname::text, c.relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace\n\
                 WHERE ({}) AND NOT (has_table_privilege({role}, c.oid, 'SELECT') AND has_schema_privilege({role}, n.oid, 'USAGE')\n  \
                 AND (NOT relrowsecurity OR EXISTS (SELECT FROM pg_roles r WHERE rolname = {role}\n    \
                 AND (rolbypassrls OR NOT relforcerowsecurity AND pg_has_role(r.oid, c.relowner, 'USAGE')))))\n\
                 ORDER BY 1, 2 LIMIT 1",
                any_of(chunk)
            );
            if let Some(table) = read_table_names(db, &sql)?.pop() {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    fn revoke(&self, grant: &Grant, kept_columns: &[&str]) -> Vec<String> {
        let table = grant.table.sql();
        // Quoted, "public" still means every role.
        let role = quote(&grant.role);
        let mut statements = vec![format!("REVOKE ALL ON {table} FROM {role} CASCADE")];
        if !kept_columns.is_empty() {
            statements.push(format!("GRANT SELECT ({}) ON {table} TO {role}", quoted_list(kept_columns)));
        }
        statements
    }
}

/// Adds the tables behind each view that runs with its reader's rights, since their row security then applies.
fn with_invoked_tables(db: &mut Db, tables: &[TableName]) -> Result<Vec<TableName>> {
    let mut all = tables.to_vec();
    for chunk in tables.chunks(TABLES_PER_QUERY) {
        let sql = format!(
            "SELECT nspname::text, c.relname::text\n\
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, pg_options_to_table(c.reloptions)\n\
             WHERE ({}) AND CASE option_name WHEN 'security_invoker' THEN option_value::boolean END",
            any_of(chunk)
        );
        for view in read_table_names(db, &sql)? {
            all.extend(Postgres.base_tables(db, &view)?);
        }
    }
    Ok(all)
}

fn any_of(tables: &[TableName]) -> String {
    tables.iter().map(is_named).chain(["false".to_owned()]).collect::<Vec<String>>().join(" OR ")
}
