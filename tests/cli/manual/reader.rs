//! Does what each block of a page says. CONTRIBUTING.md has what the languages of the blocks mean.

use std::process::Command;

use regex::Regex;

use crate::harness::{Engine, Outcome, Sandbox};

/// Comes before each script. Of Cargo's commands, only `run` does anything.
const PRELUDE: &str = r#"
[ -e samples ] || ln -s "$TOP/samples" "$TOP/schemas" .
xmlstage() { "$PROGRAM" "$@"; }
cargo() { if [ "$1" = run ]; then shift 2; env -u XMLSTAGE_DB "$PROGRAM" "$@"; fi; }
"#;

pub struct Reader<'a> {
    /// The default database, which also stands for `star.db`.
    s: &'a Sandbox,
    /// The database that stands for `erp.db`.
    source: Sandbox,
    /// How many results have been compared.
    pub queries: usize,
    /// The standard error of all scripts so far.
    pub stderr: String,
}

impl<'a> Reader<'a> {
    pub fn new(s: &'a Sandbox) -> Self {
        use_default_dialect(s);
        Self { s, source: Sandbox::sqlite(), queries: 0, stderr: String::new() }
    }

    pub fn follow(&mut self, text: &str) {
        let pieces: Vec<&str> = text.split("```").skip(1).collect();
        for pair in pieces.chunks(2) {
            let ((language, code), prose) = (pair[0].split_once('\n').unwrap(), pair[1]);
            match language {
                "toml" => _ = self.s.write("feed.toml", code),
                "xml" => {
                    for (name, xml) in code.split("<!-- ").skip(1).map(|file| file.split_once(" -->\n").unwrap()) {
                        self.s.write(name, xml);
                    }
                }
                "sh" => self.run_script(code),
                "shell" => code.lines().for_each(|line| self.check_flags(line)),
                "console" => code.split("$ xmlstage ").skip(1).for_each(|session| self.run_session(session)),
                "sql" => self.run_sql(code, prose),
                "" | "ini" | "json" | "mermaid" | "python" | "rust" => {}
                _ => panic!("a block of {language:?} would go untested"),
            }
        }
    }

    fn run_script(&mut self, script: &str) {
        let mut shell = Command::new("sh");
        let with_urls = script.replace("erp.db", self.source.url()).replace("star.db", r#""$XMLSTAGE_DB""#);
        shell.args(["-ec", &format!("{PRELUDE}{with_urls}")]);
        shell.env("TOP", env!("CARGO_MANIFEST_DIR")).env("PROGRAM", env!("CARGO_BIN_EXE_xmlstage"));
        shell.env("XMLSTAGE_DB", self.s.url()).current_dir(self.s.path(""));
        self.stderr += &Outcome::new(script, shell.output().unwrap()).succeeds().stderr;
    }

    /// A wrong flag is refused before the one for help is reached.
    fn check_flags(&self, line: &str) {
        if let Some((_, arguments)) = line.split('#').next().unwrap().split_once("xmlstage ") {
            let words = shlex::split(arguments).unwrap();
            self.s.run_with("", |command| command.args(&words).arg("--help")).succeeds();
        }
    }

    /// `session` is the arguments on one line, and then what is printed on stderr and stdout.
    fn run_session(&self, session: &str) {
        let (arguments, shown) = session.split_once('\n').unwrap();
        let outcome = self.s.run(arguments);
        let times = Regex::new(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d| +\d+\.\d\d( |$)").unwrap();
        let timeless = |text: &str| -> Vec<String> {
            text.trim().lines().map(|line| times.replace_all(line, " TIME ").trim_end().to_owned()).collect()
        };
        assert_eq!(timeless(&format!("{}{}", outcome.stderr, outcome.stdout)), timeless(shown), "{outcome}");
    }

    /// Any other comment on the first line names a database that is not at hand.
    fn run_sql(&mut self, code: &str, prose: &str) {
        let (db, code) = code.strip_prefix("-- in the source\n").map_or((self.s, code), |code| (&self.source, code));
        if code.starts_with("SELECT") {
            assert_eq!(db.rows(code), table_rows(prose), "{code}");
            self.queries += 1;
        } else if !code.starts_with("--") {
            code.trim().split_terminator(';').for_each(|statement| _ = db.sql(statement));
        }
    }
}

/// The harness makes MySQL read `||` and double quotes as the other engines do, which a reader's client does not.
pub fn use_default_dialect(s: &Sandbox) {
    if s.engine == Engine::Mysql {
        s.sql("SET sql_mode = DEFAULT");
    }
}

/// The body of the Markdown table that opens `prose`, spelt as [`Sandbox::rows`] does.
fn table_rows(prose: &str) -> Vec<String> {
    let rows = prose.trim_start().lines().take_while(|line| line.starts_with('|')).skip(2);
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>().join("|")).collect()
}
