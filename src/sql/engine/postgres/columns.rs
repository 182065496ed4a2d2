//! What a PostgreSQL column holds, through any domains.

use crate::error::{Error, Result};
use crate::shape::table::{Bound, Collation, Spelling, StoredColumn};
use crate::sql::db::Db;
use crate::sql::engine::declared::Declared;
use crate::value::ColumnType::{self, BigInt, Text};

/// `relation` is SQL for the oid of a table, a view or a composite type's relation.
pub fn describe(db: &mut Db, relation: &str) -> Result<Vec<StoredColumn>> {
    let sql = format!(
        "SELECT attname::text, format_type(atttypid, atttypmod), attnotnull::int, (atthasdef OR attidentity <> '')::int,\n  \
         (attgenerated <> '' OR attidentity = 'a')::int, (typtype IN ('c', 'd', 'e') OR typcategory = 'A')::int,\n  \
         atttypid::bigint, atttypmod::bigint,\n  \
         (SELECT attcollation::regcollation::text FROM pg_collation c WHERE c.oid = attcollation AND NOT collisdeterministic),\n  \
         (attidentity = 'a')::int\n\
         FROM pg_attribute JOIN pg_type t ON t.oid = atttypid\n\
         WHERE attrelid = {relation} AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
    );
    let mut columns = Vec::new();
    for row in db.fetch(&sql, &[Text, Text, BigInt, BigInt, BigInt, BigInt, BigInt, BigInt, Text, BigInt])?.iter() {
        let [is_required, has_default, is_generated, is_derived] = [2, 3, 4, 5].map(|index| row.integer(index) != 0);
        let mut column = match is_derived {
            true => derived_column(db, row.text(0), row.integer(6), row.integer(7))?,
            false => column(row.text(0), row.text(1)),
        };
        column.is_required |= is_required;
        column.has_default |= has_default || is_generated;
        column.is_generated = is_generated;
        column.is_identity = row.integer(9) != 0;
        column.collation = row.get(8).as_text().map(|name| Collation::Nondeterministic(name.to_owned()));
        columns.push(column);
    }
    Ok(columns)
}

/// A column whose type is a domain, an array, a composite or an enum. Each step leads to a domain's base or an array's element.
fn derived_column(db: &mut Db, name: &str, oid: i64, modifier: i64) -> Result<StoredColumn> {
    let sql = format!(
        "WITH RECURSIVE steps (depth, type, modifier) AS (\n  SELECT 0, {oid}::oid, {modifier}\n  UNION ALL\n  \
         SELECT depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END\n  \
         FROM steps JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR (typcategory = 'A' AND typelem <> 0))\n\
         SELECT format_type(type, modifier), (typtype = 'd')::int, typnotnull::int, (typdefault IS NOT NULL)::int,\n  \
         (SELECT string_agg(enumlabel, E'\\n') FROM pg_enum WHERE enumtypid = type), typrelid::bigint\n\
         FROM steps JOIN pg_type t ON t.oid = type ORDER BY depth"
    );
    let steps = db.fetch(&sql, &[Text, BigInt, BigInt, BigInt, Text, BigInt])?;
    let domains = || steps.iter().take_while(|step| step.integer(1) != 0);
    let (Some(base), Some(innermost)) = (steps.iter().nth(domains().count()), steps.iter().next_back()) else {
        return Err(Error::Usage(format!("the type of the column {name} was dropped while it was being read")));
    };
    let mut column = column(name, base.text(0));
    column.is_required = domains().any(|domain| domain.integer(2) != 0);
    column.has_default = domains().any(|domain| domain.integer(3) != 0);
    if let Some(labels) = base.get(4).as_text() {
        column.bounds.push(Bound::OneOf(labels.lines().map(str::to_owned).collect()));
    }
    if column.declared.ends_with("[]") {
        column.lossless_type = lossless_element(&Declared::parse(innermost.text(0))).map(|own| format!("{own}[]"));
    }
    if innermost.integer(5) != 0 {
        column.fields = describe(db, &innermost.integer(5).to_string())?.into_iter().map(as_field).collect();
    }
    Ok(column)
}

/// A field's value is not cast by us, but reaches the database as text within its composite's literal.
fn as_field(mut field: StoredColumn) -> StoredColumn {
    if !field.declared.ends_with("[]") {
        field.lossless_type = lossless_element(&Declared::parse(&field.declared)).map(str::to_owned);
    }
    if field.column_type == ColumnType::Timestamp {
        field.bounds.push(Bound::Places(6));
    }
    field
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = Declared::parse(declared);
    if declared.text.ends_with("[]") {
        return declared.foreign_column(name, Vec::new());
    }
    if let ("numeric", &[digits], Some((_, zeros))) =
        (declared.word, declared.sizes.as_slice(), declared.arguments.split_once(",-"))
        && let Ok(zeros) = zeros.parse::<u32>()
    {
        return declared.column(name, (ColumnType::Decimal(digits + zeros, 0), vec![Bound::Zeros(zeros as usize)]));
    }
    if let Some(meaning) = declared.standard(name) {
        return declared.column(name, meaning);
    }
    let places = Bound::Places(declared.places(6) as usize);
    let bounds = match declared.word {
        "uuid" => vec![Bound::Uuid],
        "time" if declared.text.ends_with("with time zone") => vec![places, Bound::Spelling(&ZONED_TIME)],
        "time" => vec![places, Bound::Spelling(&TIME)],
        "interval" => vec![places],
        "daterange" | "datemultirange" => vec![Bound::Spelling(&WITHOUT_TIME)],
        "money" => vec![Bound::Places(2)],
        "bpchar" => vec![Bound::Padded],
        "jsonb" => vec![Bound::Json { has_exact_numbers: true }],
        _ => vec![],
    };
    StoredColumn { lossless_type: lossless(&declared).map(str::to_owned), ..declared.foreign_column(name, bounds) }
}

/// PostgreSQL would drop a date before the time, and a zone after it. Sessions run in UTC, so that zone loses nothing.
static TIME: Spelling = Spelling::new(
    r"(?i)T?\d{1,2}:?[0-5]\d(:?[0-5]\d(\.\d+)?)?( ?[AP]M)? ?(Z|UTC|[+-]00(:?00)?)?",
    "a time of day such as 10:30:00, with no date and no zone",
);
static ZONED_TIME: Spelling = Spelling::new(
    r"(?i)T?\d{1,2}:?[0-5]\d(:?[0-5]\d(\.\d+)?)?( ?[AP]M)? ?([A-Z]+|[+-][\d:]+)?",
    "a time of day such as 10:30:00+02:00, with no date",
);

static WITHOUT_TIME: Spelling = Spelling::new("[^:]*", "dates with no time of day");

/// A type that keeps all that a cast to this one would cut, pad or round.
fn lossless(declared: &Declared<'_>) -> Option<&'static str> {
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

/// The same for an array's element, which no [`Bound`] can check.
fn lossless_element(declared: &Declared<'_>) -> Option<&'static str> {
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
