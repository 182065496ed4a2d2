//! The regular expressions of `matches` and `replace`.

use std::borrow::Cow;

use regex::{Regex, RegexBuilder};

use crate::problem::Quoted;
use crate::read::model::{END_GUARD, explain_regex_error, translate_xpath_pattern};

#[derive(Debug)]
pub struct TextPattern {
    pub regex: Regex,
    /// The flag `q`: neither the pattern nor a replacement has special characters.
    is_literal: bool,
    is_multi_line: bool,
}

impl TextPattern {
    pub fn new(source: &str, flags: &str) -> Result<Self, String> {
        if let Some(flag) = flags.chars().find(|&flag| !"smixq".contains(flag)) {
            return Err(format!("{} is no flag; there are s, m, i, x and q", Quoted(&flag.to_string())));
        }
        let error = |reason: &str| format!("the pattern {} {reason}", Quoted(source));
        let is_literal = flags.contains('q');
        let is_multi_line = flags.contains('m') && !is_literal;
        let translated = translate_xpath_pattern(source, flags).map_err(|reason| error(&reason))?;
        let built = RegexBuilder::new(&translated).multi_line(is_multi_line).build();
        let regex = built.map_err(|cause| error(explain_regex_error(&cause, &translated)))?;
        Ok(Self { regex, is_literal, is_multi_line })
    }

    /// The text to run the regex on. In XPath, a final line break starts no further line.
    pub fn haystack<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.is_multi_line && text.ends_with('\n') { format!("{text}{END_GUARD}").into() } else { text.into() }
    }

    /// Translates a replacement from XPath's syntax to that of the regex crate.
    pub fn replacement(&self, written: &str) -> Result<String, String> {
        if self.regex.is_match("") {
            return Err("the pattern of replace must not match an empty text".to_owned());
        }
        if self.is_literal {
            return Ok(written.replace('$', "$$"));
        }
        let error = || format!(r"in the replacement {}, write \$ for $ and \\ for \", Quoted(written));
        let mut out = String::new();
        let mut characters = written.chars().peekable();
        while let Some(c) = characters.next() {
            match c {
                '\\' if characters.next_if_eq(&'\\').is_some() => out.push('\\'),
                '\\' if characters.next_if_eq(&'$').is_some() => out.push_str("$$"),
                '\\' => return Err(error()),
                '$' => {
                    let mut group = characters.next().and_then(|digit| digit.to_digit(10)).ok_or_else(error)? as usize;
                    // A further digit belongs to the number if there is such a group.
                    while let Some(digit) = characters.peek().and_then(|digit| digit.to_digit(10))
                        && group * 10 + (digit as usize) < self.regex.captures_len()
                    {
                        group = group * 10 + digit as usize;
                        characters.next();
                    }
                    out.push_str(&format!("${{{group}}}"));
                }
                _ => out.push(c),
            }
        }
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use super::TextPattern;

    #[test]
    fn flags_follow_xpath() {
        for (source, flags, text, is_match) in [
            ("^[a-c]+É$", "i", "AbCé", true),
            ("[^a]", "i", "A", false),
            ("[a-z-[q]]", "i", "Q", false),
            (r"\p{Lu}", "i", "a", false),
            (r"[\p{Lu}x]", "i", "a", false),
            ("a.", "iq", "A.", true),
            ("a.", "iq", "Ab", false),
            ("^$", "m", "a\n", false),
            ("^$", "m", "a\n\nb", true),
            ("^a$", "m", "b\na\n", true),
            (r"a\n.", "ms", "a\n", false),
            (r"a\n[^b]", "m", "a\n", false),
            ("a$", "", "a\n", false),
        ] {
            let pattern = TextPattern::new(source, flags).unwrap();
            assert_eq!(pattern.regex.is_match(&pattern.haystack(text)), is_match, "{source} {flags}");
        }
    }
}
