//! The condition that has a source leave out the rows from before a watermark.
//!
//! It may let too many through, since the merge tests each row again, but never too few.

use crate::shape::plan::{Level, Watermark};
use crate::sql::engine::{Engine, Readable};
use crate::value::{Capacity, ColumnType, Converter, Value};

/// `None` if the source's columns do not sort as the watermark does. `columns` are the watermark's.
pub fn condition(
    engine: &'static dyn Engine,
    columns: &[&Readable],
    watermark: &Watermark,
    floor: Level,
    zone: &jiff::tz::TimeZone,
) -> Option<String> {
    let sorts_alike = |own: &&Readable| match own.column.column_type {
        ColumnType::Date | ColumnType::Timestamp => watermark.is_time(),
        ColumnType::Text => watermark.is_time() && engine.abilities().reads_times_in_text,
        // A double is compared as what it is, and marked as its shortest decimal.
        own => own.is_exact_number() && !watermark.is_time(),
    };
    if !columns.iter().all(sorts_alike) {
        return None;
    }
    let is_local = |own: &&Readable| own.is_zoneless || own.column.column_type != ColumnType::Timestamp;
    let is_shifted = watermark.is_time() && *zone != jiff::tz::TimeZone::UTC && columns.iter().any(is_local);
    let text = watermark.text(if is_shifted { floor.less(Level::DAY) } else { floor });
    let converter = Converter { zone: zone.clone(), capacity: Capacity::UNLIMITED };
    let floor: Value<'_> = converter.convert(&text, watermark.floor_type(), &mut None).ok()?;
    Some(is_from(engine, columns, floor))
}

/// That the first of `columns` which is not NULL is at least `floor`, or that it cannot be compared.
fn is_from(engine: &dyn Engine, columns: &[&Readable], floor: Value<'_>) -> String {
    let is_time = matches!(floor, Value::Date(_) | Value::Timestamp(_));
    let floor = engine.literal(floor);
    let (mut cases, mut earlier_are_null) = (Vec::new(), String::new());
    for Readable { sql, column, .. } in columns {
        let is_in_window = if is_time {
            engine.is_not_before(sql, &floor)
        } else {
            engine.is_at_least(sql, &floor, column.column_type)
        };
        cases.push(format!("({earlier_are_null}{is_in_window})"));
        earlier_are_null += &format!("{sql} IS NULL AND ");
    }
    cases.push(format!("({earlier_are_null}1 = 1)"));
    cases.join(" OR ")
}
