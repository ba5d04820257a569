//! Searching one file, be it plain text or a document.

mod scan;
#[cfg(test)]
mod tests;

use std::{ffi::OsStr, fs::File, ops::ControlFlow, sync::OnceLock};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::scan::Hit;
use self::scan::Scan;
use crate::{
    Error, Job, Result,
    content::{Blocks, Documents, Format, literal_pattern},
};

/// A space, or one of the no-break spaces that come along with text from web pages.
const SPACE: &str = "[ \u{a0}\u{202f}]";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub regex: bool,
    pub case_sensitive: bool,
    pub whole_word: bool,
}

impl Options {
    fn build(self, pattern: &str, within_line: bool) -> Result<RegexMatcher> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(!self.case_sensitive).word(self.whole_word);
        builder.multi_line(true).crlf(true).line_terminator(within_line.then_some(b'\n'));
        builder.build(pattern).map_err(bad_pattern)
    }
}

/// What to look for.
#[derive(Clone, Debug)]
pub(crate) struct Needle {
    /// Matches within one line.
    in_lines: RegexMatcher,
    /// For a phrase in a document, which may wrap from one line to the next.
    in_prose: Option<Deferred>,
    /// The same for a PDF, if the phrase has a hyphen that a line may have ended at.
    in_pdf: Option<Deferred>,
    in_markup: Clue,
    shortcut: Shortcut,
}

/// A matcher that is built when the first document needs it. Building one takes longer than
/// searching a small folder.
#[derive(Clone, Debug)]
struct Deferred {
    pattern: String,
    options: Options,
    built: OnceLock<Result<RegexMatcher>>,
}

impl Deferred {
    fn get(&self) -> Result<&RegexMatcher> {
        let built = self.built.get_or_init(|| self.options.build(&self.pattern, false));
        built.as_ref().map_err(Error::clone)
    }
}

/// Tells from a web page's source whether the text that it shows may hold a literal, which spares
/// most pages from being parsed.
#[derive(Clone, Debug, Default)]
struct Clue {
    /// The literal's longest run of ASCII letters and digits. If empty, any page may match.
    word: String,
    /// Built when the first page is met.
    matcher: OnceLock<Option<regex::bytes::Regex>>,
}

impl Clue {
    fn of(literal: &str) -> Self {
        let words = literal.split(|c: char| !c.is_ascii_alphanumeric());
        let longest = words.max_by_key(|word| word.len()).unwrap_or_default();
        Self { word: longest.chars().take(12).collect(), matcher: OnceLock::new() }
    }

    fn is_in(&self, source: &[u8]) -> bool {
        let matcher = self.matcher.get_or_init(|| {
            let letters: Vec<_> =
                self.word.chars().map(|c| format!("(?:{c}|&#[0-9a-fx]+;)")).collect();
            let pattern = letters.join(r"(?:<[^>]*>|&shy;|&#[0-9a-fx]+;|\xc2?\xad)*");
            regex::bytes::Regex::new(&format!("(?i-u){pattern}")).ok()
        });
        matcher.as_ref().is_none_or(|matcher| matcher.is_match(source))
    }
}

/// What a search of a block's bytes, before they are decoded, can settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shortcut {
    None,
    /// ASCII has the same bytes in every encoding, so a block without it needs no decoding.
    MissIsFinal,
    /// Any other literal that is found shows the block to be UTF-8, even if parts are damaged.
    HitIsFinal,
}

impl Needle {
    pub fn new(pattern: &str, options: Options) -> Result<Self> {
        if pattern.is_empty() {
            return Err(Error::invalid("the text to search for is empty"));
        }
        if pattern.contains('\n') {
            return Err(Error::invalid("a search is made line by line, so give one line of text"));
        }
        if options.regex {
            let in_lines = options.build(pattern, true)?;
            return Ok(Self {
                in_lines,
                in_prose: None,
                in_pdf: None,
                in_markup: Clue::default(),
                shortcut: Shortcut::None,
            });
        }
        let phrase = phrase_pattern(pattern);
        let defer = |pattern| Deferred { pattern, options, built: OnceLock::new() };
        Ok(Self {
            in_lines: options.build(&literal_pattern(pattern).replace(' ', SPACE), true)?,
            in_prose: (phrase != regex::escape(pattern)).then(|| defer(phrase)),
            in_pdf: joined_pattern(pattern).map(defer),
            in_markup: Clue::of(pattern),
            shortcut: match pattern.is_ascii() {
                true if pattern.contains(' ') => Shortcut::None,
                true => Shortcut::MissIsFinal,
                false => Shortcut::HitIsFinal,
            },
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

/// Also matches `text` where a line ended at one of its hyphens. The text of a PDF has that word
/// joined at the end of the first line, since it cannot tell `well-known` from `hyphen-ated`.
fn joined_pattern(text: &str) -> Option<String> {
    const MOST_HYPHENS: usize = 8;
    let splits = text.match_indices('-').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let splits = splits.filter(|(stem, rest)| {
        stem.ends_with(char::is_alphabetic) && rest.starts_with(char::is_alphabetic)
    });
    let joined = splits.take(MOST_HYPHENS).map(|(stem, rest)| {
        let (ending, after) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
        let [stem, ending, after] = [stem, ending, after].map(phrase_pattern);
        let punctuation = if after.is_empty() { r"\pP*" } else { "" };
        format!("|{stem}{ending}{punctuation}${after}")
    });
    let joined: String = joined.collect();
    (!joined.is_empty()).then(|| phrase_pattern(text) + &joined)
}

/// Says in one line what is wrong with a regular expression, and shows a good one.
pub(crate) fn bad_pattern(error: impl ToString) -> Error {
    let report = error.to_string();
    let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Error::invalid(format!("the pattern is not valid ({cause})"))
        .hint(r#"write one like "invoice-\d+", or leave out regex to take the text as it is"#)
}

pub(crate) struct Searcher {
    needle: Needle,
    buffer: Vec<u8>,
}

impl Searcher {
    /// Whether `file` holds the needle, if it has text at all. Fails if it should have had text, but
    /// could not be read.
    pub fn contains(
        &mut self,
        documents: &Documents,
        file: &File,
        name: &OsStr,
        job: &Job,
    ) -> Result<Option<bool>> {
        let hits = self.search(documents, file, name, job, &mut |_| ControlFlow::Break(()))?;
        Ok(hits.map(|hits| hits > 0))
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
            // as a browser shows it.
            let mut worth_parsing = false;
            scan.stream(&mut blocks, needle.shortcut, job, |bytes| {
                worth_parsing =
                    format == Format::Html && (worth_parsing || needle.in_markup.is_in(bytes));
            })?;
            if scan.hits > 0 || !worth_parsing {
                return Ok(Some(scan.hits));
            }
        }
        let Some(text) = documents.text(file, format, job)? else { return Ok(None) };
        let in_pdf = needle.in_pdf.as_ref().filter(|_| format == Format::Pdf);
        let matcher =
            in_pdf.or(needle.in_prose.as_ref()).map_or(Ok(&needle.in_lines), Deferred::get)?;
        let mut scan = Scan::new(matcher, found);
        scan.document(&text);
        Ok((!text.trim().is_empty()).then_some(scan.hits))
    }
}
