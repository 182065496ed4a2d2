//! Translates XSD's regular expressions into those of the regex crate.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::alphabet::Alphabet;
use crate::problem::Quoted;
use crate::read::xml::lexical::{NAME_REST_CLASS, NAME_START_CLASS};

const MAX_NESTED: usize = 60;
const MAX_PLAIN_BYTES: usize = 2 << 20;
const MAX_COMPILED_BYTES: usize = 128 << 20;
/// A class that no character is in.
const NOTHING: &str = r"[^\s\S]";
/// A character that no XML text holds. Under the flag `m` no class matches it, so it can keep `$` from the end of a text.
pub const END_GUARD: char = '\0';

#[derive(Debug, Clone)]
pub struct XsdPattern {
    source: String,
    regex: Regex,
    /// The symbols that the regex is written in, if it would be too large over all characters.
    alphabet: Option<Alphabet>,
    /// The allowed length in characters, if that check was moved out of the regex.
    length: Option<RangeInclusive<usize>>,
}

impl XsdPattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let wrong = |reason: &str| format!("the pattern {} {reason}", Quoted(source));
        let mut translator = Translator::new(source, None);
        let mut translated = translator.branches().map_err(|reason| wrong(&reason))?;
        if !translator.rest.is_empty() {
            return Err(wrong("has a \")\" that closes nothing"));
        }
        // The regex crate would unroll `\w{1,4000}` into hundreds of megabytes.
        let mut length = None;
        if translator.atoms == 1
            && let [quantifier] = translator.quantifiers[..]
            && let Some(range) = counted_range(quantifier)
            && let Some(start) = translated.rfind(quantifier)
        {
            translated.replace_range(start..start + quantifier.len(), "*");
            length = Some(range);
        }
        match compile(&format!(r"\A(?:{translated})\z")) {
            Ok((regex, alphabet)) => Ok(Self { source: source.to_owned(), regex, alphabet, length }),
            Err(error) => Err(wrong(explain_regex_error(&error, &translated))),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        let is_match = match &self.alphabet {
            Some(alphabet) => self.regex.is_match(&alphabet.encode(text)),
            None => self.regex.is_match(text),
        };
        is_match && self.length.as_ref().is_none_or(|length| length.contains(&text.chars().count()))
    }
}

/// Parses a quantifier of the form `{min,max}`, unless its range is empty.
fn counted_range(quantifier: &str) -> Option<RangeInclusive<usize>> {
    let (min, max) = quantifier.strip_prefix('{')?.strip_suffix('}')?.split_once(',')?;
    let range = min.parse().ok()?..=max.parse().ok()?;
    (!range.is_empty()).then_some(range)
}

/// Says why a translated pattern has not compiled.
pub fn explain_regex_error(error: &regex::Error, translated: &str) -> &'static str {
    use regex_syntax::ast::ErrorKind;
    match (error, regex_syntax::parse(translated)) {
        (regex::Error::CompiledTooBig(_), _) => "is past the limit on the size of a compiled pattern",
        (_, Err(regex_syntax::Error::Parse(cause))) => match cause.kind() {
            ErrorKind::ClassRangeInvalid => "has a range of characters that runs backwards",
            ErrorKind::NestLimitExceeded(_) => "is nested too deeply",
            _ => "has a wrong count in braces; write {2}, {2,} or {2,5}",
        },
        _ => "names an unknown category of characters",
    }
}

/// Translates an XPath pattern, which adds anchors, capturing groups, reluctant quantifiers and flags to XSD's syntax.
pub fn translate_xpath_pattern(source: &str, flags: &str) -> Result<String, String> {
    let mut translator = Translator::new(source, Some(flags));
    if flags.contains('q') {
        return Ok(source.chars().map(|c| translator.character(c)).collect());
    }
    let translated = translator.branches()?;
    if translator.rest.is_empty() { Ok(translated) } else { Err("has a \")\" that closes nothing".to_owned()) }
}

fn compile(pattern: &str) -> Result<(Regex, Option<Alphabet>), regex::Error> {
    let build = |pattern: &str, most_bytes: usize| RegexBuilder::new(pattern).size_limit(most_bytes).build();
    match build(pattern, MAX_PLAIN_BYTES) {
        Err(too_big @ regex::Error::CompiledTooBig(_)) => {
            let (alphabet, shrunk) = Alphabet::of(pattern).ok_or(too_big)?;
            Ok((build(&shrunk, MAX_COMPILED_BYTES)?, Some(alphabet)))
        }
        plain => Ok((plain?, None)),
    }
}

impl fmt::Display for XsdPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(&self.source).fmt(out)
    }
}

enum ClassItem {
    Character(char),
    Class(String),
}

impl fmt::Display for ClassItem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character(c) => write!(out, r"\x{{{:X}}}", u32::from(*c)),
            Self::Class(class) => out.write_str(class),
        }
    }
}

struct Translator<'a> {
    rest: &'a str,
    depth: usize,
    /// The number of characters, classes and alternatives so far.
    atoms: usize,
    quantifiers: Vec<&'a str>,
    /// `None` for a pattern of an XSD.
    xpath_flags: Option<&'a str>,
}

impl<'a> Translator<'a> {
    fn new(source: &'a str, xpath_flags: Option<&'a str>) -> Self {
        Self { rest: source, depth: 0, atoms: 0, quantifiers: Vec::new(), xpath_flags }
    }

    fn has_flag(&self, flag: char) -> bool {
        self.xpath_flags.is_some_and(|flags| flags.contains(flag))
    }

    /// The items of a class for a range. The flag `i` adds the other cases here, and leaves `\p{Lu}` as it is.
    fn range(&self, first: char, last: char) -> String {
        let spell = |first: char, last: char| format!("{}-{}", ClassItem::Character(first), ClassItem::Character(last));
        if !self.has_flag('i') || first > last {
            return spell(first, last);
        }
        let mut class = ClassUnicode::new([ClassUnicodeRange::new(first, last)]);
        class.case_fold_simple();
        class.iter().map(|range| spell(range.start(), range.end())).collect()
    }

    fn character(&self, c: char) -> String {
        if self.has_flag('i') { format!("[{}]", self.range(c, c)) } else { ClassItem::Character(c).to_string() }
    }

    fn guarded(&self, class: &str) -> String {
        if self.has_flag('m') { format!("[{class}--{}]", ClassItem::Character(END_GUARD)) } else { class.to_owned() }
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Result<String, String>) -> Result<String, String> {
        self.depth += 1;
        if self.depth > MAX_NESTED {
            return Err(format!("is nested past the limit of {MAX_NESTED} levels"));
        }
        inner(self).inspect(|_| self.depth -= 1)
    }

    /// Translates up to the end of the pattern or a closing parenthesis.
    fn branches(&mut self) -> Result<String, String> {
        let mut out = String::new();
        while !self.rest.starts_with(')')
            && let Some(c) = self.next()
        {
            let is_xpath = self.xpath_flags.is_some();
            out += &match c {
                '|' => "|".to_owned(),
                '^' | '$' if is_xpath => c.to_string(),
                '.' if self.has_flag('s') => self.guarded(r"[\s\S]"),
                ' ' | '\t' | '\n' | '\r' if self.has_flag('x') => String::new(),
                '(' => {
                    let opening = if is_xpath && !self.skip("?:") { "(" } else { "(?:" };
                    match self.nested(Self::branches)? {
                        inner if self.skip(")") => format!("{opening}{inner})"),
                        _ => return Err("has a \"(\" that is never closed".to_owned()),
                    }
                }
                '[' => self.nested(Self::class).map(|class| self.guarded(&class))?,
                '.' => self.guarded(r"[^\n\r]"),
                '\\' => self.escape().map(|item| self.guarded(&item.to_string()))?,
                '?' | '*' | '+' => return Err(format!("has a \"{c}\" with nothing to repeat")),
                _ => self.character(c),
            };
            self.atoms += usize::from(c != '(');
            if c != '|' {
                out += self.quantifier();
            }
        }
        Ok(out)
    }

    fn quantifier(&mut self) -> &'a str {
        let length = match self.rest.as_bytes() {
            [b'?' | b'*' | b'+', ..] => 1,
            [b'{', b'0'..=b'9', ..] => self.rest.find('}').map_or(self.rest.len(), |end| end + 1),
            _ => 0,
        };
        let is_reluctant = self.xpath_flags.is_some() && length > 0 && self.rest[length..].starts_with('?');
        let (quantifier, rest) = self.rest.split_at(length + usize::from(is_reluctant));
        self.rest = rest;
        self.quantifiers.extend((length > 0).then_some(quantifier));
        quantifier
    }

    /// Translates a character class, from just after its `[` to just after its `]`.
    fn class(&mut self) -> Result<String, String> {
        let negation = if self.skip("^") { "^" } else { "" };
        let mut items = String::new();
        loop {
            if !items.is_empty() && self.skip("]") {
                return Ok(format!("[{negation}{items}]"));
            }
            if !items.is_empty() && self.skip("-[") {
                let removed = self.nested(Self::class)?;
                let class = format!("[[{negation}{items}]--{removed}]");
                return if self.skip("]") { Ok(class) } else { Err("goes on after a subtraction".to_owned()) };
            }
            items += &match self.class_item()? {
                ClassItem::Class(class) => class,
                ClassItem::Character(first) if self.skip_range_dash() => match self.class_item()? {
                    ClassItem::Character(last) => self.range(first, last),
                    ClassItem::Class(class) => format!(r"{}\-{class}", self.range(first, first)),
                },
                ClassItem::Character(c) => self.range(c, c),
            };
        }
    }

    /// Skips a `-`, unless it starts a subtraction or ends the class.
    fn skip_range_dash(&mut self) -> bool {
        !self.rest.starts_with("-[") && !self.rest.starts_with("-]") && self.skip("-")
    }

    fn class_item(&mut self) -> Result<ClassItem, String> {
        match self.next() {
            Some('\\') => self.escape(),
            Some(']') | None => Err("has a \"[\" that is empty or never closed".to_owned()),
            Some(c) => Ok(ClassItem::Character(c)),
        }
    }

    fn escape(&mut self) -> Result<ClassItem, String> {
        let letter = self.next().ok_or("ends in a backslash")?;
        let class = match letter {
            'n' => return Ok(ClassItem::Character('\n')),
            'r' => return Ok(ClassItem::Character('\r')),
            't' => return Ok(ClassItem::Character('\t')),
            // XSD escapes only its own operators, but published schemas escape `/` and `$` too.
            _ if letter.is_ascii_punctuation() => return Ok(ClassItem::Character(letter)),
            's' | 'S' => r"[ \t\n\r]".to_owned(),
            'd' | 'D' => r"\p{Nd}".to_owned(),
            'w' | 'W' => r"[^\p{P}\p{Z}\p{C}]".to_owned(),
            'i' | 'I' => format!("[{NAME_START_CLASS}]"),
            'c' | 'C' => format!("[{NAME_START_CLASS}{NAME_REST_CLASS}]"),
            'p' | 'P' => {
                let braced = self.rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
                let (name, rest) = braced.ok_or("has a \\p with no name in braces")?;
                self.rest = rest;
                property(name).ok_or_else(|| format!("names an unknown category or block, {}", Quoted(name)))?
            }
            '1'..='9' => return Err(format!("has the back-reference \\{letter}, which is not supported")),
            _ => return Err(format!("has the unknown escape \\{letter}")),
        };
        Ok(ClassItem::Class(if letter.is_ascii_uppercase() { format!("[^{class}]") } else { class }))
    }
}

fn property(name: &str) -> Option<String> {
    let Some(block) = name.strip_prefix("Is") else {
        let is_category = matches!(name.as_bytes(), [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z']);
        return is_category.then(|| if name == "Cs" { NOTHING.to_owned() } else { format!(r"\p{{gc={name}}}") });
    };
    // XSD 1.0 uses the names of Unicode 3.1.
    let block = match block.to_ascii_lowercase().as_str() {
        "highsurrogates" | "lowsurrogates" | "highprivateusesurrogates" => return Some(NOTHING.to_owned()),
        "privateuse" => return Some(r"\p{Co}".to_owned()),
        "greek" => "greekandcoptic".to_owned(),
        "combiningmarksforsymbols" => "combiningdiacriticalmarksforsymbols".to_owned(),
        other => other.to_owned(),
    };
    BLOCKS.get(&block).map(|(first, last)| format!(r"[\x{{{first:X}}}-\x{{{last:X}}}]"))
}

/// Unicode's blocks by name, in lower case and without spaces. Each starts at a multiple of 16.
static BLOCKS: LazyLock<HashMap<String, (u32, u32)>> = LazyLock::new(|| {
    let starts = (0..0xF_0000).step_by(16).filter_map(char::from_u32);
    let blocks =
        starts.filter_map(|c| unicode_blocks::find_unicode_block(c).filter(|block| block.start() == u32::from(c)));
    blocks.map(|block| (block.name().replace(' ', "").to_ascii_lowercase(), (block.start(), block.end()))).collect()
});

#[cfg(test)]
mod tests {
    use super::XsdPattern;

    #[test]
    fn patterns_follow_xsd_rather_than_perl() {
        for (pattern, matching, other) in [
            ("[A-Z]{2}", "DE", "DEU"),
            ("a|b", "b", "ab"),
            ("^a$", "^a$", "a"),
            (r"\w+", "é+1", "a_b"),
            (r"\i\c*", "x-1", "1x"),
            ("[a-z-[aeiou]]+", "xyz", "axe"),
            ("[^a-c-[x]]", "y", "x"),
            (r"\p{IsBasicLatin}*", "plain", "é"),
            (r"\p{IsLatin-1Supplement}\P{Lu}", "éa", "éA"),
            (r"[\d-x]", "-", "a"),
            ("[a&&b~~-]+", "&~-", "c"),
            (".", "é", "\r"),
            ("", "", "a"),
            (r"(\w{2,40000})", "éa", "é"),
            ("a{1,2}|", "", "aaa"),
        ] {
            let compiled = XsdPattern::new(pattern).unwrap();
            assert!(compiled.matches(matching) && !compiled.matches(other), "{pattern}");
        }
    }

    #[test]
    fn long_counts_of_large_classes_keep_their_meaning() {
        let words = XsdPattern::new(r"\w[\w ]{0,3999}").unwrap();
        assert!(words.matches("é") && words.matches("Grüße 𠀋 x") && words.matches(&"é".repeat(4000)));
        assert!(!words.matches("") && !words.matches(" a") && !words.matches("a,b"));
        assert!(!words.matches(&"é".repeat(4001)));
        let lines = XsdPattern::new(r"(ab|\p{Lu}{2,900}-){1,3}[^\p{L}]{0,2000}").unwrap();
        assert!(lines.matches("abÄB-ab\u{E000}1") && !lines.matches("abÄ-") && !lines.matches("abababab"));
    }

    #[test]
    fn wrong_patterns_are_refused() {
        for pattern in [
            "(a",
            "a)",
            "[a",
            "[]",
            "*a",
            "a**",
            "(?i)a",
            r"\b",
            r"\p{IsNowhere}",
            "[z-a]",
            "a{2,1}",
            "a\\",
            &"(".repeat(9999),
        ] {
            assert!(XsdPattern::new(pattern).is_err(), "{pattern}");
        }
    }
}
