//! The URL of a remote file, which displays without its secrets, and the connection that it shares with other URLs.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::store::Store;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    S3,
    Gcs,
    Azure,
    Web,
    Sftp,
}

impl Protocol {
    fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "s3" | "s3a" => Some(Self::S3),
            "gs" => Some(Self::Gcs),
            "az" | "abfs" | "abfss" => Some(Self::Azure),
            "http" | "https" => Some(Self::Web),
            "sftp" => Some(Self::Sftp),
            _ => None,
        }
    }

    pub fn is_bucket(self) -> bool {
        matches!(self, Self::S3 | Self::Gcs | Self::Azure)
    }

    /// A vendor's own server gets fewer requests at a time than a bucket.
    pub fn concurrency(self) -> usize {
        if self.is_bucket() { 16 } else { 4 }
    }
}

/// A bucket or a server, with one login.
pub(super) struct Server {
    pub protocol: Protocol,
    /// The URL up to its path, with any password.
    pub address: Url,
    /// The URL up to its path, as messages and the ledger have it.
    shown: String,
    store: Mutex<Option<Arc<dyn Store>>>,
}

/// The servers that some URL refers to, by address. A connection closes when the last of its URLs is dropped.
static SERVERS: Mutex<BTreeMap<String, Weak<Server>>> = Mutex::new(BTreeMap::new());

impl Server {
    fn shared(protocol: Protocol, address: Url) -> Arc<Self> {
        let mut servers = SERVERS.lock().unwrap_or_else(PoisonError::into_inner);
        servers.retain(|_, server| server.strong_count() > 0);
        if let Some(server) = servers.get(address.as_str()).and_then(Weak::upgrade) {
            return server;
        }
        // A web server's user name is often a token.
        let user = match address.username() {
            user if user.is_empty() || protocol == Protocol::Web => String::new(),
            user => format!("{user}@"),
        };
        let shown = format!("{}://{user}{}", address.scheme(), &address[Position::BeforeHost..Position::AfterPort]);
        let server = Arc::new(Self { protocol, address, shown, store: Mutex::new(None) });
        servers.insert(server.address.to_string(), Arc::downgrade(&server));
        server
    }
}

#[derive(Clone)]
pub struct RemoteUrl {
    server: Arc<Server>,
    /// The path without its first and last `/`. Only a web server's is percent-encoded, and keeps its last `/`.
    path: String,
    /// A web server's query, which may hold a token.
    query: Option<String>,
}

/// Returns a URL's scheme, in lower case, and all that follows `://`.
fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    let is_scheme = scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    is_scheme.then(|| (scheme.to_ascii_lowercase(), rest))
}

impl RemoteUrl {
    /// Returns `None` for a path.
    pub(super) fn parse(text: &Path) -> Result<Option<Self>> {
        let url = Self::parse_displayed(&text.to_string_lossy())?;
        match &url {
            Some(url) if url.protocol() != Protocol::Web && url.path.contains('?') => Err(Error::Usage(format!(
                "{}/… has a ?, but this kind of URL takes no query and no wildcard; give credentials in the \
                 environment, a signed link as https://…, and a pattern with --include",
                url.server.shown
            ))),
            _ => Ok(url),
        }
    }

    /// An error shows only the scheme, since a malformed URL may have a password anywhere.
    pub(super) fn parse_displayed(text: &str) -> Result<Option<Self>> {
        let Some((scheme, rest)) = split_scheme(text) else { return Ok(None) };
        let refusal = |reason: &str| Error::Usage(format!("{scheme}://… {reason}"));
        let protocol = Protocol::of_scheme(&scheme).ok_or_else(|| {
            refusal("is not a kind of URL that xmlstage knows; use a path, s3://, gs://, az://, https:// or sftp://")
        })?;
        let (authority, path) =
            if protocol == Protocol::Web { (rest, "") } else { rest.split_once('/').unwrap_or((rest, "")) };
        let is_container = protocol == Protocol::Azure && authority.ends_with(".windows.net");
        if protocol.is_bucket() && (authority.contains(':') || (authority.contains('@') && !is_container)) {
            return Err(refusal("must name only a bucket and a path; give keys and the endpoint in the environment"));
        }
        let malformed = || refusal("is not a valid URL; in a password, write / as %2F, # as %23 and ? as %3F");
        let mut address = Url::parse(&format!("{scheme}://{authority}")).map_err(|_| malformed())?;
        let has_more = address.query().is_some() || address.fragment().is_some();
        if address.host_str().is_none_or(str::is_empty) || (protocol != Protocol::Web && has_more) {
            return Err(malformed());
        }
        let path = match protocol {
            Protocol::Web => address.path().strip_prefix('/').unwrap_or_default().to_owned(),
            _ => path.trim_matches('/').to_owned(),
        };
        let query = address.query().map(str::to_owned);
        address.set_path("");
        address.set_query(None);
        address.set_fragment(None);
        Ok(Some(Self { server: Server::shared(protocol, address), path, query }))
    }

    pub fn protocol(&self) -> Protocol {
        self.server.protocol
    }

    pub fn join(&self, name: &str) -> Self {
        let path = if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) };
        Self { server: self.server.clone(), path, query: None }
    }

    pub(super) fn parent(&self) -> Option<Self> {
        let path = self.path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
        (!self.path.is_empty()).then(|| Self { server: self.server.clone(), path, query: None })
    }

    /// The last step of the path, or the host if there is none.
    pub(super) fn file_name(&self) -> String {
        match self.path.rsplit('/').find(|step| !step.is_empty()) {
            Some(name) if self.protocol() == Protocol::Web => percent_decode_str(name).decode_utf8_lossy().into_owned(),
            Some(name) => name.to_owned(),
            None => self.server.address.host_str().unwrap_or_default().to_owned(),
        }
    }

    /// The path as a [`Store`] takes it, with any query.
    pub(super) fn request_path(&self) -> String {
        self.query.as_ref().map_or_else(|| self.path.clone(), |query| format!("{}?{query}", self.path))
    }

    pub(super) fn with_secrets(&self) -> String {
        format!("{}/{}", &self.server.address[..Position::AfterPort], self.request_path())
    }

    /// Connects on first use, and again if the connection has ended.
    pub(super) fn store(&self) -> Result<Arc<dyn Store>> {
        let mut slot = self.server.store.lock().unwrap_or_else(PoisonError::into_inner);
        match slot.as_ref().filter(|store| !store.is_closed()) {
            Some(store) => Ok(store.clone()),
            None => Ok(slot.insert(connect(&self.server)?).clone()),
        }
    }
}

#[cfg(feature = "remote")]
use super::remote::connect;

#[cfg(not(feature = "remote"))]
fn connect(_: &Server) -> Result<Arc<dyn Store>> {
    Err(Error::Usage("this build of xmlstage has only local files, since it lacks the feature remote".to_owned()))
}

impl fmt::Display for RemoteUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.server.shown, self.path)
    }
}

impl fmt::Debug for RemoteUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl PartialEq for RemoteUrl {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.server, &other.server) && self.path == other.path && self.query == other.query
    }
}

impl Eq for RemoteUrl {}

impl Hash for RemoteUrl {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

/// Refuses a URL where only a path will do. Only its scheme is shown, since a URL may contain a secret.
pub fn require_local(path: &Path) -> Result<()> {
    match path.to_string_lossy().split_once("://") {
        Some((before, _)) => {
            let scheme = before.rsplit(['/', '\\']).next().unwrap_or(before);
            Err(Error::Usage(format!("{scheme}://… is a URL, but a local path is needed here")))
        }
        None => Ok(()),
    }
}

/// A command-line argument, without the password and the query of any URL in it.
pub fn without_secrets(argument: &str) -> String {
    let (flag, value) = match argument.split_once('=') {
        Some((flag, _)) if flag.starts_with("--") => argument.split_at(flag.len() + 1),
        _ => ("", argument),
    };
    match RemoteUrl::parse(Path::new(value)) {
        Ok(None) => argument.to_owned(),
        Ok(Some(url)) => format!("{flag}{url}"),
        Err(_) => format!("{flag}URL"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn url_is_shown_without_its_secrets() {
        for (given, shown, name) in [
            ("s3://drop", "s3://drop/", "drop"),
            ("S3://drop/in/a b%20#1.xml", "s3://drop/in/a b%20#1.xml", "a b%20#1.xml"),
            ("gs://drop/in/", "gs://drop/in", "in"),
            ("abfss://drop@shop.dfs.core.windows.net/a.xml", "abfss://drop@shop.dfs.core.windows.net/a.xml", "a.xml"),
            ("https://secret:secret@host:8443/a%20b.xml?key=secret#secret", "https://host:8443/a%20b.xml", "a b.xml"),
            ("https://secret@host?secret", "https://host/", "host"),
            ("sftp://etl:se@cret@host:2222/~/in/a.xml", "sftp://etl@host:2222/~/in/a.xml", "a.xml"),
        ] {
            let url = RemoteUrl::parse(Path::new(given)).unwrap().unwrap();
            assert_eq!((url.to_string().as_str(), url.file_name().as_str()), (shown, name));
            assert_eq!(RemoteUrl::parse_displayed(&url.with_secrets()).unwrap().unwrap(), url);
        }
    }

    #[test]
    fn refused_url_is_not_repeated() {
        for given in [
            "s3://KEY:sec/ret@drop/a.xml",
            "s3://secret@drop/a.xml",
            "az://drop/a.xml?sig=secret",
            "az://drop?sig=secret",
            "https://etl:sec/ret@host/a.xml",
            "sftp://etl:sec#ret@host/a.xml",
            "ftp://etl:secret@host/a.xml",
            "s3:///secret",
        ] {
            let message = RemoteUrl::parse(Path::new(given)).unwrap_err().to_string();
            assert!(!message.contains("sec") && !message.contains("ret"), "{message}");
        }
    }

    #[test]
    fn path_is_no_url() {
        for path in ["orders.xml", "C://orders.xml", "/tmp/s3://orders.xml", "s3:orders.xml"] {
            assert!(RemoteUrl::parse(Path::new(path)).unwrap().is_none(), "{path}");
        }
    }
}
