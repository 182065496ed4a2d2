//! Logins that are refused, or that do not see all that an undo would reach.

use super::mysql_server::MysqlServer;
use super::server::Server;
use crate::harness::{Outcome, Sandbox};
use crate::plans::{item_feed, list};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\n";

fn load(s: &Sandbox, url: &str, item: &str) -> Outcome {
    s.write("a.xml", list(&[item])).run(&format!("load a.xml --feed feed.toml --db {url}"))
}

/// Runs `test` with the URL of the login `etl`, which owns nothing yet.
fn with_postgres_login(test: impl FnOnce(&Sandbox, &Server, &str)) {
    let Some(server) = Server::new() else { return };
    server.query(&format!(
        "create role etl login password '{}'; grant create on schema public to etl;
         alter default privileges grant all on tables to etl",
        server.password
    ));
    let s = Sandbox::sqlite();
    item_feed(&s, UPSERT);
    test(&s, &server, &server.url("require").replace("tester", "etl"));
}

#[test]
fn wrong_password_on_postgres_is_wrong_usage() {
    with_postgres_login(|s, server, url| {
        let wrong = url.replace(&server.password, "made-up");
        load(s, &wrong, "k='a'").exits(2).says("password authentication failed").never_says("made-up");
        s.write("feed.toml", "[tables.t]\nsource_table = 't'\nmode = 'replace'");
        s.run(&format!("sync --feed feed.toml --source {wrong}")).exits(2).never_says("made-up");
    });
}

#[test]
fn cascade_to_rows_that_row_security_hides_is_found() {
    with_postgres_login(|s, server, url| {
        server.query(
            "create table item (k text primary key); create table sale (k text references item on delete cascade);
             alter table sale enable row level security",
        );
        ["k='a'", "k='b'"].into_iter().for_each(|item| _ = load(s, url, item).succeeds());
        server.query("insert into sale values ('a')");
        s.run(&format!("undo 2 --db {url}")).succeeds();
        s.run(&format!("undo 1 --db {url}")).exits(2).says("1 row of sale refers");
        assert_eq!(server.query("select count(*) from sale"), "1");
    });
}

#[test]
fn undo_that_a_policy_limits_is_refused() {
    with_postgres_login(|s, server, url| {
        server.query("create table item (k text primary key, n text)");
        ["k='a' n='1'", "k='a' n='2'"].into_iter().for_each(|item| _ = load(s, url, item).succeeds());
        let undo = |arguments: &str| s.run(&format!("undo {arguments} --db {url}"));
        server.query("alter table item enable row level security; create policy see on item for select using (true)");
        undo("2").exits(2).says("keeps 1 row of item from being restored");
        server.query("create policy change on item for update using (true)");
        undo("2").succeeds();
        undo("1").exits(2).says("keeps 1 row of item from being removed");
        server.query("drop policy see on item");
        undo("1 --force").exits(2).says("1 of the rows that it added to item cannot be found");
        assert_eq!(server.query("select k, n from item"), "a|1");
    });
}

#[test]
fn mysql_login_is_refused_a_wrong_password_and_a_cascade_that_it_cannot_see() {
    let Some(server) = MysqlServer::new() else { return };
    for statement in [
        "create user etl@localhost identified by 'right'",
        "grant select, insert, update, delete, create, alter, index, drop, references on sales.* to etl@localhost",
        "create table item (k varchar(5) primary key, boss varchar(5), foreign key (boss) references item (k) on delete cascade)",
        "create table note (k varchar(5), foreign key (k) references item (k) on delete set null)",
        "create database other",
    ] {
        server.sql(statement);
    }
    let s = &Sandbox::sqlite();
    item_feed(s, UPSERT);
    let url = server.url().replace("root@", "etl:right@");
    load(s, &url.replace("right", "made-up"), "k='a'").exits(2).says("Access denied").never_says("made-up");
    ["k='a'", "k='b'"].into_iter().for_each(|item| _ = load(s, &url, item).succeeds());
    s.run(&format!("undo 2 --db {url}")).succeeds();
    if !server.is_mariadb {
        return;
    }
    server.sql("grant trigger on sales.* to etl@localhost");
    server.sql("create table audit (k varchar(5))");
    server.sql("create trigger audit after delete on item for each row insert into audit values (old.k)");
    load(s, &url, "k='c'").succeeds();
    s.run(&format!("undo 3 --db {url}")).succeeds().says("triggers");
    server.sql("create table other.sale (k varchar(5), foreign key (k) references sales.item (k) on delete cascade on update cascade)");
    server.sql("insert into other.sale values ('a')");
    s.run(&format!("undo 1 --db {url}")).exits(2).says("tables that this login cannot see");
    s.run(&format!("undo 1 --db {}", server.url())).exits(2).says("1 row of sale refers");
    server.sql("delete from other.sale");
    server.sql("grant select, references on *.* to etl@localhost");
    s.run(&format!("undo 1 --db {url}")).succeeds();
}
