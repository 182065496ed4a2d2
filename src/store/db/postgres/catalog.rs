//! Questions about a PostgreSQL database that no other engine raises: its search path, views, publications and encoding.
//! Each `table` is SQL for the name of one.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::store::db::{Db, Placement, TableName, text_literal};
use crate::value::ColumnType::Text;
use crate::value::Repertoire;

/// The schema of the ledger that the search path leads to, or else the one in which it will be made.
pub const LEDGER_SCHEMA: &str = "coalesce((SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
    WHERE c.oid = to_regclass('xmlstage_migrations')), current_schema()::text)";

const IS_HERE: &str = "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
const HAS_OTHER_LEDGER: &str = "EXISTS (SELECT FROM pg_class l WHERE l.relname = 'xmlstage_migrations' \
    AND l.relnamespace = c.relnamespace AND l.oid <> to_regclass('xmlstage_migrations'))";

pub fn placement(db: &mut Db, table: &str) -> Result<Placement> {
    let sql = format!(
        "SELECT CASE WHEN {IS_HERE} THEN 0 WHEN {HAS_OTHER_LEDGER} THEN 2 ELSE 1 END FROM pg_class c WHERE oid = to_regclass({table})"
    );
    Ok(match db.integer(&sql)? {
        Some(1) => Placement::Later,
        Some(2) => Placement::LaterWithOtherLedger,
        _ => Placement::Here,
    })
}

pub fn reachable_tables(db: &mut Db) -> Result<HashSet<String>> {
    let sql = format!(
        "SELECT relname::text FROM pg_class c WHERE relkind IN ('r', 'p') AND pg_table_is_visible(oid)\n  AND ({IS_HERE} OR (NOT {HAS_OTHER_LEDGER}\n    \
         AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = '_load_id')))"
    );
    Ok(db.fetch(&sql, &[Text])?.iter().map(|row| row.text(0).to_owned()).collect())
}

/// PostgreSQL alters no column that a view, a rule, a policy or a trigger names.
pub fn pinned_columns(db: &mut Db, table: &str) -> Result<HashMap<String, String>> {
    let sql = format!(
        "SELECT attname::text, string_agg(DISTINCT replace(pg_describe_object(classid, objid, 0), 'rule _RETURN on ', ''), ', ')\n\
         FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid\n\
         WHERE refclassid = 'pg_class'::regclass AND refobjid = to_regclass({table})\n  \
         AND classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass, 'pg_proc'::regclass)\n\
         GROUP BY attname"
    );
    Ok(db.fetch(&sql, &[Text, Text])?.iter().map(|row| (row.text(0).to_owned(), row.text(1).to_owned())).collect())
}

pub fn has_publications(db: &mut Db) -> Result<bool> {
    Ok(db.integer("SELECT 1 FROM pg_publication LIMIT 1")?.is_some())
}

/// A published table takes no UPDATE or DELETE until it has a primary key or is identified by all its columns.
pub fn identify_rows(db: &mut Db, name: &TableName) -> Result<()> {
    let lacks_identity = format!(
        "SELECT 1 FROM pg_class c WHERE oid = to_regclass({}) AND relreplident = 'd' AND relpersistence = 'p'\n  \
         AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)",
        text_literal(&name.sql())
    );
    if db.integer(&lacks_identity)?.is_some() {
        db.execute(&format!("ALTER TABLE {} REPLICA IDENTITY FULL", name.sql()))?;
    }
    Ok(())
}

pub fn repertoire(db: &mut Db) -> Result<Repertoire> {
    let rows = db.fetch("SELECT current_setting('server_encoding')", &[Text])?;
    let name = rows.first().map_or("UTF8", |row| row.text(0));
    // PostgreSQL's own names are labels of the Encoding Standard once they are spelt out.
    let label = name.replace("WIN", "cp").replace("ISO_8859_", "iso-8859-").replace("KOI8", "koi8-");
    Ok(match name {
        "UTF8" => Repertoire::Unicode,
        "SQL_ASCII" => Repertoire::Bytes,
        "LATIN1" => Repertoire::Latin1,
        _ => Repertoire::Legacy(crate::read::xml::encoding_named(&label).filter(|encoding| encoding.is_single_byte())),
    })
}
