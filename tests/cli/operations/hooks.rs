//! `watch --after`.

use crate::harness::{Outcome, Sandbox};
use crate::service::drop_folder::{ONCE, files, log, read};

fn watch_with(s: &Sandbox, hook: &str) -> Outcome {
    s.run_with(&format!("{ONCE} --json"), |command| command.args(["--after", hook]))
}

#[test]
fn command_gets_the_report_once_the_files_are_filed() {
    let s = &Sandbox::sqlite();
    let name = "$(touch pwned); 1.xml";
    s.write(&format!("in/{name}"), log([1]));
    let outcome = watch_with(s, "cat >>report.json; ls in/done; echo \"$*\" >arguments");
    assert_eq!(outcome.succeeds().stdout, read(s, "report.json"));
    outcome.reports("tables.entry.inserted", 1);
    assert!(outcome.stderr.lines().any(|line| line == name), "{outcome}");
    assert_eq!(read(s, "arguments"), "\n");
    assert!(!s.path("pwned").exists());
    watch_with(s, "touch again").succeeds();
    assert!(!s.path("again").exists());
}

#[test]
fn failed_command_fails_the_run_but_not_the_load() {
    let s = &Sandbox::sqlite();
    s.write("in/1.xml", log([1]));
    watch_with(s, "exit 7").exits(1).says("the command of --after has failed: exit status: 7");
    assert_eq!(files(s, "in/done"), ["1.xml"]);
}
