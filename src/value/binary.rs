//! Decodes binary values from base64 and hex.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;

use crate::problem::{Quoted, Violation};

/// Ignores white space, as XSD does.
pub fn decode_base64(text: &str) -> Result<Vec<u8>, Violation> {
    let compact: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    STANDARD_PAD_INDIFFERENT.decode(compact).map_err(|_| invalid(text, "base64"))
}

pub fn decode_hex(text: &str) -> Result<Vec<u8>, Violation> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let byte = |pair: &[u8]| u8::try_from(digit(pair[0])? * 16 + digit(*pair.get(1)?)?).ok();
    text.as_bytes().chunks(2).map(byte).collect::<Option<Vec<u8>>>().ok_or_else(|| invalid(text, "hex"))
}

fn invalid(text: &str, notation: &str) -> Violation {
    Violation::new("type", format!("{} is not valid {notation}", Quoted(text)))
}
