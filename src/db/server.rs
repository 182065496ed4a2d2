//! What the connections to PostgreSQL and MySQL share.

use std::time::Duration;

use sqlx::ConnectOptions;
use tokio::runtime::{Builder, Runtime};

use super::url::ServerUrl;
use crate::error::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

pub fn connect<O: ConnectOptions>(url: &ServerUrl, adjust: impl FnOnce(O) -> O) -> Result<(Runtime, O::Connection)>
where
    O::Connection: Sized,
{
    let unreachable = |cause: &dyn std::fmt::Display| Error::Database(format!("cannot connect to {url}: {cause}"));
    let options =
        O::from_url(&url.0).map_err(|cause| Error::Usage(format!("the URL {url} has a wrong option: {cause}")))?;
    let options = adjust(options).disable_statement_logging();
    let runtime = Builder::new_current_thread().enable_all().build().map_err(|cause| unreachable(&cause))?;
    match runtime.block_on(async { tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await }) {
        Ok(Ok(connection)) => Ok((runtime, connection)),
        Ok(Err(cause)) => Err(unreachable(&failure(cause))),
        Err(_) => Err(unreachable(&format!("no answer within {} seconds", CONNECT_TIMEOUT.as_secs()))),
    }
}

pub fn failure(error: sqlx::Error) -> Error {
    let Some(refusal) = error.as_database_error() else { return Error::Database(error.to_string()) };
    let detail = refusal.try_downcast_ref::<sqlx::postgres::PgDatabaseError>().and_then(|error| error.detail());
    let message = format!(
        "the database says: {}{}",
        refusal.message(),
        detail.map(|detail| format!(" ({detail})")).unwrap_or_default()
    );
    // SQLSTATE classes: a wrong value, a broken constraint, and a trigger's own error.
    let is_about_data =
        refusal.code().is_some_and(|code| ["22", "23", "P0001", "45000"].iter().any(|class| code.starts_with(class)));
    // MySQL files these under general errors: a value cut short, a wrong one, one outside a character set, a failed CHECK.
    let number =
        refusal.try_downcast_ref::<sqlx::mysql::MySqlDatabaseError>().map(sqlx::mysql::MySqlDatabaseError::number);
    if is_about_data || matches!(number, Some(1265 | 1366 | 1977 | 3819)) {
        Error::Data(message)
    } else {
        Error::Database(message)
    }
}
