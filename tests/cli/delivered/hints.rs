//! What a refusal says to do works.

use std::process::Command;

use super::{ids, log};
use crate::harness::pack::zip;
use crate::harness::xsd::{field, items, list, sequence};
use crate::harness::{Sandbox, leave_out};

#[test]
fn changed_namespace_goes_to_the_same_tables() {
    for flags in ["", "--infer"] {
        let s = Sandbox::sqlite();
        s.write("1.xml", "<log xmlns='http://x'><e id='1'/><e id='2'/></log>");
        s.write("2.xml", "<log xmlns='https://x'><e id='3'/></log>");
        s.run(&format!("load 1.xml 2.xml {flags}")).exits(1).says("--ignore-namespaces");
        s.run(&format!("load 1.xml 2.xml {flags} --ignore-namespaces")).succeeds();
        assert_eq!(
            (s.main_tables(), ids(&s)),
            (vec!["e".into(), "log".into()], vec!["1".into(), "2".into(), "3".into()])
        );
    }
}

#[test]
fn two_roots_in_an_archive_load_as_one_feed_or_as_two() {
    for (flags, tables) in [("--name a", ["a", "b", "e"].as_slice()), ("--each-member", &["a", "b", "b_e", "e"])] {
        let s = Sandbox::sqlite();
        s.write("a.zip", zip(&[("1.xml", "<a><e id='1'/></a>"), ("2.xml", "<b><e id='2'/></b>")]));
        s.run("load a.zip").exits(1).says(flags);
        s.run(&format!("load a.zip {flags}")).succeeds();
        assert_eq!(s.main_tables(), tables);
    }
}

#[test]
fn other_formats_are_named_and_not_taken_for_an_encoding() {
    let s = Sandbox::sqlite();
    let formats: [(&[u8], &str); 4] = [
        (b"%PDF-1.7\n%\xE2\xE3\xCF\xD3\n", "PDF"),
        (b"7z\xBC\xAF\x27\x1C\0\x04", "7Z"),
        (b"\x89PNG\r\n\x1A\n\0\0", "PNG"),
        (b"\x01\0\xFE\x80\x02", "binary data"),
    ];
    for (bytes, name) in formats {
        s.write("a.xml", bytes).run("load a.xml").exits(1).says(name).never_says("--encoding").never_says("--repair");
    }
}

#[test]
fn command_that_unwraps_a_signed_file_gives_its_xml() {
    let s = Sandbox::sqlite();
    let shell = |script: &str| Command::new("sh").args(["-ec", script]).current_dir(s.path("")).output();
    s.write("inner.xml", log("1"));
    let sign = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem
                openssl cms -sign -nodetach -binary -in inner.xml -signer cert.pem -inkey key.pem -outform DER -out a.p7m
                base64 < a.p7m > b.p7m";
    if !shell(sign).is_ok_and(|output| output.status.success()) {
        return leave_out("signed files, since openssl was not found");
    }
    for file in ["a.p7m", "b.p7m"] {
        let refused = s.run(&format!("check {file}"));
        refused.exits(1).says("signed .p7m");
        let hint = refused.stderr.split("hint: ").nth(1).unwrap().split(" takes").next().unwrap();
        assert_eq!(shell(&hint.replace("FILE", file)).unwrap().stdout, log("1").as_bytes());
    }
}

#[test]
fn assertions_of_an_xsd_give_one_warning() {
    let s = Sandbox::sqlite();
    let positive = r#"<xs:element name="b"><xs:simpleType><xs:restriction base="xs:int">
        <xs:assertion test="$value gt 0"/></xs:restriction></xs:simpleType></xs:element>"#;
    s.write("a.xsd", list(&(sequence(&(field("a", "int") + positive)) + r#"<xs:assert test="a le b"/>"#)));
    let outcome = s.write("a.xml", items(&["<a>2</a><b>-1</b>"])).run("load a.xml --xsd a.xsd");
    assert_eq!(outcome.succeeds().stderr.matches("assert and assertion rules are not checked").count(), 1);
    assert_eq!(s.rows("select a, b from item"), ["2|-1"]);
}

#[test]
fn infer_is_mentioned_once_and_not_forgotten() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", log("1")).write("in/2.xml", "<other/>").write("3.xml", log("3")).write("4.xml", log("4"));
    assert_eq!(s.run("load in").succeeds().stderr.matches("--infer").count(), 1);
    s.run("load 3.xml --infer").succeeds().says("made without --infer");
    s.run("load 4.xml").exits(2).says("--infer=false");
    s.run("load 4.xml --infer=false").succeeds().never_says("hint");
    assert_eq!(ids(&s), ["1", "3", "4"]);
}
