//! Text of any size and encoding, as a series of blocks of whole lines.

use std::{
    borrow::Cow,
    cell::OnceCell,
    ffi::OsStr,
    fs::File,
    io::{self, Read},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    Format,
    cursor::FileCursor,
    encoding::{self, LineEnd},
    unreadable,
};
use crate::{Job, Result};

const FIRST_READ: usize = 64 * 1024;
/// A line longer than this comes in pieces.
const LONGEST_BLOCK: usize = 1024 * 1024;

enum Input<'a> {
    File(FileCursor<'a>),
    Stream(Box<dyn Read + 'a>),
}

/// A text being read. A small file costs one system call, and no allocation once `buffer` is warm.
pub(crate) struct Blocks<'a> {
    file: Option<&'a File>,
    input: Input<'a>,
    buffer: &'a mut Vec<u8>,
    /// The part of the buffer that has not been handed out.
    start: usize,
    end: usize,
    exhausted: bool,
    begun: bool,
    /// The encoding that the caller or a byte-order mark states.
    stated: Option<&'static Encoding>,
    /// The encoding of blocks that are not UTF-8, judged once from the first of them.
    legacy: OnceCell<&'static Encoding>,
    lines_end_in_cr: bool,
}

/// Some whole lines, or a piece of a very long one.
pub(crate) struct Block<'a> {
    /// In an encoding that agrees with ASCII. Each line ends in `\n` or `\r\n`, but for the last.
    pub bytes: &'a [u8],
    pub is_last: bool,
    is_utf8: bool,
    legacy: &'a OnceCell<&'static Encoding>,
}

impl<'a> Block<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        match self.is_utf8 {
            true => String::from_utf8_lossy(self.bytes),
            false => str::from_utf8(self.bytes).map(Cow::from).unwrap_or_else(|_| {
                let legacy = self.legacy.get_or_init(|| encoding::detect(self.bytes));
                legacy.decode_without_bom_handling(self.bytes).0
            }),
        }
    }

    pub fn line_ends(&self) -> u64 {
        memchr::memchr_iter(b'\n', self.bytes).count() as u64
    }

    /// Whether the next block goes on with this one's last line.
    pub fn is_cut(&self) -> bool {
        !self.is_last && !self.bytes.ends_with(b"\n")
    }
}

impl<'a> Blocks<'a> {
    /// Reads the start of `file`, whatever its position.
    pub fn open(file: &'a File, buffer: &'a mut Vec<u8>) -> Result<Self> {
        let mut blocks = Self::new(Input::File(FileCursor::at(file, 0)), buffer);
        blocks.file = Some(file);
        blocks.fill(FIRST_READ).map_err(unreadable)?;
        Ok(blocks)
    }

    /// Reads text that is already in memory.
    pub fn of_text(text: &'a str, buffer: &'a mut Vec<u8>) -> Self {
        let input = Input::Stream(Box::new(text.as_bytes()));
        Self { begun: true, stated: Some(UTF_8), ..Self::new(input, buffer) }
    }

    fn new(input: Input<'a>, buffer: &'a mut Vec<u8>) -> Self {
        Self {
            file: None,
            input,
            buffer,
            start: 0,
            end: 0,
            exhausted: false,
            begun: false,
            stated: None,
            legacy: OnceCell::new(),
            lines_end_in_cr: false,
        }
    }

    /// What the file is. Ask before taking any block.
    pub fn format(&self, name: &OsStr) -> Format {
        Format::of(self.pending(), name)
    }

    /// Reads the file as `encoding`, whatever it looks like. Say so before taking any block.
    pub fn read_as(&mut self, encoding: &'static Encoding) {
        self.stated = Some(encoding);
    }

    /// Leaves out what lies before the even byte `position`, and says whether it could.
    pub fn skip_to(&mut self, position: u64) -> Result<bool> {
        if self.file.is_none() {
            return Ok(false);
        }
        self.begin().map_err(unreadable)?;
        self.restart(position);
        self.fill(FIRST_READ).map_err(unreadable)?;
        // Half a character would make UTF-8 look like some other encoding.
        self.start = self.pending().iter().take(3).take_while(|&byte| byte & 0xc0 == 0x80).count();
        Ok(true)
    }

    /// The file's encoding, as far as the [`Block::text`] asked for so far shows it.
    pub fn encoding(&self) -> &'static Encoding {
        self.stated.or(self.legacy.get().copied()).unwrap_or(UTF_8)
    }

    /// Whether the file's lines end in a bare carriage return, which blocks show as a line feed.
    pub(super) fn lines_end_in_cr(&self) -> bool {
        self.lines_end_in_cr
    }

    pub fn next(&mut self, job: &Job) -> Result<Option<Block<'_>>> {
        if !self.exhausted {
            job.check()?;
        }
        let Some(length) = self.advance().map_err(unreadable)? else { return Ok(None) };
        self.start += length;
        Ok(Some(Block {
            bytes: &self.buffer[self.start - length..self.start],
            is_last: self.exhausted,
            is_utf8: self.stated.is_some(),
            legacy: &self.legacy,
        }))
    }

    fn pending(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Reads until the next block is at hand, and gives its length.
    fn advance(&mut self) -> io::Result<Option<usize>> {
        if !self.begun {
            self.begin()?;
        }
        loop {
            let pending = self.pending();
            if self.exhausted {
                return Ok((!pending.is_empty()).then_some(pending.len()));
            }
            if let Some(line_end) = memchr::memrchr(b'\n', pending) {
                return Ok(Some(line_end + 1));
            }
            if pending.len() >= LONGEST_BLOCK {
                return Ok(Some(between_characters(pending)));
            }
            self.fill((pending.len() * 2).clamp(FIRST_READ, LONGEST_BLOCK))?;
        }
    }

    /// Learns from the start of the file how to read all of it.
    fn begin(&mut self) -> io::Result<()> {
        self.begun = true;
        let mark = encoding::marked(self.pending());
        self.stated = self.stated.or(mark.map(|(marked, _)| marked));
        let mark = mark.filter(|(marked, _)| Some(*marked) == self.stated);
        self.start = mark.map_or(0, |(_, length)| length);
        if self.encoding() != UTF_8 {
            self.restart(self.start as u64);
            self.fill(FIRST_READ)?;
        }
        // The very last byte read may be the first half of a pair.
        let sure = self.end - usize::from(!self.exhausted);
        self.lines_end_in_cr = LineEnd::is_cr(&self.buffer[self.start..sure]);
        self.mend_line_ends(self.start);
        Ok(())
    }

    fn restart(&mut self, position: u64) {
        let Some(file) = self.file else { return };
        let cursor = FileCursor::at(file, position);
        (self.start, self.end, self.exhausted) = (0, 0, false);
        self.input = match self.stated.filter(|stated| *stated != UTF_8) {
            None => Input::File(cursor),
            stated => {
                let mut decoder = DecodeReaderBytesBuilder::new();
                Input::Stream(Box::new(decoder.encoding(stated).bom_sniffing(false).build(cursor)))
            }
        };
    }

    /// Reads until `wanted` bytes are pending, or the input ends.
    fn fill(&mut self, wanted: usize) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        let fresh = self.end;
        while self.end < wanted && !self.exhausted {
            let room = &mut self.buffer[self.end..wanted];
            let read = match &mut self.input {
                Input::File(cursor) => cursor.read(room),
                Input::Stream(stream) => stream.read(room),
            };
            let read = match read {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            // A regular file reads short only at its end, which saves asking again. Some network
            // file systems stop early too, but at the edge of a page.
            let is_short = read < room.len() && read % 4096 != 0;
            self.exhausted = read == 0 || (is_short && matches!(self.input, Input::File(_)));
            self.end += read;
        }
        self.mend_line_ends(fresh);
        Ok(())
    }

    fn mend_line_ends(&mut self, from: usize) {
        if self.lines_end_in_cr {
            let returns = self.buffer[from..self.end].iter_mut().filter(|byte| **byte == b'\r');
            returns.for_each(|byte| *byte = b'\n');
        }
    }
}

/// A place near the end of `bytes` at which no character is split.
fn between_characters(bytes: &[u8]) -> usize {
    let near = bytes.len() - 4096;
    let last = |is_edge: fn(u8) -> bool| bytes[near..].iter().rposition(|&byte| is_edge(byte));
    // No encoding uses the bytes below `0` inside a character.
    let edge = last(|byte| byte < b'0').or_else(|| last(|byte| byte & 0xc0 != 0x80));
    edge.map_or(bytes.len(), |edge| near + edge)
}
