//! Checks elements, attributes and values against a model, as they are read.

mod attributes;
mod children;
mod findings;
mod frame;
mod identity;
mod validator;

pub use attributes::CheckedAttribute;
pub use children::SingleChild;
pub use findings::Findings;
pub use frame::ElementFrame;
pub use identity::{KeyFaults, KeyTracker};
use jiff::tz::TimeZone;
pub use validator::{DeclaredValue, ElementRole, Validator};

use crate::value::NullValues;

/// What a feed asks of validation.
#[derive(Debug, Clone)]
pub struct ValidationRules {
    /// Every violation of the XSD is a problem, even if the column could hold the value.
    pub is_strict: bool,
    /// Undeclared content causes a warning instead of a problem.
    pub keeps_unknown: bool,
    pub empty_as_null: bool,
    pub null_values: NullValues,
    pub ignore_namespaces: bool,
    /// The feed has `[tables]`, which decide what becomes of undeclared content.
    pub has_written_plan: bool,
    /// The time zone of values that have none.
    pub zone: TimeZone,
}
