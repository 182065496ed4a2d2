//! Atomic values: the texts, numbers, booleans and times that expressions compute with.

use std::cmp::Ordering;
use std::sync::Arc;

use super::times::{self, Time, TimeKind};
use super::{EvalError, EvalResult, fault};
use crate::problem::{Quoted, Violation};
use crate::read::xml::lexical;
use crate::shape::xpath::{Number, Operator};
use crate::value::{Converter, Decimal, Rows, Value, parse_boolean};

#[derive(Debug, Clone)]
pub enum Atom {
    /// A node's text, which `min` and `max` read as a number.
    Untyped(Arc<str>),
    Text(Arc<str>),
    /// Boxed, since most items are nodes.
    Number(Box<Number>),
    Boolean(bool),
    Time(Box<Time>),
}

impl From<Time> for Atom {
    fn from(time: Time) -> Self {
        Self::Time(Box::new(time))
    }
}

impl From<Number> for Atom {
    fn from(number: Number) -> Self {
        Self::Number(Box::new(number))
    }
}

impl Atom {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Untyped(text) | Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_time(&self) -> Option<Time> {
        if let Self::Time(time) = self { Some(**time) } else { None }
    }

    /// The type for a message.
    pub fn kind_name(&self) -> String {
        match self {
            Self::Untyped(_) | Self::Text(_) => "a text".to_owned(),
            Self::Number(_) => "a number".to_owned(),
            Self::Boolean(_) => "true or false".to_owned(),
            Self::Time(time) => format!("an {}", time.kind),
        }
    }

    pub fn size(&self) -> usize {
        self.as_text().map_or(size_of::<Number>(), str::len)
    }

    pub fn to_time(&self, kind: TimeKind, converter: &Converter) -> EvalResult<Time> {
        match self.as_time() {
            Some(time) if time.kind == kind => Ok(time),
            _ => Time::parse(&self.clone().into_text()?, kind, converter),
        }
    }

    pub fn apply(&self, operator: Operator, other: &Self, converter: &Converter) -> EvalResult<Self> {
        match (self, other) {
            (Self::Time(_), _) | (_, Self::Time(_)) => times::calculate(self, operator, other, converter),
            _ => Ok(self.to_number()?.apply(operator, &other.to_number()?)?.into()),
        }
    }

    pub fn into_text(self) -> EvalResult<Arc<str>> {
        Ok(match self {
            Self::Untyped(text) | Self::Text(text) => text,
            Self::Number(number) => number.to_text()?.into(),
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Time(time) => time.to_string().into(),
        })
    }

    pub fn to_number(&self) -> EvalResult<Number> {
        let no_number =
            |text: &str| EvalError::from(Violation::new("type", format!("{} is not a number", Quoted(text))));
        match self {
            Self::Untyped(text) | Self::Text(text) => Number::parse(lexical::trim(text)).ok_or_else(|| no_number(text)),
            Self::Number(number) => Ok((**number).clone()),
            Self::Boolean(truth) => Err(no_number(&truth.to_string())),
            Self::Time(time) => Err(no_number(&time.to_string())),
        }
    }

    fn to_boolean(&self) -> EvalResult<bool> {
        match self {
            Self::Boolean(truth) => Ok(*truth),
            Self::Untyped(text) | Self::Text(text) => parse_boolean(lexical::trim(text))
                .ok_or_else(|| Violation::new("type", format!("{} is neither true nor false", Quoted(text))).into()),
            _ => Err(fault(format!("{} is compared with true or false", self.kind_name()))),
        }
    }

    /// The effective boolean value.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Untyped(text) | Self::Text(text) => !text.is_empty(),
            Self::Number(number) => !number.is_zero(),
            Self::Boolean(truth) => *truth,
            Self::Time(_) => true,
        }
    }

    /// A text is first cast to the type of the other operand.
    pub fn compare(&self, other: &Self, converter: &Converter) -> EvalResult<Ordering> {
        Ok(match (self, other) {
            (Self::Untyped(left) | Self::Text(left), Self::Untyped(right) | Self::Text(right)) => left.cmp(right),
            (Self::Boolean(_), _) | (_, Self::Boolean(_)) => self.to_boolean()?.cmp(&other.to_boolean()?),
            (Self::Time(left), Self::Time(right)) if left.kind != right.kind => {
                return Err(fault(format!("{} is compared with {}", self.kind_name(), other.kind_name())));
            }
            (Self::Time(time), _) | (_, Self::Time(time)) => {
                self.to_time(time.kind, converter)?.nanos.cmp(&other.to_time(time.kind, converter)?.nanos)
            }
            _ => self.to_number()?.cmp(&other.to_number()?),
        })
    }

    /// Pushes one value, or nothing on an error.
    pub fn push_to(&self, rows: &mut Rows) -> EvalResult<()> {
        match self {
            Self::Untyped(text) | Self::Text(text) => rows.push(Value::Text(text)),
            Self::Boolean(truth) => rows.push(Value::Boolean(*truth)),
            Self::Time(time) => rows.push(Value::Text(&time.to_string())),
            Self::Number(number) => match number.to_integer() {
                Some(integer) => rows.push(Value::Integer(integer)),
                None => {
                    let text = number.to_text()?;
                    rows.push(Decimal::parse(&text).map_or(Value::Text(&text), Value::Decimal));
                }
            },
        }
        Ok(())
    }
}
