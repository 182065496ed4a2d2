//! The samples give the same rows however they were saved.

use crate::harness::pack::{gzip, zip};
use crate::harness::{Outcome, Sandbox, sample};

fn day1() -> String {
    sample("samples/orders/day1.xml")
}

fn declaring(encoding: &str) -> String {
    day1().replace("UTF-8", encoding)
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn main_rows(load: impl FnOnce(&Sandbox) -> Outcome) -> Vec<String> {
    let s = Sandbox::sqlite();
    load(s.with_samples()).succeeds();
    s.main_tables().iter().flat_map(|table| s.rows(&format!("select * from \"{table}\" order by _id"))).collect()
}

#[track_caller]
fn assert_gives_day1(load: impl FnOnce(&Sandbox) -> Outcome) {
    let rows = main_rows(load);
    assert_eq!(rows.len(), 8);
    assert_eq!(rows, main_rows(|s| s.run("load day1.xml --xsd orders.xsd")));
}

#[track_caller]
fn assert_same_as_day1(name: &str, content: impl AsRef<[u8]>) {
    assert_gives_day1(|s| s.write(name, content).run_with("load --xsd orders.xsd --", |command| command.arg(name)));
}

#[test]
fn unicode_loads_with_or_without_a_byte_order_mark() {
    assert_same_as_day1("a.xml", format!("\u{feff}{}", day1()));
    for mark in ["", "\u{feff}"] {
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_same_as_day1("a.xml", utf16(&format!("{mark}{}", declaring("UTF-16")), bytes));
        }
    }
}

#[test]
fn byte_order_mark_wins_over_a_stale_declaration() {
    assert_same_as_day1("a.xml", utf16(&format!("\u{feff}{}", day1()), u16::to_le_bytes));
}

#[test]
fn declared_legacy_encodings_load() {
    for label in ["windows-1252", "ISO-8859-15", "GB18030", "Shift_JIS"] {
        // What an encoding lacks is written as a character reference.
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        assert_same_as_day1("a.xml", encoding.encode(&declaring(label)).0);
    }
}

#[test]
fn wrong_declaration_is_refused_naming_the_flag_that_overrides_it() {
    assert_gives_day1(|s| {
        s.write("a.xml", encoding_rs::WINDOWS_1252.encode(&day1()).0);
        s.run("check a.xml --xsd orders.xsd").exits(1).says("a.xml:6:").says("--encoding");
        s.run("load a.xml --xsd orders.xsd --encoding windows-1252")
    });
}

#[test]
fn line_ends_change_neither_rows_nor_line_numbers() {
    for end in ["\r\n", "\r", ""] {
        assert_same_as_day1("a.xml", day1().replace('\n', end));
    }
    let s = Sandbox::sqlite();
    s.write("a.xml", "<r>\r\n<a>1\r\n2</a>\r<a>3</a></r>").run("load a.xml").succeeds();
    assert_eq!(s.rows("select value, _line from stg_a order by _id"), ["1\n2|2", "3|4"]);
}

#[test]
fn markup_that_carries_no_data_changes_nothing() {
    assert_same_as_day1("a.xml", format!("\r\n\n  {}<!-- end -->\n\n", day1()));
    assert_same_as_day1("a.xml", day1().replace("Köln", "<![CDATA[K]]>&#246;<!-- c -->l<?pi x?>n"));
    assert_same_as_day1(
        "a.xml",
        day1().replace("<orders ", "<!DOCTYPE orders SYSTEM 'absent.dtd'><orders xmlns:u='urn:u' "),
    );
}

#[test]
fn archives_load() {
    let text = day1();
    assert_same_as_day1("a.xml.gz", gzip(&text));
    assert_same_as_day1("two-streams.GZ", [gzip(&text[..99]), gzip(&text[99..])].concat());
    assert_same_as_day1("a.zip", zip(&[("export/day1.xml", text.as_str()), ("__MACOSX/export/._day1.xml", "\0\u{5}")]));
}

#[test]
fn zip_is_one_load_that_fails_as_a_whole() {
    let s = Sandbox::sqlite();
    s.write("bad.zip", zip(&[("1.xml", "<r n='1'/>"), ("2.xml", "<r>")]))
        .run("load bad.zip")
        .exits(1)
        .says("bad.zip/2.xml:1");
    s.write("good.zip", zip(&[("1.xml", "<r n='3'/>"), ("2.xml", "<r n='4'/>")])).run("load good.zip").succeeds();
    assert_eq!(s.rows("select n, _load_id from r order by _id"), ["3|2", "4|2"]);
}

#[test]
fn gzip_that_lacks_its_last_bytes_is_refused() {
    let (s, packed) = (Sandbox::sqlite(), gzip(day1()));
    s.write("a.gz", &packed[..packed.len() - 4]).run("load a.gz").exits(1);
    assert_eq!(s.count("order"), 0);
}

#[test]
fn standard_input_loads_plain_or_packed_with_or_without_an_xsd() {
    for content in [day1().into_bytes(), gzip(day1())] {
        assert_gives_day1(|s| s.run_with("load - --xsd orders.xsd", |command| command.write_stdin(content)));
    }
    let piped = main_rows(|s| s.run_with("load -", |command| command.write_stdin(day1())));
    assert_eq!(piped, main_rows(|s| s.run("load day1.xml")));
}

#[test]
fn folder_is_read_in_natural_order_and_any_letter_case() {
    let s = Sandbox::sqlite();
    s.write("in/10.xml", "<r n='10'/>").write("in/2.XML", "<r n='2'/>").write("in/3.xml.gz", gzip("<r n='3'/>"));
    s.write("in/notes.txt", "not XML").run("load in").succeeds();
    assert_eq!(s.rows("select n from r order by _load_id"), ["2", "3", "10"]);
}

#[test]
fn odd_file_names_load() {
    for name in ["day 1 (copy).xml", "注文 é 😀.xml", "it's 100%;#.xml", "-dash.xml", "no-extension"] {
        assert_same_as_day1(name, day1());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn file_name_that_is_not_utf8_loads() {
    use std::os::unix::ffi::OsStrExt;
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9.xml");
    assert_gives_day1(|s| {
        std::fs::write(s.path("").join(name), day1()).unwrap();
        s.run_with("load --json --xsd orders.xsd", |command| command.arg(name))
    });
}

#[test]
fn locale_and_time_zone_of_the_machine_change_nothing() {
    for (zone, locale) in [("Pacific/Chatham", "tr_TR.UTF-8"), ("America/St_Johns", "de_DE.ISO-8859-1"), ("", "C")] {
        assert_gives_day1(|s| {
            s.write("a.xml", day1().replace("10:40:00Z", "10:40:00"));
            let variables = [("TZ", zone), ("LANG", locale), ("LC_ALL", locale)];
            s.run_with("load a.xml --xsd orders.xsd", |command| command.envs(variables))
        });
    }
}

#[test]
fn feed_file_and_xsd_saved_on_windows_work() {
    let feed = "\u{feff}# Aufträge\r\nxsd = 'schemas\\orders.xsd'\r\n";
    let xsd = format!("\u{feff}{}", sample("schemas/orders.xsd").replace("UTF-8", "UTF-16").replace('\n', "\r\n"));
    for content in [feed.as_bytes().to_vec(), utf16(feed, u16::to_le_bytes)] {
        assert_gives_day1(|s| {
            s.write("schemas/orders.xsd", utf16(&xsd, u16::to_le_bytes));
            s.write("feed.toml", content).run("load day1.xml --feed feed.toml")
        });
    }
}
