//! PostgreSQL as people run it: behind PgBouncer, on a socket, with a publication, a policy or an old certificate.

use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::drop_folder::log;
use super::server::{Server, free_port, output};
use crate::harness::{Sandbox, leave_out};

fn with_server(test: impl FnOnce(&Sandbox, &Server)) {
    if let Some(server) = Server::new() {
        test(&Sandbox::sqlite(), &server);
    }
}

const FEED: &str =
    "[tables.t]\nfrom = '/log/entry'\nmode = 'upsert'\nkey = 'id'\ndelete_missing = 'hard'\nhistory = true\n";

/// Killed when dropped.
struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn pgbouncer_in_session_mode_needs_no_setting() {
    with_server(|s, server| {
        let places = ["/usr/sbin/pgbouncer", "/usr/bin/pgbouncer", "/usr/local/bin/pgbouncer"].map(Path::new);
        let Some(program) = places.into_iter().find(|path| path.exists()) else {
            return leave_out("PgBouncer, which was not found");
        };
        let port = free_port();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\npool_mode = session\nauth_type = scram-sha-256\nauth_file = users\nserver_tls_sslmode = require\n",
            server.port
        );
        fs::write(server.path("pgbouncer.ini"), settings).unwrap();
        fs::write(server.path("users"), format!("\"tester\" \"{}\"\n", server.password)).unwrap();
        let _pooler = Pooler(server.command(program, "pgbouncer.ini").stderr(Stdio::null()).spawn().unwrap());
        let is_listening = |_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        };
        assert!((0..300).any(is_listening), "PgBouncer does not start");

        let url = format!("postgres://tester:{}@127.0.0.1:{port}/postgres", server.password);
        s.write("feed.toml", FEED).write("1.xml", log(0..5)).write("2.xml", log(1..7));
        for file in ["1.xml", "2.xml"] {
            s.run(&format!("load {file} --feed feed.toml --db {url}")).succeeds();
        }
        assert_eq!(server.query("select count(*), min(id) from t"), "6|1");
    });
}

#[test]
fn url_may_have_a_login_and_a_socket_but_no_host() {
    with_server(|s, server| {
        let url = format!(
            "postgres://tester:{}@/postgres?host={}&port={}",
            server.password,
            server.path("").display(),
            server.port
        );
        s.write("1.xml", log(0..5)).run(&format!("load 1.xml --db {url}")).succeeds().never_says("warning");
        assert_eq!(server.query("select count(*) from entry"), "5");
        server.crash();
        s.run(&format!("status --db {url}")).exits(4).never_says(&server.password);
    });
}

#[test]
fn publication_of_all_tables_stops_no_update_or_delete() {
    with_server(|s, server| {
        let run = |command: &str| s.run(&format!("{command} --db {}", server.url("require")));
        s.write("feed.toml", FEED)
            .write("1.xml", log(0..5))
            .write("2.xml", log(1..7))
            .write("bad.xml", "<log><entry id='1'/>");
        run("load 1.xml --feed feed.toml").succeeds();
        server.query("create publication everything for all tables");
        s.write(
            "feed.toml",
            format!("{FEED}chunk_rows = 2\n[tables.part]\nfrom = '/log/entry/part'\nparent = 't'\ncolumns.n = '@n'"),
        );
        run("stage 2.xml --feed feed.toml").succeeds();
        run("load bad.xml 1.xml --force --feed feed.toml").exits(1);
        assert_eq!(server.query("select count(*), max(id) from t"), "5|4");
        assert_eq!(server.query("select count(*) from t_history where _valid_to is not null"), "3");
    });
}

#[test]
fn policy_fails_a_file_or_is_warned_of_and_a_missing_privilege_is_the_set_ups_fault() {
    with_server(|s, server| {
        server.query(&format!(
            "create role etl login password '{}'; grant create on schema public to etl;
             create table t (id integer primary key); insert into t values (50); alter table t enable row level security;
             create policy see on t for select using (true); create policy put on t for insert with check (id < 10);
             grant select on t to etl",
            server.password
        ));
        let url = server.url("require").replace("tester", "etl");
        let load = |ids: &[usize]| {
            s.write("a.xml", log(ids.iter().copied())).run(&format!("load a.xml --feed feed.toml --db {url}"))
        };
        s.write("feed.toml", FEED.replace("history = true", ""));
        load(&[1]).exits(2).says("permission denied");
        server.query("grant all on t to etl");
        load(&[1, 11]).exits(1).says("/log/entry: the database says: new row violates row-level security policy");
        load(&[1]).succeeds().says("did not delete 1 row");
        assert_eq!(server.query("select count(*) from xmlstage_loads where status = 'staged'"), "0");
    });
}

#[test]
fn certificate_of_version_one_gets_advice() {
    with_server(|s, server| {
        // Recent releases of OpenSSL add extensions, and so write version 3, unless they are told not to.
        let help = server.command(Path::new("openssl"), "req -help").output().unwrap();
        let can_be_told =
            [help.stdout, help.stderr].iter().any(|text| String::from_utf8_lossy(text).contains("-x509v1"));
        let form = if can_be_told { "-x509v1" } else { "-x509" };
        let arguments = format!(
            "req {form} -config /dev/null -key data/server.key -days 2 -subj /CN=localhost -out data/server.crt"
        );
        output(&mut server.command(Path::new("openssl"), &arguments));
        server.crash();
        server.start();
        s.run(&format!("status --db {}", server.url("require")))
            .exits(2)
            .says("X.509 version 1")
            .says("subjectAltName");
    });
}
