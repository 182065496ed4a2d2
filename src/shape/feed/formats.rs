//! Refuses a date format that can never match.
//!
//! Settings that a load has stored are not checked: release 0.2 took such formats, and its loads must still merge.

use super::{ColumnOptions, FeedFile};
use crate::error::Result;
use crate::problem::Quoted;
use crate::value::{ColumnType, TimeFormat};

pub fn check(file: &FeedFile) -> Result<()> {
    for (name, column) in file.tables().values().flat_map(|table| table.listed_columns()) {
        check_column(&column.get_ref().0)
            .map_err(|reason| file.error(column.span(), format!("{}: {reason}", name.get_ref())))?;
    }
    Ok(())
}

fn check_column(options: &ColumnOptions) -> Result<(), String> {
    let is_timestamp = options.type_name.as_ref().is_some_and(|name| name.trim().eq_ignore_ascii_case("timestamp"));
    let to = if is_timestamp { ColumnType::Timestamp } else { ColumnType::Date };
    for format in options.format.iter().flat_map(|formats| &formats.0) {
        let refusal = |cause| format!("the format {} can never match a {to}: {cause}", Quoted(format));
        TimeFormat::new(format, None).check(to).map_err(refusal)?;
    }
    options.matches.iter().flatten().try_for_each(|(_, matched)| check_column(&matched.0))
}
