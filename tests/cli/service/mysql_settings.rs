//! A MySQL server's global settings change no result.

use super::drop_folder::log;
use super::mysql_server::MysqlServer;
use crate::harness::Sandbox;

#[test]
fn select_limit_sort_length_and_required_primary_keys_lose_no_row() {
    let Some(server) = MysqlServer::new() else { return };
    server.sql("set global sql_select_limit = 2, global max_sort_length = 64");
    assert!(server.try_setting("sql_require_primary_key = on") || server.try_setting("innodb_force_primary_key = on"));
    let s = Sandbox::sqlite();
    let run = |command: &str| s.run(&format!("{command} --json --db {}", server.url()));
    let feed =
        "[tables.t]\nfrom = '/log/entry'\nmode = 'upsert'\nkey = 'id'\ndelete_missing = 'hard'\nhistory = true\n";
    s.write("feed.toml", feed).write("1.xml", log(0..10)).write("2.xml", log(1..15));
    run("load 1.xml --feed feed.toml").succeeds().reports("tables.t.inserted", 10);
    s.write("feed.toml", format!("{feed}chunk_rows = 3"));
    let second = run("load 2.xml --feed feed.toml");
    second.succeeds().reports("tables.t.inserted", 5).reports("tables.t.unchanged", 9).reports("tables.t.deleted", 1);
    run("load 1.xml --name plain --prefix plain_").succeeds().reports("tables.plain_entry.inserted", 10);
    run("status").succeeds().reports("loads.2.file_name", "1.xml");
}
