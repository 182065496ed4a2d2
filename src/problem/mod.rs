//! Problems and warnings about a file, each with its location and reason.

mod list;
mod overflow;

use std::fmt::{self, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::list::Problems;
pub use self::overflow::{clear_overflow, keep_every_problem, keeps_every_problem};

/// How many of a file's problems are listed. The rest are only counted.
const LISTED: usize = 100;
/// A longer value is cut in the list of every problem.
const MAX_VALUE_CHARS: usize = 1000;
/// How many of a file's duplicate keys have a warning of their own.
const NAMED_KEYS: usize = 10;

/// A line and a column in characters, both counted from 1. Zero means unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The position just past `text`, if that starts here.
    pub fn after(self, text: &[u8]) -> Self {
        let characters = |line: &[u8]| line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
        let Some(last) = memchr::memrchr(b'\n', text) else {
            return Self { column: self.column + characters(text), ..self };
        };
        let line = self.line + 1 + memchr::memchr_iter(b'\n', &text[..last]).count() as u64;
        Self { line, column: characters(&text[last..]) }
    }
}

/// A broken rule that has no location yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The XSD facet or other rule, for programs to match on.
    pub rule: String,
    pub message: String,
    /// The flag or change that would avoid the violation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The name of the identity constraint that is broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constraint: Option<Box<str>>,
    /// Set only in a run that keeps every problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Box<Subject>>,
    /// The file is truncated, so more bytes might fix it.
    #[serde(skip)]
    pub is_cut_off: bool,
    /// The content is not in the XSD, and the feed tolerates such content.
    #[serde(skip)]
    pub is_undeclared: bool,
}

/// What a violation is about, for the file's sender.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The key of the row, such as `sku=A`.
    pub key: Option<String>,
    pub value: Option<String>,
}

impl Violation {
    pub fn new(rule: &str, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            message: message.into(),
            hint: None,
            constraint: None,
            subject: None,
            is_cut_off: false,
            is_undeclared: false,
        }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds a hint after any that the violation has.
    pub fn further_hint(mut self, hint: &str) -> Self {
        self.hint = Some(self.hint.map_or_else(|| hint.to_owned(), |first| format!("{first}; {hint}")));
        self
    }

    pub fn of_constraint(self, name: &str) -> Self {
        Self { constraint: Some(name.into()), ..self }
    }

    /// Records the value that breaks the rule, unless one is recorded.
    #[cold]
    pub fn with_value(mut self, value: impl fmt::Display) -> Self {
        if keeps_every_problem() {
            self.subject.get_or_insert_default().value.get_or_insert_with(|| shortened(value.to_string()));
        }
        self
    }

    /// Records the key of a row that has the violation, before the keys of any rows within that row.
    pub fn add_key(&mut self, key: &str) {
        let recorded = &mut self.subject.get_or_insert_default().key;
        *recorded = Some(recorded.take().map_or_else(|| key.to_owned(), |inner| format!("{key}, {inner}")));
    }

    pub fn cut_off_if(self, is_cut_off: bool) -> Self {
        Self { is_cut_off, ..self }
    }

    /// Replaces the normalized value at the start of the message with the value as it was sent.
    pub fn requoted(mut self, shown: impl fmt::Display, sent: impl fmt::Display) -> Self {
        if let Some(rest) = self.message.strip_prefix(&Quoted(&shown.to_string()).to_string()) {
            self.message = format!("{}{rest}", Quoted(&sent.to_string()));
        }
        self
    }

    pub fn at(self, position: Position, path: impl Into<String>) -> Problem {
        Problem { member: None, position, path: path.into(), violation: self }
    }

    /// Creates a problem of the load as a whole, with no location in the file.
    pub fn of_load(self) -> Problem {
        self.at(Position::default(), "")
    }

    /// Creates a problem of the file as a whole.
    pub fn of_file(self) -> Problem {
        self.at(Position::START, "")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The document within a zip archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(flatten)]
    pub position: Position,
    pub path: String,
    #[serde(flatten)]
    pub violation: Violation,
}

impl Problem {
    /// `file:line:column: /element/path: message`, less the parts that are unknown.
    pub fn describe(&self, file: &str) -> String {
        let mut text = file.to_owned();
        if let Some(member) = &self.member {
            let _ = write!(text, "/{member}");
        }
        for number in [self.position.line, self.position.column].into_iter().take_while(|&n| n > 0) {
            let _ = write!(text, ":{number}");
        }
        if !self.path.is_empty() {
            let _ = write!(text, ": {}", self.path);
        }
        format!("{text}: {}", self.violation.message)
    }
}

/// The first occurrence of something that does not stop a load, and how often it came up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Warning {
    #[serde(flatten)]
    pub first: Problem,
    pub count: u64,
}

impl Warning {
    pub fn describe(&self, file: &str) -> String {
        let times = if self.count > 1 { format!(" ({} times)", self.count) } else { String::new() };
        format!("{}{times}", self.first.describe(file))
    }
}

/// A file's warnings, one for each path, rule and constraint. The first few duplicate keys have one each.
#[derive(Debug, Clone, Default)]
pub struct Warnings(IndexMap<WarningKey, Warning>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct WarningKey {
    path: String,
    rule: String,
    constraint: Option<Box<str>>,
    message: Option<String>,
}

impl Warnings {
    pub fn push(&mut self, problem: Problem) {
        self.add(Warning { first: problem, count: 1 });
    }

    pub fn add(&mut self, Warning { first: problem, count }: Warning) {
        let Violation { rule, message, constraint, .. } = &problem.violation;
        let message = (rule == "duplicateKey").then(|| message.clone());
        let mut key =
            WarningKey { path: problem.path.clone(), rule: rule.clone(), constraint: constraint.clone(), message };
        if key.message.is_some() && !self.0.contains_key(&key) && self.named_keys() >= NAMED_KEYS {
            key.message = None;
        }
        if self.0.len() >= LISTED && !self.0.contains_key(&key) {
            key.path.clear();
        }
        self.0.entry(key).or_insert(Warning { first: problem, count: 0 }).count += count;
    }

    pub fn extend(&mut self, more: Self) {
        more.0.into_values().for_each(|warning| self.add(warning));
    }

    fn named_keys(&self) -> usize {
        self.0.keys().filter(|key| key.message.is_some()).count()
    }

    /// Whether the limit is reached, after which warnings for new paths are counted together.
    pub fn is_full(&self) -> bool {
        self.0.len() >= LISTED
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Problem> {
        self.0.values_mut().map(|warning| &mut warning.first)
    }

    pub fn into_list(self) -> Vec<Warning> {
        self.0.into_values().collect()
    }
}

fn shortened(text: String) -> String {
    text.char_indices().nth(MAX_VALUE_CHARS).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// A row's key as `name=value, name=value`, without its missing values. `None` if all are missing.
pub fn key_text<'a>(columns: impl Iterator<Item = (&'a str, Option<String>)>) -> Option<String> {
    let pairs: Vec<String> =
        columns.filter_map(|(name, value)| Some(format!("{name}={}", shortened(value?)))).collect();
    (!pairs.is_empty()).then(|| pairs.join(", "))
}

/// A value as a message shows it: in quotes, and cut short if it is long.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(80) {
            Some((end, _)) => write!(out, "\"{}…\"", Printable(&self.0[..end])),
            None => write!(out, "\"{}\"", Printable(self.0)),
        }
    }
}

/// Displays text with terminal control characters escaped.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if is_terminal_control(c) { write!(out, "{}", c.escape_default()) } else { out.write_char(c) }
        })
    }
}

/// Whether `c` is a control character or changes the direction of text.
pub fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `; did you mean "city"?` for the candidate nearest to a misspelt name, or nothing.
pub fn suggestion<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    if wrong.len() > 200 {
        return String::new();
    }
    let lowered = wrong.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&lowered, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, candidate)| candidate != wrong && distance <= (wrong.chars().count() / 3).max(1))
        .min_by_key(|&(distance, _)| distance)
        .map_or_else(String::new, |(_, nearest)| format!("; did you mean {}?", Quoted(nearest)))
}

/// The first few of `items`, separated by commas.
pub fn abbreviated_list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(8).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
