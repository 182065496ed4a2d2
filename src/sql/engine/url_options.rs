//! Checks the options in a server's URL, since sqlx silently ignores unknown ones.

use url::Url;

use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};

/// Values with which a TLS option requests no protection.
const OFF: [&str; 9] = ["0", "false", "no", "off", "disable", "disabled", "allow", "prefer", "preferred"];
const ON: [&str; 4] = ["1", "true", "yes", "on"];
/// Options that tune a TLS connection without making it safer.
const TUNING: [&str; 3] = ["sslsni", "sslcompression", "sslnegotiation"];

/// The options that one engine's driver accepts.
pub struct UrlOptions {
    /// The names of the option that turns TLS on, the usual one first.
    pub tls_mode: [&'static str; 2],
    /// The strictest value of the TLS mode.
    pub verified: &'static str,
    /// All other option names. A name that ends in `[` is a prefix.
    pub others: &'static [&'static str],
}

impl UrlOptions {
    /// No message repeats a value, which may be a secret.
    pub fn check(&self, url: &Url) -> Result<()> {
        let is_one_of = |value: &str, words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(value));
        let requires_tls =
            url.query_pairs().any(|(name, value)| self.tls_mode.contains(&&*name) && !is_one_of(&value, &OFF));
        for (name, value) in url.query_pairs().filter(|(name, _)| !self.knows(name)) {
            let nearest = suggestion(&name, self.tls_mode.iter().chain(self.others).copied());
            let lowered = name.to_ascii_lowercase();
            let is_about_tls =
                ["ssl", "tls", "encrypt", "cert", "channel_binding"].iter().any(|word| lowered.contains(word));
            let is_met =
                is_one_of(&value, &OFF) || (requires_tls && is_one_of(&value, &ON) && !lowered.contains("verif"));
            if is_about_tls && !is_met && !TUNING.contains(&lowered.as_str()) {
                return Err(Error::Usage(format!(
                    "the URL's option {} is not known, so the TLS that it asks for would not be used; \
                     {}={} turns TLS on and verifies the server{nearest}",
                    Quoted(&name),
                    self.tls_mode[0],
                    self.verified
                )));
            }
            tracing::warn!("the URL's option {} is not known, and is ignored{nearest}", Quoted(&name));
        }
        Ok(())
    }

    fn knows(&self, name: &str) -> bool {
        let is_known = |known: &&str| name == *known || (known.ends_with('[') && name.starts_with(known));
        self.tls_mode.iter().chain(self.others).any(is_known)
    }
}
