//! Maps PostgreSQL's columns to column types and bounds, resolving any domains.

use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::catalog::is_true;
use crate::sql::engine::declared::DeclaredType;
use crate::table::{Collation, ColumnLimit, StoredColumn, TextFormat};
use crate::value::ColumnType::{self, BigInt, Text};

/// `relation` is an expression for the oid of a table, a view or a composite type's relation.
pub fn describe(db: &mut Db, relation: &Sql) -> Result<Vec<StoredColumn>> {
    let query = sql!(
        "SELECT attname::text, format_type(atttypid, atttypmod), attnotnull::int,
           (atthasdef OR attidentity <> '')::int, (attgenerated <> '' OR attidentity = 'a')::int,
           (typtype IN ('c', 'd', 'e') OR typcategory = 'A')::int, atttypid::bigint, atttypmod::bigint,
           (SELECT attcollation::regcollation::text FROM pg_collation c
            WHERE c.oid = attcollation AND NOT collisdeterministic),
           (attidentity = 'a')::int
         FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
         WHERE attrelid = {relation} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        relation
    );
    let mut columns = Vec::new();
    for row in db.fetch(&query, &[Text, Text, BigInt, BigInt, BigInt, BigInt, BigInt, BigInt, Text, BigInt])?.iter() {
        let is_derived = is_true(row, 5);
        let mut column = match is_derived {
            true => derived_column(db, row.text(0)?, row.integer(6)?, row.integer(7)?)?,
            false => column(row.text(0)?, row.text(1)?),
        };
        column.is_required |= is_true(row, 2);
        column.is_generated = is_true(row, 4);
        column.has_default |= is_true(row, 3) || column.is_generated;
        column.is_identity = is_true(row, 9);
        column.collation = row.get(8).as_text().map(|name| Collation::Nondeterministic(name.to_owned()));
        columns.push(column);
    }
    Ok(columns)
}

/// Describes a column whose type is a domain, an array, a composite or an enum.
fn derived_column(db: &mut Db, name: &str, oid: i64, modifier: i64) -> Result<StoredColumn> {
    // Each step leads from a domain to its base type, or from an array to its element type.
    let query = sql!(
        "WITH RECURSIVE steps (depth, type, modifier) AS (
           SELECT 0, {oid}::oid, {modifier}
           UNION ALL SELECT depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
             CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END
           FROM steps JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR (typcategory = 'A' AND typelem <> 0))
         SELECT format_type(type, modifier), (typtype = 'd')::int, typnotnull::int, (typdefault IS NOT NULL)::int,
           (SELECT string_agg(enumlabel, E'\\n') FROM pg_enum WHERE enumtypid = type), typrelid::bigint
         FROM steps JOIN pg_type t ON t.oid = type ORDER BY depth",
        oid,
        modifier
    );
    let steps = db.fetch(&query, &[Text, BigInt, BigInt, BigInt, Text, BigInt])?;
    let domains = || steps.iter().take_while(|&step| is_true(step, 1));
    let (Some(base), Some(innermost)) = (steps.iter().nth(domains().count()), steps.iter().next_back()) else {
        return Err(Error::Usage(format!("the type of the column {name} was dropped while it was being read")));
    };
    let mut column = column(name, base.text(0)?);
    column.is_required = domains().any(|domain| is_true(domain, 2));
    column.has_default = domains().any(|domain| is_true(domain, 3));
    if let Some(labels) = base.get(4).as_text() {
        column.limits.push(ColumnLimit::OneOf(labels.lines().map(str::to_owned).collect()));
    }
    if column.declared.ends_with("[]") {
        let element = lossless_element(&DeclaredType::parse(innermost.text(0)?));
        column.lossless_type = element.map(|element| format!("{element}[]"));
    }
    let composite_relation = innermost.integer(5)?;
    if composite_relation != 0 {
        column.fields = describe(db, &Sql::of(composite_relation))?.into_iter().map(as_field).collect();
    }
    Ok(column)
}

/// A field's value is not cast by xmlstage, but reaches the database as text within its composite's literal.
fn as_field(mut field: StoredColumn) -> StoredColumn {
    if !field.declared.ends_with("[]") {
        field.lossless_type = lossless_element(&DeclaredType::parse(&field.declared)).map(str::to_owned);
    }
    if field.column_type == ColumnType::Timestamp {
        field.limits.push(ColumnLimit::DecimalPlaces(6));
    }
    field
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = DeclaredType::parse(declared);
    if declared.text.ends_with("[]") {
        return declared.foreign_column(name, Vec::new());
    }
    if let ("numeric", &[digits], Some((_, zeros))) =
        (declared.word, declared.sizes.as_slice(), declared.arguments.split_once(",-"))
        && let Ok(zeros) = zeros.parse::<u32>()
    {
        return declared
            .column(name, (ColumnType::Decimal(digits + zeros, 0), vec![ColumnLimit::NegativeScale(zeros as usize)]));
    }
    if let Some(mapping) = declared.standard(name) {
        return declared.column(name, mapping);
    }
    let places = ColumnLimit::DecimalPlaces(declared.places(6) as usize);
    let bounds = match declared.word {
        "uuid" => vec![ColumnLimit::Uuid],
        "time" if declared.text.ends_with("with time zone") => vec![places, ColumnLimit::Format(&ZONED_TIME)],
        "time" => vec![places, ColumnLimit::Format(&TIME)],
        "interval" => vec![places],
        "daterange" | "datemultirange" => vec![ColumnLimit::Format(&WITHOUT_TIME)],
        "money" => vec![ColumnLimit::DecimalPlaces(2)],
        "bpchar" => vec![ColumnLimit::Padded],
        "jsonb" => vec![ColumnLimit::Json { has_exact_numbers: true }],
        _ => vec![],
    };
    StoredColumn { lossless_type: lossless(&declared).map(str::to_owned), ..declared.foreign_column(name, bounds) }
}

/// PostgreSQL would drop a date before the time, and a zone after it. Sessions run in UTC, so that zone loses nothing.
static TIME: TextFormat = TextFormat::new(
    r"(?i)T?\d{1,2}:?[0-5]\d(:?[0-5]\d(\.\d+)?)?( ?[AP]M)? ?(Z|UTC|[+-]00(:?00)?)?",
    "a time of day such as 10:30:00, with no date and no zone",
);
static ZONED_TIME: TextFormat = TextFormat::new(
    r"(?i)T?\d{1,2}:?[0-5]\d(:?[0-5]\d(\.\d+)?)?( ?[AP]M)? ?([A-Z]+|[+-][\d:]+)?",
    "a time of day such as 10:30:00+02:00, with no date",
);

static WITHOUT_TIME: TextFormat = TextFormat::new("[^:]*", "dates with no time of day");

/// A type that preserves whatever a cast to `declared` would truncate, pad or round.
fn lossless(declared: &DeclaredType<'_>) -> Option<&'static str> {
    match declared.word {
        "bit" => Some("varbit"),
        "\"char\"" | "name" => Some("text"),
        "interval" if declared.text != "interval" => Some("interval"),
        "oid" => Some("bigint"),
        "tsrange" => Some("tstzrange"),
        "tsmultirange" => Some("tstzmultirange"),
        _ => None,
    }
}

/// Like [`lossless`], for an array's element, which no [`Bound`] can check.
fn lossless_element(declared: &DeclaredType<'_>) -> Option<&'static str> {
    match declared.word {
        "character" if declared.text.contains("varying") => Some("text"),
        "character" => Some("bpchar"),
        "numeric" | "real" => Some("numeric"),
        "date" => Some("timestamp"),
        "time" => Some("timetz"),
        "timestamp" => Some("timestamptz"),
        _ => lossless(declared),
    }
}
