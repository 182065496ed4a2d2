//! Tracks the namespace declarations in scope. The empty string means no namespace.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
pub const XSD_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema";
pub const XSI_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema-instance";

#[derive(Debug, Clone, Default)]
pub struct Namespaces {
    /// Kept apart from the prefixes, so that the usual lookup needs no hashing.
    defaults: Vec<String>,
    prefixes: FxHashMap<String, Vec<String>>,
    /// Every prefix in the order of its declaration, with the version before it.
    declared: Vec<(String, u64)>,
    version: u64,
}

impl Namespaces {
    #[inline]
    pub fn resolve(&self, prefix: &str) -> Option<&str> {
        match prefix {
            "" => Some(self.defaults.last().map_or("", String::as_str)),
            _ => self.resolve_prefix(prefix),
        }
    }

    fn resolve_prefix(&self, prefix: &str) -> Option<&str> {
        match prefix {
            "xml" => Some(XML_NAMESPACE),
            _ => self.prefixes.get(prefix)?.last().map(String::as_str),
        }
    }

    /// The prefixes in scope, some perhaps several times. The default namespace has the empty prefix.
    pub(super) fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(|(prefix, _)| prefix.as_str())
    }

    /// Two scopes with the same version have the same declarations, even in different documents.
    #[inline]
    pub(super) fn version(&self) -> u64 {
        self.version
    }

    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    pub(super) fn declare(&mut self, prefix: &str, uri: &str) {
        static NEXT_VERSION: AtomicU64 = AtomicU64::new(1);
        self.declared.push((prefix.to_owned(), self.version));
        self.version = NEXT_VERSION.fetch_add(1, Ordering::Relaxed);
        match prefix {
            "" => self.defaults.push(uri.to_owned()),
            _ => self.prefixes.entry(prefix.to_owned()).or_default().push(uri.to_owned()),
        }
    }

    /// Returns a checkpoint to restore when the element that is about to start has ended.
    pub(super) fn mark(&self) -> usize {
        self.declared.len()
    }

    #[inline]
    pub(super) fn return_to(&mut self, mark: usize) {
        if self.declared.len() > mark {
            self.undeclare(mark);
        }
    }

    fn undeclare(&mut self, mark: usize) {
        while self.declared.len() > mark
            && let Some((prefix, version)) = self.declared.pop()
        {
            self.version = version;
            if prefix.is_empty() {
                self.defaults.pop();
            } else if let Some(uris) = self.prefixes.get_mut(&prefix)
                && uris.pop().is_some()
                && uris.is_empty()
            {
                self.prefixes.remove(&prefix);
            }
        }
    }
}
