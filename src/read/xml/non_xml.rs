//! Identifies the format of a file that is not XML, for the error message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::problem::Violation;

/// The identifier of PKCS #7 signed data, in DER.
const SIGNED_DATA: &[u8] = b"\x06\x09\x2A\x86\x48\x86\xF7\x0D\x01\x07\x02";

/// Starts the colour codes in a log, which is text.
const ESCAPE: u8 = 0x1B;

/// Returns `None` for a file that starts like XML, and for other text, which the parser's error quotes.
pub fn non_xml_violation(head: &[u8]) -> Option<Violation> {
    let head = &head[..head.len().min(8192)];
    let first = head.iter().find(|byte| !byte.is_ascii_whitespace() && **byte != 0);
    if first == Some(&b'<') || encoding_rs::Encoding::for_bom(head).is_some() {
        return None;
    }
    let refuse = |what: &str| Violation::new("format", format!("the file is not XML, but {what}"));
    if is_signed(head) {
        let hint = "openssl cms -verify -noverify -inform DER -in FILE takes the XML out";
        return Some(refuse("a signed .p7m message").hint(hint));
    }
    let in_base64 = head.get(..32).and_then(|start| STANDARD.decode(start).ok());
    if in_base64.is_some_and(|start| is_signed(&start)) {
        let hint = "base64 -di FILE | openssl cms -verify -noverify -inform DER takes the XML out";
        return Some(refuse("a signed .p7m message in base64").hint(hint));
    }
    let has_controls =
        head.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != ESCAPE);
    // Some signatures are only two letters long, and any text could start with those letters.
    match infer::get(head).filter(|format| has_controls || matches!(format.extension(), "pdf" | "rtf" | "ps")) {
        Some(format) => {
            Some(refuse(&format!("in the format {}, which is not read", format.extension().to_uppercase())))
        }
        None => has_controls.then(|| refuse("binary data")),
    }
}

fn is_signed(head: &[u8]) -> bool {
    head.first() == Some(&0x30) && head.windows(SIGNED_DATA.len()).take(8).any(|bytes| bytes == SIGNED_DATA)
}
