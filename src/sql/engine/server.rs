//! The URL type and the connection code for the engines that go through sqlx.

use std::fmt;
use std::time::Duration;

use sqlx::ConnectOptions;
use tokio::runtime::{Builder, Runtime};
use url::Url;

use crate::error::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct ServerUrl(pub(super) Url);

impl fmt::Display for ServerUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.0.clone();
        shown.set_query(None);
        // This fails only for a URL that cannot have a password.
        let _ = shown.set_password(None);
        shown.fmt(out)
    }
}

/// `classify` converts the engine's errors, and `is_wrong_login` detects a wrong user name or password.
pub fn connect<O: ConnectOptions>(
    url: &ServerUrl,
    adjust: impl FnOnce(O) -> O,
    classify: fn(sqlx::Error) -> Error,
    is_wrong_login: fn(&sqlx::Error) -> bool,
) -> Result<(Runtime, O::Connection)>
where
    O::Connection: Sized,
{
    let unreachable = |cause: &dyn fmt::Display| Error::Database(format!("cannot connect to {url}: {cause}"));
    let options =
        O::from_url(&url.0).map_err(|cause| Error::Usage(format!("the URL {url} has a wrong option: {cause}")))?;
    let options = adjust(options).disable_statement_logging();
    let runtime = Builder::new_current_thread().enable_all().build().map_err(|cause| unreachable(&cause))?;
    match runtime.block_on(async { tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await }) {
        Ok(Ok(connection)) => Ok((runtime, connection)),
        // sqlx passes on only the text of what rustls reports.
        Ok(Err(cause)) if cause.to_string().contains("UnsupportedCertVersion") => Err(Error::Usage(format!(
            "cannot connect to {url}: the server's TLS certificate is X.509 version 1, and version 3 is needed; \
             issue it again with a subjectAltName, as by openssl req -x509 -addext subjectAltName=DNS:HOST, \
             or on a trusted network go without TLS: sslmode=disable for PostgreSQL, ssl-mode=disabled for MySQL"
        ))),
        Ok(Err(cause)) if is_wrong_login(&cause) => {
            Err(Error::Usage(format!("cannot connect to {url}: {}", classify(cause))))
        }
        Ok(Err(cause)) => Err(unreachable(&classify(cause))),
        Err(_) => Err(unreachable(&format!("no answer within {} seconds", CONNECT_TIMEOUT.as_secs()))),
    }
}

/// Classifies an error that did not come from the server.
pub fn classify_driver_error(error: &sqlx::Error) -> Error {
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => Error::Database(error.to_string()),
        _ => Error::Data(error.to_string()),
    }
}
