//! Cases of the law that the generator does not reach.

use crate::harness::pack::zip;
use crate::harness::{Sandbox, xsd};
use crate::parquet::{rows, select};
use crate::plans::{item_feed, list};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\n";

#[test]
fn check_finds_a_value_that_no_column_holds() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", xsd::list_of(&[("d", "date")])).write("a.xml", xsd::items(&["<d>12345-01-01</d>"]));
    for command in ["check", "load", "convert --out out"] {
        s.run(&format!("{command} a.xml --xsd a.xsd")).exits(1).says("outside the years 1 to 9999");
    }
}

#[test]
fn check_fails_a_file_whose_root_the_feed_does_not_take() {
    let s = Sandbox::sqlite();
    s.write("1.xml", "<r xmlns='urn:a' n='1'/>").write("2.xml", "<r xmlns='urn:b' n='1'/>");
    s.write("feed.toml", "tables.t = { from = '/r', columns = { n = '@n' } }");
    for command in ["check", "load", "convert --out out --force"] {
        s.run(&format!("{command} 1.xml 2.xml --json")).exits(1).finds(&["1 /r root"]);
        s.run(&format!("{command} 1.xml 2.xml --json --feed feed.toml --db other.db")).exits(1).finds(&["1 /r root"]);
    }
}

#[test]
fn check_warns_of_a_duplicate_key_beside_a_lookup_and_fails_no_row_for_it() {
    let s = &Sandbox::sqlite();
    let unit = "columns.unit_id = { lookup = 'unit', match = { code = '@u' }, value = 'id' }";
    item_feed(s, &format!("{UPSERT}columns.k = '@k'\ncolumns.n = '@n'\n{unit}"));
    s.write("a.xml", list(&["k='a' n='1' u='kg'", "k='a' n='2' u='kg'"]));
    s.run("check a.xml --feed feed.toml --json").succeeds().reports("files.0.warnings.0.rule", "duplicateKey");

    item_feed(s, &format!("mode = 'upsert'\nkey = 'unit_id'\ncolumns.n = '@n'\n{unit}"));
    s.write("a.xml", list(&["u='kg' n='1'", "u='m' n='2'"]));
    s.run("check a.xml --feed feed.toml").succeeds().never_says("gives way");
    s.write("a.xml", list(&["u='kg' n='1'", "n='2'"]));
    s.run("check a.xml --feed feed.toml --json").exits(1).finds(&["2 /list/item/@u key"]);
}

#[test]
fn merged_rows_keep_the_values_that_only_parquet_holds() {
    let s = &Sandbox::sqlite();
    item_feed(s, &format!("{UPSERT}columns = {{ k = '@k', x = {{ path = '@x', type = 'double' }} }}"));
    s.write("a.xml", list(&["k='a' x='1'", "k='a' x='NaN'", "k='b' x='-INF'", "k='c' x='0.1'"]));
    s.run("convert a.xml --feed feed.toml --out out").succeeds();
    assert_eq!(select(s, "out/item", "k x"), ["a|NaN", "b|-inf", "c|0.1"]);
}

#[test]
fn dimension_ids_and_checksums_are_the_same_with_a_merge_and_without() {
    let s = &Sandbox::sqlite();
    let others = "[tables.kind]\nfrom = '/list/item'\nmode = 'dimension'\ncolumns.n = '@n'
                  [tables.log]\nfrom = '/list/item'\ncolumns.kind_id = { ref = 'kind', at = '.' }";
    item_feed(s, &format!("{UPSERT}{others}"));
    s.write("a.xml", list(&["k='a' n='1'", "k='a' n='2'"]));
    s.run("convert a.xml --feed feed.toml --out merged").succeeds();
    s.run("convert a.xml --feed feed.toml --out all --as-delivered").succeeds();
    assert_eq!([rows(s, "merged/item").len(), rows(s, "all/item").len()], [1, 2]);
    for (table, columns) in [("kind", "_id _hash n"), ("log", "_hash kind_id")] {
        let [mut merged, mut all] = ["merged", "all"].map(|out| select(s, &format!("{out}/{table}"), columns));
        merged.sort();
        all.sort();
        assert_eq!(merged, all);
    }
}

#[test]
fn lookup_into_a_table_of_the_feed_is_converted() {
    let s = &Sandbox::sqlite();
    let uses = "[tables.part]\nfrom = '/list/part'\ncolumns.n = { lookup = 'item', match = { k = '@k' }, value = 'n' }";
    item_feed(s, &format!("{UPSERT}columns = {{ k = '@k', n = '@n' }}\n{uses}"));
    s.write("1.xml", list(&["k='a' n='7'"])).write("2.xml", "<list><part k='a'/></list>");
    s.write("3.xml", "<list><part k='b'/></list>");
    s.run("convert 1.xml 2.xml 3.xml --feed feed.toml --out out --json").exits(1).finds(&["1 /list/part/@k lookup"]);
    assert_eq!(select(s, "out/part", "n"), ["7"]);
    s.run("convert 1.xml --feed feed.toml --out all --as-delivered").exits(2).says("leave out --as-delivered");
}

#[test]
fn statement_that_is_sent_again_counts_once() {
    let s = &Sandbox::sqlite();
    let statement = |amount: u32| {
        format!(
            "<Document><BkToCstmrStmt><Stmt><Id>1</Id><Acct><Id><IBAN>X</IBAN></Id></Acct>
             <Ntry><Amt Ccy='EUR'>{amount}</Amt></Ntry></Stmt></BkToCstmrStmt></Document>"
        )
    };
    s.write("1.xml", statement(5)).write("2.xml", statement(6));
    s.run("convert 1.xml 2.xml --preset camt --out out").succeeds();
    assert_eq!(select(s, "out/entry", "amount"), ["6.00000"]);
}

#[test]
fn path_has_the_meaning_of_xpath_however_it_is_spelt() {
    let s = &Sandbox::sqlite();
    item_feed(s, "columns = { short = 'p/text()', long = '(p/text())[1]', top = '/list/@n' }");
    s.write("a.xml", "<list n='1'><item><p>lead<b>bold</b></p></item><item/></list>");
    s.run("load a.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select short, long, top from item order by _id"), ["lead|lead|1", "NULL|NULL|1"]);

    let feed = |from: &str| format!("empty_as_null = true\ntables.t = {{ from = '{from}', columns = {{ v = '.' }} }}");
    s.write("b.xml", "<r><i><v/></i><i><v>x</v></i></r>");
    for from in ["/r/i/v", "//v"] {
        s.write("feed.toml", feed(from)).run("convert b.xml --feed feed.toml --out out --force").succeeds();
        assert_eq!(select(s, "out/t", "v"), ["NULL", "x"]);
    }
}

#[test]
fn absolute_path_through_a_repeating_ancestor_is_refused_with_its_relative_form() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "tables.line = { from = '/r/order/line', columns = { number = '/r/order/@number' } }");
    s.write("one.xml", "<r><order number='1'><line/></order></r>");
    s.write("two.xml", "<r><order number='1'><line/></order><order number='2'><line/></order></r>");
    for command in ["check", "convert --out out", "load"] {
        s.run(&format!("{command} two.xml --feed feed.toml")).exits(2).says("write \"../@number\"");
    }
    s.run("load one.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select number from line"), ["1"]);
}

#[test]
fn key_that_is_too_long_for_an_index_fails_every_command() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", list(&[&format!("k='{}'", "QUJD".repeat(1000))]));
    for kind in ["text", "binary"] {
        item_feed(s, &format!("{UPSERT}columns.k = {{ path = '@k', type = '{kind}' }}"));
        for command in ["check", "load", "convert --out out --force"] {
            let run = s.run(&format!("{command} a.xml --feed feed.toml --db {kind}.db --json"));
            run.exits(1).finds(&["1 /list/item limit"]);
        }
    }
}

const LOOKUP: &str = "[tables.c]\nfrom = '/r/c'\nmode = 'upsert'\nkey = 'k'
                      columns = { k = '@k', n = { path = '@n', type = 'integer' } }
                      [tables.o]\nfrom = '/r/o'
                      columns = { k = '@k', c_id = { lookup = 'c', match = { k = '@c' }, value = '_id' } }";

#[test]
fn file_that_is_sent_again_after_it_has_failed_gets_its_appended_rows() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", LOOKUP).write("2.xml", "<r><c k='a'/></r>");
    s.write("1.xml", "<r><o k='1' c='a'/></r>").write("3.xml", "<r><o k='1' c='a'/></r>");
    s.run("convert 1.xml 2.xml 3.xml --feed feed.toml --out out").exits(1);
    assert_eq!(select(s, "out/o", "k"), ["1"]);
    s.run("stage 1.xml 2.xml 3.xml --feed feed.toml").succeeds();
    s.run("merge").exits(1);
    assert_eq!(s.rows("select k from o"), ["1"]);
}

#[test]
fn bad_value_causes_no_false_problem_in_a_lookup() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", LOOKUP);
    s.write("a.xml", "<r><c k='a' n='1'/><c k='a' n='2'/><c k='b' n='x'/><o k='1' c='a'/></r>");
    for command in ["check", "load", "convert --out out"] {
        s.run(&format!("{command} a.xml --feed feed.toml --json")).exits(1).finds(&["1 /r/c/@n type"]);
    }
}

#[test]
fn problems_after_a_repeated_key_are_listed_with_those_before_it() {
    let s = &Sandbox::sqlite();
    let number = "columns.n = { path = '@n', type = 'integer' }";
    item_feed(s, &format!("{UPSERT}columns.k = '@k'\n{number}"));
    s.write("a.xml", list(&["k='a' n='x'", "k='b' n='1'", "k='b' n='2'", "k='c' n='y'"]));
    for command in ["check", "load", "convert --out out"] {
        let run = s.run(&format!("{command} a.xml --feed feed.toml --json"));
        run.exits(1).finds(&["1 /list/item/@n type", "4 /list/item/@n type"]);
    }
}

#[test]
fn long_decimal_has_to_fit_only_the_column_that_it_is_mapped_to() {
    let s = &Sandbox::sqlite();
    let long = "0.0012345678901234567";
    s.write("a.xsd", xsd::list_of(&[("d", "decimal")])).write("a.xml", xsd::items(&[&format!("<d>{long}</d>")]));
    let convert = |column: &str| {
        s.write("feed.toml", format!("xsd = 'a.xsd'\ntables.t = {{ from = '/*/item', columns.d = {column} }}"));
        s.run("convert a.xml --feed feed.toml --out out --force")
    };
    convert("'d'").exits(1).says("Parquet holds 18");
    convert("{ path = 'd', type = 'text' }").succeeds();
    assert_eq!(select(s, "out/t", "d"), [long]);
}

#[test]
fn member_that_is_a_load_of_its_own_keeps_its_name() {
    let s = &Sandbox::sqlite();
    item_feed(s, "mode = 'upsert'\nkey = ['k', 'm']\ncolumns = { k = '@k', m = { meta = 'member' } }");
    let file = list(&["k='a'"]);
    s.write("a.zip", zip(&[("x/1.xml", file.as_bytes()), ("2.xml", file.as_bytes())]));
    s.run("load a.zip --feed feed.toml --each-member").succeeds();
    assert_eq!(s.rows("select m from item order by m"), ["2.xml", "x/1.xml"]);
    s.run("convert a.zip --feed feed.toml --each-member --out out").succeeds();
    assert_eq!(select(s, "out/item", "m"), ["2.xml", "x/1.xml"]);
}
