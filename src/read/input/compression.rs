//! Tells by its first bytes what a stream is, and decompresses it.

use std::io::{self, Cursor, Read};

use super::streams::{Codec, MEMORY_LOG, Streams};

/// Compressed data that is compressed again, as a download sometimes is.
const MAX_LAYERS: usize = 2;
const TAR_BLOCK: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Document,
    Zip,
    Tar,
}

pub struct Decompressed<'a> {
    pub format: Format,
    pub was_compressed: bool,
    pub stream: Box<dyn Read + 'a>,
}

pub fn decompress<'a>(packed: impl Read + 'a) -> io::Result<Decompressed<'a>> {
    let mut rest: Box<dyn Read + 'a> = Box::new(packed);
    for layer in 0..=MAX_LAYERS {
        let mut head = Vec::with_capacity(TAR_BLOCK as usize);
        rest.by_ref().take(TAR_BLOCK).read_to_end(&mut head)?;
        let stream = Cursor::new(head.clone()).chain(rest);
        rest = match (format_of(&head), codec_of(&head)) {
            (Format::Document, Some(codec)) => Box::new(Decoder(codec.name(), Streams::new(codec, stream)?)),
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
        // pzstd starts with a frame that is to be skipped.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
        _ => None,
    }
}

fn format_of(head: &[u8]) -> Format {
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return Format::Zip;
    }
    match head.get(257..) {
        Some(magic) if magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0") => Format::Tar,
        _ => Format::Document,
    }
}

/// Words the errors of a decoder with this name.
struct Decoder<R>(&'static str, R);

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|cause| {
            if cause.raw_os_error().is_some() {
                return cause;
            }
            io::Error::other(match cause.to_string() {
                cause if cause.contains("memory") => format!(
                    "its {} data needs more than the limit of {} MiB of memory for a decoder; unpack it first",
                    self.0,
                    1 << (MEMORY_LOG - 20)
                ),
                cause => format!("its {} data is cut off or corrupt ({cause})", self.0),
            })
        })
    }
}
