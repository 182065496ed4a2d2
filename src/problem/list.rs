//! A file's problems: the first ones listed, and the rest counted by their kind.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::overflow::Overflow;
use super::{LISTED, Problem};
use crate::error::Result;

/// How many further lines a summary names for problems of one kind.
const FURTHER_LINES: usize = 5;
/// Up to this many problems of one kind each get a line in a summary, since their values may differ.
const SHOWN_SINGLY: u64 = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Problems {
    #[serde(rename = "problems")]
    pub listed: Vec<Problem>,
    #[serde(rename = "problem_count")]
    pub count: u64,
    /// Only the process that has found the problems knows this.
    #[serde(skip)]
    unlisted: Option<Box<Unlisted>>,
}

#[derive(Debug, Clone, Default)]
struct Unlisted {
    count: u64,
    /// The first problem of each kind, and how many there are. Only so many kinds are told apart.
    kinds: IndexMap<ProblemKind, (Problem, u64)>,
    overflow: Overflow,
}

impl Unlisted {
    fn count_kind(&mut self, kind: ProblemKind, first: Problem, count: u64) {
        if self.kinds.len() < LISTED || self.kinds.contains_key(&kind) {
            self.kinds.entry(kind).or_insert((first, 0)).1 += count;
        }
    }

    fn append(&mut self, later: Self) {
        self.count += later.count;
        self.overflow.append(later.overflow);
        later.kinds.into_iter().for_each(|(kind, (first, count))| self.count_kind(kind, first, count));
    }
}

/// What like problems share: their path, and their message without its values and numbers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct ProblemKind(String);

impl ProblemKind {
    fn of(Problem { path, violation, .. }: &Problem) -> Self {
        let mut kind = format!("{path} {} ", violation.rule);
        // The text that this rule quotes is the name of a requirement.
        if violation.rule == "require" {
            return Self(kind + &violation.message);
        }
        let (before, quoted) = violation.message.split_once('"').unwrap_or((&violation.message, ""));
        let after = quoted.rsplit_once('"').map_or("", |(_, after)| after);
        kind.extend(before.chars().chain(after.chars()).filter(|c| !c.is_ascii_digit()));
        Self(kind)
    }
}

impl Problems {
    /// Keeps the list in document order: a missing child shows only when its parent ends.
    pub fn push(&mut self, problem: Problem) {
        self.count += 1;
        let is_later = |other: &&Problem| other.member == problem.member && other.position > problem.position;
        let index = self.listed.len() - self.listed.iter().rev().take_while(is_later).count();
        self.listed.insert(index, problem);
        self.shorten_list(LISTED);
    }

    pub fn extend(&mut self, more: Self) {
        self.count += more.count - more.listed.len() as u64;
        more.listed.into_iter().for_each(|problem| self.push(problem));
        if let Some(later) = more.unlisted {
            self.unlisted.get_or_insert_default().append(*later);
        }
    }

    /// Adds a problem that ends the reading, which is listed even when the list is full.
    pub fn push_last(&mut self, problem: Problem) {
        self.count += 1;
        self.shorten_list(LISTED - 1);
        self.listed.push(problem);
    }

    fn shorten_list(&mut self, length: usize) {
        for problem in self.listed.drain(length.min(self.listed.len())..) {
            let unlisted = self.unlisted.get_or_insert_default();
            unlisted.count += 1;
            unlisted.overflow.push(&problem);
            unlisted.count_kind(ProblemKind::of(&problem), problem, 1);
        }
    }

    /// Takes over the unlisted problems of `earlier`, if this list has been read back from the ledger without them.
    pub fn restore_unlisted(&mut self, earlier: Self) {
        let known = self.listed.len() as u64 + self.unlisted.as_ref().map_or(0, |unlisted| unlisted.count);
        if let Some(mut unlisted) = earlier.unlisted.filter(|unlisted| known + unlisted.count <= self.count) {
            self.unlisted.take().into_iter().for_each(|later| unlisted.append(*later));
            self.unlisted = Some(unlisted);
        }
    }

    /// Visits the listed problems and, in a run that keeps every problem, the others too.
    pub fn for_each(&self, visit: &mut dyn FnMut(&Problem) -> Result<()>) -> Result<()> {
        self.listed.iter().try_for_each(&mut *visit)?;
        self.unlisted.as_ref().map_or(Ok(()), |unlisted| unlisted.overflow.for_each(visit))
    }

    /// Each listed problem as the user reads it.
    pub fn lines(&self, file: &str) -> Vec<String> {
        let mut lines = with_hints(self.listed.iter().map(|problem| (problem, problem.describe(file))));
        if self.count > self.listed.len() as u64 {
            lines.push(format!("{file}: {} problems in all; the first {} are listed", self.count, self.listed.len()));
        }
        lines
    }

    /// Like [`Self::lines`], but many like problems are shown once, with their count and their next lines.
    pub fn summary(&self, file: &str) -> Vec<String> {
        let listed = self.listed.iter().map(|problem| (ProblemKind::of(problem), problem, 1));
        let unlisted = self.unlisted.iter().flat_map(|unlisted| &unlisted.kinds);
        let all: Vec<_> = listed.chain(unlisted.map(|(kind, (first, count))| (kind.clone(), first, *count))).collect();
        let mut totals = IndexMap::<&ProblemKind, u64>::new();
        all.iter().for_each(|(kind, _, count)| *totals.entry(kind).or_default() += count);
        let mut groups = IndexMap::<(&ProblemKind, Option<usize>), LikeProblems<'_>>::new();
        for (index, (kind, problem, count)) in all.iter().enumerate() {
            let own_line = totals.get(kind).is_some_and(|&total| total <= SHOWN_SINGLY).then_some(index);
            let group =
                groups.entry((kind, own_line)).or_insert(LikeProblems { first: problem, count: 0, lines: Vec::new() });
            group.add(problem, *count);
        }
        let mut lines = with_hints(groups.values().map(|group| (group.first, group.describe(file))));
        if self.count > groups.len() as u64 {
            lines.push(format!("{file}: {} problems in all; --problems FILE lists each", self.count));
        }
        lines
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether the load failed through no fault of its file, so that a retry may succeed.
    pub fn are_retryable(&self) -> bool {
        self.listed.iter().any(Problem::is_retryable)
    }
}

impl Problem {
    /// Whether the problem lies with the feed or the database, and not with the file.
    pub fn is_retryable(&self) -> bool {
        matches!(self.violation.rule.as_str(), "feed" | "staging" | "order")
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self { listed: vec![problem], count: 1, unlisted: None }
    }
}

struct LikeProblems<'a> {
    first: &'a Problem,
    count: u64,
    /// The other lines that have such a problem.
    lines: Vec<u64>,
}

impl LikeProblems<'_> {
    fn add(&mut self, problem: &Problem, count: u64) {
        self.count += count;
        let line = problem.position.line;
        if problem.member == self.first.member && line > *self.lines.last().unwrap_or(&self.first.position.line) {
            self.lines.push(line);
        }
    }

    fn describe(&self, file: &str) -> String {
        let first = self.first.describe(file);
        let shown: Vec<String> = self.lines.iter().take(FURTHER_LINES).map(u64::to_string).collect();
        let more = if self.lines.len() > FURTHER_LINES { ", …" } else { "" };
        match (self.count, shown.len()) {
            (1, _) => first,
            (count, 0) => format!("{first} ({count} times)"),
            (count, 1) => format!("{first} ({count} times, also in line {})", shown[0]),
            (count, _) => format!("{first} ({count} times, also in lines {}{more})", shown.join(", ")),
        }
    }
}

/// Adds each problem's hint after its line. A hint is not repeated from one problem to the next.
fn with_hints<'a>(described: impl Iterator<Item = (&'a Problem, String)>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut last_hint = None;
    for (problem, line) in described {
        lines.push(line);
        let hint = problem.violation.hint.as_ref().filter(|&hint| last_hint.replace(hint) != Some(hint));
        lines.extend(hint.map(|hint| format!("  hint: {hint}")));
    }
    lines
}
