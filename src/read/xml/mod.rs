//! The bytes of documents to well-formed events, with positions and limits.

mod capture;
mod cursor;
mod cutter;
mod decode;
mod document;
mod dtd;
mod entities;
mod envelope;
mod foreign;
mod fragment;
mod handler;
mod input;
pub mod lexical;
mod namespaces;
mod pieces;
mod plain;
mod prolog;
mod reader;
mod repair;
mod tag;
#[cfg(test)]
mod tests;

pub use capture::{Fragment, Kept};
pub use decode::{decode_all, encoding_named};
pub use dtd::Dtd;
use encoding_rs::Encoding;
pub use envelope::PayloadStep;
pub use fragment::{attributes_element, standalone};
pub use handler::{Context, Handler, Keep, Stop};
pub use namespaces::{Namespaces, XML_NAMESPACE, XSI_NAMESPACE};
pub use pieces::{Divisible, Piece};
pub use reader::{read, read_divided};
pub use repair::Repairs;
pub use tag::{Attribute, Tag};

use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::input::Selection;
use crate::workers::Threads;

/// How to read a feed's documents.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// Overrides the encoding that a document declares.
    pub encoding: Option<&'static Encoding>,
    /// Entities for documents that do not declare their own.
    pub dtd: Dtd,
    pub limits: Limits,
    /// Where the documents stand in a file whose root starts one of these paths.
    pub payload: Vec<Vec<PayloadStep>>,
    pub selection: Selection,
    /// A file may hold many documents, or records with no root.
    pub is_multi_document: bool,
    /// The usual kinds of damage are mended, each with a warning.
    pub repairs: bool,
    pub threads: Threads,
}

fn malformed(message: impl Into<String>) -> Violation {
    Violation::new("wellFormed", message)
}
