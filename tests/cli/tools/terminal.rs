//! Progress, colour, `--quiet`, help, completions and the man page.

use std::process::Command;

use super::read;
use crate::harness::Sandbox;

/// What a terminal is sent, by way of util-linux's `script`.
#[cfg(target_os = "linux")]
fn at_terminal(s: &Sandbox, arguments: &str, no_color: &str) -> Option<String> {
    let mut command = Command::new("script");
    command
        .args(["-qc", &format!("stty cols 100 rows 30; \"$PROGRAM\" {arguments}"), "/dev/null"])
        .current_dir(s.path(""));
    command.envs([
        ("PROGRAM", env!("CARGO_BIN_EXE_xmlstage")),
        ("XMLSTAGE_DB", s.url()),
        ("TERM", "xterm"),
        ("NO_COLOR", no_color),
    ]);
    let output = command.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
#[cfg(target_os = "linux")]
fn terminal_gets_a_bar_for_each_phase_and_colour_unless_told_not_to() {
    let s = Sandbox::sqlite();
    s.write("a.xml", format!("<list>{}</list>", "<item a='1'/>".repeat(20_000)));
    let Some(shown) = at_terminal(&s, "load a.xml", "") else {
        return crate::harness::leave_out("a terminal, since util-linux's script was not found");
    };
    assert!(["staging", "merging", "/s, ", " left", "1 loaded"].iter().all(|text| shown.contains(text)), "{shown}");
    assert!(at_terminal(&s, "load absent.xml", "").unwrap().contains("\u{1B}[31merror:"));
    assert!(at_terminal(&s, "load absent.xml", "1").unwrap().starts_with("error:"));
    assert_eq!(at_terminal(&s, "load a.xml --force --quiet", "").unwrap(), "");
    assert_eq!(s.run("load a.xml --force").succeeds().stderr, "");
}

#[test]
fn quiet_run_still_shows_its_problems() {
    let s = Sandbox::sqlite();
    let outcome = s.write("bad.xml", "<a>").run("load bad.xml --quiet");
    assert_eq!(outcome.exits(1).says("bad.xml:1:").stdout, "");
}

#[test]
fn every_command_has_an_example_a_man_page_and_completion() {
    let s = Sandbox::sqlite();
    let (help, completions) = (s.run("--help"), s.run("completions bash"));
    s.run("man").succeeds().says(".TH xmlstage 1");
    s.run("man --out pages").succeeds();
    let listed = help
        .succeeds()
        .stdout
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"load") && commands.contains(&"replay"));
    for command in commands {
        let own = s.run(&format!("{command} --help"));
        assert!(own.succeeds().stdout.lines().count() <= 80, "{own}");
        let (_, examples) = own.stdout.split_once("\nExamples:\n").unwrap();
        for example in examples.lines().map(|line| line.strip_prefix("  xmlstage ").unwrap()) {
            // A wrong flag is refused before the one for help is reached.
            s.run(&format!("{} --help", example.split('>').next().unwrap()))
                .succeeds()
                .says(&format!("Usage: xmlstage {command}"));
        }
        completions.succeeds().says(&format!("xmlstage,{command})"));
        assert!(read(&s, &format!("pages/xmlstage-{command}.1")).contains("Example"));
    }
}

#[test]
fn closed_pipe_is_no_panic() {
    let s = Sandbox::sqlite();
    for arguments in ["schema --xsd orders.xsd", "completions zsh", "man", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command: Command = s.with_samples().command(arguments);
        let output = command.stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}
