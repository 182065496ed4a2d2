//! Connects to S3, or to a server that speaks its protocol, with the settings that the `aws` command would use: the
//! environment, then a profile, then the role of the container or the machine.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::aws::AmazonS3Builder;
use object_store::aws::AmazonS3ConfigKey::{self, AccessKeyId, Client, DefaultRegion, Endpoint, S3Endpoint};
use tokio::runtime::Runtime;

use super::bucket::Bucket;
use super::client::AsciiHeaders;
use super::s3_profile::{ProcessCredentials, Profile};
use super::{TIMEOUTS, errors, is_on, retry_config, variable};
use crate::error::Result;

const ADVICE: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for a public bucket \
                      AWS_SKIP_SIGNATURE=true";
const PROFILE_KEYS: [(&str, AmazonS3ConfigKey); 3] = [
    ("aws_access_key_id", AccessKeyId),
    ("aws_secret_access_key", AmazonS3ConfigKey::SecretAccessKey),
    ("aws_session_token", AmazonS3ConfigKey::Token),
];
/// The variables by which a container or a pod is given a role.
const ROLE_VARIABLES: [&str; 3] =
    ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];

pub fn connect(address: &str, runtime: Runtime) -> Result<Bucket> {
    let profile = Profile::read()?;
    let mut builder = with_endpoint(from_environment().with_url(address).with_retry(retry_config()), &profile);
    let is_anonymous = is_on(builder.get_config_value(&AmazonS3ConfigKey::SkipSignature));
    if !is_anonymous && builder.get_config_value(&AccessKeyId).is_none() {
        builder = with_login(builder, &profile)?;
    }
    let store = builder.with_http_connector(AsciiHeaders).build().map_err(|cause| errors::of_settings(&cause))?;
    if !is_anonymous {
        runtime.block_on(store.credentials().get_credential()).map_err(|cause| errors::of_login(&cause, ADVICE))?;
    }
    Ok(Bucket::new(store, runtime))
}

/// Like `AmazonS3Builder::from_env`, but with other timeouts, and an empty variable counts as unset.
fn from_environment() -> AmazonS3Builder {
    let timeouts = TIMEOUTS.into_iter().map(|(key, value)| (Client(key), value.to_owned()));
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let settings = names
        .filter(|name| name.starts_with("AWS_"))
        .filter_map(|name| Some((name.to_ascii_lowercase().parse().ok()?, variable(&name)?)));
    timeouts.chain(settings).fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

fn with_endpoint(mut builder: AmazonS3Builder, profile: &Profile) -> AmazonS3Builder {
    if let Some(region) = profile.get("region") {
        builder = builder.with_config(DefaultRegion, region);
    }
    let endpoint = builder.get_config_value(&S3Endpoint).or(builder.get_config_value(&Endpoint));
    match endpoint.or(profile.get("endpoint_url").map(str::to_owned)) {
        Some(endpoint) if endpoint.starts_with("http://") => {
            builder.with_endpoint(endpoint).with_config(Client(ClientConfigKey::AllowHttp), "true")
        }
        Some(endpoint) => builder.with_endpoint(endpoint),
        None => builder,
    }
}

/// For an environment that has no keys.
fn with_login(builder: AmazonS3Builder, profile: &Profile) -> Result<AmazonS3Builder> {
    if let Some(command) = profile.credential_command()? {
        return Ok(builder.with_credentials(Arc::new(ProcessCredentials::new(command)?)));
    }
    let keys = PROFILE_KEYS.into_iter().filter_map(|(name, key)| Some((key, profile.get(name)?)));
    let builder = keys.fold(builder, |builder, (key, value)| builder.with_config(key, value));
    let has_login = builder.get_config_value(&AccessKeyId).is_some()
        || ROLE_VARIABLES.into_iter().any(|name| variable(name).is_some());
    if !has_login && is_on(variable("AWS_EC2_METADATA_DISABLED")) {
        return Err(errors::no_credentials(ADVICE));
    }
    Ok(builder)
}
