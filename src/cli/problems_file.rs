//! `--problems`: every problem of a run as CSV, fit to send to the files' sender.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::ingest::{FileReport, Report};
use crate::location::require_local;
use crate::problem::{Printable, Problem, clear_overflow, keep_every_problem};
use crate::sql::engine::DbUrl;

const HEADER: [&str; 8] = ["file", "line", "column", "path", "key", "rule", "value", "message"];
/// Stands for a message about the feed, which names local files and flags.
const NOT_THE_FILES_FAULT: &str = "the file is not loaded, for a reason on the receiving side";

pub struct ProblemsFile {
    path: PathBuf,
    writer: csv::Writer<File>,
    /// The start of a message that names the database.
    database_prefix: Option<String>,
}

impl ProblemsFile {
    /// Opens the file, and makes the run keep every problem. A service `appends`, since it may have been restarted.
    pub fn create(path: &Path, database: Option<&DbUrl>, appends: bool) -> Result<Self> {
        require_local(path)?;
        let unusable = |cause: io::Error| Error::Usage(format!("--problems: cannot write {}: {cause}", path.display()));
        let has_content = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        if has_content && !starts_with_header(path).map_err(unusable)? {
            let path = path.display();
            return Err(Error::Usage(format!(
                "--problems: {path} exists, and is no list of problems; name another file"
            )));
        }
        let file = File::options().create(true).write(true).append(appends).truncate(!appends).open(path);
        let writer = csv::Writer::from_writer(file.map_err(unusable)?);
        let mut problems =
            Self { path: path.to_owned(), writer, database_prefix: database.map(|url| format!("{url}: ")) };
        if !(appends && has_content) {
            problems.write(HEADER)?;
            problems.flush()?;
        }
        keep_every_problem().map(|()| problems)
    }

    pub fn add(&mut self, report: &Report) -> Result<()> {
        for file in &report.files {
            file.problems.for_each(&mut |problem| self.write(self.record(file, problem).map(|text| cell(&text))))?;
        }
        self.flush().and_then(|()| clear_overflow())
    }

    fn record(&self, file: &FileReport, problem: &Problem) -> [String; 8] {
        let number = |number: u64| if number > 0 { number.to_string() } else { String::new() };
        let subject = problem.violation.subject.as_deref().cloned().unwrap_or_default();
        let message = match &self.database_prefix {
            _ if problem.is_retryable() => NOT_THE_FILES_FAULT.to_owned(),
            Some(prefix) => problem.violation.message.replace(prefix, ""),
            None => problem.violation.message.clone(),
        };
        [
            document_name(file, problem),
            number(problem.position.line),
            number(problem.position.column),
            problem.path.clone(),
            subject.key.unwrap_or_default(),
            problem.violation.rule.clone(),
            subject.value.unwrap_or_default(),
            message,
        ]
    }

    fn write(&mut self, record: [impl AsRef<[u8]>; 8]) -> Result<()> {
        self.writer.write_record(record).map_err(|cause| self.failure(&cause))
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(|cause| self.failure(&cause))
    }

    fn failure(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::Disk(format!("cannot write {}: {cause}", self.path.display()))
    }
}

/// The file's name without its folder, followed by the member's if it is an archive.
fn document_name(file: &FileReport, problem: &Problem) -> String {
    let archive = file.member.as_ref().and_then(|member| file.path.strip_suffix(member.as_str()));
    let path = archive.unwrap_or(&file.path);
    let name = Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy());
    let members = file.member.as_deref().filter(|_| archive.is_some()).into_iter().chain(problem.member.as_deref());
    members.fold(name.into_owned(), |name, member| format!("{name}/{member}"))
}

/// A spreadsheet may have saved the file again, with a byte order mark and other separators.
fn starts_with_header(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(100).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let words = start.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    Ok(words.take(HEADER.len()).eq(HEADER))
}

/// Puts `'` before a text that a spreadsheet would take for a formula. A plain number is none.
fn cell(text: &str) -> String {
    let text = Printable(text).to_string();
    let is_number = text.strip_prefix(['-', '+']).is_some_and(|digits| {
        digits.starts_with(|c: char| c.is_ascii_digit()) && digits.chars().all(|c| c.is_ascii_digit() || c == '.')
    });
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula && !is_number { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn no_cell_is_a_formula() {
        for (text, written) in [
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("-2+3", "'-2+3"),
            ("\t=1", "\\t=1"),
            ("-12.50", "-12.50"),
            ("sku=A", "sku=A"),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
