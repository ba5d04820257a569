//! Expanding a gzip, bzip2, xz or zstd file.

use std::io::{self, BufRead, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use serde::{Deserialize, Serialize};

/// The most memory that a file may ask for. The strongest presets need 64 MiB (xz) and 128 MiB (zstd).
const LARGEST_WINDOW: u32 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Compression {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // Text may open with these letters, so the mark of a block or of the end must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            _ => is_skippable_frame(head).then_some(Self::Zstd),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        }
    }

    /// The bytes that `input` expands to. Damage is an error by the time that their end is read.
    pub(super) fn expand<R: BufRead>(self, input: R) -> impl Read {
        Expanded { compression: self, stream: Some(Stream::Between(input)) }
    }
}

/// pzstd puts one before each frame of data.
fn is_skippable_frame(head: &[u8]) -> bool {
    matches!(head, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// A file is any number of streams, since parallel compressors write many, and the tar of macOS
/// pads the last with zeros.
struct Expanded<R: BufRead> {
    compression: Compression,
    /// `None` after an error, when a decoder may no longer be asked.
    stream: Option<Stream<R>>,
}

enum Stream<R: BufRead> {
    Between(R),
    Gzip(Box<GzDecoder<R>>),
    Bzip2(BzDecoder<R>),
    Xz(Box<XzReader<R>>),
    Zstd(Box<StreamingDecoder<R, FrameDecoder>>),
}

impl<R: BufRead> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        loop {
            let mut stream = self.stream.take().ok_or(io::ErrorKind::InvalidData)?;
            let (read, is_last) = match &mut stream {
                Stream::Between(input) => (0, !skip_padding(input)?),
                Stream::Gzip(decoder) => (decoder.read(buffer)?, false),
                Stream::Bzip2(decoder) => (decoder.read(buffer)?, false),
                Stream::Xz(decoder) => (decoder.read(buffer)?, false),
                Stream::Zstd(decoder) => (decoder.read(buffer)?, false),
            };
            if read > 0 || is_last {
                self.stream = Some(stream);
                return Ok(read);
            }
            self.stream = Some(stream.next(self.compression)?);
        }
    }
}

impl<R: BufRead> Stream<R> {
    fn next(self, compression: Compression) -> io::Result<Self> {
        Ok(Self::Between(match self {
            Self::Between(input) => return Self::open(input, compression),
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Bzip2(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => {
                // ruzstd works out the checksum, but leaves comparing it to its caller.
                let (input, frame) = decoder.into_parts();
                let stated = frame.get_checksum_from_data();
                if stated.is_some() && stated != frame.get_calculated_checksum() {
                    return Err(io::Error::other("its checksum does not match"));
                }
                input
            }
        }))
    }

    fn open(mut input: R, compression: Compression) -> io::Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(GzDecoder::new(input).into()),
            Compression::Bzip2 => Self::Bzip2(BzDecoder::new(input)),
            Compression::Xz => {
                Self::Xz(XzReader::new_mem_limit(input, false, LARGEST_WINDOW >> 10).into())
            }
            Compression::Zstd if matches!(input.fill_buf()?, [0x50..=0x5f, ..]) => {
                skip_frame(&mut input)?;
                Self::Between(input)
            }
            Compression::Zstd => {
                let decoder =
                    StreamingDecoder::new_with_max_window_size(input, LARGEST_WINDOW.into());
                Self::Zstd(decoder.map_err(io::Error::other)?.into())
            }
        })
    }
}

fn skip_frame(input: &mut impl Read) -> io::Result<()> {
    let (mut mark, mut length) = ([0; 4], [0; 4]);
    input.read_exact(&mut mark)?;
    input.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length).into();
    if is_skippable_frame(&mark) && io::copy(&mut input.take(length), &mut io::sink())? == length {
        return Ok(());
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// Passes over zeros, and says whether anything follows them.
fn skip_padding(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let ahead = input.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}
