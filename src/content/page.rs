//! A screenful of a text of any size.

use super::{Blocks, plain::Tally};
use crate::{Job, Result};

/// The lines of a larger file are not all counted, so that a page of it costs only that page.
const MOST_COUNTED: u64 = 64 * 1024 * 1024;

/// A character's place in a text. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub line: u64,
    pub column: u64,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };
}

/// How much a page may hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub lines: u64,
    pub chars: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Page {
    /// Its lines end in `\n`, however the file's do.
    pub text: String,
    /// The lines of the whole text, if they were all counted.
    pub total_lines: Option<u64>,
    /// Where the text goes on.
    pub next: Option<Place>,
    /// Whether it starts in the middle of a line.
    pub starts_within_line: bool,
}

impl Page {
    /// The page that starts at `start`, in a text of `size` bytes. It ends with a whole line unless
    /// its first line alone is too long.
    pub fn at(
        mut blocks: Blocks,
        size: u64,
        start: Place,
        most: Extent,
        job: &Job,
    ) -> Result<Self> {
        let (mut tally, mut ahead) = (Tally::default(), String::new());
        let mut columns_to_skip = start.column - 1;
        // Enough to fill the page with the widest characters, and to see that more follows.
        let enough = most.chars.saturating_mul(4).saturating_add(8);
        let mut total_lines = Some(0);
        while let Some(block) = blocks.next(job)? {
            let lines_to_skip = (start.line - 1).saturating_sub(tally.ended);
            tally.add_lines(block.bytes);
            if tally.ended >= start.line - 1 && ahead.len() < enough {
                let text = block.text();
                let text = text.splitn(lines_to_skip as usize + 1, '\n').last().unwrap_or_default();
                ahead.push_str(skip_columns(text, &mut columns_to_skip));
            }
            total_lines = Some(tally.lines());
            if size > MOST_COUNTED && ahead.len() >= enough && !block.is_last {
                total_lines = None;
                break;
            }
        }

        let ahead = ahead.replace("\r\n", "\n");
        let fitting =
            &ahead[..ahead.char_indices().nth(most.chars).map_or(ahead.len(), |(at, _)| at)];
        let lines = fitting.split_inclusive('\n').take(most.lines.try_into().unwrap_or(usize::MAX));
        let whole = lines.filter(|line| line.ends_with('\n') || fitting.len() == ahead.len());
        let (count, length) =
            whole.fold((0, 0), |(count, length), line| (count + 1, length + line.len()));
        let (text, next) = match count {
            0 => {
                (fitting, Place { column: start.column.saturating_add(most.chars as u64), ..start })
            }
            _ => (&fitting[..length], Place { line: start.line + count, column: 1 }),
        };
        Ok(Self {
            text: text.to_owned(),
            total_lines,
            next: (text.len() < ahead.len()).then_some(next),
            starts_within_line: start.column > 1,
        })
    }

    /// The last lines of a text of `size` bytes, or the end of the last line if that is too long.
    pub fn tail(mut blocks: Blocks, size: u64, most: Extent, job: &Job) -> Result<Self> {
        // So much more than a page that a character split at its start is never shown.
        let enough = most.chars.saturating_mul(4).saturating_add(64);
        let skips = size > MOST_COUNTED.max(enough as u64)
            && blocks.skip_to((size - enough as u64) & !1)?;
        let (mut tally, mut end) = (Tally::default(), String::new());
        while let Some(block) = blocks.next(job)? {
            tally.add_lines(block.bytes);
            end.drain(..end.floor_char_boundary(end.len().saturating_sub(enough)));
            end.push_str(&block.text());
        }

        let end = end.replace("\r\n", "\n");
        let earliest =
            end.char_indices().nth_back(most.chars).map_or(0, |(at, c)| at + c.len_utf8());
        let line_ends = end.strip_suffix('\n').unwrap_or(&end).rmatch_indices('\n');
        let starts = line_ends.map(|(at, _)| at + 1).chain([0]);
        let starts = starts.take(most.lines.try_into().unwrap_or(usize::MAX));
        let start = starts.take_while(|&start| start >= earliest).last();
        Ok(Self {
            text: end[start.unwrap_or(earliest)..].to_owned(),
            total_lines: (!skips).then_some(tally.lines()),
            next: None,
            starts_within_line: start.is_none(),
        })
    }
}

/// Drops up to `count` characters from the first line of `text`, and lowers `count` to match.
fn skip_columns<'a>(text: &'a str, count: &mut u64) -> &'a str {
    let line = &text[..text.find('\n').unwrap_or(text.len())];
    let length = line.chars().count() as u64;
    if length <= *count {
        *count = if line.len() < text.len() { 0 } else { *count - length };
        return &text[line.len()..];
    }
    let start = line.char_indices().nth(std::mem::take(count) as usize);
    &text[start.map_or(0, |(at, _)| at)..]
}
