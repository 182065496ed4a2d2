//! Follows each recipe in the docs from top to bottom, in a database of its own.

use crate::harness::{Sandbox, sample};

#[test]
fn every_recipe_gives_the_rows_that_it_shows() {
    for page in ["docs/recipes.md", "docs/sync-recipes.md", "docs/mapping.md", "docs/presets.md"].map(sample) {
        let recipes: Vec<&str> = page.split("\n## ").skip(1).collect();
        assert!(!recipes.is_empty());
        recipes.iter().for_each(|recipe| follow(&Sandbox::sqlite(), &Sandbox::sqlite(), recipe));
    }
}

/// A `toml` block is `feed.toml`, and an `xml` block the files that its comments name. An `sh` block is run, and so
/// is an `sql` block, whose result is the table below it if it is a query. `source` stands for `erp.db`.
fn follow(s: &Sandbox, source: &Sandbox, recipe: &str) {
    let title = recipe.lines().next().unwrap();
    let pieces: Vec<&str> = recipe.split("```").skip(1).collect();
    let mut is_checked = false;
    for pair in pieces.chunks(2) {
        let ((language, code), prose) = (pair[0].split_once('\n').unwrap(), pair[1]);
        let (db, code) = code.strip_prefix("-- in the source\n").map_or((s, code), |code| (source, code));
        match language {
            "toml" => _ = s.write("feed.toml", code),
            "xml" => {
                for (name, xml) in code.split("<!-- ").skip(1).map(|file| file.split_once(" -->\n").unwrap()) {
                    s.write(name, xml);
                }
            }
            "sh" => {
                for command in code.replace("erp.db", source.url()).lines() {
                    let samples = format!("{}/samples/", env!("CARGO_MANIFEST_DIR"));
                    let arguments = command.split(' ').skip(1).map(|own| own.replace("samples/", &samples));
                    let outcome = s.run_with("", |own| own.args(arguments));
                    // A preset leaves some values unmapped.
                    outcome.succeeds().never_says(if command.contains("--preset") { "error" } else { "warning" });
                }
            }
            "sql" if code.starts_with("SELECT") => {
                assert_eq!(db.rows(code), table_rows(prose), "{title}");
                is_checked = true;
            }
            "sql" => code.trim().split_terminator(';').for_each(|statement| _ = db.sql(statement)),
            _ => panic!("{title}: a block of {language:?} would go untested"),
        }
    }
    assert!(is_checked, "{title} shows no result");
}

/// The body of the Markdown table that opens `prose`, spelt as [`Sandbox::rows`] does.
pub fn table_rows(prose: &str) -> Vec<String> {
    let rows = prose.trim_start().lines().take_while(|line| line.starts_with('|')).skip(2);
    rows.map(|row| row.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>().join("|")).collect()
}
