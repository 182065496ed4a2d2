//! Large packed files are decompressed on a thread of their own.

use crate::harness::{Sandbox, pack};

/// Over 128 KiB however it is packed.
fn document() -> String {
    let rows = (0..6000_u32).map(|seed| format!("<i>{}</i>\n", blake3::hash(&seed.to_le_bytes())));
    format!("<r>{}</r>", rows.collect::<String>())
}

fn packed() -> [(&'static str, Vec<u8>); 3] {
    let members = [("a.xml", document())];
    [
        ("a.xml.gz", pack::gzip(document())),
        ("a.zip", pack::zip(&members)),
        ("a.tar.zst", pack::zstd(pack::tar(&members))),
    ]
}

#[test]
fn they_give_every_value() {
    for (name, bytes) in packed() {
        let s = Sandbox::sqlite();
        s.write(name, bytes).run(&format!("load {name} --threads 2")).succeeds();
        assert_eq!(s.count("i"), 6000);
    }
}

#[test]
fn damage_is_told_as_on_one_thread() {
    for (name, mut bytes) in packed() {
        let place = bytes.len() * 3 / 4;
        bytes[place..place + 64].fill(0xFF);
        let s = Sandbox::sqlite();
        s.write(name, bytes);
        let [one, two] =
            [1, 2].map(|threads| s.run(&format!("check {name} --threads {threads} --json")).exits(1).json());
        assert_eq!(one["files"][0]["problems"], two["files"][0]["problems"], "{name}");
    }
}
