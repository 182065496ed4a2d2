//! Exact decimal numbers of any length, as views of their digits. Nothing here does arithmetic.

use std::cmp::Ordering;
use std::fmt;

/// Keeps a short text from growing into a huge number. A double needs less than half of this.
const MAX_EXPONENT: usize = 1000;

/// A decimal with no leading or trailing zeros, so that equal numbers have equal fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Decimal<'a> {
    pub negative: bool,
    pub whole: &'a str,
    pub fraction: &'a str,
}

impl<'a> Decimal<'a> {
    /// Reads the lexical form of `xs:decimal`.
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let sign = usize::from(matches!(bytes.first()?, b'-' | b'+'));
        let point = sign + bytes[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let fraction = match bytes.get(point) {
            None => "",
            Some(b'.') if bytes[point + 1..].iter().all(u8::is_ascii_digit) => &text[point + 1..],
            Some(_) => return None,
        };
        if point == sign && fraction.is_empty() {
            return None;
        }
        let leading = bytes[sign..point].iter().take_while(|&&byte| byte == b'0').count();
        let trailing = fraction.bytes().rev().take_while(|&byte| byte == b'0').count();
        let whole = &text[sign + leading..point];
        let fraction = &fraction[..fraction.len() - trailing];
        Some(Self { negative: bytes[0] == b'-' && whole.len() + fraction.len() > 0, whole, fraction })
    }

    /// Rewrites a number with an exponent, such as `1.5E3`, in the lexical form of `xs:decimal`.
    pub fn without_exponent(text: &str) -> Option<String> {
        let (mantissa, exponent) = text.split_once(['e', 'E'])?;
        let Decimal { negative, whole, fraction } = Decimal::parse(mantissa)?;
        let exponent = exponent.parse::<isize>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT)?;
        let zeros = "0".repeat(exponent.unsigned_abs() + 1);
        let mut digits = [&zeros, whole, fraction, &zeros].concat();
        digits.insert((zeros.len() + whole.len()).checked_add_signed(exponent)?, '.');
        Some(Decimal { negative, ..Decimal::parse(&digits)? }.to_string())
    }

    /// Reads what [`Self::write_to`] has written.
    #[inline]
    pub(super) fn of_canonical(text: &'a str) -> Self {
        let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
        let (whole, fraction) = match digits.bytes().position(|byte| byte == b'.') {
            Some(point) => (&digits[..point], &digits[point + 1..]),
            None => (digits, ""),
        };
        Self { negative, whole: if whole == "0" { "" } else { whole }, fraction }
    }

    /// Appends the canonical form.
    pub(super) fn write_to(self, out: &mut String) {
        if self.negative {
            out.push('-');
        }
        out.push_str(if self.whole.is_empty() { "0" } else { self.whole });
        if !self.fraction.is_empty() {
            out.push('.');
            out.push_str(self.fraction);
        }
    }

    pub fn total_digits(self) -> usize {
        self.whole.len() + self.fraction.len()
    }

    pub fn significant_digits(self) -> usize {
        match (self.whole, self.fraction) {
            ("", fraction) => fraction.trim_start_matches('0').len(),
            (whole, "") => whole.trim_end_matches('0').len(),
            _ => self.total_digits(),
        }
    }

    pub fn to_integer(self) -> Option<i64> {
        if !self.fraction.is_empty() || self.whole.len() > 19 {
            return None;
        }
        let magnitude = self.whole.bytes().fold(0_i128, |sum, digit| sum * 10 + i128::from(digit - b'0'));
        i64::try_from(if self.negative { -magnitude } else { magnitude }).ok()
    }

    /// The canonical form, in pieces.
    #[inline]
    pub fn pieces(self) -> [&'a str; 4] {
        [
            if self.negative { "-" } else { "" },
            if self.whole.is_empty() { "0" } else { self.whole },
            if self.fraction.is_empty() { "" } else { "." },
            self.fraction,
        ]
    }
}

impl Ord for Decimal<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude =
            (self.whole.len(), self.whole, self.fraction).cmp(&(other.whole.len(), other.whole, other.fraction));
        other.negative.cmp(&self.negative).then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| out.write_str(piece))
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal;

    #[test]
    fn each_number_has_one_spelling() {
        for (text, canonical) in [("+007.50", "7.5"), ("-0.0", "0"), (".5", "0.5"), ("-10.", "-10")] {
            assert_eq!(Decimal::parse(text).unwrap().to_string(), canonical);
        }
        for text in ["", "-", ".", "1,5", "1e3", "1.2.3", " 1", "١"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }

    #[test]
    fn exponent_moves_the_point() {
        for (text, plain) in [("1.5E3", "1500"), ("-25e-4", "-0.0025"), ("1.2345e+2", "123.45"), ("-0e0", "0")] {
            assert_eq!(Decimal::without_exponent(text).unwrap(), plain);
        }
        for text in ["1", "e3", "1e", "1e1.5", "1e9999"] {
            assert_eq!(Decimal::without_exponent(text), None, "{text}");
        }
    }

    #[test]
    fn order_is_numeric() {
        let rising = ["-10", "-9.5", "-0.01", "0", "0.09", "0.1", "9", "10"].map(|text| Decimal::parse(text).unwrap());
        assert!(rising.is_sorted_by(|a, b| a < b));
    }
}
