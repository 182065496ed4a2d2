//! Writes to stdout and stderr. Every line is sanitized by [`Printable`], and a closed pipe is not an error.
//!
//! anstream omits colours when a stream is not a terminal or `NO_COLOR` is set.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::problem::{Printable, is_terminal_control};
use crate::progress;

static IS_QUIET: AtomicBool = AtomicBool::new(false);
static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();
const LABELS: [(&str, AnsiColor); 3] =
    [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow), ("  hint:", AnsiColor::Cyan)];

pub fn set_quiet() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    IS_QUIET.load(Ordering::Relaxed)
}

/// Prints a line on stderr, with any leading label in colour.
pub fn print_stderr(line: &str) {
    let text = match LABELS.into_iter().find_map(|(label, colour)| Some((label, colour, line.strip_prefix(label)?))) {
        Some((label, colour, rest)) => format!("{0}{label}{0:#}{1}\n", colour.on_default().bold(), Printable(rest)),
        None => format!("{}\n", Printable(line)),
    };
    let _ = progress::suspend(|| anstream::stderr().write_all(text.as_bytes()));
}

/// Prints a line on stdout, even with `--quiet`.
pub fn print(line: &str) {
    record_error(writeln!(io::stdout().lock(), "{}", Printable(line)));
}

/// Prints a line on stdout, except with `--quiet`.
pub fn print_unless_quiet(line: &str) {
    if !is_quiet() {
        print(line);
    }
}

pub fn print_diff(line: &str) {
    let style = match line.bytes().next() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        _ => Style::new(),
    };
    record_error(writeln!(anstream::stdout().lock(), "  {style}{}{style:#}", Printable(line)));
}

/// Prints the program's own text without sanitizing it, since it may contain tabs.
pub fn print_raw(text: &[u8]) {
    record_error(io::stdout().write_all(text));
}

fn record_error(written: io::Result<()>) {
    if let Err(cause) = written
        && cause.kind() != io::ErrorKind::BrokenPipe
    {
        STDOUT_ERROR.get_or_init(|| cause);
    }
}

/// The first error in writing to stdout, other than a broken pipe.
pub fn stdout_error() -> Option<&'static io::Error> {
    STDOUT_ERROR.get()
}

pub fn json_line(value: &impl Serialize) -> String {
    // JSON itself escapes only the control characters of ASCII.
    let escape = |c: char| if is_terminal_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let text = serde_json::to_string(value).unwrap_or_default();
    if text.contains(is_terminal_control) { text.chars().map(escape).collect() } else { text }
}

pub fn print_json(value: &impl Serialize) {
    print(&json_line(value));
}
