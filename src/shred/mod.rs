//! Events to validated rows. Nothing here knows a database.

mod attributes;
mod batches;
mod binding;
mod children;
mod findings;
mod shredder;
mod store;
mod validator;

pub use batches::{Batch, Sink};
pub use findings::{KEPT_IN_EXTRA, Rejected};
pub use shredder::{Outstanding, Shredded, Shredder};
