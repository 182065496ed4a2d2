//! Parses document bytes into well-formed events, tracking positions and enforcing limits.

mod blocks;
mod budget;
mod capture;
pub mod chunks;
mod cutter;
mod decode;
mod document;
mod dtd;
mod embedded;
mod entities;
mod envelope;
mod fragment;
mod handler;
mod input;
pub mod lexical;
pub mod markup;
mod namespaces;
mod non_xml;
mod path;
mod pieces;
mod plain;
mod plain_reader;
#[cfg(test)]
mod plain_tests;
mod prolog;
mod reader;
mod references;
mod repair;
mod tag;
#[cfg(test)]
mod tests;

pub use capture::{CapturedXml, Kept};
pub use decode::{decode_all, encoding_named};
pub use dtd::Dtd;
pub use embedded::HostPath;
use encoding_rs::Encoding;
pub use envelope::PayloadStep;
pub use fragment::{attributes_element, standalone, with_all_prefixes};
pub use handler::{Context, Handler, Keep, Leaf, Stop};
use indexmap::IndexMap;
pub use namespaces::{Namespaces, XML_NAMESPACE, XSD_NAMESPACE, XSI_NAMESPACE};
pub use path::{ElementPath, KnownPath, PathMemo};
pub use pieces::{ParallelHandler, Piece, read_parallel};
pub use reader::read;
pub use repair::Repairs;
pub use tag::{Attribute, Tag};

use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::input::InputSelection;
use crate::workers::Threads;

/// How to read a feed's documents.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// Overrides the encoding that a document declares.
    pub encoding: Option<&'static Encoding>,
    /// Entities for documents that do not declare their own.
    pub dtd: Dtd,
    pub limits: Limits,
    /// The paths to the documents inside an envelope. They apply to a file whose root matches the start of one.
    pub payload: Vec<Vec<PayloadStep>>,
    /// The paths of the elements whose text is XML.
    pub embedded: Vec<HostPath>,
    /// Malformed embedded XML goes to [`Handler::recoverable_problem`], and does not end the reading.
    pub tolerates_bad_embedded_xml: bool,
    /// An `xs:schema` in an envelope or directly in a root is not reported.
    pub skips_inline_xsd: bool,
    pub selection: InputSelection,
    /// A file may hold many documents, or records with no root.
    pub is_multi_document: bool,
    /// Common kinds of damage are repaired, each with a warning.
    pub repairs: bool,
    /// The namespaces that a repair gives to undeclared prefixes.
    pub known_prefixes: IndexMap<String, String>,
    pub threads: Threads,
    /// quick-xml reads every token, and the shredder remembers no sites. That is slower and gives the same result.
    pub skips_fast_paths: bool,
}

/// A violation and its byte offset in the text that was parsed.
type ViolationAtOffset = (Violation, usize);

fn malformed(message: impl Into<String>) -> Violation {
    Violation::new("wellFormed", message)
}
