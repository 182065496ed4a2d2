//! A database of release 0.2, with journals, presets, inferred tables and staged logs.

use super::{main_rows, restore_dump};
use crate::harness::{Sandbox, on_each_engine};

const STATEMENTS: &str = "statement-iban.xml statement-other.xml statement-no-bank.xml";
const INVOICES: &str = "invoice.xml invoice-self-billed.xml invoice-502.xml";

/// Leaves out the files of the staged loads, since a merge must not need them.
fn restore(s: &Sandbox) {
    restore_dump(s, "v2");
    for staged in ["day4.xml", "invoice-staged.xml", "trips2.xml", "visits2.xml"] {
        std::fs::rename(s.path(staged), s.path(&format!("later-{staged}"))).unwrap();
    }
}

#[test]
fn ledger_opens_and_changes_no_row() {
    on_each_engine(|s| {
        restore(s);
        let before = main_rows(s);
        s.run("status --json").succeeds().reports("waiting", 4);
        s.run("export --out lake --json").succeeds().reports("tables.visit.inserted", 1).never_says("no longer fits");
        assert_eq!(main_rows(s), before);
    });
}

#[test]
fn dry_run_leaves_the_ledger_to_the_old_release() {
    on_each_engine(|s| {
        restore(s);
        s.write("t.toml", "name = 'new'\ntables.mine = { from = '/r', columns.n = '@n' }").write("r.xml", "<r n='1'/>");
        s.sql("create table mine (n integer)");
        s.run("load r.xml --feed t.toml --dry-run --json").succeeds().reports("tables.mine.inserted", 1);
        assert_eq!(s.rows("select max(version) from xmlstage_migrations"), ["3"]);
        s.run("load r.xml --feed t.toml").succeeds();
        assert_eq!(s.rows("select n from mine"), ["1"]);
    });
}

#[test]
fn staged_logs_merge_and_stored_checksums_still_match() {
    on_each_engine(|s| {
        restore(s);
        let merged = s.run("merge --json");
        merged.succeeds().reports("tables.item.unchanged", 2).reports("tables.item.inserted", 1);
        merged.reports("tables.item.updated", 0).reports("tables.part.unchanged", 2);
        merged.reports("tables.visit.unchanged", 1).reports("tables.visit.inserted", 1);
        merged.reports("tables.invoice.inserted", 1).reports("tables.party.inserted", 0);
        assert_eq!(s.rows("select seq from event order by seq"), ["1", "2", "3", "4"]);
        assert_eq!(
            s.rows("select \"no\", \"day\", seen, fee from visit order by 1"),
            ["1|2026-04-01|2026-04-01 08:00:00|9.9", "2|1999-12-31|2026-04-01 22:30:00|0.05"]
        );
        let again = s.run("load later-day4.xml --feed shop.toml --force --json");
        again.succeeds().reports("tables.item.unchanged", 3).reports("tables.item.updated", 0);
    });
}

#[test]
fn journal_of_own_tables_is_shown_and_undone() {
    on_each_engine(|s| {
        restore(s);
        let diff = s.run("diff 2 --json");
        diff.succeeds().reports("tables.item.updated", 1).reports("tables.item.deleted", 1).says("9.9").says("10.5");
        s.run("discard 13").succeeds();
        s.run("undo 2").succeeds();
        let live = "select sku, price from item where _deleted_at is null order by sku";
        assert_eq!(s.rows(live), ["a|9.9", "b|0.1234567890123456789", "gone|1"]);
        assert_eq!(s.rows("select name from part"), ["lid"]);
        assert_eq!(s.count("item_history"), 3);

        // The checksums and the watermark are back too.
        let again = s.run("load day2.xml --feed shop.toml --json");
        again.succeeds().reports("tables.item.unchanged", 1).reports("tables.item.updated", 1);
        assert_eq!(s.rows("select seq from event order by seq"), ["1", "2", "3"]);
    });
}

#[test]
fn journal_of_a_table_of_the_user_is_shown_and_undone() {
    on_each_engine(|s| {
        restore(s);
        s.run("diff 4 --json").succeeds().reports("change_count", 3);
        s.run("undo 4").succeeds();
        assert_eq!(s.rows("select * from stock order by code"), ["a|1|by hand", "b|2|by hand", "c|3|by hand"]);
    });
}

#[test]
fn new_load_and_one_of_the_release_are_undone_together() {
    on_each_engine(|s| {
        restore(s);
        s.write("stock3.xml", "<stock><bin code='a' amount='100'/><bin code='d' amount='4'/></stock>");
        s.run("load stock3.xml --feed stock.toml").succeeds();
        s.run("undo 4 --and-later").succeeds();
        assert_eq!(s.rows("select * from stock order by code"), ["a|1|by hand", "b|2|by hand", "c|3|by hand"]);
    });
}

#[test]
fn statements_are_known_again() {
    on_each_engine(|s| {
        restore(s);
        let stored = "select s._id, statement_id, e.amount from statement s join entry e on e._parent_id = s._id";
        let before = s.rows(&format!("{stored} order by 1"));
        assert_eq!(before.len(), 3);
        s.run(&format!("load {STATEMENTS} --preset camt")).succeeds();
        s.run(&format!("load {STATEMENTS} --preset camt --force")).succeeds();
        assert_eq!(s.rows(&format!("{stored} order by 1")), before);
        assert_eq!([s.count("statement"), s.count("balance"), s.count("entry_transaction")], [3, 3, 3]);
    });
}

#[test]
fn invoices_are_known_again_also_one_that_was_left_staged() {
    on_each_engine(|s| {
        restore(s);
        s.run(&format!("load {INVOICES} later-invoice-staged.xml --preset einvoice --force")).succeeds();
        assert_eq!(
            s.rows("select number, payable_amount from invoice order by 1"),
            ["C-1|20", "R-1|100", "SB-1|250", "SB-2|75"]
        );
        assert_eq!([s.count("invoice_line"), s.count("party")], [4, 3]);
    });
}

#[test]
fn loads_of_a_preset_are_undone() {
    on_each_engine(|s| {
        restore(s);
        s.run("undo 6 --and-later").succeeds();
        assert_eq!(s.rows("select statement_id from statement"), ["S1"]);
        assert_eq!(s.rows("select amount from entry"), ["12.5"]);
    });
}

#[test]
fn inferred_feed_keeps_its_tables_and_gains_companions() {
    on_each_engine(|s| {
        restore(s);
        s.run("merge --name trips").succeeds();
        let tables = s.main_tables();
        let trips = "<trip no='7' km=' '><driver/><stops><stop>1</stop></stops></trip><fuel>5</fuel><trip no='8'/>";
        s.write("more.xml", format!("<trips>{trips}</trips>"))
            .run("load more.xml --infer")
            .succeeds()
            .never_says("warning");
        assert_eq!(s.main_tables(), tables);
        assert_eq!(s.rows("select km, driver, stops_stop from trip where km_empty is not null"), ["NULL||1"]);
    });
}

#[test]
fn inferred_tables_keep_their_types_and_can_be_widened() {
    on_each_engine(|s| {
        restore(s);
        let declared = s.declared("trip");
        s.run("merge --name trips").succeeds();
        assert_eq!(s.declared("trip"), declared);
        s.run("load trips3.xml --infer").succeeds();
        assert_eq!(
            s.rows("select \"no\", \"day\", km, driver_name from trip order by _id"),
            [
                "1|2026-04-01|12.5|Ana",
                "2|2026-04-02|7|Bo",
                "3|2026-04-03|1.25|Cy",
                "4|2026-04-04|3|NULL",
                "5a|2026-04-05|2|NULL",
                "6|2026-04-06|9|NULL"
            ]
        );
    });
}
