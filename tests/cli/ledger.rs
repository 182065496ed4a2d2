//! Loads and their states: repeats, the two phases apart, and the life of staged rows.

use crate::harness::{Sandbox, on_each_engine, sample};

#[test]
fn repeated_content_is_skipped_under_any_name_until_forced() {
    on_each_engine(|s| {
        s.with_samples().write("copy.xml", sample("samples/staff/staff.xml"));
        let run = s.run("load staff.xml copy.xml --json");
        run.succeeds().reports("files.1.status", "skipped").reports("files.1.load_id", 1);
        s.run("load copy.xml --json").succeeds().reports("files.0.status", "skipped");
        assert_eq!(s.count("employee"), 3);
        s.run("load copy.xml --force --json").succeeds().reports("files.0.status", "loaded");
        assert_eq!(s.count("employee"), 6);
    });
}

#[test]
fn failed_file_is_no_repeat() {
    on_each_engine(|s| {
        s.write("a.xml", b"<r>caf\xe9</r>").run("load a.xml").exits(1);
        s.run("load a.xml --encoding latin1 --json").succeeds().reports("files.0.status", "loaded");
    });
}

#[test]
fn merge_needs_no_file_and_no_flag() {
    on_each_engine(|s| {
        s.with_samples();
        for day in ["day1.xml", "day2.xml"] {
            s.run(&format!("stage {day} --xsd orders.xsd --prefix v_ --json"))
                .succeeds()
                .reports("files.0.status", "staged");
            std::fs::remove_file(s.path(day)).unwrap();
        }
        std::fs::remove_file(s.path("orders.xsd")).unwrap();
        assert_eq!(s.count("v_order"), 0);
        s.run("status --json").succeeds().reports("waiting", 2);
        s.run("merge --json").succeeds().reports("tables.v_order.inserted", 6);
        s.run("merge").succeeds().says("nothing to do");
        assert_eq!(s.rows("select count(ship_to_city) from v_order"), ["6"]);
        s.run("status --json").succeeds().reports("waiting", 0).reports("loads.0.status", "loaded");
    });
}

#[test]
fn load_merges_what_was_staged_before_it_even_if_its_own_file_is_a_repeat() {
    on_each_engine(|s| {
        s.with_samples().run("stage staff.xml").succeeds();
        s.run("load staff.xml --json").succeeds().reports("files.0.status", "skipped");
        assert_eq!(s.count("employee"), 3);
    });
}

#[test]
fn merge_by_name_leaves_other_feeds_staged() {
    on_each_engine(|s| {
        s.with_samples().run("stage staff.xml").succeeds();
        s.run("stage day1.xml").succeeds();
        s.run("merge --name orders").succeeds();
        assert_eq!((s.count("order"), s.count("employee")), (3, 0));
    });
}

#[test]
fn staging_holds_the_unmerged_loads_and_the_latest_run() {
    on_each_engine(|s| {
        for n in 1..=4 {
            s.write(&format!("{n}.xml"), format!(r#"<r n="{n}"/>"#));
        }
        let staged_after = |arguments| {
            s.run(arguments).succeeds();
            s.rows("select n from stg_r order by n")
        };
        assert_eq!(staged_after("load 1.xml 2.xml"), ["1", "2"]);
        assert_eq!(staged_after("load 1.xml"), ["1", "2"]);
        assert_eq!(staged_after("stage 3.xml"), ["3"]);
        assert_eq!(staged_after("stage 4.xml"), ["3", "4"]);
    });
}

#[test]
fn load_whose_staged_rows_are_missing_fails_and_can_be_loaded_again() {
    on_each_engine(|s| {
        s.with_samples().run("stage staff.xml").succeeds();
        s.sql("delete from stg_skill where name = 'customs'");
        s.run("merge --json").exits(1).reports("files.0.status", "failed").says("stg_skill");
        assert_eq!(s.count("employee"), 0);
        s.run("load staff.xml").succeeds();
        assert_eq!((s.count("employee"), s.count("skill")), (3, 3));
    });
}

#[test]
fn database_from_a_newer_release_is_refused() {
    on_each_engine(|s| {
        s.with_samples().run("load day1.xml").succeeds();
        s.sql("insert into xmlstage_migrations (version, applied_at) values (9999, '2030-01-01 00:00:00')");
        for command in ["load day2.xml", "merge", "status"] {
            s.run(command).exits(2).says("newer");
        }
        assert_eq!(s.count("order"), 3);
    });
}

#[test]
fn status_makes_no_database() {
    let s = Sandbox::sqlite();
    s.run("status").succeeds().says("nothing has been loaded");
    assert!(!s.path("test.db").exists());
}

#[test]
fn feed_that_had_an_xsd_refuses_a_run_without_it() {
    on_each_engine(|s| {
        s.with_samples().run("load day1.xml --xsd orders.xsd").succeeds();
        s.run("load day2.xml").exits(2).says("--xsd");
        assert_eq!(s.count("order"), 3);
    });
}
