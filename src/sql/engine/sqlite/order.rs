//! Orders decimals by value. SQLite stores a long one as text, and sorts all text after all numbers.

use rusqlite::functions::Context;

use super::values::decode;
use crate::sql::Sql;
use crate::value::{ColumnType, Decimal, Value};

pub const FUNCTION: &str = "xmlstage_order";

/// Whether a column of this type may hold a number as text.
pub fn needs_key(column_type: ColumnType) -> bool {
    matches!(column_type, ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric)
}

pub fn key(expression: &Sql) -> Sql {
    sql!("{FUNCTION}({expression})", FUNCTION, expression)
}

/// The first test lets an index narrow the search: it passes all text, and every number that can pass the second.
pub fn is_at_least(expression: &Sql, floor: &Sql) -> Sql {
    let rough = sql!("min(CAST({floor} AS real) * (1 - 1e-9), CAST({floor} AS real) * (1 + 1e-9))", floor);
    sql!("({expression} >= {rough} AND {} >= {})", key(expression), key(floor), expression, rough)
}

/// Implements [`FUNCTION`], which returns bytes that sort as the number does. Any other value sorts last.
pub fn call(context: &mut Context<'_>) -> rusqlite::Result<Option<Vec<u8>>> {
    Ok(match decode(context.get_raw(0), ColumnType::Numeric, &mut String::new()) {
        Value::Null => None,
        Value::Decimal(number) => Some(bytes_of(number)),
        _ => Some(vec![u8::MAX]),
    })
}

fn bytes_of(number: Decimal<'_>) -> Vec<u8> {
    let length = (number.whole.len() as u64).to_be_bytes();
    // The closing zero puts 0.5 before 0.55, and once inverted, -0.55 before -0.5.
    let size = length.into_iter().chain(number.whole.bytes()).chain(number.fraction.bytes()).chain([0]);
    match number.negative {
        true => [0].into_iter().chain(size.map(|byte| !byte)).collect(),
        false => [1].into_iter().chain(size).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_rise_with_the_value() {
        let rising = ["-100", "-99.5", "-0.55", "-0.5", "0", "0.05", "0.5", "0.55", "9", "10", "10.000000000000000001"];
        assert!(rising.map(|text| bytes_of(Decimal::parse(text).unwrap())).is_sorted_by(|a, b| a < b));
    }
}
