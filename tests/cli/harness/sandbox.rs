//! A temporary folder and an empty database, with the program pointed at both.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use super::database::{Cells, Database};
use super::{Engine, Outcome};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(300);

/// The variables that could lead the program to a real account.
const CLOUD_PREFIXES: [&str; 6] = ["AWS_", "AZURE_", "GOOGLE_", "SERVICE_ACCOUNT", "XMLSTAGE_SSH", "XMLSTAGE_SFTP_"];
/// Made-up keys and closed ports on loopback, so that no run asks a metadata address for keys, or reaches a real store.
const NO_CLOUD: [(&str, &str); 11] = [
    ("AWS_ACCESS_KEY_ID", "MADEUPKEY"),
    ("AWS_SECRET_ACCESS_KEY", "made-up-secret"),
    ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
    ("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AWS_CONFIG_FILE", "aws-config"),
    ("AWS_SHARED_CREDENTIALS_FILE", "aws-credentials"),
    ("AZURE_STORAGE_CONNECTION_STRING", "AccountName=madeup;AccountKey=bWFkZS11cA==;BlobEndpoint=http://127.0.0.1:1"),
    ("GOOGLE_BEARER_TOKEN", "made-up-token"),
    ("GOOGLE_BASE_URL", "http://127.0.0.1:1"),
    ("NO_PROXY", "127.0.0.1,localhost"),
];

/// Runs `test` once per engine, side by side, each in a sandbox of its own.
pub fn on_each_engine(test: impl Fn(&Sandbox) + Sync) {
    let failed: Vec<&str> = thread::scope(|scope| {
        let test = &test;
        let start = |&engine: &Engine| {
            let thread = thread::Builder::new().name(engine.name().to_owned());
            (engine.name(), thread.spawn_scoped(scope, move || test(&Sandbox::new(engine))).unwrap())
        };
        let runs: Vec<_> = Engine::available().iter().map(start).collect();
        runs.into_iter().filter_map(|(name, run)| run.join().is_err().then_some(name)).collect()
    });
    assert!(failed.is_empty(), "failed on {}", failed.join(", "));
}

/// Runs `test` on one engine, if that takes part.
pub fn on_engine(engine: Engine, test: impl FnOnce(&Sandbox)) {
    if Engine::available().contains(&engine) {
        test(&Sandbox::new(engine));
    }
}

/// The text of a file of this repository, such as `samples/orders/day1.xml`.
pub fn sample(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

pub struct Sandbox {
    pub engine: Engine,
    database: Database,
    folder: TempDir,
    variables: Mutex<Vec<(String, String)>>,
}

impl Sandbox {
    pub fn new(engine: Engine) -> Self {
        Self::with_encoding(engine, "UTF8")
    }

    /// `encoding` is that of a PostgreSQL database.
    pub fn with_encoding(engine: Engine, encoding: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("xmlstage_test_").rand_bytes(12).tempdir().unwrap();
        Self {
            engine,
            database: Database::create(engine, folder.path(), encoding),
            folder,
            variables: Mutex::default(),
        }
    }

    /// For behaviour in which the engine has no part.
    pub fn sqlite() -> Self {
        Self::new(Engine::Sqlite)
    }

    pub fn url(&self) -> &str {
        &self.database.url
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Brings in `orders.xsd`, `day1.xml`, `day2.xml`, `staff.xsd` and `staff.xml`.
    pub fn with_samples(&self) -> &Self {
        let schemas = ["schemas/orders.xsd", "schemas/staff.xsd"];
        let samples = ["samples/orders/day1.xml", "samples/orders/day2.xml", "samples/staff/staff.xml"];
        for path in schemas.into_iter().chain(samples) {
            self.write(path.rsplit('/').next().unwrap(), sample(path));
        }
        self
    }

    /// Runs the program to its end. `arguments` are split at white space.
    pub fn run(&self, arguments: &str) -> Outcome {
        self.run_with(arguments, |command| command)
    }

    /// As [`Self::run`], with standard input, variables or arguments that hold spaces.
    pub fn run_with(
        &self,
        arguments: &str,
        adjust: impl FnOnce(&mut assert_cmd::Command) -> &mut assert_cmd::Command,
    ) -> Outcome {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        Outcome::new(arguments, adjust(&mut command).timeout(PATIENCE).output().unwrap())
    }

    /// Starts the program and does not wait for it.
    pub fn spawn(&self, arguments: &str) -> Running {
        // Files, since a pipe that nobody reads would stall the program.
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = streams.each_ref().map(|file| file.try_clone().unwrap());
        let child = self.command(arguments).stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap();
        Running { child, arguments: arguments.to_owned(), streams }
    }

    /// The program, not yet started, for a test that handles its streams itself.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xmlstage"));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command.env("XMLSTAGE_DB", self.url()).env_remove("XMLSTAGE_SOURCE");
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in names.filter(|name| CLOUD_PREFIXES.iter().any(|prefix| name.starts_with(prefix))) {
            command.env_remove(name);
        }
        command.envs(NO_CLOUD).envs(self.variables.lock().unwrap().iter().cloned());
        command
    }

    /// Sets an environment variable for every later run. An empty value counts as none.
    pub fn set(&self, name: &str, value: &str) -> &Self {
        self.variables.lock().unwrap().push((name.to_owned(), value.to_owned()));
        self
    }

    /// Runs one statement. Names are quoted with `"` on every engine.
    #[track_caller]
    pub fn sql(&self, statement: &str) -> &Self {
        self.cells(statement);
        self
    }

    /// Runs statements that each end in `;` and a line break.
    #[track_caller]
    pub fn script(&self, statements: &str) -> &Self {
        for statement in statements.split(";\n").filter(|statement| !statement.trim().is_empty()) {
            self.sql(statement);
        }
        self
    }

    /// Whether the server is MariaDB, which the tests otherwise take for MySQL.
    pub fn is_mariadb(&self) -> bool {
        self.engine == Engine::Mysql && self.rows("select version()")[0].contains("MariaDB")
    }

    /// One string per row, its values joined by `|`: `NULL`, booleans as `1` and `0`, numbers with no trailing zeros,
    /// instants as `2026-05-04 07:15:00` in UTC (with six more digits if they have a fraction), and bytes in hex.
    #[track_caller]
    pub fn rows(&self, query: &str) -> Vec<String> {
        let join = |row: &Cells| row.iter().map(|cell| cell.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join("|");
        self.cells(query).iter().map(join).collect()
    }

    /// As [`Self::rows`], value by value.
    #[track_caller]
    pub fn cells(&self, query: &str) -> Vec<Cells> {
        match self.database.query(query) {
            Ok(rows) => rows,
            Err(cause) => panic!("{query}\n{cause}"),
        }
    }

    /// A table is made with its first row, so one that is not there counts as empty.
    #[track_caller]
    pub fn count(&self, table: &str) -> usize {
        if !self.tables().iter().any(|name| name == table) {
            return 0;
        }
        self.rows(&format!("select count(*) from \"{table}\""))[0].parse().unwrap()
    }

    /// Sorted.
    pub fn all_tables(&self) -> Vec<String> {
        let mut tables = self.rows(match self.engine {
            Engine::Sqlite => "select name from sqlite_schema where type = 'table'",
            Engine::Postgres => "select tablename from pg_tables where schemaname = current_schema()",
            Engine::Mysql => "show tables",
        });
        tables.retain(|name| !name.starts_with("sqlite_"));
        tables.sort();
        tables
    }

    /// All but the ledger's, sorted.
    pub fn tables(&self) -> Vec<String> {
        self.all_tables().into_iter().filter(|name| !name.starts_with("xmlstage_")).collect()
    }

    /// All but the staging tables and the ledger's, sorted.
    pub fn main_tables(&self) -> Vec<String> {
        self.tables().into_iter().filter(|name| !name.contains("stg_")).collect()
    }

    /// Those that hold the document's values, in order: all whose name has no leading underscore.
    pub fn columns(&self, table: &str) -> Vec<String> {
        self.declared(table).into_iter().map(|(name, _)| name).filter(|name| !name.starts_with('_')).collect()
    }

    pub fn indexed_columns(&self, table: &str) -> Vec<String> {
        self.rows(&match self.engine {
            Engine::Sqlite => format!("select c.name from pragma_index_list('{table}') i, pragma_index_info(i.name) c"),
            Engine::Postgres => format!(
                "select attname from pg_index join pg_attribute on attrelid = indrelid and attnum = any(indkey)
                 where indrelid = '{table}'::regclass"
            ),
            Engine::Mysql => format!(
                "select column_name from information_schema.statistics
                 where table_schema = database() and table_name = '{table}'"
            ),
        })
    }

    /// Each column with its type, as the engine spells it.
    pub fn declared(&self, table: &str) -> Vec<(String, String)> {
        let rows = self.rows(&match self.engine {
            Engine::Sqlite => format!("select name, lower(type) from pragma_table_info('{table}')"),
            Engine::Postgres => format!(
                "select attname, format_type(atttypid, atttypmod) from pg_attribute
                 where attrelid = '\"{table}\"'::regclass and attnum > 0 and not attisdropped order by attnum"
            ),
            Engine::Mysql => format!(
                "select column_name, column_type from information_schema.columns
                 where table_schema = database() and table_name = '{table}' order by ordinal_position"
            ),
        });
        // MariaDB shows a display width that MySQL 8 has dropped.
        let plain = |declared: &str| declared.replace("int(11)", "int").replace("int(20)", "int");
        rows.iter().filter_map(|row| row.split_once('|')).map(|(name, kind)| (name.to_owned(), plain(kind))).collect()
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    child: Child,
    arguments: String,
    streams: [File; 2],
}

impl Running {
    pub fn wait(mut self) -> Outcome {
        let status = self.child.wait().unwrap();
        let [stdout, stderr] = self.streams.each_mut().map(|file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            bytes
        });
        Outcome::new(&self.arguments, Output { status, stdout, stderr })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
