//! The built-in feeds.

use crate::harness::{Sandbox, on_each_engine, sample};

const PRESETS: [&str; 5] = ["camt", "einvoice", "pubmed", "dmarc", "junit"];

fn run_on_samples(s: &Sandbox, command: &str, preset: &str) {
    let folder = format!("{}/samples/{preset}", env!("CARGO_MANIFEST_DIR"));
    s.run_with(command, |own| own.arg(folder)).succeeds();
}

#[test]
fn preset_that_is_written_out_gives_the_same_tables() {
    let s = &Sandbox::sqlite();
    for preset in PRESETS {
        s.run(&format!("init --preset {preset} --out {preset} --unmapped ignore --empty-as-null")).succeeds();
        run_on_samples(s, &format!("replay --feed {preset}/feed.toml"), preset);
    }
}

#[test]
fn all_share_a_database_and_documents_that_are_sent_again_add_no_rows() {
    on_each_engine(|s| {
        PRESETS.iter().for_each(|preset| run_on_samples(s, &format!("load --preset {preset}"), preset));
        let counts = || s.tables().into_iter().map(|table| (s.count(&table), table)).collect::<Vec<_>>();
        let before = counts();
        PRESETS[..4].iter().for_each(|preset| run_on_samples(s, &format!("load --force --preset {preset}"), preset));
        assert_eq!(counts(), before);
        assert_eq!([s.count("statement"), s.count("party"), s.count("invoice"), s.count("article")], [3, 2, 3, 2]);
    });
}

#[test]
fn invoice_of_another_seller_or_year_does_not_replace_one_with_its_number() {
    let (s, xml) = (&Sandbox::sqlite(), sample("samples/einvoice/1-ubl-invoice.xml"));
    s.write("in/1.xml", &xml)
        .write("in/2.xml", xml.replace("FR00111", "FR00222"))
        .write("in/3.xml", xml.replace("2026", "2027"));
    s.write("in/4.xml", xml.replace("238.00", "240.00")).run("load in --preset einvoice").succeeds();
    assert_eq!(s.rows("select payable_amount from invoice order by _id"), ["240", "238", "238"]);
}

#[test]
fn preset_is_refused_beside_tables() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "preset = 'camt'\n[tables.t]\nfrom = '/r'").write("a.xml", "<r/>");
    s.run("check a.xml --feed feed.toml").exits(2).says("feed.toml:2").says("init --preset");
    s.run("check a.xml --preset camt").exits(1).says("<Document>");
}
