//! Decodes bytes to text in the encoding that XML's rules select, and normalises line ends to `\n`.

use std::io::{self, Read};

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use quick_xml::events::Event;

use super::chunks::{CHUNK_BYTES, with_chunk};
use super::repair::Damage;
use super::{ReadOptions, lexical, malformed, non_xml};
use crate::problem::{Position, Problem, Quoted, Violation};

const HINT: &str = "--encoding names the file's real encoding, such as --encoding windows-1252";
const REPAIR_HINT: &str = "--repair keeps control characters as sent, and replaces NUL by U+FFFD";

pub fn encoding_named(label: &str) -> Option<&'static Encoding> {
    // encoding_rs reads ASCII as windows-1252, which would garble UTF-8 that is mislabelled so.
    match label.trim().to_ascii_lowercase().replace("latin-", "latin").as_str() {
        "us-ascii" | "ascii" => Some(UTF_8),
        label => Encoding::for_label_no_replacement(web_label(label).as_bytes()),
    }
}

/// Maps an encoding name used by Windows, Java or iconv to its name in the WHATWG Encoding Standard.
fn web_label(label: &str) -> &str {
    match label {
        "cp932" | "windows-932" => "shift_jis",
        "cp936" | "ms936" | "windows-936" => "gbk",
        "cp949" | "ms949" | "uhc" | "euckr" => "euc-kr",
        "cp950" | "ms950" | "windows-950" => "big5",
        "cp874" | "ms874" => "windows-874",
        "cp65001" => "utf-8",
        "eucjp" => "euc-jp",
        "latin7" => "iso-8859-13",
        "latin8" => "iso-8859-14",
        "latin9" => "iso-8859-15",
        "latin10" => "iso-8859-16",
        other => other,
    }
}

/// The encoding of a document that starts with `head`.
fn encoding_of(head: &[u8], forced: Option<&'static Encoding>) -> Result<&'static Encoding, Violation> {
    if let Some(violation) = non_xml::non_xml_violation(head) {
        return Err(violation);
    }
    if let [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] | [b'<', 0, 0, 0, ..] | [0, 0, 0, b'<', ..] = head {
        return Err(Violation::new("encoding", "the file is in UTF-32, which is not supported; save it as UTF-8"));
    }
    match (Encoding::for_bom(head), head, forced) {
        (Some((marked, _)), ..) => return Ok(marked),
        (_, [1..=127, 0, ..], _) => return Ok(encoding_rs::UTF_16LE),
        (_, [0, 1..=127, ..], _) => return Ok(encoding_rs::UTF_16BE),
        (.., Some(forced)) => return Ok(forced),
        _ => {}
    }
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(head.trim_ascii_start()).read_event() else {
        return Ok(UTF_8);
    };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    // A declaration that was just read as single bytes is wrong if it says UTF-16.
    encoding_named(&label).map(Encoding::output_encoding).ok_or_else(|| {
        Violation::new("encoding", format!("the declared encoding {} is not supported", Quoted(&label))).hint(HINT)
    })
}

/// One kind of damage that was repaired in a chunk.
pub struct ChunkRepair {
    pub damage: Damage,
    /// The byte index of the first occurrence in the chunk's text.
    pub first: usize,
    pub count: u64,
}

/// Decodes a stream chunk by chunk. Characters are replaced only in repair mode.
pub struct TextDecoder {
    forced: Option<&'static Encoding>,
    repairs: bool,
    /// The repairs made in the latest chunk.
    pub repaired: Vec<ChunkRepair>,
    decoder: Option<encoding_rs::Decoder>,
    after_return: bool,
    pub is_finished: bool,
}

impl TextDecoder {
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            forced: options.encoding,
            repairs: options.repairs,
            repaired: Vec::new(),
            decoder: None,
            after_return: false,
            is_finished: false,
        }
    }

    /// Replaces `text` with the next chunk of `source`. On an error, `text` ends at the error's location.
    pub fn next_chunk(&mut self, source: &mut impl Read, text: &mut String) -> Result<(), Violation> {
        with_chunk(source, |bytes, read| self.decode(bytes, read, text))
    }

    fn decode(&mut self, bytes: &[u8], read: io::Result<()>, text: &mut String) -> Result<(), Violation> {
        text.clear();
        self.repaired.clear();
        self.is_finished = bytes.len() < CHUNK_BYTES;
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None => self.decoder.insert(encoding_of(bytes, self.forced)?.new_decoder_with_bom_removal()),
        };
        let encoding = decoder.encoding().name();
        let mut rest = bytes;
        let mut invalid = 0;
        // The number of U+FFFD characters in the file itself before the first one that the repair inserts.
        let mut sent_before = 0;
        let (result, is_at_end) = loop {
            text.reserve(decoder.max_utf8_buffer_length_without_replacement(rest.len()).unwrap_or(4 * CHUNK_BYTES));
            let (result, amount) = decoder.decode_to_string_without_replacement(rest, text, self.is_finished);
            if !self.repairs || !matches!(result, DecoderResult::Malformed(..)) {
                break (result, self.is_finished && amount == rest.len());
            }
            if invalid == 0 {
                sent_before = text.matches(char::REPLACEMENT_CHARACTER).count();
            }
            text.push(char::REPLACEMENT_CHARACTER);
            rest = &rest[amount..];
            invalid += 1;
        };
        self.normalise_line_ends(text);
        if invalid > 0
            && let Some((first, _)) = text.match_indices(char::REPLACEMENT_CHARACTER).nth(sent_before)
        {
            self.repaired.push(ChunkRepair { damage: Damage::InvalidBytes, first, count: invalid });
        }
        self.check_characters(text)?;
        read.map_err(|cause| Violation::new("read", format!("cannot read the file: {cause}")))?;
        match result {
            DecoderResult::InputEmpty => Ok(()),
            _ => Err(Violation::new("encoding", format!("the bytes here are not valid {encoding}"))
                .cut_off_if(is_at_end)
                .hint(format!("{HINT}; if the file is damaged, --repair replaces such bytes by U+FFFD"))),
        }
    }

    fn normalise_line_ends(&mut self, text: &mut String) {
        if !text.is_empty() && std::mem::replace(&mut self.after_return, text.ends_with('\r')) && text.starts_with('\n')
        {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            *text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
    }

    fn check_characters(&mut self, text: &mut String) -> Result<(), Violation> {
        // U+FFFE and U+FFFF start with 0xEF. The fold has no early exit, so that the compiler can vectorise it.
        let is_suspect = |byte: u8| ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0xEF);
        if !text.bytes().fold(false, |found, byte| found | is_suspect(byte)) {
            return Ok(());
        }
        let Some((index, c)) = text.char_indices().find(|&(_, c)| !lexical::is_char(c)) else { return Ok(()) };
        if self.repairs {
            self.repair_characters(text);
            return Ok(());
        }
        text.truncate(index);
        Err(malformed(format!("the character U+{:04X} is not allowed in XML", u32::from(c))).hint(REPAIR_HINT))
    }

    fn repair_characters(&mut self, text: &mut String) {
        for (index, c) in text.char_indices().filter(|&(_, c)| !lexical::is_char(c)) {
            let damage = if c == '\0' { Damage::NoCharacter } else { Damage::Control };
            match self.repaired.iter_mut().find(|repaired| repaired.damage == damage) {
                Some(repaired) => repaired.count += 1,
                None => self.repaired.push(ChunkRepair { damage, first: index, count: 1 }),
            }
        }
        // Each NUL grows by two bytes.
        for repair in &mut self.repaired {
            repair.first += 2 * text[..repair.first].matches('\0').count();
        }
        *text = text.replace('\0', "\u{FFFD}");
    }
}

/// Decodes the whole text of an XSD or a DTD.
pub fn decode_all(mut source: impl Read) -> Result<String, Box<Problem>> {
    let mut decoder = TextDecoder::new(&ReadOptions::default());
    let mut text = String::new();
    let mut chunk = String::new();
    while !decoder.is_finished {
        let result = decoder.next_chunk(&mut source, &mut chunk);
        text.push_str(&chunk);
        result.map_err(|violation| violation.at(Position::START.after(text.as_bytes()), ""))?;
    }
    Ok(text)
}
