//! Rewords the errors of the TOML parser and of serde in the terms of a feed file.

use crate::problem::{Quoted, suggestion};

/// `text` is the feed file.
pub fn explain(error: &toml::de::Error, text: &str) -> String {
    let message = error.message().trim();
    let span = error.span().unwrap_or_default();
    let subject = key_before(text.get(..span.start).unwrap_or_default()).unwrap_or("this key");
    let mismatch = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "));
    if let Some((found, wanted)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) {
        return format!("{subject} takes {}, not {}", wanted_kind(wanted), found_kind(found));
    }
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some(wrong) if message.starts_with("unknown") => {
            let message = message.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
            format!("{message}{}", suggestion(wrong, names))
        }
        Some(key) if message.starts_with("missing field") => format!("the key {key} is missing"),
        _ if message.contains("escape") || message.contains("unicode") => {
            "a \\ in double quotes starts an escape; write a Windows path with / or in 'single quotes'".to_owned()
        }
        _ if message.starts_with("duplicate key") => {
            format!("the key {} is given twice", Quoted(text.get(span).unwrap_or_default()))
        }
        _ if message.starts_with("wanted ") => format!("{subject} takes one word in quotes"),
        _ if message.starts_with("string values must be quoted") => {
            format!("{subject} needs a value, in quotes if it is text")
        }
        _ if message.starts_with("invalid") && message.contains(" string") => "a quote is never closed".to_owned(),
        _ => message.to_owned(),
    }
}

/// The bare key whose value starts at the end of `before`.
fn key_before(before: &str) -> Option<&str> {
    let before = before.trim_end().strip_suffix('=')?.trim_end();
    before.rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').next().filter(|key| !key.is_empty())
}

fn wanted_kind(wanted: &str) -> &str {
    match wanted {
        "a boolean" => "true or false",
        "a string" => "a text in quotes",
        "a sequence" => "a list",
        "u8" | "u16" | "u32" | "u64" | "usize" | "i16" | "i32" | "i64" => "a whole number within its range",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table of keys",
        _ => wanted,
    }
}

fn found_kind(found: &str) -> String {
    match found.split_once(' ') {
        Some(("string", text)) => format!("the text {text}"),
        _ if found == "sequence" => "a list".to_owned(),
        _ if found == "map" => "a table".to_owned(),
        _ => found.split('`').nth(1).unwrap_or(found).to_owned(),
    }
}
