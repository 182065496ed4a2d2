//! Each value of a file is mapped, unmapped or rejected.

use serde_json::json;

use super::load;
use crate::harness::{Sandbox, on_each_engine};

const XML: &str = "<r xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' xsi:schemaLocation='a b' v='1'>
<i k='1'><f n='colour'>red</f><f n='size'>9</f><sum>3</sum> </i>
<i k='x'><f n='colour'>blue</f><f n='size'>8</f><sum>3</sum></i></r>";

const TABLES: &str = "[tables.t]\nfrom = '/r/i'\nrequire.positive = 'sum > 0'
    columns = { k = { path = '@k', type = 'integer' }, colour = \"f[@n='colour']\" }";

#[test]
fn record_that_the_merge_sets_aside_takes_its_values_along() {
    on_each_engine(|s| {
        s.write("feed.toml", format!("on_error = 'reject-record'\nrecord = '/r/i'\n{TABLES}"));
        for outcome in [load(s, XML), s.run("check a.xml --feed feed.toml --json")] {
            outcome
                .exits(3)
                .reports("files.0.values", json!({ "read": 13, "mapped": 3, "unmapped": 4, "rejected": 6 }));
            outcome.reports("files.0.unmapped_paths.1", json!({ "path": "/r/i/f", "count": 1, "line": 2 }));
            assert_eq!(outcome.stderr.matches("warning").count(), 1);
        }
    });
}

#[test]
fn failed_file_has_no_mapped_value_and_default_tables_no_unmapped_one() {
    let s = &Sandbox::sqlite();
    load(s.write("feed.toml", TABLES), XML).exits(1).reports("files.0.values.rejected", 13);
    for command in ["check", "load"] {
        Sandbox::sqlite()
            .write("a.xml", XML)
            .run(&format!("{command} a.xml"))
            .succeeds()
            .says("13 values read: 13 mapped, 0 unmapped");
    }
}

#[test]
fn unmapped_value_fails_the_file_on_request_unless_it_is_ignored() {
    let (s, xml) = (&Sandbox::sqlite(), XML.replace("'x'", "'2'"));
    s.write("feed.toml", format!("unmapped = 'error'\nignore = ['/r/@v', '//sum']\n{TABLES}"));
    load(s, &xml).exits(1).finds(&["2 /r/i/f unmapped", "2 /r/i/f/@n unmapped"]);
    let outcome = s.run("load a.xml --feed feed.toml --json --ignore /r/@v --ignore //sum --ignore //f[@n='size']");
    outcome.succeeds().never_says("warning:").reports("files.0.values.unmapped", 7);
}

#[test]
fn markup_is_mapped_whole_and_plain_text_leaves_its_attributes() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "[tables.t]\nfrom = '/r'\ncolumns = { a = 'a', b = 'string(b)' }");
    let outcome = load(s, "<r><a own='1'><i x='1'>one</i></a><b>two <i y='1'>three</i></b></r>");
    outcome.succeeds().reports("files.0.values.mapped", 4).says("/r/a/@own, /r/b/i/@y");
}
