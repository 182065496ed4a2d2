//! The DDL and SQL that each sample gives on each engine, saved so that a change to them shows in review.
//!
//! `INSTA_UPDATE=always cargo test snapshots` saves them again.

use crate::harness::{Engine, Sandbox, sample};

/// Each one's name, flags and files.
const SAMPLES: [(&str, &str, &[&str]); 3] = [
    ("orders-written", "--feed samples/orders/feed.toml", &["day1.xml", "day2.xml"]),
    ("orders-default", "--xsd orders.xsd", &["day1.xml", "day2.xml"]),
    ("staff-default", "--xsd staff.xsd", &["staff.xml"]),
];
const VERBS: [&str; 14] = [
    "SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "TRUNCATE", "ANALYZE", "SET", "BEGIN", "COMMIT",
    "PRAGMA", "--",
];

fn with_samples(engine: Engine) -> Sandbox {
    let sandbox = Sandbox::new(engine);
    for path in ["samples/orders/feed.toml", "schemas/orders.xsd"] {
        sandbox.write(path, sample(path));
    }
    sandbox.with_samples();
    sandbox
}

/// The statements in the output of `--verbose`.
fn statements(log: &str) -> Vec<String> {
    let mut statements: Vec<String> = Vec::new();
    for line in log.lines() {
        let verb = line.split(' ').next().filter(|word| VERBS.contains(word));
        let last = statements.last().map_or("", String::as_str);
        let continues = match verb {
            Some("SELECT") => last.ends_with("UNION ALL") || (last.starts_with("INSERT") && !last.contains('\n')),
            Some("SET") => last.starts_with("UPDATE") && !last.contains("SET "),
            Some(_) => false,
            None => true,
        };
        match statements.last_mut() {
            Some(last) if continues => *last += &format!("\n{line}"),
            _ => statements.push(line.to_owned()),
        }
    }
    statements
}

/// Leaves out what is asked of the engine's catalog and of the ledger.
fn is_about_the_feed(statement: &str) -> bool {
    let of_catalog =
        ["pragma_", "pg_", "information_schema", "sqlite_schema"].iter().any(|own| statement.contains(own));
    let of_ledger = !statement.starts_with("CREATE INDEX \"")
        && statement.match_indices(" xmlstage_").any(|(start, _)| !statement[start..].starts_with(" xmlstage_work"));
    !of_catalog && !of_ledger && statement.contains('"')
}

/// Masks what differs between runs, and between MySQL and MariaDB.
fn steady(statement: &str) -> String {
    let masks = [
        (r"'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?'", "'TIME'"),
        // The two name their exact collation differently, and only MariaDB reports an integer's display width.
        ("utf8mb4_nopad_bin", "utf8mb4_0900_bin"),
        (r"int\(\d+\)", "int"),
        // The names of an undo table and of its index hold a hash of the types that the server reports.
        (r"(xmlstage_undo_\d+)_[0-9a-f]{16}", "${1}_HASH"),
        (r#"xmlstage_ix_[0-9a-f]{16}(" ON "xmlstage_undo_)"#, "xmlstage_ix_HASH${1}"),
    ];
    masks.iter().fold(statement.to_owned(), |text, (pattern, mask)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, *mask).into_owned()
    })
}

fn save(name: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn ddl_of_each_sample_is_as_saved() {
    let sandbox = with_samples(Engine::Sqlite);
    for (name, flags, _) in SAMPLES {
        for dialect in ["sqlite", "postgres", "mysql"] {
            let outcome = sandbox.run(&format!("schema {flags} --dialect {dialect}"));
            save(&format!("{name}-ddl-{dialect}"), &outcome.succeeds().stdout);
        }
    }
}

#[test]
fn sql_of_each_sample_is_as_saved() {
    for &engine in Engine::available() {
        for (name, flags, files) in SAMPLES {
            let sandbox = with_samples(engine);
            let mut script = String::new();
            for file in files {
                sandbox.run(&format!("stage {file} {flags}")).succeeds();
                let outcome = sandbox.run("merge --verbose --json");
                script += &format!("-- {file}\n\n");
                for statement in statements(&outcome.succeeds().stderr).iter().filter(|own| is_about_the_feed(own)) {
                    script += &format!("{};\n\n", steady(statement));
                }
            }
            save(&format!("{name}-merge-{}", engine.name().to_lowercase()), &script);
        }
    }
}
