//! The journal keeps no more than an undo needs, and for no longer than `keep_undo`.

use super::{SNAPSHOT, assert_undone, load_items};
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine};
use crate::plans::item_feed;

fn shadows(s: &Sandbox) -> Vec<String> {
    s.all_tables().into_iter().filter(|name| name.starts_with("xmlstage_undo_")).collect()
}

#[test]
fn update_and_soft_delete_copy_no_column_that_they_do_not_write() {
    on_each_engine(|s| {
        s.script(
            "create table item (k varchar(5) primary key, n integer, salary integer, born timestamp null, _deleted_at timestamp null);
            insert into item values ('a', 1, 9, '1980-01-02 03:04:05', null), ('b', 1, 8, '1990-01-02 03:04:05', null);\n",
        );
        item_feed(s, &SNAPSHOT.replace("hard", "soft"));
        let before = s.contents();
        for (id, flags) in [(1, ""), (2, "--force")] {
            load_items(s, "a2", "").succeeds();
            assert_eq!(
                s.rows(&format!("select count(n), count(salary), count(born) from {}", shadows(s)[0])),
                ["3|0|0"]
            );
            s.run(&format!("undo {id} {flags}")).succeeds();
            s.assert_contents(&before);
        }
    });
}

#[test]
fn column_that_the_feed_no_longer_maps_is_not_copied() {
    on_each_engine(|s| {
        item_feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', n = '@n', former = '@n' }");
        load_items(s, "a1", "").succeeds();
        item_feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', n = '@n' }");
        assert_undone(s, || {
            load_items(s, "a2", "").succeeds();
            assert_eq!(s.rows(&format!("select count(n), count(former) from {}", shadows(s)[0])), ["2|0"]);
            s.run("diff 1 --json").succeeds().reports("changes.0.new", serde_json::json!({"k": "a", "n": "1"}));
        });
    });
}

#[test]
fn time_that_mysql_sets_on_update_is_restored() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table item (k varchar(5) primary key, n integer, changed datetime on update current_timestamp)");
        s.sql("insert into item values ('a', 1, '2020-01-02 03:04:05')");
        item_feed(s, SNAPSHOT);
        assert_undone(s, || _ = load_items(s, "a2", "").succeeds());
    });
}

#[test]
fn any_load_purges_each_feed_by_its_own_keep_undo() {
    on_each_engine(|s| {
        s.write("other.xml", "<other/>").run("load other.xml --keep-undo 0s").succeeds();
        for (feed, keep) in [("brief", "1d"), ("lasting", "36500d")] {
            s.write("feed.toml", format!("name = '{feed}'\n[tables.{feed}]\nfrom = '/list/item'\n{SNAPSHOT}"));
            for items in ["a1", "a2"] {
                load_items(s, items, &format!("--keep-undo {keep}")).succeeds();
            }
        }
        s.sql("update xmlstage_journal set written_at = '2020-01-01 00:00:00'");
        assert_eq!(shadows(s).len(), 2);
        s.run("load other.xml --json").succeeds().reports("files.0.status", "skipped");
        assert_eq!(shadows(s).len(), 1);
        assert_eq!(s.rows("select id from xmlstage_journal order by id"), ["4", "5"]);
    });
}
