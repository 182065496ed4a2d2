//! `types`, `rows`, and the scale of decimals.

use arrow_schema::DataType;

use super::document;
use crate::harness::{Sandbox, on_each_engine, xsd};
use crate::parquet;

const FILING: &str = "<filing year='2026'><filer><name>Acme</name></filer>
    <part no='1'><Revenue unit='EUR'>5</Revenue><Costs unit='EUR'>3.5</Costs><note>n</note></part>
    <part no='2'><Costs unit='USD'>1</Costs><Costs unit='EUR'>2</Costs></part>
    <signed at='2026-03-01T00:00:00+01:00'/></filing>";

#[test]
fn chosen_type_applies_with_and_without_infer_and_is_remembered() {
    for flags in ["", "--infer"] {
        on_each_engine(|s| {
            s.write("a.xml", document(&["<n> 007 </n><at>2026-01-02 03:04+01:00</at><v k='1.50'/>", "<n/>"]));
            let types = "--type //n=integer --type /rs/r/at=timestamp --type //v/@k=text";
            s.run(&format!("load a.xml {flags} {types}")).succeeds();
            s.write("b.xml", document(&["<n>8</n><new/>"])).run(&format!("load b.xml {flags}")).succeeds();
            assert_eq!(s.rows("select n + 1, at_offset from r order by _id"), ["8|60", "NULL|NULL", "9|NULL"]);
            assert_eq!(s.rows("select count(n_empty) from r"), ["1"]);
        });
    }
}

#[test]
fn value_that_does_not_fit_a_chosen_type_is_a_located_problem_in_every_command() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<rs>\n<r n='1'/>\n<r n='1.5'/></rs>");
    s.write("feed.toml", "infer = true\n[types]\n'/rs/r/@n' = 'integer'\n");
    for command in ["check", "convert --out out", "load"] {
        s.run(&format!("{command} a.xml --feed feed.toml")).exits(1).says("a.xml:3:").says("/rs/r/@n").says("[types]");
    }
}

#[test]
fn wrong_choice_is_refused_with_the_nearest_name() {
    let s = Sandbox::sqlite();
    s.write("a.xml", FILING);
    for (flags, message) in [
        ("--type /filing/part/Cost=double", "did you mean \"Costs\""),
        ("--type /filing/@yaer=text", "did you mean \"year\""),
        ("--type /filing/filer=text", "has no column"),
        ("--type /filing/@year=dobule", "did you mean \"double\""),
        ("--type /filing/@year", "is not PATH=TYPE"),
        ("--type //Costs=double --preset camt", "for default tables"),
        ("--rows a=/filing/prat", "did you mean \"part\""),
        ("--rows a=//Cots", "did you mean \"Costs\""),
        ("--rows a=/filng/part", "<filing>"),
        ("--rows /filing/part", "is not NAME=PATH"),
        ("--rows a=/filing/part --preset camt", "has tables of its own"),
    ] {
        for command in ["convert --out out", "load"] {
            s.run(&format!("{command} a.xml --infer {flags}")).exits(2).says(message);
        }
    }
    assert!(s.main_tables().is_empty());
}

#[test]
fn stored_column_can_only_be_widened() {
    on_each_engine(|s| {
        s.write("a.xml", document(&["<n>1</n><t>x</t>"])).run("load a.xml --infer").succeeds();
        s.write("b.xml", document(&["<n>2.50</n><t>3</t>"]));
        s.run("load b.xml --infer --type //t=integer").exits(2).says("is stored as text");
        s.run("load b.xml --infer --type //n=text").succeeds();
        assert_eq!(s.rows("select n from r order by _id"), ["1", "2.50"]);
    });
}

#[test]
fn type_overrides_that_of_the_xsd() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", xsd::list_of(&[("price", "decimal")])).write("a.xml", xsd::items(&["<price>1.5</price>"]));
    s.run("convert a.xml --xsd a.xsd --type //price=double --out out").succeeds();
    assert_eq!(parquet::type_of(&s, "out/item", "price"), DataType::Float64);
}

#[test]
fn rows_have_their_name_their_values_and_those_of_their_ancestors() {
    on_each_engine(|s| {
        s.write("a.xml", FILING);
        let rows = "--infer --rows fact=/filing/part/*[@unit] --rows cost=//Costs";
        s.run(&format!("load a.xml {rows}")).succeeds().never_says("warning");
        s.run(&format!("convert a.xml {rows} --out out")).succeeds();
        assert_eq!(s.main_tables(), ["cost", "fact"]);
        let columns = "_name unit part_no part_note filing_year filing_filer_name filing_signed_at_offset";
        let facts = [
            "Revenue|EUR|1|n|2026|Acme|60",
            "Costs|EUR|1|n|2026|Acme|60",
            "Costs|USD|2|NULL|2026|Acme|60",
            "Costs|EUR|2|NULL|2026|Acme|60",
        ];
        assert_eq!(s.rows(&format!("select {} from fact order by _id", columns.replace(' ', ", "))), facts);
        assert_eq!(parquet::select(s, "out/fact", columns), facts);
        assert_eq!(
            s.rows("select part_no, count(*) from cost where value > 0.5 group by part_no order by 1"),
            ["1|1", "2|2"]
        );
        assert!(!s.declared("cost").iter().any(|(name, _)| name == "_name"));
    });
}

#[test]
fn rows_warns_only_of_the_values_within_a_row_that_it_leaves_out() {
    let s = Sandbox::sqlite();
    s.write("a.xml", FILING).write("feed.toml", "[rows]\npart = '/filing/part'\n");
    s.run("load a.xml --feed feed.toml").succeeds().says("/filing/part/Costs");
    assert_eq!(
        s.rows("select typeof(no), revenue, filing_filer_name from part order by _id"),
        ["text|5|Acme", "text|NULL|Acme"]
    );
    s.run("load a.xml --rows filer=/filing/filer --name filers").succeeds().never_says("warning");
}

#[test]
fn rows_takes_more_kinds_of_element_than_the_default_tables_can() {
    let s = Sandbox::sqlite();
    let facts: String = (0..900).map(|number| format!("<F{number} ref='c' unit='u'>{number}</F{number}>")).collect();
    s.write("a.xml", format!("<xbrl year='2026'><context id='c'/><context id='d'/>{facts}</xbrl>"));
    s.run("load a.xml --infer").exits(1).says("--max-columns");
    s.run("load a.xml --infer --rows fact=/xbrl/*[@ref] --rows context=/xbrl/context").succeeds();
    assert_eq!(s.rows("select count(distinct _name), max(value) from fact"), ["900|899"]);
    assert_eq!(s.columns("context"), ["id", "xbrl_year"]);
}

#[test]
fn scale_of_a_decimal_follows_its_values_and_is_the_same_in_all_parts() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", xsd::list_of(&[("a", "decimal"), ("b", "decimal")]));
    let many = xsd::items(&vec!["<a>1.5</a><b>-2</b>"; 300_000]);
    s.write("in/1.xml", many).write("in/2.xml", xsd::items(&["<a>0.123456789012</a><b>99999999999999999999</b>"]));
    s.run("convert in --xsd a.xsd --out out").succeeds();
    assert!(parquet::names_in(&s, "out/item").len() > 1);
    assert_eq!(
        ["a", "b"].map(|name| parquet::type_of(&s, "out/item", name)),
        [12, 6].map(|scale| DataType::Decimal128(38, scale))
    );
    let mut values = parquet::select(&s, "out/item", "a b");
    assert_eq!(values.len(), 300_001);
    values.dedup();
    assert_eq!(values, ["1.500000000000|-2.000000", "0.123456789012|99999999999999999999.000000"]);
}

#[test]
fn rows_never_shows_the_first_of_several_values_as_the_only_one() {
    let s = Sandbox::sqlite();
    s.write("1.xml", "<r xmlns:x='urn:x'><o><t>a</t><t>b</t></o><x:o><t>c</t></x:o><n><u><v>1</v></u></n></r>");
    s.write("2.xml", "<r><n><u><v>2</v></u><u><v>3</v></u></n></r>").write("3.xml", "<r/>");
    s.run("load 1.xml --rows e=/r/*").succeeds().says("2 values are unmapped");
    s.run("load 2.xml 3.xml --rows e=/r/*").succeeds().says("2 values are unmapped");
    assert_eq!(
        s.rows("select _name, _namespace, t, u_v from e order by _id"),
        ["o||NULL|NULL", "o|urn:x|c|NULL", "n||NULL|1", "n||NULL|NULL"]
    );
}

#[test]
fn file_with_no_match_for_rows_gives_no_rows() {
    let s = Sandbox::sqlite();
    s.write("1.xml", "<r><l>1</l><l>2</l></r>").write("2.xml", "<r><k>1</k><k>2</k></r>");
    s.run("convert 1.xml 2.xml --rows l=//l --out out").succeeds().never_says("warning");
}

#[test]
fn two_types_for_one_column_are_refused_unless_one_overrides_the_other() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<r><a><v>1</v><v>2</v></a><b><v>3</v><v>4</v></b></r>");
    s.run("check a.xml --infer --type /r/a/v=text --type /r/b/v=double").exits(2).says("share a column");
    s.run("check a.xml --infer --type //v=text --type /r/b/v=double").succeeds();
}

#[test]
fn rows_that_only_a_failed_file_has_are_refused_with_that_failure() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a><x>1</x></a>").write("b.xml", "<b><y>2</y></b>");
    for command in ["check", "convert --out out"] {
        s.run(&format!("{command} a.xml b.xml --infer --rows y=//y")).exits(2).says("--name a loads all the roots");
        s.run(&format!("{command} a.xml b.xml --infer --rows y=//y --name a")).succeeds();
    }
}
