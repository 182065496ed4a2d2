//! What is particular to a `mysql://` URL.

use crate::sql::engine::url_options::UrlOptions;

/// `charset` and `timezone` are not among them: every session has utf8mb4 and UTC.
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

/// A URL parser takes no login without a host, as in `mysql://etl@/sales?socket=/run/mysqld/mysqld.sock`.
pub fn with_host(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    match rest.split_once('/') {
        Some((login, rest)) if login.ends_with('@') => format!("{scheme}://{login}localhost/{rest}"),
        _ => text.to_owned(),
    }
}
