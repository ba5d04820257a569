//! Searching one file, be it plain text or a document.

use std::{ffi::OsStr, fs::File, ops::ControlFlow, ops::Range};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::{
    Error, Job, Result,
    content::{Blocks, Documents, Format, PAGE_BREAK, literal_pattern},
};

/// How much of one piece of a very long line is searched again with the next. A match longer than
/// this can be missed there.
const OVERLAP: usize = 16 * 1024;
/// Room for the one character that `^` and `\b` look back at.
const LOOK_BEHIND: usize = 4;
/// Characters of a long line that are shown, and how many of them come before the match.
const SHOWN: usize = 200;
const SHOWN_BEFORE: usize = 60;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub regex: bool,
    pub case_sensitive: bool,
    pub whole_word: bool,
}

/// What to look for.
#[derive(Clone, Debug)]
pub(crate) struct Needle {
    /// Matches within one line.
    in_lines: RegexMatcher,
    /// For a phrase in a document, which may wrap from one line to the next.
    in_prose: Option<RegexMatcher>,
    /// The longest run of ASCII letters and digits in a literal, where there is one.
    longest_word: Option<RegexMatcher>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Regex,
    AsciiLiteral,
    OtherLiteral,
}

impl Needle {
    pub fn new(pattern: &str, options: Options) -> Result<Self> {
        if pattern.is_empty() {
            return Err(Error::invalid("the text to search for is empty"));
        }
        if pattern.contains('\n') {
            return Err(Error::invalid("a search is made line by line, so give one line of text"));
        }
        let build = |pattern: &str, whole_word, within_line: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder.case_insensitive(!options.case_sensitive).word(whole_word);
            builder.multi_line(true).crlf(true).line_terminator(within_line.then_some(b'\n'));
            builder.build(pattern).map_err(bad_pattern)
        };
        let whole_word = options.whole_word;
        if options.regex {
            let in_lines = build(pattern, whole_word, true)?;
            return Ok(Self { in_lines, in_prose: None, longest_word: None, kind: Kind::Regex });
        }
        let phrase = phrase_pattern(pattern);
        let words = pattern.split(|c: char| !c.is_ascii_alphanumeric());
        let longest = words.max_by_key(|word| word.len()).filter(|word| !word.is_empty());
        Ok(Self {
            in_lines: build(&literal_pattern(pattern), whole_word, true)?,
            in_prose: (phrase != regex::escape(pattern))
                .then(|| build(&phrase, whole_word, false))
                .transpose()?,
            longest_word: longest.map(|word| build(word, false, true)).transpose()?,
            kind: if pattern.is_ascii() { Kind::AsciiLiteral } else { Kind::OtherLiteral },
        })
    }

    /// The state that one thread needs to search.
    pub fn searcher(&self) -> Searcher {
        Searcher { needle: self.clone(), buffer: Vec::new() }
    }
}

/// Matches `text` as documents set it: wrapped, and with curly quotes for straight ones.
fn phrase_pattern(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.nfc() {
        match c {
            _ if c.is_whitespace() && pattern.ends_with(r"\s+") => {}
            _ if c.is_whitespace() => pattern.push_str(r"\s+"),
            '\'' | '‘' | '’' => pattern.push_str("['‘’]"),
            '"' | '“' | '”' => pattern.push_str("[\"“”]"),
            _ => pattern.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
        }
    }
    pattern
}

fn bad_pattern(error: grep_regex::Error) -> Error {
    let report = error.to_string();
    let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Error::invalid(format!("the pattern is not valid ({cause})"))
        .hint(r#"write one like "invoice-\d+", or leave out regex to search for the text as it is"#)
}

/// A line that holds the needle.
pub(crate) struct Hit<'a> {
    /// Counted from 1, as `read_file` counts.
    pub line: u64,
    /// In a document that has several.
    pub page: Option<u64>,
    before: &'a [u8],
    /// From the start of the match to the end of the line on which it ends.
    rest: &'a [u8],
}

impl Hit<'_> {
    /// The line, or of a long one the part around the match.
    pub fn text(&self) -> String {
        let before = &self.before[self.before.len().saturating_sub(SHOWN * 8)..];
        let before: Vec<_> = String::from_utf8_lossy(before).trim_start().chars().collect();
        let rest = String::from_utf8_lossy(&self.rest[..self.rest.len().min(SHOWN * 8)]);
        let rest = rest.trim_end().replace(['\n', PAGE_BREAK], " ");
        let room = SHOWN.saturating_sub(rest.chars().count()).max(SHOWN_BEFORE);
        let left_out = before.len().saturating_sub(room);
        let start = (left_out > 0).then_some(&'…').into_iter().chain(&before[left_out..]);
        crate::units::clip(&start.copied().chain(rest.chars()).collect::<String>(), SHOWN + 1)
    }
}

pub(crate) struct Searcher {
    needle: Needle,
    buffer: Vec<u8>,
}

impl Searcher {
    /// Whether `file` holds the needle. Fails if it should have had text, but could not be read.
    pub fn contains(
        &mut self,
        documents: &Documents,
        file: &File,
        name: &OsStr,
        job: &Job,
    ) -> Result<bool> {
        let hits = self.search(documents, file, name, job, &mut |_| ControlFlow::Break(()))?;
        Ok(hits.is_some_and(|hits| hits > 0))
    }

    /// Passes each matching line to `found`, and counts them. `None` is for a file with no text.
    pub fn search(
        &mut self,
        documents: &Documents,
        file: &File,
        name: &OsStr,
        job: &Job,
        found: &mut dyn FnMut(Hit) -> ControlFlow<()>,
    ) -> Result<Option<u64>> {
        let needle = &self.needle;
        let mut blocks = Blocks::open(file, &mut self.buffer)?;
        let format = blocks.format(name);
        if matches!(format, Format::Text | Format::Html) {
            let mut scan = Scan::new(&needle.in_lines, found);
            // Tags and entities can break up a phrase, so a page whose source has no match is read
            // as a browser shows it. Most pages are spared that, as they lack one of the words.
            let mut worth_parsing = false;
            scan.stream(&mut blocks, needle.kind, job, |bytes| {
                worth_parsing |= format == Format::Html
                    && needle.longest_word.as_ref().is_none_or(|word| is_match(word, bytes));
            })?;
            if scan.hits > 0 || !worth_parsing {
                return Ok(Some(scan.hits));
            }
        }
        let Some(text) = documents.text(file, format, job)? else { return Ok(None) };
        let mut scan = Scan::new(needle.in_prose.as_ref().unwrap_or(&needle.in_lines), found);
        scan.page = text.contains(PAGE_BREAK).then_some(1);
        let _ = scan.lines(text.as_bytes(), 0, false);
        Ok(Some(scan.hits))
    }
}

fn find(matcher: &RegexMatcher, text: &[u8], from: usize) -> Option<Range<usize>> {
    let found = matcher.find_at(text, from).ok()??;
    Some(found.start()..found.end())
}

fn is_match(matcher: &RegexMatcher, text: &[u8]) -> bool {
    find(matcher, text, 0).is_some()
}

/// A search under way.
struct Scan<'a> {
    matcher: &'a RegexMatcher,
    found: &'a mut dyn FnMut(Hit) -> ControlFlow<()>,
    /// Where the text now being searched starts.
    line: u64,
    page: Option<u64>,
    hits: u64,
    last_hit: u64,
}

impl<'a> Scan<'a> {
    fn new(matcher: &'a RegexMatcher, found: &'a mut dyn FnMut(Hit) -> ControlFlow<()>) -> Self {
        Self { matcher, found, line: 1, page: None, hits: 0, last_hit: 0 }
    }

    fn stream(
        &mut self,
        blocks: &mut Blocks,
        kind: Kind,
        job: &Job,
        mut inspect: impl FnMut(&[u8]),
    ) -> Result<()> {
        // The end of the last block, if that was a piece of a line.
        let mut carried = Vec::new();
        while let Some(block) = blocks.next(job)? {
            inspect(block.bytes);
            let is_whole = carried.is_empty() && !block.is_cut();
            // Decoding is most of the cost in a file with no match, and a literal can often do
            // without: ASCII is found in the bytes of any encoding, and other text found in them
            // shows that they are UTF-8, even if some are damaged.
            let in_bytes = kind != Kind::Regex && is_match(self.matcher, block.bytes);
            if kind != Kind::AsciiLiteral || in_bytes || !is_whole {
                let decoded = (kind != Kind::OtherLiteral || !in_bytes).then(|| block.text());
                let text = decoded.as_ref().map_or(block.bytes, |text| text.as_bytes());
                let flow = if is_whole {
                    self.lines(text, 0, false)
                } else {
                    let from = carried.len().min(LOOK_BEHIND);
                    carried.extend_from_slice(text);
                    let flow = self.lines(&carried, from, block.is_cut());
                    let kept = if block.is_cut() { OVERLAP.min(carried.len()) } else { 0 };
                    carried.drain(..carried.len() - kept);
                    flow
                };
                if flow.is_break() {
                    break;
                }
            }
            if !block.is_last {
                self.line += block.line_ends();
            }
        }
        Ok(())
    }

    /// Reports the lines of `text` that match at or after `from`.
    fn lines(&mut self, text: &[u8], mut from: usize, is_cut: bool) -> ControlFlow<()> {
        let (mut line, mut counted) = (self.line, 0);
        while from < text.len()
            && let Some(found) = find(self.matcher, text, from)
        {
            // The end of a piece is not the end of a word or line; the next piece will tell.
            let is_unsure = is_cut && found.end == text.len() && found.len() < OVERLAP / 2;
            if is_unsure || (found.start == text.len() && text.ends_with(b"\n")) {
                break;
            }
            let line_end = |at| memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |n| at + n);
            let passed = &text[counted..found.start];
            let count = |byte| memchr::memchr_iter(byte, passed).count() as u64;
            line += count(b'\n');
            self.page = self.page.map(|page| page + count(PAGE_BREAK as u8));
            (counted, from) = (found.start, line_end(found.start) + 1);
            if line > self.last_hit {
                (self.hits, self.last_hit) = (self.hits + 1, line);
                let start = memchr::memrchr(b'\n', &text[..found.start]).map_or(0, |at| at + 1);
                let (before, rest) =
                    (&text[start..found.start], &text[found.start..line_end(found.end)]);
                (self.found)(Hit { line, page: self.page, before, rest })?;
            }
        }
        ControlFlow::Continue(())
    }
}
