//! The stores for each protocol. object_store does the requests, signing and retries for buckets and web servers, and
//! the system's `ssh` connects to SFTP servers.

mod azure;
mod bucket;
mod client;
mod errors;
mod s3;
mod s3_profile;
mod sftp;
mod ssh;
mod web;

use std::sync::Arc;
use std::time::Duration;

use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{ClientConfigKey, RetryConfig};
use tokio::runtime::Runtime;

use self::bucket::Bucket;
use self::client::AsciiHeaders;
use super::store::Store;
use super::url::Server;
use super::{FileInfo, Protocol};
use crate::error::{Error, Result};

/// By default a request fails after 30 seconds, however large its file is. Here it fails only if the server is silent.
const TIMEOUTS: [(ClientConfigKey, &str); 2] =
    [(ClientConfigKey::Timeout, "30days"), (ClientConfigKey::ReadTimeout, "60s")];

pub(super) fn connect(server: &Server) -> Result<Arc<dyn Store>> {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "sqlx uses ring too, and the other provider takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Error::thread)?;
    let address = server.address.as_str();
    Ok(match server.protocol {
        Protocol::S3 => Arc::new(s3::connect(address, runtime)?),
        Protocol::Gcs => Arc::new(connect_to_gcs(address, runtime)?),
        Protocol::Azure => Arc::new(azure::connect(address, runtime)?),
        Protocol::Web => Arc::new(web::WebServer::new(&server.address, runtime)?),
        Protocol::Sftp => Arc::new(sftp::SftpServer::connect(&server.address, runtime)?),
    })
}

/// A few seconds of retries. The time limit counts from the start of a transfer, and must let a long one resume.
fn retry_config() -> RetryConfig {
    RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(24 * 3600), ..RetryConfig::default() }
}

fn connect_to_gcs(address: &str, runtime: Runtime) -> Result<Bucket> {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_url(address).with_retry(retry_config());
    for (key, value) in TIMEOUTS {
        builder = builder.with_config(GoogleConfigKey::Client(key), value);
    }
    let is_anonymous = is_on(builder.get_config_value(&GoogleConfigKey::SkipSignature));
    let advice = "set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login";
    let store = builder.with_http_connector(AsciiHeaders).build().map_err(|_| errors::no_credentials(advice))?;
    if !is_anonymous {
        runtime.block_on(store.credentials().get_credential()).map_err(|cause| errors::of_login(&cause, advice))?;
    }
    Ok(Bucket::new(store, runtime))
}

/// Reads a switch as object_store does.
fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&value.to_ascii_lowercase().as_str()))
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn file_info(size: u64, modified_seconds: Option<i64>, etag: Option<&str>) -> FileInfo {
    let modified =
        modified_seconds.filter(|&seconds| seconds > 0).and_then(|seconds| seconds.checked_mul(1_000_000_000));
    // Azure quotes an ETag in a header, but not in a listing.
    let etag = etag.map(|etag| etag.trim_matches('"').to_owned()).filter(|etag| !etag.is_empty());
    FileInfo { size, modified, inode: 0, etag }
}
