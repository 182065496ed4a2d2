//! Follows the page "A wrong file was loaded" from top to bottom.

use regex::Regex;

use crate::harness::{Sandbox, on_each_engine, sample};
use crate::plans::recipes::table_rows;

#[test]
fn each_command_prints_what_the_page_shows() {
    let page = sample("docs/wrong-file.md");
    let pieces: Vec<&str> = page.split("```").skip(1).collect();
    on_each_engine(|s| {
        for pair in pieces.chunks(2) {
            match pair[0].split_once('\n').unwrap() {
                ("toml", code) => _ = s.write("feed.toml", code),
                ("xml", code) => {
                    for (name, xml) in code.split("<!-- ").skip(1).map(|file| file.split_once(" -->\n").unwrap()) {
                        s.write(name, xml);
                    }
                }
                ("console", code) => code.split("$ xmlstage ").skip(1).for_each(|session| run(s, session)),
                ("sql", query) => assert_eq!(s.rows(query), table_rows(pair[1])),
                (language, _) => panic!("a block of {language:?} would go untested"),
            }
        }
    });
}

/// `session` is the arguments on one line, and then what is printed on stderr and stdout.
fn run(s: &Sandbox, session: &str) {
    let (arguments, shown) = session.split_once('\n').unwrap();
    let outcome = s.run(arguments);
    let times = Regex::new(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d| +\d+\.\d\d( |$)").unwrap();
    let timeless = |text: &str| -> Vec<String> {
        text.trim().lines().map(|line| times.replace_all(line, " TIME ").trim_end().to_owned()).collect()
    };
    assert_eq!(timeless(&format!("{}{}", outcome.stderr, outcome.stdout)), timeless(shown), "{outcome}");
}
