//! Checks whether JSON text keeps its meaning in a column that stores it parsed.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

/// Matches a member's name, any other string, a brace, or a number.
static TOKENS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"(?:\s*:)?|[{}]|-?[0-9][0-9.eE+-]*"#).ok());

pub fn survives(text: &str, has_exact_numbers: bool) -> bool {
    let Some(tokens) = TOKENS.as_ref() else { return false };
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return false;
    }
    let mut open_objects: Vec<HashSet<String>> = Vec::new();
    for token in tokens.find_iter(text).map(|token| token.as_str()) {
        if token == "{" {
            open_objects.push(HashSet::new());
        } else if token == "}" {
            open_objects.pop();
        } else if let (Some(name), Some(names)) = (token.strip_suffix(':'), open_objects.last_mut()) {
            if !serde_json::from_str(name).is_ok_and(|name| names.insert(name)) {
                return false;
            }
        } else if !token.starts_with('"') && !has_exact_numbers && !is_kept_by_double(token) {
            return false;
        }
    }
    true
}

/// Integers of 64 bits are stored as such.
fn is_kept_by_double(number: &str) -> bool {
    let digits = |number: &str| {
        let mantissa: String =
            number.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
        mantissa.trim_matches('0').to_owned()
    };
    number.parse::<i64>().is_ok()
        || number.parse::<u64>().is_ok()
        || number.parse::<f64>().is_ok_and(|double| digits(&format!("{double:e}")) == digits(number))
}

#[cfg(test)]
mod tests {
    use super::survives;

    #[test]
    fn repeated_names_and_long_numbers_do_not_survive() {
        assert!(survives(r#"{"a": {"a": "b:"}, "b": ["{", 1.50, 1e3, 18446744073709551615]}"#, false));
        assert!(!survives(r#"{"a": 1, "b": {}, "\u0061" : 2}"#, true));
        assert!(!survives("[0.12345678901234567890]", false) && survives("[0.12345678901234567890]", true));
        assert!(!survives("{a}", true));
    }
}
