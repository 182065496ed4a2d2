//! `peek`, the tree of tables, `_views.sql`, and the commands that hints suggest.

use std::collections::BTreeSet;
use std::fs;

use super::document;
use crate::harness::{Outcome, Sandbox, pack, sample, xsd};

/// Runs each `xmlstage` command that an outcome suggests, and returns how many there were.
fn run_suggestions(s: &Sandbox, text: &str) -> usize {
    let commands: Vec<&str> =
        text.lines().filter_map(|line| line.split_once(" xmlstage ")).map(|(_, rest)| rest).collect();
    for command in &commands {
        s.run_with("", |program| program.args(shlex::split(command).unwrap())).succeeds();
    }
    commands.len()
}

fn words(outcome: &Outcome) -> Vec<String> {
    outcome.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn peek_shows_counts_tables_types_and_samples_and_commands_that_work() {
    let s = Sandbox::sqlite();
    s.write("it's here.xml", document(&["<n u='kg'>1</n><p>a <i>b</i></p>", "<n>2.5</n>", "<n>1</n>"]));
    let peeked = s.run_with("peek", |command| command.arg("it's here.xml"));
    assert_eq!(
        words(peeked.succeeds())[1..6],
        ["rs 1 rs", "r 3 r", "n 3 decimal \"1\", \"2.5\"", "@u 1 text \"kg\"", "p 1 text \"a\""]
    );
    assert!(s.all_tables().is_empty());
    assert_eq!(run_suggestions(&s, &peeked.stdout), 3);
}

#[test]
fn peek_adds_the_flags_that_mixed_files_need() {
    let s = Sandbox::sqlite();
    let version = |number: u32| format!("<rs xmlns='urn:v{number}'><r>1</r><r>2</r></rs>");
    s.write("a.zip", pack::zip(&[("1.xml", version(1)), ("2.xml", version(2)), ("3.xml", "<other/>".to_owned())]));
    let peeked = s.run("peek a.zip");
    peeked.succeeds().says("convert a.zip --infer --ignore-namespaces --name rs --out lake");
    assert_eq!(words(&peeked)[1..3], ["rs 2 rs", "r 4 r bigint \"1\", \"2\""]);
    assert_eq!(words(&peeked)[3], "other 1 other text");
    assert_eq!(run_suggestions(&s, &peeked.stdout), 2);
}

#[test]
fn peek_of_several_files_shows_the_tables_that_convert_makes() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", "<a><h><s>x</s><s>y</s></h><n>1</n></a>")
        .write("in/2.xml", "<a><g><u>y</u><v>1</v><v>2</v></g><n>2</n></a>")
        .write("in/3.xml", "<b><w><u>3</u></w><w><u>4</u></w></b>");
    let peeked = s.run("peek in --json").succeeds().json();
    let elements = peeked["elements"].as_array().unwrap();
    let tables: BTreeSet<String> =
        elements.iter().filter_map(|node| Some(node["table"].as_str()?.to_owned())).collect();
    assert_eq!(tables, BTreeSet::from(["a", "b", "s", "v", "w"].map(str::to_owned)));
    assert_eq!(peeked["commands"][0], "xmlstage convert in --infer --name a --out lake");
    let converted = s.run("convert in --infer --name a --out lake --json").succeeds().json();
    assert_eq!(tables, converted["tables"].as_object().unwrap().keys().cloned().collect());
}

#[test]
fn peek_abbreviates_a_second_place_only_if_it_has_no_new_names() {
    let s = Sandbox::sqlite();
    let items = |more: &str| format!("<item><n>1</n><m>1</m></item><item><n>2</n><m>1</m>{more}</item>");
    s.write("a.xml", format!("<r><o>{0}</o><p>{1}</p><q>{0}</q></r>", items(""), items("<price>9.5</price>")));
    let lines = words(s.run("peek a.xml").succeeds());
    assert!(lines.contains(&"price 1 decimal \"9.5\"".to_owned()), "{lines:?}");
    assert_eq!(lines.iter().filter(|line| line.ends_with("as /r/o/item")).count(), 1, "{lines:?}");
}

#[test]
fn peek_reports_damage_and_suggests_commands_that_get_past_it() {
    for (xml, flags) in [
        ("<rs><r>a & b</r><r>late</r></rs>", "--infer --repair --out"),
        ("<r>a</r><r>late</r>", "--infer --multi-document --out"),
        ("<r>a & b</r><r>late</r>", "--infer --multi-document --repair --out"),
    ] {
        let s = Sandbox::sqlite();
        let peeked = s.write("a.xml", xml).run("peek a.xml");
        peeked.exits(1).says("a.xml:1:").says("\"late\"").says(flags);
        assert!(run_suggestions(&s, &peeked.stdout) >= 2);
    }
}

#[test]
fn peek_suggests_a_repair_even_if_another_file_is_beyond_it() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<rs><r>a & b</r></rs>").write("b.xml", "<rs><r>cut");
    s.run("peek a.xml b.xml").exits(1).says("--infer --repair --out").says("only up to its problem");
}

#[test]
fn peek_names_the_preset_that_fits() {
    let s = Sandbox::sqlite();
    for preset in ["camt", "einvoice", "pubmed", "dmarc", "junit"] {
        let folder = format!("{}/samples/{preset}", env!("CARGO_MANIFEST_DIR"));
        s.run_with("peek --json", |command| command.arg(&folder)).succeeds().reports("preset", preset);
    }
    s.write("a.xml", sample("samples/orders/day1.xml")).run("peek a.xml").succeeds().never_says("--preset");
}

#[test]
fn peek_stops_after_the_first_megabytes_of_any_container() {
    let s = Sandbox::sqlite();
    let broken = format!("<rs>{}</wrong>", format!("<r>{}</r>", "x".repeat(1000)).repeat(9000));
    let mut tar = pack::tar(&[("a.xml", &broken)]);
    tar.truncate(tar.len() - 2048);
    s.write("a.xml.gz", pack::gzip(&broken))
        .write("a.zip", pack::zip(&[("a.xml", &broken)]))
        .write("a.tgz", pack::gzip(tar));
    for input in ["a.xml.gz", "a.zip", "a.tgz", "-"] {
        let peeked = s.run_with(&format!("peek {input} --json"), |command| command.write_stdin(broken.clone()));
        peeked.succeeds().reports("is_complete", false).reports("elements.1.table", "r");
    }
}

#[test]
fn peek_locates_a_fault_and_prints_no_terminal_codes() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<rs><r>\u{9b}31m\u{202e}red</r>\n<r></rs>");
    s.run("peek a.xml").exits(1).says("a.xml:2:").says("31m").never_says("\u{9b}").never_says("\u{202e}");
}

#[test]
fn summary_shows_the_tables_as_a_tree_with_their_paths() {
    let s = Sandbox::sqlite();
    s.write("a.xml", document(&["<tags><tag>a</tag></tags><x><tag>b</tag><tag>c</tag></x><x/>"]));
    for command in ["load", "convert --out out"] {
        s.run(&format!("{command} a.xml --infer"))
            .succeeds()
            .says("rs          1  /rs\n  r         1  /rs/r\n    x       2  /rs/r/x\n    tag     3  /rs/r/tags/tag and elsewhere\n");
    }
}

#[test]
fn views_name_each_table_by_an_absolute_and_escaped_path() {
    let s = Sandbox::sqlite();
    s.write("a.xml", document(&["1", "2"])).run("convert a.xml --out it's[1]").succeeds().says("_views.sql");
    let script = fs::read_to_string(s.path("it's[1]/_views.sql")).unwrap();
    let folder = s.path("").canonicalize().unwrap();
    for table in ["rs", "r", "_files"] {
        let view = format!(
            "VIEW \"{table}\" AS SELECT * FROM read_parquet('{}/it''s[[]1]/{table}/part-*.parquet'",
            folder.display()
        );
        assert!(script.contains(&view), "{script}");
    }
}

#[test]
fn hint_after_a_plain_load_is_a_command_that_works() {
    let s = Sandbox::sqlite();
    s.write("a b.xml", "<r>1</r><r>2</r>").write("inferred.db", "taken");
    let loaded = s.run_with("load --multi-document --db secret.db", |command| command.arg("a b.xml"));
    loaded.succeeds().never_says("secret");
    assert_eq!(run_suggestions(&s, &loaded.stderr), 1);
    assert!(s.path("inferred-2.db").exists());
}

#[test]
fn schema_prints_main_tables_first_and_takes_several_roots() {
    let s = Sandbox::sqlite();
    let roots = ["a", "b", "c"].map(|name| xsd::root(name, &xsd::field("n", "int")));
    s.write("a.xsd", xsd::schema(&roots.concat()));
    let printed = s.run("schema --xsd a.xsd --root a --root c");
    let tables: Vec<&str> =
        printed.succeeds().stdout.lines().filter_map(|line| line.strip_prefix("CREATE TABLE ")).collect();
    assert_eq!(tables, ["\"a\" (", "\"c\" (", "\"stg_a\" (", "\"stg_c\" ("]);
}
