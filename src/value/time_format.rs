//! Reads dates and times by a column's `format`.
//!
//! jiff parses the fields. This module adds what jiff lacks: zone names, zones that a pattern spells out as literal
//! text, a chosen century for two-digit years, and dates with no day.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::fmt::rfc2822;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};
use regex::Regex;

use super::ColumnType;
use crate::problem::Quoted;

/// The format of the dates in mail and RSS.
const RFC_2822: &str = "rfc2822";
/// Without `first_year`, a two-digit year further ahead than this may as well belong to the last century.
const MAX_YEARS_AHEAD: i16 = 20;
/// The zone names of RFC 2822, and `UTC`, with their hours east of UTC.
const ZONE_NAMES: [(&str, i8); 12] = [
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("Z", 0),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// A strftime directive with its flags, or a run of literal text.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)%[-_0^#]?[0-9]*:*(?:\.[0-9]*)?.?|[^%]+"));
/// An offset after the name of UTC, as in `GMT+1`.
static NAMED_OFFSET: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:UTC?|GMT) ?([-+])([0-9]{1,2}):?([0-9]{2})?\b"));
/// An offset alone, at the start of the literal text that follows a time.
static BARE_OFFSET: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:\.0+)? ?([-+])(0[0-9]|1[0-4]):?(00|30|45)\b"));
/// An offset at the end of a pattern, whatever precedes it. A minus may be just a separator, unless a colon follows.
static FINAL_OFFSET: LazyLock<Regex> = LazyLock::new(|| regex(r"([-+])(0[0-9]|1[0-4]):?(00|30|45)?$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

/// One of a column's formats, compiled.
#[derive(Debug, Clone, PartialEq)]
pub struct TimeFormat {
    source: String,
    /// `None` for [`RFC_2822`].
    pattern: Option<StrftimePattern>,
}

#[derive(Debug, Clone, PartialEq)]
struct StrftimePattern {
    /// The strftime text before the first zone directive, and after each.
    head: String,
    after_zones: Vec<String>,
    /// The zone that the literal text names, as the `Z` in `%H:%MZ` does.
    literal_offset: Option<Offset>,
    /// The year and the numeric directives that touch it, such as `%Y%m%d`.
    year_digits: Option<String>,
    has_short_year: bool,
    first_year: Option<i16>,
    /// Whether the pattern has no field finer than a month, and so means the first day of a month or year.
    is_period: bool,
}

impl TimeFormat {
    /// `first_year` is the start of the 100-year window for two-digit years.
    pub fn new(source: &str, first_year: Option<i16>) -> Self {
        Self {
            source: source.to_owned(),
            pattern: (source != RFC_2822).then(|| StrftimePattern::new(source, first_year)),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn has_short_year(&self) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.has_short_year)
    }

    /// Checks that the format can produce a value of type `to`, by formatting a sample time and parsing it back.
    pub fn check(&self, to: ColumnType) -> Result<(), String> {
        if self.pattern.is_none() {
            return Ok(());
        }
        let sample = civil::datetime(2001, 11, 23, 13, 45, 56, 789_000_000).to_zoned_datetime(TimeZone::UTC);
        let text = sample.and_then(|sample| strtime::format(&self.source, &sample));
        let text = text.map_err(|_| "it has a % that starts no known directive".to_owned())?;
        self.to_xsd(text.trim_ascii(), to)?;
        Ok(())
    }

    /// Rewrites `text` in XSD notation for a date or a timestamp. A date is the day as written, in any zone.
    pub fn to_xsd(&self, text: &str, to: ColumnType) -> Result<String, String> {
        match &self.pattern {
            Some(pattern) => pattern.to_xsd(text, to),
            None => rfc2822_to_xsd(text, to),
        }
    }
}

impl StrftimePattern {
    fn new(source: &str, first_year: Option<i16>) -> Self {
        let tokens = tokens(source);
        let letters: String = tokens.iter().filter_map(|token| directive_letter(token)).collect();
        let is_zone = |token: &&str| matches!(directive_letter(token), Some('z' | 'Z'));
        // jiff skips literal text, so the day in `31.12.%Y` would be lost.
        let has_literal_digit = literals(&tokens).any(|literal| literal.contains(|c: char| c.is_ascii_digit()));
        let has_only_period_fields = letters.chars().all(|letter| "YymbBhzZnt%".contains(letter));
        let mut segments = tokens.split(is_zone).map(<[&str]>::concat);
        Self {
            head: segments.next().unwrap_or_default(),
            after_zones: segments.collect(),
            literal_offset: literal_offset(&tokens),
            year_digits: year_digits(&tokens),
            has_short_year: letters.contains(['y', 'g']),
            first_year,
            is_period: letters.contains(['Y', 'y']) && has_only_period_fields && !has_literal_digit,
        }
    }

    fn to_xsd(&self, text: &str, to: ColumnType) -> Result<String, String> {
        let (pattern, zone_name) = self.resolve_zones(text)?;
        let mut fields = strtime::parse(&*pattern, text).map_err(mismatch)?;
        self.check_year_digits(text, &fields)?;
        if self.has_short_year {
            fields.set_year(fields.year().map(|year| self.full_year(year)).transpose()?).map_err(no_such_time)?;
            let week_year = fields.iso_week_year().map(|year| self.full_year(year)).transpose()?;
            fields.set_iso_week_year(week_year).map_err(no_such_time)?;
        }
        if self.is_period {
            fields
                .set_month(fields.month().or(Some(1)))
                .and_then(|()| fields.set_day(Some(1)))
                .map_err(no_such_time)?;
        }
        if to == ColumnType::Date {
            return fields.to_date().map(|date| date.to_string()).map_err(no_such_time);
        }
        // A numeric offset outranks a name, as in `GMT+0100` and `+0100 (CET)`.
        if fields.offset().is_none() {
            fields.set_offset(zone_name.map(offset_of_zone).transpose()?.or(self.literal_offset));
        }
        let written = if fields.timestamp().is_some() || fields.offset().is_some() {
            fields.to_timestamp().map(|instant| instant.to_string())
        } else if fields.iana_time_zone().is_some() {
            fields.to_zoned_datetime().map(|zoned| zoned.timestamp().to_string())
        } else {
            fields.to_datetime().map(|time| time.to_string())
        };
        written.map_err(no_such_time)
    }

    /// Returns a pattern whose zone directives match the form of the zones in `text`, and the zone name if there is
    /// one.
    fn resolve_zones<'t>(&self, text: &'t str) -> Result<(Cow<'_, str>, Option<&'t str>), String> {
        let mut pattern = Cow::from(&self.head);
        let mut zone_name = None;
        for segment in &self.after_zones {
            let (_, consumed) = BrokenDownTime::parse_prefix(&*pattern, text).map_err(mismatch)?;
            let rest = text.get(consumed..).unwrap_or_default();
            let name = &rest[..rest.bytes().take_while(u8::is_ascii_alphabetic).count()];
            let replacement = if !name.is_empty() {
                *zone_name.insert(name)
            } else if rest.as_bytes().get(3).is_some_and(u8::is_ascii_digit) {
                "%z"
            } else {
                "%:::z"
            };
            pattern.to_mut().extend([replacement, segment]);
        }
        Ok((pattern, zone_name))
    }

    /// jiff accepts fewer digits than a field has, so it would read `26` as the year 26, and `2605111` with `%Y%m%d` as
    /// a day in 2605.
    fn check_year_digits(&self, text: &str, fields: &BrokenDownTime) -> Result<(), String> {
        let Some(digits) = &self.year_digits else { return Ok(()) };
        match fields.to_string(digits) {
            Ok(written) if text.contains(&written) => Ok(()),
            _ if self.has_short_year => Err(format!("{digits} needs all its digits, two of them for the year")),
            _ => Err(format!("{digits} needs all its digits, four of them for the year; %y reads a year of two")),
        }
    }

    /// `guess` is jiff's reading of two digits, which lies between 1969 and 2068.
    fn full_year(&self, guess: i16) -> Result<i16, String> {
        match self.first_year {
            Some(first) => Ok(first + (guess - first).rem_euclid(100)),
            None if guess <= Offset::UTC.to_datetime(Timestamp::now()).year() + MAX_YEARS_AHEAD => Ok(guess),
            None => Err(format!(
                "the year may be {} or {guess}; first_year, in the column's mapping, gives the earliest year",
                guess - 100
            )),
        }
    }
}

/// Splits a pattern into directives and literal text, expanding the shorthands for dates.
fn tokens(source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for token in TOKEN.find_iter(source).map(|found| found.as_str()) {
        match (tokens.last_mut(), token) {
            (_, "%F") => tokens.extend(["%Y", "-", "%m", "-", "%d"]),
            (_, "%D") => tokens.extend(["%m", "/", "%d", "/", "%y"]),
            // jiff would drop the century.
            (Some(last), "%y") if *last == "%C" => *last = "%Y",
            _ => tokens.push(token),
        }
    }
    tokens
}

/// `None` for literal text.
fn directive_letter(token: &str) -> Option<char> {
    token.strip_prefix('%')?.chars().next_back()
}

fn literals<'t>(tokens: &[&'t str]) -> impl Iterator<Item = &'t str> {
    tokens.iter().copied().filter(|token| directive_letter(token).is_none())
}

fn year_digits(tokens: &[&str]) -> Option<String> {
    const YEARS: [&str; 4] = ["%Y", "%G", "%y", "%g"];
    const OTHERS: [&str; 8] = ["%m", "%d", "%j", "%V", "%H", "%I", "%M", "%S"];
    let mut runs = tokens.split(|token| !YEARS.contains(token) && !OTHERS.contains(token));
    runs.find(|run| run.iter().any(|token| YEARS.contains(token))).map(<[&str]>::concat)
}

/// The zone that a pattern's literal text names.
fn literal_offset(tokens: &[&str]) -> Option<Offset> {
    let is_time = |token: &str| directive_letter(token).is_some_and(|letter| "MSTRfNpP".contains(letter));
    let numeric = literals(tokens)
        .find_map(|literal| NAMED_OFFSET.captures(literal))
        .or_else(|| tokens.windows(2).filter(|pair| is_time(pair[0])).find_map(|pair| BARE_OFFSET.captures(pair[1])))
        .or_else(|| FINAL_OFFSET.captures(tokens.last()?).filter(|parts| &parts[1] == "+" || parts[0].contains(':')));
    if let Some(parts) = numeric {
        let hours: i32 = parts[2].parse().ok()?;
        let minutes: i32 = parts.get(3).map_or("0", |minutes| minutes.as_str()).parse().ok()?;
        let sign = if &parts[1] == "-" { -1 } else { 1 };
        return Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok();
    }
    // Some of the names are also words, such as the French "est" and the Polish "z".
    let is_meant_as_name = |word: &&str| !word.contains(char::is_lowercase) || matches!(*word, "utc" | "gmt");
    let words = literals(tokens).flat_map(|literal| literal.split(|c: char| !c.is_alphabetic()));
    let named = words.filter(is_meant_as_name).find_map(|word| offset_of_zone(word).ok());
    named.or(matches!(tokens, [.., time, "z"] if is_time(time)).then_some(Offset::UTC))
}

fn offset_of_zone(name: &str) -> Result<Offset, String> {
    match ZONE_NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some(&(_, hours)) => Offset::from_hours(hours).map_err(no_such_time),
        None => Err(format!(
            "RFC 2822 defines no zone {}; replace() in the path can put an offset in its place",
            Quoted(name)
        )),
    }
}

fn rfc2822_to_xsd(text: &str, to: ColumnType) -> Result<String, String> {
    let time = rfc2822::parse(text).map_err(mismatch)?;
    if to == ColumnType::Date {
        return Ok(time.date().to_string());
    }
    // jiff reads a zone name that the RFC does not define as UTC, which would silently shift the time.
    let before_comment = text.split_once('(').map_or(text, |(before, _)| before);
    if let Some(zone) = before_comment.split_ascii_whitespace().next_back()
        && !zone.starts_with(['+', '-'])
    {
        offset_of_zone(zone)?;
    }
    Ok(time.timestamp().to_string())
}

fn mismatch(_: jiff::Error) -> String {
    "a part is missing, left over or out of range".to_owned()
}

fn no_such_time(_: jiff::Error) -> String {
    "its parts do not make up one whole, possible date or time".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_text_names_a_zone_or_none() {
        for (pattern, minutes) in [
            ("%FT%TZ", Some(0)),
            ("%FT%T.000Z", Some(0)),
            ("%FT%Tz", Some(0)),
            ("%d%H%MZ%b%y", Some(0)),
            ("%F %T (utc)", Some(0)),
            ("GMT %F %T", Some(0)),
            ("%F %T EST", Some(-300)),
            ("%F %T GMT+1", Some(60)),
            ("%F %T UTC-03:30", Some(-210)),
            ("%F %T GMT+0530", Some(330)),
            ("%F %T GMT+530", Some(330)),
            ("%FT%T+00:00", Some(0)),
            ("%F %R -0500", Some(-300)),
            ("%FT00:00:00+00:00", Some(0)),
            ("%F %H:%M:00-05:00", Some(-300)),
            ("%FT%T,000+01", Some(60)),
            ("%F+00:00", Some(0)),
            ("%Y-%m-01", None),
            ("%F Zeit %R", None),
            ("%F est %R", None),
            ("%F %R CET", None),
            ("%Y-0100", None),
            ("%F %T-0001", None),
            ("%F %T %Z", None),
        ] {
            assert_eq!(literal_offset(&tokens(pattern)).map(|offset| offset.seconds() / 60), minutes, "{pattern}");
        }
    }
}
