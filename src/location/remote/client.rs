//! The HTTP client behind every store.

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

/// Makes clients that drop the response headers that are not ASCII, such as a `Content-Disposition` with the name
/// `März.xml`. object_store would refuse the whole response.
#[derive(Debug)]
pub struct AsciiHeaders;

impl HttpConnector for AsciiHeaders {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Client(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct Client(HttpClient);

#[async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut response = self.0.execute(request).await?;
        let headers = response.headers_mut();
        let unreadable = headers.iter().filter(|(_, value)| value.to_str().is_err());
        for name in unreadable.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            headers.remove(name);
        }
        Ok(response)
    }
}
