//! Problems and warnings about a file, each with its location and reason.

use std::fmt::{self, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// How many of a file's problems are listed. The rest are only counted.
const LISTED: usize = 100;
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
    #[inline]
    pub fn after(mut self, mut text: &[u8]) -> Self {
        // `memchr` is faster only for long text.
        if text.len() > 64
            && let Some(last) = memchr::memrchr(b'\n', text)
        {
            self.line += memchr::memchr_iter(b'\n', &text[..last]).count() as u64;
            text = &text[last..];
        }
        for &byte in text {
            if byte == b'\n' {
                self = Self { line: self.line + 1, column: 1 };
            } else {
                self.column += u64::from(byte & 0xC0 != 0x80);
            }
        }
        self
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
    /// The file is truncated, so more bytes might fix it.
    #[serde(skip)]
    pub is_cut_off: bool,
    /// The content is not in the XSD, and the feed tolerates such content.
    #[serde(skip)]
    pub is_undeclared: bool,
}

impl Violation {
    pub fn new(rule: &str, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            message: message.into(),
            hint: None,
            constraint: None,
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

/// All of a file's problems counted, and the first ones listed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Problems {
    #[serde(rename = "problems")]
    pub listed: Vec<Problem>,
    #[serde(rename = "problem_count")]
    pub count: u64,
}

impl Problems {
    /// Keeps the list in document order: a missing child shows only when its parent ends.
    pub fn push(&mut self, problem: Problem) {
        self.count += 1;
        let is_later = |other: &&Problem| other.member == problem.member && other.position > problem.position;
        let index = self.listed.len() - self.listed.iter().rev().take_while(is_later).count();
        self.listed.insert(index, problem);
        self.listed.truncate(LISTED);
    }

    pub fn extend(&mut self, more: Self) {
        self.count += more.count - more.listed.len() as u64;
        more.listed.into_iter().for_each(|problem| self.push(problem));
    }

    /// Adds a problem that ends the reading, which is listed even when the list is full.
    pub fn push_last(&mut self, problem: Problem) {
        self.count += 1;
        self.listed.truncate(LISTED - 1);
        self.listed.push(problem);
    }

    /// The listed problems as the user reads them. A hint is not repeated from one to the next.
    pub fn lines(&self, file: &str) -> Vec<String> {
        let mut lines = Vec::new();
        let mut last_hint = None;
        for problem in &self.listed {
            lines.push(problem.describe(file));
            let hint = problem.violation.hint.as_ref().filter(|&hint| last_hint.replace(hint) != Some(hint));
            lines.extend(hint.map(|hint| format!("  hint: {hint}")));
        }
        if self.count > self.listed.len() as u64 {
            lines.push(format!("{file}: {} problems in all; the first {} are listed", self.count, self.listed.len()));
        }
        lines
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the load failed through no fault of its file, so that a retry may succeed.
    pub fn are_retryable(&self) -> bool {
        self.listed.iter().any(|problem| matches!(problem.violation.rule.as_str(), "feed" | "staging" | "order"))
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self { listed: vec![problem], count: 1 }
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
