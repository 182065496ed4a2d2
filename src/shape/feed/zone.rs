//! Parses the `timezone` key, giving offsets the sign that users expect.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Offset, TimeZone};

/// `UTC+1` is an hour east of Greenwich. jiff would take it for a POSIX rule, whose sign is the other way round.
pub fn parse(text: &str) -> Option<TimeZone> {
    let upper = text.to_ascii_uppercase();
    match ["UTC", "GMT", "UT"].iter().find_map(|name| upper.strip_prefix(name)).map(str::trim_start) {
        Some(offset) if offset.starts_with(['+', '-']) => fixed(offset),
        _ => DateTimeParser::new().parse_time_zone(text).ok(),
    }
}

/// Parses `+1`, `-05`, `+5:30` or `+0530`.
fn fixed(offset: &str) -> Option<TimeZone> {
    let (sign, digits) = offset.split_at_checked(1)?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(fields) => fields,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "00"),
    };
    let number = |field: &str| field.bytes().all(|byte| byte.is_ascii_digit()).then(|| field.parse::<u8>().ok())?;
    let minutes = number(minutes).filter(|&number| number < 60 && minutes.len() == 2)?;
    let seconds = i32::from(number(hours)?) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok().map(TimeZone::fixed)
}

/// A warning for a zone such as `CET+1` or `Etc/GMT+1`, which is a POSIX rule but may not be meant as one.
pub fn posix_sign_warning(text: &str, zone: &TimeZone) -> Option<String> {
    let name = text.split_once(['+', '-'])?.0.trim_end().to_ascii_uppercase();
    let is_rule = zone.iana_name().is_none() && !["", "UTC", "GMT", "UT"].contains(&name.as_str());
    let is_posix = is_rule || name == "ETC/GMT";
    let offset = zone.to_offset(jiff::Timestamp::UNIX_EPOCH);
    (is_posix && !text.contains(',')).then(|| {
        format!("the time zone {text} is read as a POSIX rule, in which the sign is reversed, so it means UTC{offset}")
    })
}
