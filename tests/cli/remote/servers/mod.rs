//! The servers, and a tap on the line to one.

mod nginx;
mod s3;
mod sshd;
mod tap;

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use nginx::WebServer;
pub use s3::Bucket;
pub use sshd::SftpServer;
pub use tap::{Action, Tap};

use crate::harness::leave_out;

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        leave_out(&format!("what needs the server {name}, which is not on the PATH"));
    }
    found
}

/// A server that ends when this is dropped, or when the tests' process ends in any way.
struct Daemon(Child);

impl Daemon {
    /// Starts a server in `folder`, and waits until it listens. The folder is removed once the server has ended.
    fn start(program: &Path, arguments: &[String], folder: &Path, port: u16) -> Self {
        let script = r#""$@" >server.log 2>&1 </dev/null & read -r _; kill -9 $!; wait; rm -rf "$PWD""#;
        let mut command = Command::new("sh");
        command.args(["-c", script, "sh"]).arg(program).args(arguments).current_dir(folder).env("HOME", folder);
        let daemon = Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(started.elapsed() < PATIENCE, "{:?}", std::fs::read_to_string(folder.join("server.log")));
            std::thread::sleep(Duration::from_millis(20));
        }
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes the standard input.
        let _ = self.0.wait();
    }
}

fn new_folder() -> PathBuf {
    tempfile::Builder::new().prefix("xmlstage_test_").tempdir().unwrap().keep()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}
