//! Classifies the errors of object_store, and words them without secrets.
//!
//! The library's own messages have the request's URL, with its token, and the server's answer, which may repeat keys.
//! So only a status, an error code or the innermost cause is passed on.

use std::error::Error as StdError;
use std::sync::LazyLock;

use object_store::client::HttpError;
use regex::Regex;

use crate::error::Error;
use crate::problem::Quoted;

/// The types that hold a status are private, so it is taken from the message. Azure's deletes have the second form.
static STATUS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:non-2xx status code|Bulk delete request failed .*\(code): ((\d{3})[ A-Za-z]*)").ok()
});
static CODE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"<Code>([A-Za-z.]{1,60})</Code>").ok());

fn causes(error: &object_store::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&cause| cause.source())
}

/// What a server has answered.
struct Answer {
    status: u16,
    /// Such as `403 Forbidden`.
    status_line: String,
    /// Such as `SignatureDoesNotMatch`.
    code: Option<String>,
}

impl Answer {
    fn of(error: &object_store::Error) -> Option<Self> {
        let text = error.to_string();
        let found = STATUS.as_ref()?.captures(&text)?;
        let code = CODE.as_ref()?.captures(&text).map(|code| code[1].to_owned());
        Some(Self { status: found[2].parse().ok()?, status_line: found[1].trim().to_owned(), code })
    }

    fn is_for_missing_bucket(&self) -> bool {
        matches!(self.code.as_deref(), Some("NoSuchBucket" | "ContainerNotFound"))
    }

    fn into_error(self) -> Error {
        let code = self.code.as_ref().map(|code| format!(" ({code})")).unwrap_or_default();
        let message = format!("the server answers {}{code}", self.status_line);
        match self.status {
            _ if self.is_for_missing_bucket() => Error::Usage("there is no such bucket".to_owned()),
            // A file that is not found here was there when the operation began.
            404 | 408 | 409 | 412 | 416 | 429 | 500.. => Error::Disk(message),
            _ if self.code.as_deref() == Some("RequestTimeout") => Error::Disk(message),
            401 | 403 => Error::Usage(format!("{message}; check the credentials and what they permit")),
            _ => Error::Usage(message),
        }
    }
}

/// Turns the answer that there is no such file into `None`.
pub fn unless_missing<T>(outcome: object_store::Result<T>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error)
            if Answer::of(&error).is_some_and(|answer| answer.status == 404 && !answer.is_for_missing_bucket()) =>
        {
            Ok(None)
        }
        other => other.map(Some).map_err(|error| of_request(&error)),
    }
}

pub fn of_request(error: &object_store::Error) -> Error {
    if let Some(answer) = Answer::of(error) {
        return answer.into_error();
    }
    if let Some(cause) = causes(error).find_map(|cause| cause.downcast_ref::<object_store::path::Error>()) {
        return of_name(cause);
    }
    let innermost = causes(error).last().map(|cause| without_urls(&cause.to_string())).unwrap_or_default();
    if innermost.contains("redirect without LOCATION") {
        return Error::Usage(
            "the server redirects without saying where; for a bucket of S3, set AWS_REGION to its region".to_owned(),
        );
    }
    if innermost.contains("certificate") {
        let advice = "SSL_CERT_FILE names a file of the authorities to trust";
        return Error::Usage(format!("the server's certificate is refused ({innermost}); {advice}"));
    }
    if innermost.contains("scheme is not allowed") {
        return Error::Usage("the server would have to be reached over http, which is not encrypted".to_owned());
    }
    let is_connection = causes(error).any(|cause| cause.is::<HttpError>());
    Error::Disk(if is_connection { format!("the connection has failed: {innermost}") } else { innermost })
}

pub fn of_name(error: &object_store::path::Error) -> Error {
    use object_store::path::Error::{BadSegment, EmptySegment};
    let name = match error {
        BadSegment { path, .. } | EmptySegment { path } => Quoted(path).to_string(),
        _ => "of an object".to_owned(),
    };
    Error::Usage(format!("the name {name} has //, a step . or .., or a control character; rename that object"))
}

/// An error in obtaining credentials. A machine outside the cloud has no metadata service to answer.
pub fn of_login(error: &object_store::Error, advice: &str) -> Error {
    match Answer::of(error) {
        Some(answer) if answer.status == 429 || answer.status >= 500 => answer.into_error(),
        Some(answer) => Error::Usage(format!("the login is refused with {}; {advice}", answer.status_line)),
        None => no_credentials(advice),
    }
}

/// An error in the environment's settings. The library's message is cut before any value that it quotes.
pub fn of_settings(error: &object_store::Error) -> Error {
    let innermost = causes(error).last().map(|cause| without_urls(&cause.to_string())).unwrap_or_default();
    let cause = innermost.split(['"', '\'', ':']).next().unwrap_or_default().trim();
    Error::Usage(format!("the store's settings in the environment are wrong: {cause}"))
}

pub fn no_credentials(advice: &str) -> Error {
    Error::Usage(format!("no usable credentials were found; {advice}"))
}

fn without_urls(message: &str) -> String {
    let words = message.split(' ').map(|word| if word.contains("://") || word.contains('?') { "…" } else { word });
    words.collect::<Vec<&str>>().join(" ")
}
