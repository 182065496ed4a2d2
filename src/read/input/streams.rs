//! Decompresses concatenated streams, skipping the padding between and after them: the zeros that tapes and block
//! devices add, and the white space that mail programs and web servers append.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;

/// The memory limit of one decoder, as a power of two: 256 MiB. `xz -9` needs 65 MiB, and `zstd --long` 128 MiB.
const MEMORY_LOG: u32 = 28;
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy)]
pub enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    /// Rewords a decoder's error for the user. Errors of the operating system pass through.
    fn explain(self, cause: io::Error) -> io::Error {
        if cause.raw_os_error().is_some() {
            return cause;
        }
        let name = match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        };
        io::Error::other(if cause.to_string().contains("memory") {
            let limit = 1 << (MEMORY_LOG - 20);
            format!("its {name} data needs more than the limit of {limit} MiB of memory for a decoder; unpack it first")
        } else {
            format!("its {name} data is cut off or corrupt ({cause})")
        })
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
    fn new(codec: Codec, compressed: R) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => Self::Gzip(Box::new(GzDecoder::new(compressed))),
            Codec::Bzip2 => Self::Bzip2(BzDecoder::new(compressed)),
            Codec::Xz => Self::Xz(XzDecoder::new_stream(compressed, Stream::new_stream_decoder(1 << MEMORY_LOG, 0)?)),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(compressed)?.single_frame();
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
pub struct MultiStreamDecoder<R: Read> {
    codec: Codec,
    /// `None` once the last stream has ended.
    current: Option<StreamDecoder<BufReader<R>>>,
}

impl<R: Read> MultiStreamDecoder<R> {
    pub fn new(codec: Codec, compressed: R) -> io::Result<Self> {
        let first = StreamDecoder::new(codec, BufReader::with_capacity(BUFFER_BYTES, compressed))?;
        Ok(Self { codec, current: Some(first) })
    }

    fn start_next(&mut self) -> io::Result<()> {
        if let Some(mut compressed) = self.current.take().map(StreamDecoder::into_inner)
            && skip_padding(&mut compressed)?
        {
            self.current = Some(StreamDecoder::new(self.codec, compressed)?);
        }
        Ok(())
    }
}

impl<R: Read> Read for MultiStreamDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.current {
            let amount = decoder.read(buffer).map_err(|cause| self.codec.explain(cause))?;
            if amount > 0 || buffer.is_empty() {
                return Ok(amount);
            }
            self.start_next().map_err(|cause| self.codec.explain(cause))?;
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
