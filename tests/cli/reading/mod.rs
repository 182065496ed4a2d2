//! Identity constraints, placeholders, XML within XML, inline XSDs, joins and times.

mod embedded;
mod identity;
mod inline_xsd;
mod joins;
mod placeholders;
mod repairs;
