//! The law that two records which say different things never give the same rows in the default tables.

use std::collections::BTreeMap;

use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{Sandbox, for_seeded_cases, xsd};
use crate::parquet;

const SCHEMA: &str = r#"<xs:sequence>
  <xs:element name="withdrawn" minOccurs="0"><xs:complexType><xs:sequence>
    <xs:element name="reason" type="xs:string" minOccurs="0"/>
    <xs:element name="by" minOccurs="0"><xs:complexType><xs:attribute name="who" type="xs:string"/></xs:complexType></xs:element>
  </xs:sequence></xs:complexType></xs:element>
  <xs:element name="seen" type="xs:dateTime"/>
  <xs:element name="count" type="xs:string" minOccurs="0"/>
  <xs:element name="step" type="xs:string" maxOccurs="unbounded"/>
  <xs:element name="pause" type="xs:string"/>
  <xs:element name="step" type="xs:string" minOccurs="0" maxOccurs="unbounded"/>
  <xs:element name="note"><xs:complexType mixed="true"><xs:sequence>
    <xs:element name="b" type="xs:string" minOccurs="0"/>
  </xs:sequence></xs:complexType></xs:element>
</xs:sequence>
<xs:attribute name="mark" type="xs:string"/><xs:attribute name="code" type="xs:string"/>"#;

const WITHDRAWALS: [&str; 7] = [
    "",
    "<withdrawn/>",
    "<withdrawn><reason/></withdrawn>",
    "<withdrawn><by/></withdrawn>",
    "<withdrawn><reason>late</reason></withdrawn>",
    "<withdrawn><reason>late</reason><by/></withdrawn>",
    "<withdrawn><by who='me'/></withdrawn>",
];
/// All are one instant.
const TIMES: [&str; 3] = ["2026-01-01T23:00:00Z", "2026-01-02T00:00:00+01:00", "2026-01-01T19:30:00-03:30"];
const COUNTS: [&str; 4] = ["", "<count/>", "<count> </count>", "<count>7</count>"];
const MARKS: [&str; 4] = ["", " mark=''", " mark=' '", " mark='1'"];
const CODES: [&str; 2] = ["250.1", "250.10"];
const STEPS: [&str; 3] = [
    "<step>s</step><step>s</step><step>s</step><pause>p</pause>",
    "<step>s</step><step>s</step><pause>p</pause><step>s</step>",
    "<step>s</step><pause>p</pause><step>s</step><step>s</step>",
];
const NOTES: [&str; 3] = ["a <b>x</b>", "a &lt;b&gt;x&lt;/b&gt;", "a x"];
const PARTS: [&[&str]; 7] = [&MARKS, &CODES, &WITHDRAWALS, &TIMES, &COUNTS, &STEPS, &NOTES];

/// A choice from each of [`PARTS`].
type Record = Vec<&'static str>;
type Row = BTreeMap<String, String>;

fn records() -> impl Strategy<Value = Record> {
    PARTS.map(select).to_vec()
}

/// A record, and a copy with one part changed.
fn pairs() -> impl Strategy<Value = [Record; 2]> {
    (records(), 0..PARTS.len(), 0..100_usize).prop_map(|(record, part, choice)| {
        let others: Vec<&str> = PARTS[part].iter().copied().filter(|other| *other != record[part]).collect();
        let mut changed = record.clone();
        changed[part] = others[choice % others.len()];
        [record, changed]
    })
}

fn xml(records: &[&Record]) -> String {
    let item = |record: &&Record| {
        let [mark, code, withdrawal, time, count, steps, note] = record[..] else { unreachable!() };
        format!("<item{mark} code='{code}'>{withdrawal}<seen>{time}</seen>{count}{steps}<note>{note}</note></item>")
    };
    format!("<list>{}</list>", records.iter().map(item).collect::<String>())
}

/// Splits rows by record. Ids are replaced by their order, and so is all else that only says where a record stands.
fn by_record(mut rows: Vec<(String, Row)>) -> Vec<Vec<(String, Row)>> {
    rows.retain(|(table, _)| table != "list");
    rows.sort_by_key(|(_, row)| row["_id"].parse::<i64>().unwrap());
    let mut records: Vec<Vec<(String, Row)>> = Vec::new();
    for (table, mut row) in rows {
        row.retain(|name, _| !matches!(name.as_str(), "_id" | "_parent_id"));
        if table == "item" {
            row.remove("_pos");
            records.push(Vec::new());
        }
        records.last_mut().unwrap().push((table, row));
    }
    records
}

fn loaded_rows(s: &Sandbox) -> Vec<(String, Row)> {
    let mut rows = Vec::new();
    for table in s.main_tables() {
        let columns = s.declared(&table);
        for cells in s.cells(&format!("select * from {table}")) {
            let values = columns.iter().zip(cells).filter_map(|((name, _), cell)| Some((name.clone(), cell?)));
            rows.push((table.clone(), values.collect()));
        }
    }
    rows
}

fn converted_rows(s: &Sandbox) -> Vec<(String, Row)> {
    let tables = parquet::names_in(s, "out").into_iter().filter(|name| !name.starts_with('_'));
    let rows_of =
        |table: String| parquet::rows(s, &format!("out/{table}")).into_iter().map(move |row| (table.clone(), row));
    tables.flat_map(rows_of).collect()
}

fn check_law(flags: &str) {
    for_seeded_cases(40, (pairs(), option::of(records())), |([record, changed], other)| {
        let s = Sandbox::sqlite();
        let all: Vec<&Record> = [&record, &changed, &record].into_iter().chain(&other).collect();
        s.write("a.xsd", xsd::schema(&xsd::list_element(SCHEMA))).write("a.xml", xml(&all));
        s.run(&format!("load a.xml {flags}")).succeeds().never_says("warning");
        s.run(&format!("convert a.xml --out out {flags}")).succeeds();
        for rows in [by_record(loaded_rows(&s)), by_record(converted_rows(&s))] {
            assert_eq!(rows[0], rows[2]);
            assert_ne!(rows[0], rows[1], "{}", xml(&all));
        }
    });
}

#[test]
fn changed_record_gives_other_rows_with_an_xsd() {
    check_law("--xsd a.xsd");
}

#[test]
fn changed_record_gives_other_rows_under_infer() {
    check_law("--infer");
}
