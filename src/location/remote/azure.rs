//! Connects to a container of Azure Blob Storage.

use object_store::ClientConfigKey;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use tokio::runtime::Runtime;

use super::bucket::Bucket;
use super::client::AsciiHeaders;
use super::{TIMEOUTS, errors, is_on, retry_config, variable};
use crate::error::Result;

const ADVICE: &str = "set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY, \
                      AZURE_STORAGE_SAS_TOKEN or AZURE_USE_AZURE_CLI=true";
/// The variables of the `az` command that object_store knows by other names.
const VARIABLES: [(&str, AzureConfigKey); 2] =
    [("AZURE_STORAGE_ACCOUNT", AzureConfigKey::AccountName), ("AZURE_STORAGE_KEY", AzureConfigKey::AccessKey)];
const CONNECTION_STRING_KEYS: [(&str, AzureConfigKey); 5] = [
    ("AccountName", AzureConfigKey::AccountName),
    ("AccountKey", AzureConfigKey::AccessKey),
    ("BlobEndpoint", AzureConfigKey::Endpoint),
    ("SharedAccessSignature", AzureConfigKey::SasKey),
    ("UseDevelopmentStorage", AzureConfigKey::UseEmulator),
];

pub fn connect(address: &str, runtime: Runtime) -> Result<Bucket> {
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(address).with_retry(retry_config());
    let connection_string = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let field =
        |name: &str| connection_string.split(';').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='));
    let timeouts = TIMEOUTS.into_iter().map(|(key, value)| (AzureConfigKey::Client(key), value.to_owned()));
    let variables = VARIABLES.into_iter().filter_map(|(name, key)| Some((key, variable(name)?)));
    let fields = CONNECTION_STRING_KEYS.into_iter().filter_map(|(name, key)| Some((key, field(name)?.to_owned())));
    for (key, value) in timeouts.chain(variables).chain(fields) {
        builder = builder.with_config(key, value);
    }
    if let (None, Some(account), Some(suffix)) = (field("BlobEndpoint"), field("AccountName"), field("EndpointSuffix"))
    {
        builder = builder.with_endpoint(format!("https://{account}.blob.{suffix}"));
    }
    if let Some(endpoint) = builder.get_config_value(&AzureConfigKey::Endpoint) {
        if endpoint.starts_with("http://") {
            builder = builder.with_config(AzureConfigKey::Client(ClientConfigKey::AllowHttp), "true");
        }
        // A connection string with a signature has only the endpoint, and a signature needs no account name.
        if builder.get_config_value(&AzureConfigKey::AccountName).is_none() {
            builder = builder.with_account("");
        }
    }
    let is_anonymous = is_on(builder.get_config_value(&AzureConfigKey::SkipSignature));
    let store = builder
        .with_http_connector(AsciiHeaders)
        .build()
        .map_err(|cause| errors::of_settings(&cause).reworded(|cause| format!("{cause}; {ADVICE}")))?;
    if !is_anonymous {
        runtime.block_on(store.credentials().get_credential()).map_err(|cause| errors::of_login(&cause, ADVICE))?;
    }
    Ok(Bucket::new(store, runtime))
}
