//! The options and syntax specific to `postgres://` URLs.

use crate::sql::engine::url_options::UrlOptions;

pub const URL_OPTIONS: UrlOptions = UrlOptions {
    tls_mode: ["sslmode", "ssl-mode"],
    verified: "verify-full",
    others: &[
        "sslrootcert",
        "ssl-root-cert",
        "ssl-ca",
        "sslcert",
        "ssl-cert",
        "sslkey",
        "ssl-key",
        "host",
        "hostaddr",
        "port",
        "dbname",
        "user",
        "password",
        "application_name",
        "options",
        "options[",
        "statement-cache-capacity",
    ],
};

/// libpq accepts a login or a port with no host, as in `postgres://etl@/sales?host=/run/postgresql`, but the URL
/// parser does not. This moves the login and port of such a URL into its options, and leaves other URLs unchanged.
pub fn with_login_as_options(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (host, port) = address.split_once(':').unwrap_or((address, ""));
    if !host.is_empty() || authority.is_empty() {
        return text.to_owned();
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let given =
        [("user", user), ("password", password), ("port", port)].into_iter().filter(|(_, value)| !value.is_empty());
    let options: String =
        given.map(|(name, value)| format!("{name}={}&", value.replace('+', "%2B").replace('&', "%26"))).collect();
    format!("{scheme}:///{}?{options}{query}", path.trim_start_matches('/'))
}
