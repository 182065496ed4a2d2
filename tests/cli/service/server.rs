//! A PostgreSQL server of the test's own, which takes only TLS, or its socket.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

use crate::harness::{Engine, leave_out};

/// Stopped when dropped.
pub struct Server {
    folder: TempDir,
    programs: PathBuf,
    /// The user and group to run as, since PostgreSQL will not run as root.
    owner: Option<(u32, u32)>,
    pub port: u16,
    pub password: String,
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// It lies below the ports that the system gives to outgoing connections, which could take it before the server starts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = |_| 20_000 + ((std::process::id() * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    (0..10_000).map(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a free port")
}

fn find_programs() -> Option<PathBuf> {
    let configured = Command::new("pg_config").arg("--bindir").output().ok();
    let configured = configured.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    let packaged = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders = configured.into_iter().chain(packaged.map(|release| release.path().join("bin")));
    folders.find(|folder| folder.join("initdb").exists())
}

impl Server {
    /// Started. `None` if this run leaves PostgreSQL out.
    pub fn new() -> Option<Self> {
        if !Engine::available().contains(&Engine::Postgres) {
            return None;
        }
        let Some(programs) = find_programs() else {
            leave_out("what needs a PostgreSQL server of its own, since no initdb was found");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let id = |flag: &str| output(Command::new("id").args([flag, "postgres"])).parse::<u32>().unwrap();
        let owner = (folder.path().metadata().unwrap().uid() == 0).then(|| (id("-u"), id("-g")));
        if let Some((user, group)) = owner {
            chown(folder.path(), Some(user), Some(group)).unwrap();
        }
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700)).unwrap();
        let password = output(Command::new("openssl").args(["rand", "-hex", "16"]));
        let port = free_port();
        let server = Self { folder, programs, owner, port, password };

        fs::write(server.path("password"), &server.password).unwrap();
        fs::set_permissions(server.path("password"), fs::Permissions::from_mode(0o644)).unwrap();
        output(&mut server.tool("initdb", "-D data -U tester --pwfile password -E UTF8 --locale C --no-sync"));
        let certificate = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost \
                           -keyout data/server.key -out data/server.crt";
        output(&mut server.command(Path::new("openssl"), certificate));
        fs::set_permissions(server.path("data/server.key"), fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(
            server.path("data/pg_hba.conf"),
            "hostssl all all 127.0.0.1/32 scram-sha-256\nlocal all all scram-sha-256\n",
        )
        .unwrap();
        // An immediate stop loses what the server has not written, synced or not. The long delay keeps
        // asynchronous commits in that state.
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\nssl = on\n\
             shared_buffers = 16MB\nfsync = off\nwal_writer_delay = 10s\n",
            server.path("").display()
        );
        let mut file = File::options().append(true).open(server.path("data/postgresql.conf")).unwrap();
        file.write_all(settings.as_bytes()).unwrap();
        server.start();
        Some(server)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A program that runs in the server's folder, as its owner.
    pub fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.folder.path()).env("HOME", self.folder.path());
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    fn tool(&self, name: &str, arguments: &str) -> Command {
        self.command(&self.programs.join(name), arguments)
    }

    pub fn start(&self) {
        let started = self.tool("pg_ctl", "start -D data -l server.log -w -t 120").output().unwrap();
        assert!(started.status.success(), "{started:?}\n{:?}", fs::read_to_string(self.path("server.log")));
    }

    pub fn crash(&self) {
        output(&mut self.immediate_stop());
    }

    fn immediate_stop(&self) -> Command {
        self.tool("pg_ctl", "stop -D data -m immediate -w")
    }

    pub fn url(&self, ssl_mode: &str) -> String {
        format!("postgres://tester:{}@127.0.0.1:{}/postgres?sslmode={ssl_mode}", self.password, self.port)
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        output(self.tool("psql", "-X -A -t").args(["-d", &self.url("require"), "-c", sql]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.immediate_stop().output();
    }
}
