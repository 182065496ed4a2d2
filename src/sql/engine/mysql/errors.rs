//! Classifies MySQL's errors as transient, set-up or data errors.
//! Most errors have the general SQLSTATE, so the error number decides.

use sqlx::mysql::MySqlDatabaseError;

use crate::error::Error;
use crate::sql::engine::server::classify_driver_error;

pub fn classify(error: sqlx::Error) -> Error {
    let Some(refusal) = error.as_database_error().and_then(|error| error.try_downcast_ref::<MySqlDatabaseError>())
    else {
        return classify_driver_error(&error);
    };
    let message = format!("the database says: {}", refusal.message());
    let state = refusal.code().unwrap_or_default();
    match refusal.number() {
        // A trigger's SIGNAL may carry any number.
        _ if state.starts_with("45") => Error::Data(message),
        1643 | 1644 => Error::Data(message),
        number if is_transient(number) => Error::Database(message),
        // A row that is too large, which has the SQLSTATE of a syntax error.
        1118 => Error::Data(message),
        number if is_set_up_error(number) || state.starts_with("42") || state.starts_with("0A") => {
            Error::SetUp(message)
        }
        _ => Error::Data(message),
    }
}

/// Detects a wrong user name or password, an expired password, or a login with no access to the database.
pub fn is_wrong_login(error: &sqlx::Error) -> bool {
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<MySqlDatabaseError>());
    refusal.is_some_and(|refusal| matches!(refusal.number(), 1044 | 1045 | 1698 | 1820 | 1862))
}

fn is_transient(number: u16) -> bool {
    let is_connection =
        matches!(number, 1040 | 1047 | 1053 | 1152 | 1154..=1161 | 1184 | 1203 | 1226 | 1927 | 2002..=2013 | 4031);
    let is_lock_or_deadlock = matches!(number, 1180 | 1181 | 1205 | 1206 | 1213 | 1412 | 1615 | 3058 | 3101 | 3572);
    let is_cancelled = matches!(number, 1028 | 1317 | 1969 | 3024);
    let is_disk_or_memory =
        matches!(number, 1..=5 | 1004 | 1021 | 1024 | 1026 | 1030 | 1037 | 1041 | 1114 | 1135 | 1637 | 1878 | 3675);
    let is_read_only = matches!(number, 1290 | 1792 | 1836);
    is_connection || is_lock_or_deadlock || is_cancelled || is_disk_or_memory || is_read_only
}

fn is_set_up_error(number: u16) -> bool {
    let cannot_be_written = matches!(number, 1036 | 1288 | 1347 | 1348 | 1356 | 1393..=1395 | 1442 | 1449 | 1471);
    let cannot_be_altered = matches!(number, 1005 | 1025 | 1832 | 1833 | 3750 | 3780);
    let is_server_setting = matches!(number, 1038 | 1197 | 1665 | 1785..=1787 | 3098);
    let is_crashed = matches!(number, 1034 | 1194 | 1195);
    cannot_be_written || cannot_be_altered || is_server_setting || is_crashed
}
