//! What a run of the program left on its streams, and assertions about it that chain.

use std::fmt;
use std::process::Output;

use serde_json::Value;

#[must_use = "assert on the exit status"]
pub struct Outcome {
    arguments: String,
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn new(arguments: &str, output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { arguments: arguments.to_owned(), status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert!(self.status == Some(status), "expected exit status {status}\n{self}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "did not expect {text:?}\n{self}");
        self
    }

    /// A value in the `--json` report, by a path such as `files.0.status`.
    #[track_caller]
    pub fn reports(&self, path: &str, expected: impl Into<Value>) -> &Self {
        let (report, expected) = (self.json(), expected.into());
        let found = report.pointer(&format!("/{}", path.replace('.', "/")));
        assert!(found == Some(&expected), "expected {path} to be {expected}, not {found:?}\n{self}");
        self
    }

    /// All listed problems in the `--json` report, each as `line path rule`.
    #[track_caller]
    pub fn finds(&self, expected: &[&str]) -> &Self {
        let report = self.json();
        let problems = report["files"].as_array().unwrap().iter().flat_map(|file| file["problems"].as_array().unwrap());
        let brief = |problem: &Value| format!("{} {} {}", problem["line"], problem["path"], problem["rule"]);
        let found: Vec<String> = problems.map(|problem| brief(problem).replace('"', "")).collect();
        assert_eq!(found, expected, "\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(report) => report,
            Err(cause) => panic!("stdout is not one JSON value: {cause}\n{self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { arguments, status, stdout, stderr } = self;
        write!(out, "$ xmlstage {arguments}\nexit status: {status:?}\nstdout: {stdout:.3000}\nstderr: {stderr:.3000}")
    }
}
