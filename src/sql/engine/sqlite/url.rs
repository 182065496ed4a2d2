//! Finds the file that a SQLite path or URL names.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::problem::Quoted;

/// Other tools write options after the path, as in `feeds.db?mode=rwc`. These are not part of the file name.
pub fn path_of(text: &str) -> Result<PathBuf> {
    let Some((path, query)) = text.split_once('?').filter(|(_, query)| query.contains('=')) else {
        return Ok(text.into());
    };
    let path = path.strip_prefix("file:").unwrap_or(path);
    if Path::new(text).exists() {
        return Err(Error::Usage(format!(
            "there is a file named {}, but that is read as {} with options; rename the file",
            Quoted(text),
            Quoted(path)
        )));
    }
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        match (&*name, &*value) {
            ("mode", "rwc") => {}
            ("mode", "rw") if Path::new(path).exists() => {}
            ("mode", "rw") => return Err(Error::Usage(format!("{path} does not exist, and mode=rw makes no file"))),
            ("mode" | "immutable" | "vfs", _) => {
                return Err(Error::Usage(format!(
                    "the SQLite option {name}={value} is not supported; give the path alone"
                )));
            }
            _ => tracing::warn!("the URL's option {} is not known, and is ignored", Quoted(&name)),
        }
    }
    Ok(path.into())
}

pub fn warn_of_misleading_name(path: &Path) {
    if path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("duckdb") || ending.eq_ignore_ascii_case("parquet"))
    {
        tracing::warn!(
            "{} is taken for a SQLite file, whatever its name; xmlstage convert and xmlstage export write Parquet, which DuckDB reads",
            path.display()
        );
    }
}
