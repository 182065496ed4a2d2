//! Exact numbers, held as fractions so that a quotient loses nothing before it is rounded.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::Operator;
use crate::problem::Violation;
use crate::value::Decimal;

/// Bounds the cost of every operation.
const MAX_DIGITS: u32 = 2000;
const MAX_BITS: u64 = 8 * MAX_DIGITS as u64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(BigRational);

impl From<u64> for Number {
    fn from(count: u64) -> Self {
        Self(BigRational::from_integer(count.into()))
    }
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl Number {
    /// Parses an XSD decimal with an optional exponent. Returns `None` if it is malformed or has too many digits.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().ok()?)),
            None => (text, 0),
        };
        let decimal = Decimal::parse(mantissa)?;
        if decimal.total_digits() as u64 + exponent.unsigned_abs() > u64::from(MAX_DIGITS) {
            return None;
        }
        let digits = decimal.whole.bytes().chain(decimal.fraction.bytes()).map(|digit| digit - b'0');
        let size = digits.fold(BigInt::zero(), |sum, digit| sum * 10_u8 + digit);
        let whole = if decimal.negative { -size } else { size };
        let shift = exponent - decimal.fraction.len() as i64;
        let power = power_of_ten(u32::try_from(shift.unsigned_abs()).ok()?);
        Some(Self(if shift < 0 { BigRational::new(whole, power) } else { BigRational::from_integer(whole * power) }))
    }

    pub fn apply(&self, operator: Operator, other: &Self) -> Result<Self, Violation> {
        let result = match operator {
            Operator::Add => &self.0 + &other.0,
            Operator::Subtract => &self.0 - &other.0,
            Operator::Multiply => &self.0 * &other.0,
            Operator::Divide if other.is_zero() => return Err(Violation::new("expression", "a division by zero")),
            Operator::Divide => &self.0 / &other.0,
        };
        if result.numer().bits().max(result.denom().bits()) > MAX_BITS {
            return Err(Violation::new("limit", format!("a number is past the limit of {MAX_DIGITS} digits")));
        }
        Ok(Self(result))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    pub fn abs(&self) -> Self {
        Self(self.0.abs())
    }

    /// Rounds to `places` decimal places. As in XPath, a half rounds toward positive infinity.
    pub fn round(&self, places: i64) -> Self {
        let power = power_of_ten(places.unsigned_abs().min(MAX_BITS) as u32);
        let scale = if places < 0 { BigRational::new(BigInt::one(), power) } else { BigRational::from_integer(power) };
        let half = BigRational::new(BigInt::one(), 2.into());
        Self((&self.0 * &scale + half).floor() / scale)
    }

    pub fn of_wide_integer(integer: i128) -> Self {
        Self(BigRational::from_integer(integer.into()))
    }

    /// Rounds to an integer. Returns `None` if that is too large.
    pub fn to_wide_integer(&self) -> Option<i128> {
        self.round(0).0.numer().to_i128()
    }

    pub fn to_integer(&self) -> Option<i64> {
        self.0.is_integer().then(|| self.0.numer().to_i64())?
    }

    /// Rounds to an integer, saturating at the bounds of `i64`.
    pub fn to_nearest_integer(&self) -> i64 {
        let bound = if self.0.is_negative() { i64::MIN } else { i64::MAX };
        self.to_integer().or_else(|| self.round(0).to_integer()).unwrap_or(bound)
    }

    /// Formats the number as a canonical decimal. Fails if the decimal does not terminate.
    pub fn to_text(&self) -> Result<String, Violation> {
        if self.0.is_integer() {
            return Ok(self.0.numer().to_string());
        }
        let twos = self.0.denom().trailing_zeros().unwrap_or(0);
        let mut rest = self.0.denom() >> twos;
        let mut fives = 0;
        while (&rest % 5_u8).is_zero() {
            rest /= 5_u8;
            fives += 1;
        }
        if !rest.is_one() {
            let message = format!("the result of a div, {}…, does not end", self.round(6).to_text()?);
            return Err(Violation::new("expression", message).hint("round(…, 2) gives it two places"));
        }
        let places = twos.max(fives) as usize;
        let digits = self.0.numer().abs() * power_of_ten(places as u32) / self.0.denom();
        let digits = format!("{digits:0width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Ok(format!("{}{whole}.{fraction}", if self.0.is_negative() { "-" } else { "" }))
    }
}
