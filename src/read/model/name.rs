//! Namespace-qualified names.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A name, displayed and stored as `{namespace}local`. The empty string means no namespace.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Name {
    pub namespace: Arc<str>,
    pub local: Arc<str>,
}

impl Name {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self { namespace: namespace.into(), local: local.into() }
    }

    #[inline]
    pub fn is(&self, namespace: &str, local: &str) -> bool {
        *self.local == *local && self.is_in(namespace)
    }

    #[inline]
    pub fn is_in(&self, namespace: &str) -> bool {
        // An empty string has a dangling pointer, which makes comparing it slow on some processors.
        self.namespace.len() == namespace.len() && (namespace.is_empty() || *self.namespace == *namespace)
    }

    /// `namespace "urn:x"` or `no namespace`, for messages.
    pub fn describe_namespace(namespace: &str) -> String {
        if namespace.is_empty() { "no namespace".to_owned() } else { format!("the namespace \"{namespace}\"") }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.namespace.is_empty() {
            write!(out, "{{{}}}", self.namespace)?;
        }
        out.write_str(&self.local)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        let (namespace, local) = text.strip_prefix('{').and_then(|rest| rest.rsplit_once('}')).unwrap_or(("", &text));
        Self::new(namespace, local)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.to_string()
    }
}

impl AsRef<Name> for Name {
    fn as_ref(&self) -> &Self {
        self
    }
}
