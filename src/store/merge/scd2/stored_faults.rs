//! Finds what makes a key's stored versions unfit to be continued.

use crate::problem::{Quoted, Violation};
use crate::shape::plan::Scd2;
use crate::store::merge::target::Target;
use crate::table::Interval;
use crate::table::validity::{flag_value, time_value};
use crate::value::{Row, Value};

/// `versions` are sorted. `now` is the time of the load.
pub fn stored_fault(target: &Target<'_>, scd2: &Scd2, versions: &[(Interval, Row<'_>)], now: i64) -> Option<Violation> {
    let &(last, row) = versions.last()?;
    let validity = &scd2.validity;
    let time = |moment: i64| time_value(moment, validity.time_type);
    let subject = || format!("the stored versions of {} with {}", target.plan.name, target.describe_key(row));
    if let Some(pair) = versions.windows(2).find(|pair| pair[0].0.to > pair[1].0.from) {
        let message =
            format!("{} overlap at {}, so it is not known which is in force", subject(), time(pair[1].0.from));
        let hint = format!("set {} of the earlier version to the start of the later", validity.valid_to);
        return Some(Violation::new("overlap", message).hint(hint));
    }
    let column = &target.columns[scd2.is_current?];
    let flag = match row.get(scd2.is_current?) {
        Value::Text(text) => Value::Text(text.trim_end()),
        other => other,
    };
    let [set, unset] = [true, false].map(|is_set| flag_value(is_set, column));
    if flag == set && !last.is_open() && last.to > now {
        let message = format!("{} have a current one that ends at {}", subject(), time(last.to));
        return Some(Violation::new("openEnd", message).hint("if that means no end, give it as open_end"));
    }
    if column.column_type.is_text() && ![set, unset, Value::Null].contains(&flag) {
        let message = format!(
            "{} have {} in {}, where {set} or {unset} belongs",
            subject(),
            Quoted(&flag.to_string()),
            column.name
        );
        return Some(
            Violation::new("isCurrent", message).hint("leave is_current out, and derive the column from valid_to"),
        );
    }
    None
}
