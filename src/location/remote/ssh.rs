//! Runs the system's `ssh`, which brings the user's configuration, keys, agent and known hosts with it.

use std::io::{Read, Seek};
use std::process::Stdio;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use percent_encoding::percent_decode_str;
use tokio::io::Join;
use tokio::process::{ChildStdin, ChildStdout, Command};
use url::Url;

use super::variable;
use crate::error::{Error, Result};
use crate::location::TemporaryFolder;

const PASSWORD: &str = "XMLSTAGE_SFTP_PASSWORD";
/// Answers only a request for a password, so that the question about an unknown host key is declined.
const ASKPASS_SCRIPT: &str = "#!/bin/sh
case \"$1\" in *fingerprint*) exit 1 ;; *[Pp]assword*) printf '%s\\n' \"$XMLSTAGE_SFTP_PASSWORD\" ;; *) exit 1 ;; esac
";
/// The options that OpenSSH's `sftp` gives, and those that notice a dead connection.
const OPTIONS: [&str; 8] = [
    "ForwardX11=no",
    "ForwardAgent=no",
    "PermitLocalCommand=no",
    "ClearAllForwardings=yes",
    "RequestTTY=no",
    "ConnectTimeout=30",
    "ServerAliveInterval=15",
    "NumberOfPasswordPrompts=1",
];
/// What `ssh` says when no retry can help.
const REFUSALS: [&str; 8] = [
    "Permission denied",
    "Too many authentication failures",
    "Unable to negotiate",
    "subsystem request failed",
    "Bad configuration option",
    "bad configuration options",
    "Bad owner or permissions",
    "Can't open user config file",
];

/// Resolves to what `ssh` has printed on stderr, once it has exited.
pub type Exit = Shared<BoxFuture<'static, String>>;

pub struct SshProcess {
    /// The server's SFTP subsystem.
    pub stream: Join<ChildStdout, ChildStdin>,
    pub exit: Exit,
    /// Holds the script that gives the password, which is needed until the login has ended.
    pub askpass: Option<TemporaryFolder>,
}

/// Must be called within a runtime. The process is killed when that runtime is dropped.
pub fn start(address: &Url) -> Result<SshProcess> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let words = variable("XMLSTAGE_SSH").map_or(Some(vec!["ssh".to_owned()]), |command| shlex::split(&command));
    let Some((program, arguments)) = words.as_ref().and_then(|words| words.split_first()) else {
        return Err(Error::Usage("XMLSTAGE_SSH must be a command, such as ssh -i KEY".to_owned()));
    };
    let mut command = Command::new(program);
    command.args(arguments).args(OPTIONS.into_iter().flat_map(|option| ["-o", option]));
    let password = address.password().map(decoded).or_else(|| variable(PASSWORD));
    let askpass = password.map(|password| give_password(&mut command, &password)).transpose()?;
    command.args(["-o", if askpass.is_some() { "BatchMode=no" } else { "BatchMode=yes" }]);
    if let Some(port) = address.port() {
        command.args(["-p", &port.to_string()]);
    }
    if !address.username().is_empty() {
        command.args(["-l", &decoded(address.username())]);
    }
    command.args(["-s", "--", address.host_str().unwrap_or_default().trim_matches(['[', ']']), "sftp"]);

    // A pipe would stay open as long as a master process that `ControlPersist` leaves behind.
    let mut log = tempfile::tempfile().map_err(Error::temporary_file)?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone().map_err(Error::temporary_file)?);
    let not_run = |cause| Error::Usage(format!("SFTP needs the program {program}, which cannot be run: {cause}"));
    let mut child = command.kill_on_drop(true).spawn().map_err(not_run)?;
    let pipes = child.stdout.take().zip(child.stdin.take());
    let (stdout, stdin) = pipes.ok_or_else(|| Error::internal("ssh has no pipes"))?;
    let exit = tokio::spawn(async move {
        let _ = child.wait().await;
        let mut printed = Vec::new();
        let _ = log.rewind().and_then(|()| log.read_to_end(&mut printed));
        String::from_utf8_lossy(&printed).into_owned()
    });
    let exit = exit.map(Result::unwrap_or_default).boxed().shared();
    Ok(SshProcess { stream: tokio::io::join(stdout, stdin), exit, askpass })
}

/// `ssh` takes a password only from a terminal or from a program.
fn give_password(command: &mut Command, password: &str) -> Result<TemporaryFolder> {
    if cfg!(not(unix)) {
        return Err(Error::Usage("on this system, an SFTP login needs a key instead of a password".to_owned()));
    }
    let folder = TemporaryFolder::new()?;
    let script = folder.path().join("askpass");
    std::fs::write(&script, ASKPASS_SCRIPT).map_err(Error::temporary_file)?;
    #[cfg(unix)]
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .map_err(Error::temporary_file)?;
    command.env(PASSWORD, password).env("SSH_ASKPASS", script).env("SSH_ASKPASS_REQUIRE", "force");
    Ok(folder)
}

/// The error for an `ssh` that has exited after printing `log`.
pub fn failure(log: &str) -> Error {
    if log.contains("REMOTE HOST IDENTIFICATION HAS CHANGED") {
        return Error::Usage(
            "the server's host key has changed; ask its owner before you trust the new one".to_owned(),
        );
    }
    if log.contains("Host key verification failed") {
        let advice = "connect once with sftp, and compare the fingerprint with its owner's";
        return Error::Usage(format!("the server's host key is unknown; {advice}"));
    }
    match log.lines().rev().find(|line| REFUSALS.iter().any(|refusal| line.contains(refusal))) {
        Some(line) => Error::Usage(format!("ssh says: {}", line.trim())),
        None => Error::Disk(match log.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("the connection has failed: {}", line.trim()),
            None => "the connection has failed".to_owned(),
        }),
    }
}
