//! From bytes to validated events. Nothing here knows a feed or a database.

pub mod infer;
pub mod input;
pub mod model;
pub mod validate;
pub mod xml;
pub mod xsd;
