//! Builds the condition that filters out the source rows from before a watermark.
//!
//! The condition may pass too many rows, since the merge tests each row again, but never too few.

use crate::shape::plan::{Watermark, WatermarkValue};
use crate::sql::Sql;
use crate::sql::engine::{Engine, ReadableColumn};
use crate::value::{Capacity, ColumnType, Converter, Value};

/// `columns` are the watermark's columns in the source. Returns `None` if they do not sort as the watermark does.
pub fn condition(
    engine: &'static dyn Engine,
    columns: &[&ReadableColumn],
    watermark: &Watermark,
    floor: WatermarkValue,
    zone: &jiff::tz::TimeZone,
) -> Option<Sql> {
    let sorts_alike = |readable: &&ReadableColumn| match readable.column.column_type {
        ColumnType::Date | ColumnType::Timestamp => watermark.is_time(),
        ColumnType::Text => watermark.is_time() && engine.capabilities().compares_text_timestamps,
        // A double would be compared by its binary value, but its mark is the shortest decimal.
        other => other.is_exact_number() && !watermark.is_time(),
    };
    if !columns.iter().all(sorts_alike) {
        return None;
    }
    let is_local =
        |readable: &&ReadableColumn| readable.is_zoneless || readable.column.column_type != ColumnType::Timestamp;
    let is_shifted = watermark.is_time() && *zone != jiff::tz::TimeZone::UTC && columns.iter().any(is_local);
    let text = watermark.text(if is_shifted { floor.minus(WatermarkValue::DAY) } else { floor });
    let converter = Converter { zone: zone.clone(), capacity: Capacity::UNLIMITED };
    let floor: Value<'_> = converter.convert(&text, watermark.floor_type(), &mut None).ok()?;
    Some(is_in_window(engine, columns, floor))
}

/// The condition that the first non-NULL value in `columns` is at least `floor`, or cannot be compared with it.
fn is_in_window(engine: &dyn Engine, columns: &[&ReadableColumn], floor: Value<'_>) -> Sql {
    let is_time = matches!(floor, Value::Date(_) | Value::Timestamp(_));
    let floor = engine.literal(floor);
    let mut cases = Vec::new();
    let mut earlier_are_null = Sql::default();
    for ReadableColumn { sql, column, .. } in columns {
        let is_recent = if is_time {
            engine.is_not_before(sql, &floor)
        } else {
            engine.is_at_least(sql, &floor, column.column_type)
        };
        cases.push(sql!("({earlier_are_null}{is_recent})", earlier_are_null, is_recent));
        earlier_are_null.push(sql!("{sql} IS NULL AND ", sql));
    }
    cases.push(sql!("({earlier_are_null}1 = 1)", earlier_are_null));
    Sql::join(cases, " OR ")
}
