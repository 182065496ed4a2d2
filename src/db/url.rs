//! Where a database is. Shown, it never has its password.

use std::fmt;
use std::path::PathBuf;

use url::Url;

use super::Dialect;
use crate::error::{Error, Result};

#[derive(Clone)]
pub enum DbUrl {
    Sqlite(PathBuf),
    Postgres(ServerUrl),
    Mysql(ServerUrl),
}

#[derive(Clone)]
pub struct ServerUrl(pub(super) Url);

impl DbUrl {
    /// No error repeats `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let wrong = |reason: &str| {
            Error::Usage(format!("the database must be a SQLite path, postgres://… or mysql://…; {reason}"))
        };
        let server = || {
            let url = Url::parse(text).ok().filter(|url| !url.path().contains('@') && url.fragment().is_none());
            // A bare `?` in a password would pass for the start of a query.
            let url = url.filter(|url| !url.path().is_empty() || url.query().is_none_or(|query| !query.contains('@')));
            url.map(ServerUrl).ok_or_else(|| {
                wrong("this URL cannot be read (characters such as / # ? in a password must be percent-encoded)")
            })
        };
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => server().map(Self::Postgres),
            Some((scheme, _)) if scheme == "mysql" || scheme == "mariadb" => server().map(Self::Mysql),
            Some((scheme, path)) if scheme == "sqlite" => Self::parse(path.strip_prefix("//").unwrap_or(path)),
            _ if text.contains("://") => Err(wrong("no other engine is supported")),
            _ if text.to_ascii_lowercase().contains("password=") => {
                Err(wrong("connection strings of keys and values are not supported"))
            }
            _ if text.is_empty() => Err(wrong("it is empty")),
            _ => Ok(Self::Sqlite(text.into())),
        }
    }

    /// As far as it is known with no connection.
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::MYSQL,
        }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Sqlite(a), Self::Sqlite(b)) if same_file::is_same_file(a, b).unwrap_or(false))
    }

    /// As far as the two URLs show.
    pub fn is_same_database(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Postgres(a), Self::Postgres(b)) | (Self::Mysql(a), Self::Mysql(b)) => a.0 == b.0,
            _ => self.is_same_file(other),
        }
    }

    /// Whether connecting would create it.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.0.clone();
        shown.set_query(None);
        let _ = shown.set_password(None);
        shown.fmt(out)
    }
}

impl fmt::Display for DbUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(out),
            Self::Postgres(url) | Self::Mysql(url) => url.fmt(out),
        }
    }
}
