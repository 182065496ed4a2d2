//! Builds the commands that hints suggest from the command line that the user typed.

use std::ffi::OsString;

use crate::location::without_secrets;

/// The program's arguments without `--db`, whose URL may hold a password, and without the secrets of other URLs.
#[derive(Clone)]
pub struct Invocation(Vec<String>);

impl Invocation {
    /// `arguments` starts with the program's name.
    pub fn new(arguments: &[OsString]) -> Self {
        let mut words = Vec::new();
        let mut rest = arguments.iter().skip(1).map(|argument| without_secrets(&argument.to_string_lossy()));
        while let Some(word) = rest.next() {
            match word.as_str() {
                "--" => words.extend(std::iter::once(word).chain(rest.by_ref())),
                "--db" => drop(rest.next()),
                _ if word.starts_with("--db=") => {}
                _ => words.push(word),
            }
        }
        Self(words)
    }

    /// Returns the arguments for another command, without the flags that only say how to print.
    pub fn for_command(&self, command: &str) -> Self {
        let mut words: Vec<String> = self.0.iter().filter(|word| *word != "--json").cloned().collect();
        if let Some(first) = words.iter_mut().find(|word| !word.starts_with('-')) {
            command.clone_into(first);
        }
        Self(words)
    }

    /// The command with more flags, quoted for a shell.
    pub fn with_flags(&self, flags: &[&str]) -> String {
        let (before, after) = self.0.split_at(self.0.iter().position(|word| word == "--").unwrap_or(self.0.len()));
        let words =
            before.iter().map(String::as_str).chain(flags.iter().copied()).chain(after.iter().map(String::as_str));
        command_line(std::iter::once("xmlstage").chain(words))
    }
}

/// Joins words, quoted for a shell.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}
