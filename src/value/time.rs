//! Parses XSD's date and time notations, whose range exceeds that of any calendar library or column type.

use std::cmp::Ordering;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};
use regex::Regex;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// Which fields a date or a time has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MomentKind {
    DateTime,
    Date,
    Time,
    YearMonth,
    Year,
    MonthDay,
    Day,
    Month,
}

/// A parsed date or time. Absent fields default to those of 1972-01-01, since 1972 is a leap year.
#[derive(Debug, Clone, Copy)]
pub struct Moment<'a> {
    /// The local day, counted from 1970-01-01.
    pub days: i64,
    pub second_of_day: i64,
    /// The digits after the point, without trailing zeros.
    pub fraction: &'a str,
    /// Seconds east of UTC.
    pub offset: Option<i64>,
}

impl<'a> Moment<'a> {
    pub fn parse(text: &'a str, notation: MomentKind) -> Option<Self> {
        use MomentKind as N;
        let mut rest = MomentScanner(text);
        let mut year = 1972;
        let mut month = 1;
        let mut day = 1;
        match notation {
            N::DateTime | N::Date | N::YearMonth | N::Year => year = rest.year()?,
            N::MonthDay | N::Month => rest.literal("-")?,
            N::Day => rest.literal("--")?,
            N::Time => {}
        }
        if matches!(notation, N::DateTime | N::Date | N::YearMonth | N::MonthDay | N::Month) {
            month = rest.field("-", 12).filter(|&month| month > 0)?;
        }
        if matches!(notation, N::DateTime | N::Date | N::MonthDay | N::Day) {
            let is_in_month =
                |day: i64| day <= 28 || days_from_civil(year, month, day) < days_from_civil(year, month + 1, 1);
            day = rest.field("-", 31).filter(|&day| day > 0 && is_in_month(day))?;
        }
        let (second_of_day, fraction) = match notation {
            N::DateTime => rest.clock("T")?,
            N::Time => rest.clock("").map(|(second, fraction)| (second % SECONDS_PER_DAY, fraction))?,
            _ => (0, ""),
        };
        Some(Self { days: days_from_civil(year, month, day), second_of_day, fraction, offset: rest.zone()? })
    }

    /// Seconds since 1970, taking a moment with no zone to be at `offset`.
    pub fn seconds(&self, offset: i64) -> i128 {
        i128::from(self.days) * i128::from(SECONDS_PER_DAY)
            + i128::from(self.second_of_day - self.offset.unwrap_or(offset))
    }

    /// XSD's partial order: a moment with no zone may lie anywhere within 14 hours of UTC.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let at = |offset: i64| (self.seconds(offset), self.fraction).cmp(&(other.seconds(offset), other.fraction));
        Some(at(14 * 3600)).filter(|&order| order == at(-14 * 3600))
    }
}

struct MomentScanner<'a>(&'a str);

impl<'a> MomentScanner<'a> {
    #[inline(always)]
    fn literal(&mut self, text: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    #[inline(always)]
    fn digits(&mut self) -> &'a str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    /// Two digits. A third is refused by whatever is read next.
    #[inline(always)]
    fn field(&mut self, separator: &str, max: i64) -> Option<i64> {
        self.literal(separator)?;
        let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] = self.0.as_bytes() else { return None };
        self.0 = self.0.get(2..)?;
        Some(i64::from((tens - b'0') * 10 + ones - b'0')).filter(|&number| number <= max)
    }

    #[inline(always)]
    fn year(&mut self) -> Option<i64> {
        let sign = self.literal("-").map_or(1, |()| -1);
        let digits = self.digits();
        if digits.len() != 4 && (!(5..=15).contains(&digits.len()) || digits.starts_with('0')) {
            return None;
        }
        let year = digits.bytes().fold(0, |year, digit| year * 10 + i64::from(digit - b'0'));
        (year != 0).then_some(sign * year)
    }

    #[inline(always)]
    fn clock(&mut self, separator: &str) -> Option<(i64, &'a str)> {
        let second = self.field(separator, 24)? * 3600 + self.field(":", 59)? * 60 + self.field(":", 59)?;
        let fraction = match self.literal(".") {
            Some(()) => Some(self.digits()).filter(|digits| !digits.is_empty())?.trim_end_matches('0'),
            None => "",
        };
        (second < SECONDS_PER_DAY || (second == SECONDS_PER_DAY && fraction.is_empty())).then_some((second, fraction))
    }

    /// The optional zone, which must end the text.
    fn zone(&mut self) -> Option<Option<i64>> {
        let (sign, factor) = match self.0 {
            "" => return Some(None),
            "Z" => return Some(Some(0)),
            text if text.starts_with('-') => ("-", -60),
            _ => ("+", 60),
        };
        let minutes = self.field(sign, 14)? * 60 + self.field(":", 59)?;
        (self.0.is_empty() && minutes <= 14 * 60).then_some(Some(minutes * factor))
    }
}

/// Parses a duration into `(months, nanoseconds)`.
pub fn parse_duration(text: &str) -> Option<(i64, i128)> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(-)?P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d+))?S)?)?$")
            .ok()
    });
    if text.ends_with(['P', 'T']) {
        return None;
    }
    let parts = FORM.as_ref()?.captures(text)?;
    let number = |index: usize| {
        parts.get(index).map_or(0, |digits| digits.as_str().parse::<i64>().unwrap_or(i64::MAX).min(1 << 44))
    };
    let seconds = number(4) * SECONDS_PER_DAY + number(5) * 3600 + number(6) * 60 + number(7);
    let nanos: i128 = format!("{:0<9.9}", parts.get(8).map_or("", |digits| digits.as_str())).parse().ok()?;
    let sign = if parts.get(1).is_some() { -1 } else { 1 };
    Some((sign * (number(2) * 12 + number(3)), i128::from(sign) * (i128::from(seconds) * NANOS_PER_SECOND + nanos)))
}

/// The minutes east of UTC that a valid date or dateTime ends in, unless they are zero or absent.
#[inline]
pub fn offset_minutes(text: &str) -> Option<i64> {
    let text = text.trim_ascii_end();
    let zone = text.get(text.len().checked_sub("+00:00".len())?..).filter(|zone| zone.starts_with(['+', '-']))?;
    MomentScanner(zone).zone()?.filter(|&seconds| seconds != 0).map(|seconds| seconds / 60)
}

/// Days since 1970-01-01 in the proleptic Gregorian calendar. Months past 12 run into later years.
pub fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    let months_since_march = year * 12 + month - 3;
    let year = months_since_march.div_euclid(12);
    let month = months_since_march.rem_euclid(12);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 719_469
}

pub fn date_of(days: i32) -> Date {
    EPOCH.saturating_add(SignedDuration::from_hours(i64::from(days) * 24)).date()
}

pub fn date_time_of(micros: i64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(micros))
}

pub fn micros_of(time: DateTime) -> i64 {
    // Twenty thousand years of microseconds fit with room to spare.
    time.duration_since(EPOCH).as_micros() as i64
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn day_numbers_agree_with_jiff() {
        for days in (-719_162..2_932_896).step_by(97) {
            let text = date_of(days).to_string();
            assert_eq!(Moment::parse(&text, MomentKind::Date).unwrap().days, i64::from(days), "{text}");
        }
    }

    #[test]
    fn only_a_zone_other_than_utc_has_an_offset() {
        for (text, minutes) in [
            ("2026-01-01T00:00:00+01:00", Some(60)),
            ("2026-01-01-03:30", Some(-210)),
            ("2026-01-01T00:00:00+00:00", None),
            ("2026-01-01T00:00:00Z", None),
            ("2026-01-01T00:00:00", None),
            ("2026-01-01", None),
        ] {
            assert_eq!(offset_minutes(text), minutes, "{text}");
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in [
            "2026-02-29T00:00:00",
            "2026-01-01T24:00:01",
            "2026-01-01 00:00:00",
            "0000-01-01T00:00:00",
            "2026-01-01T00:00:00+14:01",
        ] {
            assert!(Moment::parse(text, MomentKind::DateTime).is_none(), "{text}");
        }
    }
}
