//! Small questions about a plain text file.

use std::fs::File;

use encoding_rs::Encoding;

use super::{
    Blocks, Format,
    encoding::{self, LineEnd},
    unsupported,
};
use crate::{Error, Job, Result};

/// Whether `file` holds text, rather than a document or other binary data. An empty file does.
pub(crate) fn is_text(file: &File) -> Result<bool> {
    Ok(Format::of_file(file)?.is_text())
}

pub(crate) fn require_text(file: &File) -> Result<()> {
    if is_text(file)? { Ok(()) } else { Err(not_text()) }
}

pub(super) fn not_text() -> Error {
    unsupported("a document or other binary file is never changed as text")
}

/// The number of lines in `file`, if it is text. `buffer` is scratch space, worth reusing.
pub(crate) fn count_lines(file: &File, buffer: &mut Vec<u8>, job: &Job) -> Result<Option<u64>> {
    let Some(mut blocks) = open_text(file, buffer)? else { return Ok(None) };
    let mut tally = Tally::default();
    while let Some(block) = blocks.next(job)? {
        tally.add_lines(block.bytes);
    }
    Ok(Some(tally.lines()))
}

/// The bytes that add `text` to the end of `file`, in the file's own encoding and line ends.
pub(crate) fn encode_for_append(file: &File, text: &str, job: &Job) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let mut blocks = open_text(file, &mut buffer)?.ok_or_else(not_text)?;
    let mut line_end = None;
    while let Some(block) = blocks.next(job)? {
        line_end = line_end.or((block.line_ends() > 0).then(|| LineEnd::of(block.bytes)));
        // ASCII reads the same in most encodings, so it says nothing of the file's.
        if text.is_ascii() || !block.text().is_ascii() {
            break;
        }
    }
    let line_end = if blocks.lines_end_in_cr() { Some(LineEnd::Cr) } else { line_end };
    let text = line_end.map_or_else(|| text.to_owned(), |line_end| line_end.apply(text));
    Ok(encoding::encode(&text, blocks.encoding())?.into_owned())
}

fn open_text<'a>(file: &'a File, buffer: &'a mut Vec<u8>) -> Result<Option<Blocks<'a>>> {
    let blocks = Blocks::open(file, buffer)?;
    Ok(blocks.format("".as_ref()).is_text().then_some(blocks))
}

/// The measure of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Counts {
    pub lines: u64,
    /// Runs of characters between white space.
    pub words: u64,
    pub encoding: &'static Encoding,
}

impl Counts {
    pub fn of(mut blocks: Blocks, job: &Job) -> Result<Self> {
        let (mut tally, mut words, mut in_word) = (Tally::default(), 0, false);
        while let Some(block) = blocks.next(job)? {
            tally.add_lines(block.bytes);
            let mut add = |is_word: bool| {
                words += u64::from(is_word & !in_word);
                in_word = is_word;
            };
            match block.bytes.is_ascii() {
                true => {
                    block.bytes.iter().for_each(|byte| add(!matches!(byte, b'\t'..=b'\r' | b' ')))
                }
                false => block.text().chars().for_each(|c| add(!c.is_whitespace())),
            }
        }
        Ok(Self { lines: tally.lines(), words, encoding: blocks.encoding() })
    }
}

/// Counts the lines of a text that comes in blocks. A last line with no line end counts.
#[derive(Default)]
pub(super) struct Tally {
    pub ended: u64,
    is_open: bool,
}

impl Tally {
    pub fn add_lines(&mut self, block: &[u8]) {
        self.ended += memchr::memchr_iter(b'\n', block).count() as u64;
        self.is_open = !block.ends_with(b"\n");
    }

    pub fn lines(&self) -> u64 {
        self.ended + u64::from(self.is_open)
    }
}
