//! Compressed files, archives and archives within archives.

use super::{ids, log};
use crate::harness::pack::{bzip2, gzip, tar, xz, zip, zstd};
use crate::harness::{Sandbox, on_each_engine};

const COMPRESSORS: [fn(&str) -> Vec<u8>; 4] =
    [|text| gzip(text), |text| bzip2(text), |text| xz(text), |text| zstd(text)];

#[test]
fn every_stream_of_a_compressed_file_is_read() {
    let s = Sandbox::sqlite();
    for (index, compress) in COMPRESSORS.iter().enumerate() {
        s.write(
            "a",
            [compress(&format!("<log><e id='{index}a'/>")), compress(&format!("<e id='{index}b'/></log>"))].concat(),
        );
        s.run("load a").succeeds();
    }
    assert_eq!(ids(&s), ["0a", "0b", "1a", "1b", "2a", "2b", "3a", "3b"]);
}

#[test]
fn compressed_data_that_is_cut_off_or_corrupt_loads_nothing() {
    let s = Sandbox::sqlite();
    for compress in COMPRESSORS {
        let whole = compress(&log("1"));
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 0x55;
        let with_half_a_stream = [&whole[..], &compress(" ")[..12]].concat();
        for bytes in [&whole[..whole.len() - 2], &flipped, &with_half_a_stream] {
            s.write("a", bytes).run("load a").exits(1).says("cut off or corrupt");
        }
    }
    assert!(ids(&s).is_empty());
}

#[test]
fn tar_that_is_cut_off_or_joined_loads_nothing_also_member_by_member() {
    let s = Sandbox::sqlite();
    let whole = tar(&[("1.xml", log("1")), ("2.xml", log("2"))]);
    let packed = gzip(&whole);
    for bytes in [&whole[..1024], &whole[..1540], &[&whole[..], &whole].concat(), &packed[..packed.len() - 3]] {
        s.write("a.tar", bytes).run("load a.tar").exits(1);
        s.run("load a.tar --each-member").exits(1);
    }
    assert!(ids(&s).is_empty());
}

#[test]
fn deflate64_member_is_read() {
    // Deflate64 reads a stream with no match of 258 bytes as Deflate does, so only the method's number differs.
    let mut bytes = zip(&[("a.xml", log("1"))]);
    let directory = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    (bytes[8], bytes[directory + 10]) = (9, 9);
    let s = Sandbox::sqlite();
    s.write("a.zip", bytes).run("load a.zip").succeeds();
    assert_eq!(ids(&s), ["1"]);
}

#[test]
fn inner_archive_is_opened_if_the_outer_has_no_xml_or_include_names_it() {
    let s = Sandbox::sqlite();
    let inner = |id: &str| gzip(tar(&[("x/1.xml.xz", xz(log(id))), ("notes.txt", b"-".to_vec())]));
    s.write("a.tar", tar(&[("b.zip", zip(&[("c.tgz", inner("1"))]))]));
    s.run("load a.tar").succeeds().says("b.zip/c.tgz/notes.txt");
    s.write("b.zip", zip(&[("index.xml", log("2").into_bytes()), ("more.tgz", inner("3"))]));
    s.run("load b.zip").succeeds().says("more.tgz");
    s.run("load b.zip --include *.tgz").succeeds().says("index.xml");
    assert_eq!(ids(&s), ["1", "2", "3"]);
    s.run("check b.zip --include *.gml").exits(1).says("no file that --include names");
}

#[test]
fn limits_on_depth_and_on_a_decoders_memory_are_named() {
    let s = Sandbox::sqlite();
    let nested = |levels: usize| (1..levels).fold(zip(&[("a.xml", log("1"))]), |inner, _| zip(&[("a.zip", inner)]));
    s.write("a.zip", nested(4)).run("check a.zip").succeeds();
    s.write("a.zip", nested(5)).run("check a.zip").exits(1).says("depth limit of 4");
    s.write("a.gz", gzip(gzip(gzip(log("1"))))).run("check a.gz").exits(1).says("limit of 2");
    // The byte after the frame's flags gives its window, here 2 GiB.
    let mut wide = zstd(log("1"));
    wide[5] = 21 << 3;
    s.write("a.zst", wide).run("check a.zst").exits(1).says("limit of 256 MiB");
}

#[test]
fn bad_member_fails_alone_under_each_member() {
    on_each_engine(|s| {
        let members = [("../../1.xml", log("1")), ("2.xml", "<log><e".to_owned()), ("3.xml", log("3"))];
        s.write("a.zip", zip(&members)).run("load a.zip").exits(1).says("a.zip/2.xml").says("--each-member");
        assert!(ids(s).is_empty());
        let outcome = s.run("load a.zip --each-member --json");
        outcome.exits(1).reports("files.1.path", "a.zip/2.xml").reports("files.2.status", "loaded");
        assert_eq!(ids(s), ["1", "3"]);
        assert!(!s.path("../../1.xml").exists());
    });
}

#[test]
fn watcher_files_an_archive_away_once_all_its_members_are_dealt_with() {
    let s = Sandbox::sqlite();
    s.write("in/a.zip", zip(&[("1.xml", "<log".to_owned()), ("2.xml", log("2"))]));
    s.write("in/b.zip", zip(&[("3.xml", log("3")), ("4.xml", log("4"))])).write("in/c.xml", log("5"));
    s.run("watch in --once --settle 0 --each-member").exits(1);
    assert_eq!(ids(&s), ["2", "3", "4", "5"]);
    assert!(s.path("in/failed/a.zip").exists() && s.path("in/done/b.zip").exists() && s.path("in/done/c.xml").exists());
    assert!(std::fs::read_to_string(s.path("in/failed/a.zip.errors.txt")).unwrap().contains("a.zip/1.xml:1"));
}

#[test]
fn init_goes_by_the_good_members() {
    let s = Sandbox::sqlite();
    s.write("a.tgz", gzip(tar(&[("1.xml", "<log".to_owned()), ("2.xml", log("2"))])));
    s.run("init a.tgz --each-member --out feed").succeeds().says("a.tgz/1.xml");
    s.run("load a.tgz --feed feed/feed.toml").exits(1);
    assert_eq!(s.rows("select e_id from log"), ["2"]);
}

#[test]
fn white_space_after_compressed_data_is_ignored_but_other_data_is_not() {
    let s = Sandbox::sqlite();
    for (index, compress) in COMPRESSORS.iter().enumerate() {
        let halves = [compress("<log>"), compress(&format!("<e id='{index}'/></log>"))];
        let padded = [&halves[0][..], b"\n", &halves[1], b"\r\n \t\0\n"].concat();
        s.write("a", [&padded[..], b"<log/>"].concat()).run("load a").exits(1).says("cut off or corrupt");
        s.write("a", padded).run("load a").succeeds();
    }
    let archives = [gzip(tar(&[("a.xml", log("4"))])), tar(&[("a.xml", log("5"))]), zip(&[("a.xml", log("6"))])];
    for archive in archives {
        s.write("a", [&archive[..], b"\r\n"].concat()).run("load a").succeeds();
    }
    assert_eq!(ids(&s), ["0", "1", "2", "3", "4", "5", "6"]);
}

#[test]
fn only_the_last_version_of_a_tar_member_loads() {
    let members = [("a.xml", "<log".to_owned()), ("b.xml", log("b")), ("a.xml", log("a2")), ("./a.xml", log("a3"))];
    let updated = tar(&members);
    for bytes in [updated.clone(), gzip(&updated), zip(&[("inner.tar", &updated)]), tar(&[("inner.tar", &updated)])] {
        for input in ["a.bin", "a.bin --each-member", "-", "- --each-member"] {
            let s = Sandbox::sqlite();
            let outcome = s.write("a.bin", &bytes).run_with(&format!("load {input}"), |run| run.write_stdin(&*bytes));
            outcome.succeeds().says("only the last is read").says("a.xml");
            assert_eq!(ids(&s), ["b", "a3"], "{input}");
        }
    }
}

#[test]
fn tar_members_are_told_apart_as_unpacking_would() {
    let mut archive = ::tar::Builder::new(Vec::new());
    let mut append = |name: &[u8], kind: ::tar::EntryType, content: &str| {
        let mut header = ::tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name);
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        if !kind.is_file() {
            header.set_link_name("twice.xml").unwrap();
        }
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    };
    append(b"twice.xml", ::tar::EntryType::Regular, &log("twice"));
    append(b"twice.xml", ::tar::EntryType::Link, "");
    append(b"\xE4.xml", ::tar::EntryType::Regular, &log("ae"));
    append(b"\xF6.xml", ::tar::EntryType::Regular, &log("oe"));
    append(b"./d//e.xml", ::tar::EntryType::Regular, &log("old"));
    append(b"d/e.xml", ::tar::EntryType::Regular, &log("new"));
    let s = Sandbox::sqlite();
    s.write("a.tar", archive.into_inner().unwrap()).run("load a.tar").succeeds();
    assert_eq!(ids(&s), ["twice", "ae", "oe", "new"]);
}
