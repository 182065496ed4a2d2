//! Reads a compressed file stream after stream, and past the padding between and after the streams: the zeros of tapes
//! and block devices, and the white space that mail programs and web servers append.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;

/// The memory of one decoder, as a power of two: 256 MiB. `xz -9` needs 65, and `zstd --long` 128.
pub const MEMORY_LOG: u32 = 28;
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy)]
pub enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        }
    }
}

/// Decodes one stream, and consumes no input past its end.
enum StreamDecoder<R: BufRead> {
    Gzip(Box<GzDecoder<R>>),
    Bzip2(BzDecoder<R>),
    Xz(XzDecoder<R>),
    Zstd(zstd::Decoder<'static, R>),
}

impl<R: BufRead> StreamDecoder<R> {
    fn new(codec: Codec, packed: R) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => Self::Gzip(Box::new(GzDecoder::new(packed))),
            Codec::Bzip2 => Self::Bzip2(BzDecoder::new(packed)),
            Codec::Xz => Self::Xz(XzDecoder::new_stream(packed, Stream::new_stream_decoder(1 << MEMORY_LOG, 0)?)),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?.single_frame();
                decoder.window_log_max(MEMORY_LOG)?;
                Self::Zstd(decoder)
            }
        })
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(decoder) => decoder.read(buffer),
            Self::Bzip2(decoder) => decoder.read(buffer),
            Self::Xz(decoder) => decoder.read(buffer),
            Self::Zstd(decoder) => decoder.read(buffer),
        }
    }

    fn into_inner(self) -> R {
        match self {
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Bzip2(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => decoder.into_inner(),
        }
    }
}

/// The content of all the streams of a file.
pub struct Streams<R: Read> {
    codec: Codec,
    /// `None` once the last stream has ended.
    current: Option<StreamDecoder<BufReader<R>>>,
}

impl<R: Read> Streams<R> {
    pub fn new(codec: Codec, packed: R) -> io::Result<Self> {
        let first = StreamDecoder::new(codec, BufReader::with_capacity(BUFFER_BYTES, packed))?;
        Ok(Self { codec, current: Some(first) })
    }

    fn start_next(&mut self) -> io::Result<()> {
        if let Some(mut packed) = self.current.take().map(StreamDecoder::into_inner)
            && skip_padding(&mut packed)?
        {
            self.current = Some(StreamDecoder::new(self.codec, packed)?);
        }
        Ok(())
    }
}

impl<R: Read> Read for Streams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.current {
            let amount = decoder.read(buffer)?;
            if amount > 0 || buffer.is_empty() {
                return Ok(amount);
            }
            self.start_next()?;
        }
        Ok(0)
    }
}

/// Skips zeros and white space, and returns whether anything follows.
pub fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0 || byte.is_ascii_whitespace()).count() {
            0 => return Ok(!bytes.is_empty()),
            padding => input.consume(padding),
        }
    }
}
