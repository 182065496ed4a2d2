//! A MariaDB or MySQL server of the test's own, for settings that are global. It listens only on a socket in its folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use sqlx::mysql::MySqlConnection;
use sqlx::{AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;

use super::server::output;
use crate::harness::{Engine, leave_out};

/// Killed when dropped.
pub struct MysqlServer {
    process: Child,
    folder: TempDir,
    pub is_mariadb: bool,
}

/// The program that `XMLSTAGE_TEST_MYSQLD` names, or the machine's.
fn find_program() -> Option<PathBuf> {
    let named = std::env::var_os("XMLSTAGE_TEST_MYSQLD").map(PathBuf::from);
    named.or_else(|| {
        ["/usr/sbin/mariadbd", "/usr/sbin/mysqld"].map(PathBuf::from).into_iter().find(|path| path.exists())
    })
}

impl MysqlServer {
    /// Started, with an empty database. `None` if this run leaves MySQL out.
    pub fn new() -> Option<Self> {
        if !Engine::available().contains(&Engine::Mysql) {
            return None;
        }
        let Some(program) = find_program() else {
            leave_out("what needs a MySQL server of its own, since none was found (set XMLSTAGE_TEST_MYSQLD)");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let command = |program: &Path| {
            let mut command = Command::new(program);
            command.arg("--no-defaults").arg(format!("--datadir={}", folder.path().join("data").display()));
            // A server that starts deletes the temporary tables in its tmpdir, also those of another server.
            command.arg(format!("--tmpdir={}", folder.path().display()));
            command.args((folder.path().metadata().unwrap().uid() == 0).then_some("--user=root"));
            command
        };
        let is_mariadb = output(Command::new(&program).arg("--version")).contains("MariaDB");
        if is_mariadb {
            output(
                command(Path::new("mariadb-install-db"))
                    .args(["--auth-root-authentication-method=normal", "--skip-test-db"]),
            );
        } else {
            output(command(&program).arg("--initialize-insecure"));
        }
        let mut start = command(&program);
        start.arg(format!("--socket={}", folder.path().join("socket").display()));
        let process = start.args(["--skip-networking", "--loose-mysqlx=OFF"]).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { process, folder, is_mariadb };
        let is_ready = |_| {
            server
                .run("mysql", "create database sales")
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        };
        assert!((0..900).any(is_ready), "the server does not start");
        Some(server)
    }

    pub fn url(&self) -> String {
        format!("mysql://root@/sales?socket={}", self.folder.path().join("socket").display())
    }

    #[track_caller]
    pub fn sql(&self, statement: &str) {
        self.run("sales", statement).unwrap();
    }

    /// Sets a global variable, if this kind of server has it.
    pub fn try_setting(&self, assignment: &str) -> bool {
        self.run("sales", &format!("set global {assignment}")).is_ok()
    }

    fn run(&self, database: &str, statement: &str) -> sqlx::Result<()> {
        let url = self.url().replace("@/sales", &format!("@localhost/{database}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime
            .block_on(async { MySqlConnection::connect(&url).await?.execute(AssertSqlSafe(statement)).await.map(drop) })
    }
}

impl Drop for MysqlServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
