//! Turns input bytes into validated XML events. This layer knows nothing of feeds or databases.

pub mod infer;
pub mod input;
pub mod model;
pub mod validate;
pub mod xml;
pub mod xsd;
