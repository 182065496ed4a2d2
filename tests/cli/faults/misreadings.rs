//! Zones, years, URLs, archives and encodings are read as people mean them, or refused.

use std::io::{Cursor, Write};
use std::net::TcpListener;

use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use super::{document, feed, load, load_with};
use crate::harness::{Engine, Sandbox, on_engine, xsd};

#[test]
fn zone_with_an_offset_from_utc_is_east_of_greenwich() {
    let s = &Sandbox::sqlite();
    feed(s, "mode = 'replace'\ncolumns.at = { path = '@at', type = 'timestamp' }");
    let zones = [("UTC+1", "11:00"), ("gmt-05:00", "17:00"), ("UTC+0530", "06:30"), ("+01:00", "11:00")];
    for (zone, time) in zones {
        load_with(s, &["at='2026-05-04T12:00:00'"], &format!("--force --timezone {zone}"))
            .succeeds()
            .never_says("POSIX");
        assert_eq!(s.rows("select at from t"), [format!("2026-05-04 {time}:00")]);
    }
    load_with(s, &["at='2026-05-04'"], "--timezone CET+1").succeeds().says("means UTC-01");
    load_with(s, &["at='2026-05-05'"], "--timezone Etc/GMT+1").succeeds().says("means UTC-01");
    load_with(s, &[], "--timezone UTC+1:75").exits(2);
}

#[test]
fn year_needs_four_digits() {
    let s = &Sandbox::sqlite();
    for (format, right, short) in
        [("%d.%m.%Y", "4.5.2026", "04.05.26"), ("%d%m%Y", "04052026", "040526"), ("%F", "2026-05-04", "26-05-04")]
    {
        feed(s, &format!("mode = 'replace'\ncolumns.day = {{ path = '@day', type = 'date', format = '{format}' }}"));
        load(s, &[&format!("day='{short}'")]).exits(1).says(short).says("four");
        load(s, &[&format!("day='{right}'")]).succeeds();
        assert_eq!(s.rows("select day from t"), ["2026-05-04"]);
    }
}

#[test]
fn cast_error_quotes_the_value_as_sent() {
    let s = &Sandbox::sqlite();
    s.sql("create table t (at timestamp, n decimal(5,1), m decimal(5,1))");
    let n = "{ path = '@n', type = 'decimal', decimal_mark = ',' }";
    feed(
        s,
        &format!("columns = {{ at = '@at', n = {n}, m = {{ path = '@m', type = 'integer', decimal_mark = ',' }} }}"),
    );
    let run = load(s, &["at='2026-02-30' n='01,250' m='1,5'"]);
    run.exits(1).says("\"2026-02-30\" is not").says("\"01,250\" has 2 digits").says("\"1,5\" is not");
}

#[test]
fn connection_string_and_options_are_no_file_names() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", document(&["v='1'"])).write("day=1/keep", "");
    let load = |db: &str| s.run_with("load a.xml --db", |command| command.arg(db));
    for text in
        ["host=db dbname=sales", "dbname = sales", "Server=db;Database=sales", "x.db?mode=memory", "x.db?mode=rw"]
    {
        load(text).exits(2);
    }
    load("sqlite://x.db?mode=rwc&cache=shared").succeeds().says("\"cache\" is not known");
    load("day=1/y.db").succeeds();
    let mut names: Vec<_> = s.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["a.xml", "day=1", "x.db"]);
}

#[test]
fn unknown_option_that_asks_for_tls_is_refused_before_any_connection() {
    let (s, listener) = (&Sandbox::sqlite(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    for (scheme, option, advice) in [
        ("postgres", "ssl_mode=verify-full", "sslmode=verify-full"),
        ("postgres", "ssl=true", "sslmode=verify-full"),
        ("mysql", "useSSL=true", "ssl-mode=verify_identity"),
        ("mysql", "sslrootcert=ca.pem", "ssl-mode=verify_identity"),
    ] {
        s.run(&format!("status --db {scheme}://etl:secret@{address}/sales?{option}"))
            .exits(2)
            .says(advice)
            .never_says("secret");
    }
}

#[test]
fn other_unknown_option_is_warned_of() {
    for engine in [Engine::Postgres, Engine::Mysql] {
        on_engine(engine, |s| {
            let url = format!("{}{}token=secret&ssl=false", s.url(), if s.url().contains('?') { '&' } else { '?' });
            s.run(&format!("status --db {url}")).succeeds().says("\"token\" is not known").never_says("secret");
        });
    }
}

fn zip(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored)).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn zip_with_members_that_it_does_not_list_fails() {
    let s = &Sandbox::sqlite();
    let [one, two, longer] = ["v='1'", "v='2'", "v='333'"].map(|row| zip("a.xml", document(&[row]).as_bytes()));
    let outer = zip("inner.zip", &one);
    let cut_off = &outer[..outer.len() - 70];
    for bytes in
        [[&one[..], &two].concat(), [&one[..], &longer].concat(), [&one[..], &two[..40]].concat(), cut_off.to_vec()]
    {
        s.write("a.zip", bytes).run("load a.zip").exits(1).says("joined");
    }
    s.write("a.zip", [&one[..], &[0; 100]].concat()).run("load a.zip").succeeds();
    assert_eq!(s.rows("select v from i"), ["1"]);
}

#[test]
fn gzip_may_be_padded_with_zeros_but_not_with_anything_else() {
    let s = &Sandbox::sqlite();
    let gzip = |text: &str| {
        let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        packed.finish().unwrap()
    };
    let whole = [gzip("<r><i v="), gzip("'1'/></r>"), vec![0; 70_000]].concat();
    s.write("a.gz", [&whole[..], b"rest"].concat()).run("load a.gz").exits(1);
    s.write("a.gz", whole).run("load a.gz").succeeds();
    assert_eq!(s.rows("select v from i"), ["1"]);
}

#[test]
fn encoding_labels_of_windows_and_iconv_are_known() {
    let cases: [(&str, &[u8], &str); 4] = [
        ("cp932", b"\x93\xfa", "日"),
        ("CP936", b"\xd6\xd0", "中"),
        ("cp949", b"\xc7\xd1", "한"),
        ("Latin-9", b"\xa4", "€"),
    ];
    for (label, bytes, text) in cases {
        let s = &Sandbox::sqlite();
        s.write(
            "a.xml",
            [format!("<?xml version='1.0' encoding='{label}'?><r v='").as_bytes(), bytes, b"'/>"].concat(),
        );
        s.run("load a.xml").succeeds();
        assert_eq!(s.rows("select v from r"), [text]);
    }
}

#[test]
fn misspelt_record_is_warned_of_with_no_xsd() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<list><item/></list>").write("empty.xml", "<list/>");
    for command in ["check", "load"] {
        let run =
            |record: &str| s.run(&format!("{command} a.xml empty.xml --on-error reject-record --record {record}"));
        run("/list/itme").succeeds().says("no element \"itme\" there; did you mean \"item\"?");
        run("/list/item").succeeds().never_says("warning");
    }
}

#[test]
fn undeclared_content_is_said_to_be_kept_only_where_it_is() {
    for (tables, is_kept) in [
        ("", true),
        ("[tables.item]\nfrom = '/list/item'", true),
        ("[tables.item]\nfrom = '/list/item'\ncolumns.n = 'n'", false),
    ] {
        let s = &Sandbox::sqlite();
        s.write("feed.toml", tables)
            .write("a.xsd", xsd::list_of(&[("n", "int")]))
            .write("a.xml", xsd::items(&["<n>1</n><new/>"]));
        for command in ["check", "load"] {
            let run = s.run(&format!("{command} a.xml --feed feed.toml --xsd a.xsd --on-unknown keep"));
            run.succeeds().says(if is_kept { "kept in _extra" } else { "it is not loaded" });
        }
        assert_eq!(s.declared("item").iter().any(|(name, _)| name == "_extra"), is_kept);
    }
}
