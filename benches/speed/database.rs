//! A throwaway database, driven through its engine's own client.

use std::env;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use url::Url;

use crate::Result;
use crate::orders::TABLES;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    Postgres,
    Mysql,
    Sqlite,
}

/// Dropped with this value.
pub struct Database {
    pub url: String,
    engine: Engine,
    admin: Option<Url>,
    name: String,
    _folder: TempDir,
}

pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

fn client(engine: Engine, url: &str, statements: &[String]) -> Result<Command> {
    let mut command;
    match engine {
        Engine::Sqlite => {
            command = Command::new("sqlite3");
            command.args(["-bail", "-tabs", url]).args(statements);
        }
        Engine::Postgres => {
            command = Command::new("psql");
            command.args(["-XqAt", "-v", "ON_ERROR_STOP=1", url]);
            command.args(statements.iter().flat_map(|statement| ["-c", statement]));
        }
        Engine::Mysql => {
            let url = Url::parse(url)?;
            command = Command::new("mysql");
            command.args(["-N", "--local-infile", "--default-character-set=utf8mb4", "-u", url.username()]);
            command.args(["-h", url.host_str().unwrap_or("localhost"), "-P", &url.port().unwrap_or(3306).to_string()]);
            command.args(url.path().get(1..).filter(|name| !name.is_empty()));
            command.env("MYSQL_PWD", url.password().unwrap_or_default()).args(["-e", &statements.join(";\n")]);
        }
    }
    Ok(command)
}

impl Database {
    pub fn create(engine: Engine) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("xmlstage_test_").tempdir()?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (mut url, mut admin) = (folder.path().join("bench.db").display().to_string(), None);
        if engine != Engine::Sqlite {
            let variable = if engine == Engine::Postgres { "XMLSTAGE_TEST_POSTGRES" } else { "XMLSTAGE_TEST_MYSQL" };
            let mut own = Url::parse(&env::var(variable).map_err(|_| format!("set {variable} to an admin URL"))?)?;
            output(&mut client(engine, own.as_str(), &[format!("CREATE DATABASE {name}")])?)?;
            admin = Some(own.clone());
            own.set_path(&name);
            url = own.into();
        }
        Ok(Self { url, engine, admin, name, _folder: folder })
    }

    pub fn run(&self, sql: &str) -> Result<String> {
        output(&mut client(self.engine, &self.url, &[sql.to_owned()])?)
    }

    /// The client, ready to run statements.
    pub fn script(&self, statements: &[String]) -> Result<Command> {
        client(self.engine, &self.url, statements)
    }

    pub fn expect_rows(&self, table: &str, count: u64) -> Result<()> {
        match self.run(&format!("SELECT count(*) FROM {table}"))?.parse::<u64>()? {
            found if found == count => Ok(()),
            found => Err(format!("{table} has {found} rows, not {count}").into()),
        }
    }

    /// The client's bulk import of the rows in `folder`, into new tables with a primary key, which PostgreSQL
    /// builds afterwards.
    pub fn import(&self, folder: &Path) -> Result<Command> {
        let (id, time) = match self.engine {
            Engine::Postgres => ("bigint", "timestamptz"),
            Engine::Mysql => ("bigint PRIMARY KEY", "datetime(6)"),
            Engine::Sqlite => ("integer PRIMARY KEY", "timestamp"),
        };
        let keys = TABLES.iter().filter(|_| self.engine == Engine::Postgres);
        let keys = keys.map(|(table, _)| format!("ALTER TABLE {table} ADD PRIMARY KEY (id)"));
        let create = TABLES.iter().map(|(table, columns)| {
            let columns = format!(
                "id {id}, parent_id bigint, load_id bigint, pos integer, line bigint, {}",
                columns.replace("TIME", time)
            );
            format!("CREATE TABLE {table} ({})", columns.trim_end_matches([',', ' ']))
        });
        let copy = TABLES.iter().map(|(table, _)| match self.engine {
            Engine::Postgres => format!("\\copy {table} FROM {table}.csv csv"),
            Engine::Mysql => format!(
                "LOAD DATA LOCAL INFILE '{table}.csv' INTO TABLE {table} CHARACTER SET utf8mb4 FIELDS TERMINATED BY ','"
            ),
            Engine::Sqlite => format!(".import --csv {table}.csv {table}"),
        });
        let statements: Vec<String> =
            create.chain(["BEGIN".to_owned()]).chain(copy).chain(keys).chain(["COMMIT".to_owned()]).collect();
        let mut command = client(self.engine, &self.url, &statements)?;
        command.current_dir(folder);
        Ok(command)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some(admin) = &self.admin
            && let Err(cause) = client(self.engine, admin.as_str(), &[format!("DROP DATABASE {}", self.name)])
                .and_then(|mut command| output(&mut command))
        {
            eprintln!("the database {} is left behind: {cause}", self.name);
        }
    }
}
