//! Replacing text in a file while keeping every other byte.
//!
//! Matching is done on the text as people see it: decoded, with `\n` for every line end. Each match
//! is then traced back to its bytes, so that nothing else is ever decoded and encoded again.

use std::{borrow::Cow, ops::Range};

use encoding_rs::{Encoding, ISO_2022_JP};
use regex::Regex;

use super::{
    Format,
    encoding::{self, LineEnd, literal_pattern},
    plain::not_text,
    unsupported,
};
use crate::{Error, ErrorKind, Result, units::Size};

/// What to replace, and with what.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    old: Regex,
    new: String,
    /// Whether `$1` in `new` stands for a group of `old`.
    expands: bool,
}

/// A file's text as people see it.
pub(crate) struct Editable<'a> {
    bytes: &'a [u8],
    encoding: &'static Encoding,
    /// As stored, but for the byte-order mark.
    decoded: Cow<'a, str>,
    /// The same with `\n` for each line end, where that differs.
    unified: Option<String>,
    line_end: LineEnd,
}

pub(crate) struct Edited {
    pub bytes: Vec<u8>,
    /// The new text, as [`Editable::text`] gives the old.
    pub text: String,
}

impl Edit {
    /// Fails only if `old` is enormous.
    pub fn literal(old: &str, new: &str) -> Result<Self, regex::Error> {
        let old = Regex::new(&literal_pattern(&LineEnd::Lf.apply(old)))?;
        Ok(Self { expands: false, ..Self::pattern(old, new) })
    }

    pub fn pattern(old: Regex, new: &str) -> Self {
        Self { old, new: LineEnd::Lf.apply(new), expands: true }
    }

    /// The number of the line on which each match starts.
    pub fn lines_matched<'a>(&'a self, file: &'a Editable) -> impl Iterator<Item = u64> + 'a {
        line_numbers(file.text(), self.matches(file.text()))
    }

    /// The same for each place that `old` could mean: `aa` could mean two in `aaa`, though only one
    /// of them can be replaced. A pattern such as `a+` means only its whole matches.
    pub fn lines_meant<'a>(&'a self, file: &'a Editable) -> impl Iterator<Item = u64> + 'a {
        let (text, mut matches) = (file.text(), self.matches(file.text()));
        let places = std::iter::successors(matches.next(), move |last| match self.expands {
            true => matches.next(),
            false if last.start() == text.len() => None,
            false => self.old.find_at(text, text.ceil_char_boundary(last.start() + 1)),
        });
        line_numbers(text, places)
    }

    /// `file` with every match replaced, unless that is larger than `most` bytes.
    pub fn apply(&self, file: &Editable, most: u64) -> Result<Edited> {
        // Its bytes mean different things by what came before, so a part cannot be swapped alone.
        if file.encoding == ISO_2022_JP {
            return Err(unsupported("text that is saved as ISO-2022-JP cannot be edited"));
        }
        let text = file.text();
        let mut tracer = Tracer::new(file);
        let mut edited =
            Edited { bytes: Vec::with_capacity(file.bytes.len()), text: String::new() };
        let (mut text_done, mut bytes_done) = (0, 0);
        for found in self.matches(text) {
            let mut new = String::new();
            match self.expands.then(|| self.old.captures_at(text, found.start())).flatten() {
                Some(groups) => groups.expand(&self.new, &mut new),
                None => new.push_str(&self.new),
            }
            let (old, new) = narrow(text, found.range(), &new);
            let stored = tracer.byte_at(old.start)?..tracer.byte_at(old.end)?;
            edited.text.extend([&text[text_done..old.start], new]);
            edited.bytes.extend_from_slice(&file.bytes[bytes_done..stored.start]);
            edited.bytes.extend(&*encoding::encode(&file.line_end.apply(new), file.encoding)?);
            (text_done, bytes_done) = (old.end, stored.end);
            if edited.bytes.len() as u64 > most {
                let message =
                    format!("the file would grow past {} (tools.max_file_size)", Size(most));
                return Err(Error::new(ErrorKind::TooLarge, message));
            }
        }
        edited.text.push_str(&text[text_done..]);
        edited.bytes.extend_from_slice(&file.bytes[bytes_done..]);
        Ok(edited)
    }

    /// No line starts after the last line end, though to a pattern such as `^` one does.
    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
        self.old.find_iter(text).filter(|found| found.start() < text.len() || !text.ends_with('\n'))
    }
}

fn line_numbers<'a>(
    text: &'a str,
    matches: impl Iterator<Item = regex::Match<'a>>,
) -> impl Iterator<Item = u64> {
    let (mut line, mut counted) = (1, 0);
    matches.map(move |found| {
        line += text[counted..found.start()].matches('\n').count() as u64;
        counted = found.start();
        line
    })
}

/// Leaves out what `new` and the `old` part of `text` share at either end, so that it keeps its bytes.
fn narrow<'a>(text: &str, old: Range<usize>, new: &'a str) -> (Range<usize>, &'a str) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
    }

    let start = shared(text[old.clone()].chars().zip(new.chars()));
    let (old, new) = (old.start + start..old.end, &new[start..]);
    let end = shared(text[old.clone()].chars().rev().zip(new.chars().rev()));
    (old.start..old.end - end, &new[..new.len() - end])
}

impl<'a> Editable<'a> {
    /// Refuses documents and other binary files.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        if !Format::of(bytes, "".as_ref()).is_text() {
            return Err(not_text());
        }
        let encoding = encoding::detect(bytes);
        let decoded = encoding.decode_with_bom_removal(bytes).0;
        let line_end = LineEnd::of(decoded.as_bytes());
        let stored = if line_end == LineEnd::Cr { "\r" } else { "\r\n" };
        let unified = decoded.contains(stored).then(|| decoded.replace(stored, "\n"));
        Ok(Self { bytes, encoding, decoded, unified, line_end })
    }

    pub fn text(&self) -> &str {
        self.unified.as_deref().unwrap_or(&self.decoded)
    }
}

/// Finds the bytes behind places in [`Editable::text`], which must be asked for in order.
struct Tracer<'a> {
    file: &'a Editable<'a>,
    /// Where each `\r\n` that has not been passed starts in the decoded text.
    pairs: std::iter::Peekable<memchr::memmem::FindIter<'a, 'static>>,
    pairs_passed: usize,
    decoder: encoding_rs::Decoder,
    read: usize,
    written: usize,
}

impl<'a> Tracer<'a> {
    fn new(file: &'a Editable) -> Self {
        Self {
            file,
            pairs: memchr::memmem::find_iter(file.decoded.as_bytes(), b"\r\n").peekable(),
            pairs_passed: 0,
            decoder: file.encoding.new_decoder_without_bom_handling(),
            read: Encoding::for_bom(file.bytes).map_or(0, |(_, length)| length),
            written: 0,
        }
    }

    fn byte_at(&mut self, place: usize) -> Result<usize> {
        while self.pairs.next_if(|&pair| pair < place + self.pairs_passed).is_some() {
            self.pairs_passed += 1;
        }
        let place = place + self.pairs_passed;
        // Text that needed no decoding is the file's own bytes, after any mark.
        if let Cow::Borrowed(_) = self.file.decoded {
            return Ok(self.read + place);
        }
        while self.written < place
            && let Some(byte) = self.file.bytes.get(self.read..=self.read)
        {
            self.read += 1;
            let is_last = self.read == self.file.bytes.len();
            self.written += self.decoder.decode_to_utf8(byte, &mut [0; 32], is_last).2;
        }
        if self.written != place {
            let name = self.file.encoding.name();
            return Err(unsupported(format!(
                "the text to replace touches bytes that are not valid {name}"
            )));
        }
        Ok(self.read)
    }
}
