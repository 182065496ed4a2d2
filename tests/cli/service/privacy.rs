//! A PostgreSQL role that may not read a table reads none of its values through xmlstage's own tables.

use super::server::Server;
use crate::harness::{Outcome, Sandbox};

const FEED: &str = "name = 'hr'\nrecord = '/r/p'\non_error = 'reject-record'
    [tables.staff]\nfrom = '/r/p'\nmode = 'upsert'\nkey = 'id'\nhistory = true
    columns = { id = { path = '@id', type = 'integer' }, name = '@name' }";

struct Setup {
    sandbox: Sandbox,
    server: Server,
}

impl Setup {
    /// With the logins `analyst`, `first` and `second`, and the tester's table `staff`.
    fn new() -> Option<Self> {
        let server = Server::new()?;
        for role in ["analyst", "first", "second"] {
            server.query(&format!("create role {role} login password '{}'", server.password));
        }
        server.query(
            "grant create on schema public to first, second; create table staff (id integer primary key, name text);
             insert into staff values (1, 'secret-0'); grant all on staff to first",
        );
        let sandbox = Sandbox::sqlite();
        sandbox.write("feed.toml", FEED);
        for day in 1..=3 {
            sandbox.write(
                &format!("{day}.xml"),
                format!("<r><p id='1' name='secret-{day}'/><p id='secret' name='x'/></r>"),
            );
        }
        Some(Self { sandbox, server })
    }

    fn run(&self, login: &str, command: &str) -> Outcome {
        self.sandbox.run(&format!("{command} --db {}", self.server.url("require").replace("tester", login)))
    }

    /// The columns that a role can read and that hold a secret, as text or as bytes.
    fn leaks(&self, role: &str) -> String {
        self.server.query(&format!(
            "select string_agg(relname || '.' || attname, ' ') from pg_class c join pg_attribute on attrelid = c.oid
             where case when relkind = 'r' and relnamespace = 'public'::regnamespace and attnum > 0 then
               has_column_privilege('{role}', c.oid, attnum, 'select') and query_to_xml(
               format('select %I::text from %s', attname, c.oid::regclass), false, false, '')::text ~ 'secret|736563726574' end"
        ))
    }
}

#[test]
fn default_privileges_reach_no_copy() {
    for (privileges, role) in [("select", "analyst"), ("all", "analyst"), ("select", "public"), ("all", "second")] {
        let Some(setup) = Setup::new() else { return };
        setup.server.query(&format!("alter default privileges for role first grant {privileges} on tables to {role}"));
        setup.run("first", "stage 1.xml --feed feed.toml").says("staged");
        assert_eq!(setup.leaks(role), "");
        setup.run("first", "merge").exits(3);
        setup.run("first", "load 2.xml --feed feed.toml").exits(3);
        assert_ne!(setup.leaks("first"), "");
        assert_eq!(setup.leaks(role), "");
        let lineage = format!("select has_column_privilege('{role}', 'xmlstage_loads', 'file_name', 'select')");
        assert_eq!(setup.server.query(&lineage), "t");
        setup.run("first", "undo 2").succeeds();
    }
}

#[test]
fn existing_grant_stays_only_while_its_role_reads_the_main_tables() {
    let Some(setup) = Setup::new() else { return };
    setup.run("first", "load 1.xml --feed feed.toml").exits(3);
    setup.server.query("grant select on all tables in schema public to analyst");
    setup.run("first", "load 2.xml --feed feed.toml").exits(3).never_says("has lost");
    setup.run("analyst", "status").succeeds();
    setup.server.query("revoke select on staff, staff_history from analyst");
    setup.run("first", "status").succeeds().says("the role analyst may not read public.staff");
    assert_eq!(setup.leaks("analyst"), "");
}

#[test]
fn copies_stay_private_when_a_main_table_of_ours_is_closed_later() {
    let Some(setup) = Setup::new() else { return };
    setup.server.query("alter default privileges for role first grant select on tables to analyst");
    setup.run("first", "load 1.xml").succeeds();
    assert_eq!(setup.leaks("analyst").split(' ').filter(|column| column.starts_with("p.")).count(), 2);
    setup.server.query("revoke select on p from analyst");
    assert_eq!(setup.leaks("analyst"), "");
}

#[test]
fn second_login_that_reads_the_tables_merges_and_undoes() {
    let Some(setup) = Setup::new() else { return };
    setup.server.query(
        "grant all on staff to second; alter default privileges for role first grant all on tables to second;
         alter default privileges for role second grant all on tables to first",
    );
    setup.run("first", "load 1.xml --feed feed.toml").exits(3).never_says("has lost");
    setup.run("first", "stage 2.xml --feed feed.toml").says("staged");
    setup.run("second", "merge").exits(3);
    setup.run("second", "load 3.xml --feed feed.toml").exits(3);
    setup.run("second", "undo 2 --and-later").succeeds();
    assert_eq!(setup.server.query("select name from staff"), "secret-1");
}

#[test]
fn login_that_was_given_the_ledger_goes_on_loading_its_own_feed() {
    let Some(setup) = Setup::new() else { return };
    setup.run("first", "load 1.xml --feed feed.toml").exits(3);
    setup.server.query("grant all on all tables in schema public to second; revoke all on staff from second");
    setup.run("first", "load 2.xml --feed feed.toml").exits(3);
    assert!(!setup.leaks("second").contains("stg_") && !setup.leaks("second").contains("xmlstage_undo_"));
    setup.sandbox.write("other.xml", "<other n='1'/>");
    setup.run("second", "load other.xml").succeeds();
}

#[test]
fn row_security_behind_a_view_keeps_the_copies_private() {
    let Some(setup) = Setup::new() else { return };
    // Views have had this option since PostgreSQL 15.
    if setup.server.query("select current_setting('server_version_num')::int < 150000") == "t" {
        return;
    }
    setup.server.query(
        "alter table staff rename to people; alter table people enable row level security;
         create policy loader on people to first using (true);
         create view staff with (security_invoker) as select * from people; grant all on staff to first",
    );
    setup.sandbox.write("feed.toml", FEED.replace("history = true", ""));
    setup.run("first", "load 1.xml --feed feed.toml").exits(3);
    setup.server.query("grant select on all tables in schema public to analyst");
    setup.run("first", "load 2.xml --feed feed.toml").exits(3);
    assert_eq!(setup.server.query("select has_table_privilege('analyst', 'xmlstage_rejects', 'select')"), "f");
}
