//! The two output streams. Every line passes through [`Printable`], and a closed pipe is no error.
//!
//! anstream leaves the colours out when a stream is no terminal or `NO_COLOR` is set.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::problem::{Printable, steers_terminal};
use crate::progress;

static IS_QUIET: AtomicBool = AtomicBool::new(false);
static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();
const LABELS: [(&str, AnsiColor); 3] =
    [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow), ("  hint:", AnsiColor::Cyan)];

pub fn be_quiet() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    IS_QUIET.load(Ordering::Relaxed)
}

/// A line on stderr.
pub fn note(line: &str) {
    let text = match LABELS.into_iter().find_map(|(label, colour)| Some((label, colour, line.strip_prefix(label)?))) {
        Some((label, colour, rest)) => format!("{0}{label}{0:#}{1}\n", colour.on_default().bold(), Printable(rest)),
        None => format!("{}\n", Printable(line)),
    };
    let _ = progress::suspend(|| anstream::stderr().write_all(text.as_bytes()));
}

/// A line on stdout that was asked for.
pub fn say(line: &str) {
    note_loss(writeln!(io::stdout().lock(), "{}", Printable(line)));
}

/// A line on stdout that `--quiet` leaves out.
pub fn tell(line: &str) {
    if !is_quiet() {
        say(line);
    }
}

pub fn say_diff(line: &str) {
    let style = match line.bytes().next() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        _ => Style::new(),
    };
    note_loss(writeln!(anstream::stdout().lock(), "  {style}{}{style:#}", Printable(line)));
}

/// Text of the program's own, which may hold tabs.
pub fn say_own(text: &[u8]) {
    note_loss(io::stdout().write_all(text));
}

fn note_loss(written: io::Result<()>) {
    if let Some(cause) = written.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
        LOST_OUTPUT.get_or_init(|| cause);
    }
}

/// Why stdout did not take all that it was given, unless its reader had merely left.
pub fn lost_output() -> Option<&'static io::Error> {
    LOST_OUTPUT.get()
}

pub fn json_line(value: &impl Serialize) -> String {
    // JSON itself escapes only the control characters of ASCII.
    let escape = |c: char| if steers_terminal(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let text = serde_json::to_string(value).unwrap_or_default();
    if text.contains(steers_terminal) { text.chars().map(escape).collect() } else { text }
}

pub fn say_json(value: &impl Serialize) {
    say(&json_line(value));
}
