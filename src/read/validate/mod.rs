//! Checks elements, attributes and values against a model, as they are read.

mod attributes;
mod children;
mod findings;
mod frame;
mod validator;

pub use attributes::Checked;
pub use findings::{Findings, KEPT_IN_EXTRA};
pub use frame::Frame;
use jiff::tz::TimeZone;
pub use validator::{Standing, Validator};

/// What a feed asks of validation.
#[derive(Debug, Clone)]
pub struct Rules {
    /// Every violation of the XSD is a problem, also one that a column could hold.
    pub is_strict: bool,
    /// Undeclared content gets a warning, and is no problem.
    pub keeps_unknown: bool,
    pub empty_as_null: bool,
    pub ignore_namespaces: bool,
    /// The feed has `[tables]`, which decide what becomes of undeclared content.
    pub has_written_plan: bool,
    /// That of the times which name none.
    pub zone: TimeZone,
}
