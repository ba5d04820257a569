//! The parsers, a file for each family of formats. They run in the worker.

mod compressed;
mod epub;
mod html;
mod mail;
mod media;
mod office;
mod ole;
mod opendocument;
mod package;
mod pdf;
mod prose;
mod sheets;
mod xml;

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde::{Deserialize, Serialize};

pub(crate) use self::prose::{PAGE_BREAK, with_page_numbers};
use super::{Details, Format, cursor::FileCursor, unreadable, unsupported};
use crate::{Error, ErrorKind, Result, escape, units, units::Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Want {
    Details,
    Text,
}

impl Want {
    /// Completes a reading, calling `text` only if that is wanted.
    fn reading(self, details: Details, text: impl FnOnce() -> Result<String>) -> Result<Reading> {
        Ok(Reading { details, text: (self == Self::Text).then(text).transpose()? })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Request {
    pub format: Format,
    pub want: Want,
    pub max_file_size: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Reading {
    pub details: Details,
    /// There if it was wanted, and the file is a document.
    pub text: Option<String>,
}

impl From<Details> for Reading {
    fn from(details: Details) -> Self {
        Self { details, text: None }
    }
}

/// The bytes of a file or of an attachment.
trait Bytes: BufRead + Seek {}

impl<T: BufRead + Seek> Bytes for T {}

/// One piece of work for a parser.
struct Source<'a> {
    bytes: &'a mut dyn Bytes,
    size: u64,
    request: Request,
}

impl Source<'_> {
    /// Called once the file is known to be a document: archives and media may be of any size.
    fn check_size(&self) -> Result<()> {
        let (size, limit) = (Size(self.size), Size(self.request.max_file_size));
        if size <= limit {
            return Ok(());
        }
        let message =
            format!("the document is {size}, over the limit of {limit} (tools.max_file_size)");
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    fn read_all(&mut self) -> Result<Vec<u8>> {
        self.check_size()?;
        let mut all = Vec::with_capacity(self.size as usize);
        self.bytes.read_to_end(&mut all).map_err(unreadable)?;
        Ok(all)
    }
}

pub(super) fn read_file(file: &File, request: Request) -> Result<Reading> {
    let size = file.metadata().map_err(unreadable)?.len();
    let mut bytes = BufReader::new(Watched { cursor: FileCursor::at(file, 0), failure: None });
    let reading = read(Source { bytes: &mut bytes, size, request });
    bytes.into_inner().failure.map_or(reading, Err)
}

/// Remembers that the disk failed. Parsers take that for damage, which is cached, or for a detail
/// that the file does not state.
struct Watched<'a> {
    cursor: FileCursor<'a>,
    failure: Option<Error>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cursor.read(buffer).map_err(|cause| match cause.kind() {
            // The second is for a position that no file has, which only damage leads to.
            io::ErrorKind::Interrupted | io::ErrorKind::InvalidInput => cause,
            _ => self.failure.insert(unreadable(cause)).clone().into(),
        })
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(to)
    }
}

fn read(source: Source) -> Result<Reading> {
    let parse = || match source.request.format {
        Format::Pdf => pdf::read(source),
        Format::Zip => package::read(source),
        Format::Ole => ole::read(source),
        Format::Html => html::read(source),
        Format::Mail => mail::read(source),
        Format::Binary => Ok(media::details(source.bytes).into()),
        Format::Tar => Ok(Details::of_format("tar archive").into()),
        Format::Compressed(compression) => compressed::read(source, compression),
        Format::Text => Ok(Details::default().into()),
    };
    catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| Err(broken("its parser gave up")))
}

fn broken(cause: impl Display) -> Error {
    // A parser's message may quote the file.
    let cause = units::clip(&escape::line(&cause.to_string()), 200);
    unsupported(format!("the document is broken ({cause})"))
}

fn locked() -> Error {
    unsupported("the document is locked with a password")
}
