//! Parses the `type` of a column in a feed, and the options that go with it.

use std::ops::RangeInclusive;

use crate::problem::{Quoted, suggestion};
use crate::shape::feed::ColumnOptions;
use crate::value::{ColumnType, Notation, TimeFormat};

const TYPE_NAMES: [&str; 10] =
    ["text", "varchar", "integer", "bigint", "decimal", "double", "boolean", "date", "timestamp", "binary"];
/// A column holds the years 1 to 9999.
const FIRST_YEARS: RangeInclusive<i16> = 1..=9900;

pub(super) fn cast(options: &ColumnOptions) -> Result<Option<(ColumnType, Notation)>, String> {
    let to = options.type_name.as_deref().map(parse_type).transpose()?;
    if options.format.is_some() && !matches!(to, Some(ColumnType::Date | ColumnType::Timestamp)) {
        return Err("format goes with type = \"date\" or \"timestamp\"".to_owned());
    }
    let formats = time_formats(options)?;
    let decimal_comma = match options.decimal_mark.as_deref() {
        Some(_) if !to.is_some_and(|to| to.is_exact_number() || to == ColumnType::Double) => {
            return Err("decimal_mark goes with a numeric type".to_owned());
        }
        None | Some(".") => false,
        Some(",") => true,
        Some(other) => return Err(format!("decimal_mark is \",\" or \".\", not {}", Quoted(other))),
    };
    Ok(to.map(|to| (to, Notation { formats, decimal_comma })))
}

fn time_formats(options: &ColumnOptions) -> Result<Vec<TimeFormat>, String> {
    let sources = options.format.iter().flat_map(|formats| &formats.0);
    let formats: Vec<TimeFormat> = sources.map(|source| TimeFormat::new(source, options.first_year)).collect();
    if options.format.is_some() && formats.is_empty() {
        return Err("format is empty".to_owned());
    }
    match options.first_year {
        Some(_) if !formats.iter().any(TimeFormat::has_short_year) => {
            Err("first_year goes with a format that has %y".to_owned())
        }
        Some(year) if !FIRST_YEARS.contains(&year) => {
            Err(format!("first_year is from {} to {}, not {year}", FIRST_YEARS.start(), FIRST_YEARS.end()))
        }
        _ => Ok(formats),
    }
}

pub(super) fn parse_type(text: &str) -> Result<ColumnType, String> {
    let compact = text.replace(' ', "").to_ascii_lowercase();
    let (word, sizes) = compact.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((&compact, ""));
    let sizes: Option<Vec<u32>> = sizes.split_terminator(',').map(|size| size.parse().ok()).collect();
    Ok(match (word, sizes.as_deref()) {
        ("text", Some([])) => ColumnType::Text,
        ("varchar", Some(&[length @ 1..=u32::MAX])) => ColumnType::Varchar(length),
        ("integer", Some([])) => ColumnType::Integer,
        ("bigint", Some([])) => ColumnType::BigInt,
        ("decimal", Some([])) => ColumnType::Numeric,
        ("decimal", Some(&[precision @ 1..=u32::MAX])) => ColumnType::Decimal(precision, 0),
        ("decimal", Some(&[precision @ 1..=u32::MAX, scale])) if scale <= precision => {
            ColumnType::Decimal(precision, scale)
        }
        ("double", Some([])) => ColumnType::Double,
        ("boolean", Some([])) => ColumnType::Boolean,
        ("date", Some([])) => ColumnType::Date,
        ("timestamp", Some([])) => ColumnType::Timestamp,
        ("binary", Some([])) => ColumnType::Binary,
        _ => {
            let known = "text, varchar(n), integer, bigint, decimal(p,s), double, boolean, date, timestamp and binary";
            return Err(format!("{} is no type; there are {known}{}", Quoted(text), suggestion(word, TYPE_NAMES)));
        }
    })
}
