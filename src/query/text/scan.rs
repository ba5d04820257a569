//! Finding the matching lines of a text, and their numbers.

use std::ops::{ControlFlow, Range};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;

use super::Shortcut;
use crate::{
    Job, Result,
    content::{Blocks, PAGE_BREAK},
    units,
};

/// How much of one piece of a very long line is searched again with the next. A match that is
/// longer than half of this can be misjudged where two pieces meet.
const OVERLAP: usize = 16 * 1024;
/// Room for the one character that `^` and `\b` look back at.
const LOOK_BEHIND: usize = 4;
/// Characters of a long line that are shown, and how many of them come before the match.
const SHOWN: usize = 200;
const SHOWN_BEFORE: usize = 60;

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
        units::clip(&start.copied().chain(rest.chars()).collect::<String>(), SHOWN + 1)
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
pub(super) struct Scan<'a> {
    matcher: &'a RegexMatcher,
    found: &'a mut dyn FnMut(Hit) -> ControlFlow<()>,
    /// Where the text now being searched starts.
    line: u64,
    page: Option<u64>,
    pub hits: u64,
    last_hit: u64,
}

impl<'a> Scan<'a> {
    pub fn new(
        matcher: &'a RegexMatcher,
        found: &'a mut dyn FnMut(Hit) -> ControlFlow<()>,
    ) -> Self {
        Self { matcher, found, line: 1, page: None, hits: 0, last_hit: 0 }
    }

    pub fn document(&mut self, text: &str) {
        self.page = text.contains(PAGE_BREAK).then_some(1);
        let _ = self.lines(text.as_bytes(), 0, false);
    }

    /// Searches plain text, and lets `inspect` see its bytes on the way.
    pub fn stream(
        &mut self,
        blocks: &mut Blocks,
        shortcut: Shortcut,
        job: &Job,
        mut inspect: impl FnMut(&[u8]),
    ) -> Result<()> {
        // The end of the last block, if that was a piece of a line.
        let mut carried = Vec::new();
        while let Some(block) = blocks.next(job)? {
            inspect(block.bytes);
            let is_whole = carried.is_empty() && !block.is_cut();
            let in_bytes = shortcut != Shortcut::None && is_match(self.matcher, block.bytes);
            if shortcut != Shortcut::MissIsFinal || in_bytes || !is_whole {
                let decoded = (shortcut != Shortcut::HitIsFinal || !in_bytes).then(|| block.text());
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
