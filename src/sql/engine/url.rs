//! Parses the location of a database. A displayed URL never includes its password.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use super::server::ServerUrl;
use super::url_options::UrlOptions;
use super::{Connection, Engine, MYSQL, Postgres, Sqlite, mysql, postgres, sqlite};
use crate::error::{Error, Result};
use crate::file_identity::is_same_file;

#[derive(Clone)]
pub enum DbUrl {
    Sqlite(PathBuf),
    Postgres(ServerUrl),
    Mysql(ServerUrl),
}

impl DbUrl {
    /// No error repeats `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => {
                parse_server_url(&postgres::with_login_as_options(text), &postgres::URL_OPTIONS).map(Self::Postgres)
            }
            Some((scheme, _)) if scheme == "mysql" || scheme == "mariadb" => {
                parse_server_url(&mysql::with_host(text), &mysql::URL_OPTIONS).map(Self::Mysql)
            }
            Some((scheme, path)) if scheme == "sqlite" => Self::parse(path.strip_prefix("//").unwrap_or(path)),
            _ if text.contains("://") => Err(invalid_url("no other engine is supported")),
            _ if is_connection_string(text) => Err(invalid_url(
                "connection strings of keys and values are not supported, so write postgres://USER@HOST:PORT/DATABASE",
            )),
            _ if lacks_scheme(text) => Err(invalid_url(
                "this looks like a server's URL without its scheme (a SQLite file of such a name needs ./ before it)",
            )),
            _ if text.is_empty() => Err(invalid_url("it is empty")),
            _ => sqlite::path_of(text).inspect(|path| sqlite::warn_of_misleading_name(path)).map(Self::Sqlite),
        }
    }

    /// The path by which a process in any working folder finds the database, if the database is a file.
    pub fn absolute_path(&self) -> Result<Option<String>> {
        let Self::Sqlite(path) = self else { return Ok(None) };
        let absolute = std::path::absolute(path).map_err(|cause| Error::Usage(format!("{self}: {cause}")))?;
        Ok(Some(absolute.to_string_lossy().into_owned()))
    }

    /// The engine that the URL names. Only a connection can detect the server's variant and settings.
    pub fn engine(&self) -> &'static dyn Engine {
        match self {
            Self::Sqlite(_) => &Sqlite,
            Self::Postgres(_) => &Postgres,
            Self::Mysql(_) => &MYSQL,
        }
    }

    pub fn connect(&self, is_read_only: bool) -> Result<(Box<dyn Connection>, &'static dyn Engine)> {
        Ok(match self {
            Self::Sqlite(path) => (Box::new(sqlite::SqliteConnection::open(path, is_read_only)?), &Sqlite),
            Self::Postgres(url) => (Box::new(postgres::PostgresConnection::open(url)?), &Postgres),
            Self::Mysql(url) => {
                let (connection, engine) = mysql::MysqlConnection::open(url)?;
                (Box::new(connection), engine)
            }
        })
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Sqlite(a), Self::Sqlite(b)) if is_same_file(a, b))
    }

    /// Compares only the URLs, so two URLs for one server count as different databases.
    pub fn is_same_database(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Postgres(a), Self::Postgres(b)) | (Self::Mysql(a), Self::Mysql(b)) => a.0 == b.0,
            _ => self.is_same_file(other),
        }
    }

    /// Whether connecting would create the database.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }
}

fn parse_server_url(text: &str, options: &UrlOptions) -> Result<ServerUrl> {
    let url = Url::parse(text).ok().filter(|url| !url.path().contains('@') && url.fragment().is_none());
    // An unescaped `?` in a password would be parsed as the start of a query.
    let url = url.filter(|url| !url.path().is_empty() || url.query().is_none_or(|query| !query.contains('@')));
    let url = url.ok_or_else(|| {
        invalid_url("this URL cannot be read (characters such as / # ? in a password must be percent-encoded)")
    })?;
    options.check(&url)?;
    Ok(ServerUrl(url))
}

fn invalid_url(reason: &str) -> Error {
    Error::Usage(format!("the database must be a SQLite path, postgres://… or mysql://…; {reason}"))
}

/// Detects a libpq or ODBC connection string, such as `host=db dbname=sales` or `Server=db;Database=sales`.
/// A path such as `day=1/a.db` does not match.
fn is_connection_string(text: &str) -> bool {
    const KEYS: [&str; 11] =
        ["host", "hostaddr", "port", "dbname", "user", "service", "server", "database", "data source", "driver", "dsn"];
    let text = text.to_ascii_lowercase();
    let is_key =
        |before: &str| KEYS.iter().any(|key| format!(" {}", before.replace(';', " ")).ends_with(&format!(" {key}")));
    text.contains("password=") || text.match_indices('=').any(|(index, _)| is_key(text[..index].trim_end()))
}

/// Whether a text is no path but `user:password@host/database`, `user@host/database` or `host:port/database`.
fn lacks_scheme(text: &str) -> bool {
    let text = text.trim_start();
    let text = text.strip_prefix("//").unwrap_or(text);
    let has_drive = matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    if text.starts_with(['/', '\\', '.']) || has_drive {
        return false;
    }
    let first_segment = text.split(['/', '\\', '?']).next().unwrap_or(text);
    let has_password = text.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    let after_login = text.rsplit('@').next().unwrap_or(text);
    let address = after_login.split(['/', '\\', '?']).next().unwrap_or(after_login);
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    // Oracle's tools write `user/password@host`.
    let has_login = text.split(['/', '\\', '?']).take(2).any(|segment| segment.contains('@'));
    let is_local = || {
        let path = text.split('?').next().unwrap_or(text);
        Path::new(first_segment).exists() || [".db", ".sqlite", ".sqlite3"].iter().any(|end| path.ends_with(end))
    };
    has_password || ((has_port || has_login) && !is_local())
}

impl fmt::Display for DbUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(out),
            Self::Postgres(url) | Self::Mysql(url) => url.fmt(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::lacks_scheme;

    #[test]
    fn url_without_its_scheme_is_told_from_a_path() {
        let urls = [
            "etl/secret@db",
            "etl:secret@db:5432/sales",
            "etl:secret@db/sales.db",
            "etl:se/cr@et@db",
            "//etl:secret@db/sales",
            "postgres//etl:secret@db/sales",
            "etl:secret@tcp(db:3306)/sales",
            "scott/tiger@db:1521/sales",
            "etl@db/sales",
            "localhost:5432/sales",
            "[::1]:5432",
        ];
        let paths =
            ["sales", "me@work.db", "backup-10:30.db", "./a:b@c", "/mnt/a:b@c/x", "C:\\Users\\a@b\\x", "src/a@b"];
        urls.iter().for_each(|url| assert!(lacks_scheme(url), "{url}"));
        paths.iter().for_each(|path| assert!(!lacks_scheme(path), "{path}"));
    }
}
