//! The options and syntax specific to `mysql://` URLs.

use crate::sql::engine::url_options::UrlOptions;

/// `charset` and `timezone` are left out, because every session has utf8mb4 and UTC.
pub const URL_OPTIONS: UrlOptions = UrlOptions {
    tls_mode: ["ssl-mode", "sslmode"],
    verified: "verify_identity",
    others: &[
        "ssl-ca",
        "sslca",
        "ssl-cert",
        "sslcert",
        "ssl-key",
        "sslkey",
        "tls-sni-servername",
        "socket",
        "collation",
        "statement-cache-capacity",
    ],
};

/// Adds the host that the URL parser requires after a login, as in `mysql://etl@/sales?socket=/run/mysqld/mysqld.sock`.
pub fn with_host(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    match rest.split_once('/') {
        Some((login, rest)) if login.ends_with('@') => format!("{scheme}://{login}localhost/{rest}"),
        _ => text.to_owned(),
    }
}
