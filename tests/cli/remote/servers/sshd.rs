//! An SFTP server for a sandbox's folder, and an `ssh` configuration that knows only that server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Daemon, Tap, find_program, new_folder, words};
use crate::harness::Sandbox;
use crate::service::server::{free_port, output};

pub struct SftpServer {
    port: u16,
    folder: PathBuf,
    _daemon: Daemon,
}

fn new_key(folder: &Path, name: &str) {
    output(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", name]).current_dir(folder));
}

impl SftpServer {
    /// OpenSSH, which takes the client's key, and starts in the sandbox.
    pub fn new(s: &Sandbox) -> Option<Self> {
        Self::start(s, "sshd", |port, folder| {
            // Only a server that runs as root needs this folder.
            let _ = fs::create_dir_all("/run/sshd");
            let configuration = format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {0}/host\nAuthorizedKeysFile {0}/client.pub\nPidFile none\n\
                 StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
                 Subsystem sftp internal-sftp -d {1}\n",
                folder.display(),
                s.path("").display()
            );
            fs::write(folder.join("sshd_config"), configuration).unwrap();
            "-D -e -f sshd_config".to_owned()
        })
    }

    /// rclone, whose root is the sandbox. OpenSSH would take only the password of one of the machine's users.
    pub fn with_password(s: &Sandbox, password: &str) -> Option<Self> {
        Self::start(s, "rclone", |port, _| {
            let root = s.path("").display().to_string();
            format!(
                "serve sftp {root} --addr 127.0.0.1:{port} --key host --user etl --pass {password} --dir-cache-time 0s"
            )
        })
    }

    fn start(s: &Sandbox, program: &str, arguments: impl FnOnce(u16, &Path) -> String) -> Option<Self> {
        let program = find_program(program)?;
        let folder = new_folder();
        let port = free_port();
        ["host", "client", "stranger"].iter().for_each(|name| new_key(&folder, name));
        let daemon = Daemon::start(&program, &words(&arguments(port, &folder)), &folder, port);
        let server = Self { port, folder, _daemon: daemon };
        server.trust(Some("host"));
        server.log_in_with(s, "client");
        Some(server)
    }

    /// Sets the key that the client knows the server by: `host`, `stranger` or none.
    pub fn trust(&self, key: Option<&str>) {
        let line =
            |name: &str| format!("vendor {}", fs::read_to_string(self.folder.join(format!("{name}.pub"))).unwrap());
        fs::write(self.folder.join("known_hosts"), key.map(line).unwrap_or_default()).unwrap();
    }

    /// Gives the sandbox the key `client` or `stranger`.
    pub fn log_in_with(&self, s: &Sandbox, key: &str) {
        let folder = self.folder.display();
        let options = format!(
            "-o UserKnownHostsFile={folder}/known_hosts -o GlobalKnownHostsFile=/dev/null -o HostKeyAlias=vendor"
        );
        s.set(
            "XMLSTAGE_SSH",
            &format!("ssh -F /dev/null -i {folder}/{key} -o IdentitiesOnly=yes -o IdentityAgent=none {options}"),
        );
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The URL of the sandbox's folder.
    pub fn url(&self) -> String {
        format!("sftp://{}/~", self.host())
    }

    /// Returns a tap before the server, and the URL of the sandbox's folder by way of that tap.
    pub fn tap(&self) -> (Tap, String) {
        let tap = Tap::before(self.port);
        let url = format!("sftp://127.0.0.1:{}/~", tap.port);
        (tap, url)
    }
}
