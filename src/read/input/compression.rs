//! Detects a stream's format from its first bytes, and decompresses the stream.

use std::io::{self, Cursor, Read};

use super::streams::{Codec, MultiStreamDecoder};

/// Downloads are sometimes compressed twice.
const MAX_LAYERS: usize = 2;
const TAR_BLOCK: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContainerFormat {
    Document,
    Zip,
    Tar,
}

pub struct Decompressed<'a> {
    pub format: ContainerFormat,
    pub was_compressed: bool,
    pub stream: Box<dyn Read + 'a>,
}

pub fn decompress<'a>(compressed: impl Read + 'a) -> io::Result<Decompressed<'a>> {
    let mut rest: Box<dyn Read + 'a> = Box::new(compressed);
    for layer in 0..=MAX_LAYERS {
        let mut head = Vec::with_capacity(TAR_BLOCK as usize);
        rest.by_ref().take(TAR_BLOCK).read_to_end(&mut head)?;
        let stream = Cursor::new(head.clone()).chain(rest);
        rest = match (format_of(&head), codec_of(&head)) {
            (ContainerFormat::Document, Some(codec)) => Box::new(MultiStreamDecoder::new(codec, stream)?),
            (format, _) => return Ok(Decompressed { format, was_compressed: layer > 0, stream: Box::new(stream) }),
        };
    }
    Err(io::Error::other(format!("it is compressed more than the limit of {MAX_LAYERS} times over")))
}

fn codec_of(head: &[u8]) -> Option<Codec> {
    match head {
        [0x1F, 0x8B, ..] => Some(Codec::Gzip),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Codec::Bzip2),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Some(Codec::Xz),
        // pzstd starts with a skippable frame.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
        _ => None,
    }
}

fn format_of(head: &[u8]) -> ContainerFormat {
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return ContainerFormat::Zip;
    }
    match head.get(257..) {
        Some(magic) if magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0") => ContainerFormat::Tar,
        _ => ContainerFormat::Document,
    }
}
