//! A web server, from which single files are downloaded.

use std::io::Read;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ClientOptions, HeaderMap, HeaderValue, ObjectStoreExt};
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, ETAG, LAST_MODIFIED};
use tokio::runtime::Runtime;
use url::Url;

use super::client::AsciiHeaders;
use super::errors::{of_request, of_settings, unless_missing};
use super::{TIMEOUTS, bucket, retry_config};
use crate::error::{Error, Result};
use crate::location::store::{Receiver, Store};
use crate::location::{Entry, FileInfo, MoveOutcome};

pub struct WebServer {
    /// The URL up to its path, without a login.
    origin: String,
    client: LenientClient,
    runtime: Runtime,
}

impl WebServer {
    pub fn new(address: &Url, runtime: Runtime) -> Result<Self> {
        let agent = HeaderValue::from_static(concat!("xmlstage/", env!("CARGO_PKG_VERSION")));
        // A redirect must not lead from https to http.
        let options = ClientOptions::new().with_allow_http(address.scheme() == "http").with_user_agent(agent);
        let options = TIMEOUTS.into_iter().fold(options, |options, (key, value)| options.with_config(key, value));
        let client = AsciiHeaders.connect(&options.with_default_headers(login(address)?));
        let client = LenientClient(client.map_err(|cause| of_settings(&cause))?);
        Ok(Self { origin: address.origin().ascii_serialization(), client, runtime })
    }
}

/// The header for the URL's user name and password. A redirect to another host drops it.
fn login(address: &Url) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if !address.username().is_empty() || address.password().is_some() {
        let pair = format!("{}:{}", address.username(), address.password().unwrap_or_default());
        let encoded = STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>());
        let mut value = HeaderValue::from_str(&format!("Basic {encoded}")).map_err(|cause| Error::internal(cause))?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}

fn only_downloads() -> Error {
    Error::Usage("a web server only gives single files".to_owned())
}

impl Store for WebServer {
    /// A signed link permits only its GET, so nothing is asked in advance.
    fn stat(&self, _: &str) -> Result<Option<Entry>> {
        Err(only_downloads())
    }

    fn list(&self, _: &str) -> Result<Option<Vec<(String, Entry)>>> {
        Err(only_downloads())
    }

    fn download(&self, path: &str, receiver: &mut dyn Receiver) -> Result<bool> {
        // With the whole URL as the store's root, the request is sent exactly as it was given.
        let builder = HttpBuilder::new().with_url(format!("{}/{path}", self.origin)).with_retry(retry_config());
        let store = builder.with_http_connector(self.client.clone()).build().map_err(|cause| of_request(&cause))?;
        self.runtime.block_on(async {
            let Some(response) = unless_missing(store.get(&Path::ROOT).await)? else { return Ok(false) };
            let has_size = response.meta.size > 0;
            bucket::receive(response, has_size, receiver).await.map(|()| true)
        })
    }

    fn upload(&self, _: &str, _: &mut dyn Read) -> Result<()> {
        Err(only_downloads())
    }

    fn move_file(&self, _: &str, _: &str, _: &FileInfo) -> Result<MoveOutcome> {
        Err(only_downloads())
    }

    fn remove(&self, _: &str) -> Result<()> {
        Err(only_downloads())
    }
}

/// Adapts the answers of ordinary web servers, which object_store would refuse: those of a generated export have no
/// length, and some have a malformed date.
#[derive(Debug, Clone)]
struct LenientClient(HttpClient);

impl HttpConnector for LenientClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for LenientClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut response = self.0.execute(request).await?;
        let headers = response.headers_mut();
        if !headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
            // Without an ETag no transfer is resumed, which would need the length.
            headers.remove(ETAG);
        }
        let is_date = |value: &HeaderValue| value.to_str().is_ok_and(|text| jiff::fmt::rfc2822::parse(text).is_ok());
        if !headers.get(LAST_MODIFIED).is_none_or(is_date) {
            headers.remove(LAST_MODIFIED);
        }
        Ok(response)
    }
}
