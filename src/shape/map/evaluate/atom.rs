//! Atomic values: the texts, numbers and booleans that expressions compute with.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{EvalError, EvalResult, fault};
use crate::problem::{Quoted, Violation};
use crate::read::xml::lexical;
use crate::shape::xpath::Number;
use crate::value::{Decimal, Rows, Value, parse_boolean};

#[derive(Debug, Clone)]
pub enum Atom {
    /// A node's text, which `min` and `max` read as a number.
    Untyped(Arc<str>),
    Text(Arc<str>),
    /// Boxed, since most items are nodes.
    Number(Box<Number>),
    Boolean(bool),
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

    pub fn size(&self) -> usize {
        if let Self::Untyped(text) | Self::Text(text) = self { text.len() } else { size_of::<Number>() }
    }

    pub fn into_text(self) -> EvalResult<Arc<str>> {
        Ok(match self {
            Self::Untyped(text) | Self::Text(text) => text,
            Self::Number(number) => number.to_text()?.into(),
            Self::Boolean(truth) => truth.to_string().into(),
        })
    }

    pub fn to_number(&self) -> EvalResult<Number> {
        let no_number =
            |text: &str| EvalError::from(Violation::new("type", format!("{} is not a number", Quoted(text))));
        match self {
            Self::Untyped(text) | Self::Text(text) => Number::parse(lexical::trim(text)).ok_or_else(|| no_number(text)),
            Self::Number(number) => Ok((**number).clone()),
            Self::Boolean(truth) => Err(no_number(&truth.to_string())),
        }
    }

    fn to_boolean(&self) -> EvalResult<bool> {
        match self {
            Self::Boolean(truth) => Ok(*truth),
            Self::Untyped(text) | Self::Text(text) => parse_boolean(lexical::trim(text))
                .ok_or_else(|| Violation::new("type", format!("{} is neither true nor false", Quoted(text))).into()),
            Self::Number(_) => Err(fault("a number is compared with true or false")),
        }
    }

    /// The effective boolean value.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Untyped(text) | Self::Text(text) => !text.is_empty(),
            Self::Number(number) => !number.is_zero(),
            Self::Boolean(truth) => *truth,
        }
    }

    /// A text is first cast to the type of the other operand.
    pub fn compare(&self, other: &Self) -> EvalResult<Ordering> {
        Ok(match (self, other) {
            (Self::Untyped(left) | Self::Text(left), Self::Untyped(right) | Self::Text(right)) => left.cmp(right),
            (Self::Boolean(_), _) | (_, Self::Boolean(_)) => self.to_boolean()?.cmp(&other.to_boolean()?),
            _ => self.to_number()?.cmp(&other.to_number()?),
        })
    }

    /// Pushes one value, or nothing on an error.
    pub fn push_to(&self, rows: &mut Rows) -> EvalResult<()> {
        match self {
            Self::Untyped(text) | Self::Text(text) => rows.push(Value::Text(text)),
            Self::Boolean(truth) => rows.push(Value::Boolean(*truth)),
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
