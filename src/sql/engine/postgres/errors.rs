//! Classifies PostgreSQL's errors as transient, set-up or data errors.

use sqlx::postgres::PgDatabaseError;

use crate::error::Error;
use crate::sql::engine::server::classify_driver_error;

/// SQLSTATE prefixes for the connection, a serialisation failure, a deadlock, disk and memory, an object in use,
/// a lock, a shutdown or timeout, I/O, a server that has become a standby, and a transaction that timed out.
const TRANSIENT: [&str; 13] =
    ["08", "40000", "40001", "40003", "40P01", "53", "55006", "55P03", "57", "58", "25006", "25P03", "25P04"];
/// SQLSTATE prefixes for an unsupported feature, a login, dependent objects, a database, a schema, a privilege or a
/// wrong kind of object, an object that cannot be written, a configuration file, a foreign server, and corruption.
const SET_UP: [&str; 10] = ["0A", "28", "2B", "3D", "3F", "42", "55", "F0", "HV", "XX"];
/// The server's routines that raise a trigger's own error, and a policy's or a view's refusal of a row.
const REFUSING_ROUTINES: [&str; 2] = ["exec_stmt_raise", "ExecWithCheckOptions"];

pub fn classify(error: sqlx::Error) -> Error {
    let Some(refusal) = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>()) else {
        return classify_driver_error(&error);
    };
    let detail = refusal.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
    let message = format!("the database says: {}{detail}", refusal.message());
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| refusal.code().starts_with(prefix));
    if refusal.routine().is_some_and(|routine| REFUSING_ROUTINES.contains(&routine)) {
        Error::Data(message)
    } else if is_among(&TRANSIENT) {
        Error::Database(message)
    } else if is_among(&SET_UP) {
        Error::SetUp(message)
    } else {
        Error::Data(message)
    }
}

/// Detects a wrong password, also as PgBouncer reports one, or a role that does not exist or may not log in.
pub fn is_wrong_login(error: &sqlx::Error) -> bool {
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    refusal.is_some_and(|refusal| match refusal.code() {
        "28P01" => true,
        "28000" => matches!(refusal.routine(), Some("auth_failed" | "InitializeSessionUserId")),
        "08P01" => refusal.message().contains("authentication failed"),
        _ => false,
    })
}
