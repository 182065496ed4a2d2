//! A profile in `~/.aws/config` and `~/.aws/credentials`, which object_store does not read.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use configparser::ini::Ini;
use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use serde::Deserialize;

use super::variable;
use crate::error::{Error, Result};
use crate::problem::Quoted;

/// The keys of a profile whose login takes several steps, which the `aws` command carries out.
const DELEGATED_KEYS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];
/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(2);

pub struct Profile {
    name: String,
    values: HashMap<String, Option<String>>,
}

impl Profile {
    /// Reads the profile that `AWS_PROFILE` names, or else the default one, which need not exist.
    pub fn read() -> Result<Self> {
        let chosen = variable("AWS_PROFILE");
        let name = chosen.clone().unwrap_or_else(|| "default".to_owned());
        let mut config = read_file("AWS_CONFIG_FILE", "config")?;
        let in_config = config.remove(&format!("profile {name}")).or_else(|| config.remove(&name));
        let in_credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?.remove(&name);
        if chosen.is_some() && in_config.is_none() && in_credentials.is_none() {
            return Err(Error::Usage(format!("AWS_PROFILE names {}, but there is no such profile", Quoted(&name))));
        }
        Ok(Self { name, values: in_config.into_iter().chain(in_credentials).flatten().collect() })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.as_deref().filter(|value| !value.is_empty())
    }

    /// The command that prints the profile's credentials, unless the profile has keys of its own or no login.
    pub fn credential_command(&self) -> Result<Option<Vec<String>>> {
        if DELEGATED_KEYS.iter().any(|key| self.get(key).is_some()) {
            let command = ["aws", "configure", "export-credentials", "--format", "process", "--profile", &self.name];
            return Ok(Some(command.map(str::to_owned).into()));
        }
        let malformed = || Error::Usage("the profile's credential_process has an unclosed quote".to_owned());
        let command = self.get("credential_process").filter(|_| self.get("aws_access_key_id").is_none());
        command.map(|command| shlex::split(command).ok_or_else(malformed)).transpose()
    }
}

/// The values of each section. An error never quotes the file.
fn read_file(path_variable: &str, name: &str) -> Result<HashMap<String, HashMap<String, Option<String>>>> {
    let default = || Some(std::env::home_dir()?.join(".aws").join(name));
    let Some(path) = variable(path_variable).map(PathBuf::from).or_else(default) else { return Ok(HashMap::new()) };
    let text = match std::fs::read(&path) {
        Ok(bytes) => encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => String::new(),
        Err(cause) => return Err(Error::Usage(format!("cannot read {}: {cause}", path.display()))),
    };
    let mut parser = Ini::new_cs();
    parser.set_inline_comment_symbols(Some(&[]));
    parser.read(text).map_err(|_| Error::Usage(format!("{} is not a valid INI file", path.display())))
}

/// What a `credential_process` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PrintedCredentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

/// Credentials that a command prints. The command is run again when they expire.
#[derive(Debug)]
pub struct ProcessCredentials {
    command: Vec<String>,
    /// The credentials, and when they expire.
    current: Mutex<(Arc<AwsCredential>, Option<Timestamp>)>,
}

impl ProcessCredentials {
    pub fn new(command: Vec<String>) -> Result<Self> {
        Ok(Self { current: Mutex::new(run(&command)?), command })
    }
}

fn run(command: &[String]) -> Result<(Arc<AwsCredential>, Option<Timestamp>)> {
    let (program, arguments) = command.split_first().map_or(("", command), |(program, rest)| (program.as_str(), rest));
    let failure =
        |reason: String| Error::Usage(format!("the profile's credentials come from {program}, which {reason}"));
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|cause| failure(format!("cannot be run: {cause}")))?;
    if !output.status.success() {
        return Err(failure(format!("has failed ({})", output.status)));
    }
    let malformed = || failure("has not printed them in the form of a credential_process".to_owned());
    let printed: PrintedCredentials = serde_json::from_slice(&output.stdout).map_err(|_| malformed())?;
    let expiry = printed.expiration.map(|time| time.parse().map_err(|_| malformed())).transpose()?;
    let credential = AwsCredential {
        key_id: printed.access_key_id,
        secret_key: printed.secret_access_key,
        token: printed.session_token,
    };
    Ok((Arc::new(credential), expiry))
}

#[async_trait]
impl CredentialProvider for ProcessCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if current.1.is_some_and(|expiry| expiry.duration_since(Timestamp::now()) < RENEWAL_MARGIN) {
            let failure = |error| object_store::Error::Generic { store: "S3", source: Box::new(error) };
            *current = run(&self.command).map_err(failure)?;
        }
        Ok(current.0.clone())
    }
}
