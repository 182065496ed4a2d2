//! Parses the `type` of a column in a feed, and the options that go with it.

use std::ops::RangeInclusive;

use crate::problem::Quoted;
use crate::shape::feed::ColumnOptions;
use crate::value::{ColumnType, Notation, TimeFormat};

/// A column holds the years 1 to 9999.
const FIRST_YEARS: RangeInclusive<i16> = 1..=9900;

pub(super) fn cast(options: &ColumnOptions) -> Result<Option<(ColumnType, Notation)>, String> {
    let to = options.type_name.as_deref().map(ColumnType::parse).transpose()?;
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
