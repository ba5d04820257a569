//! `read_file`: a page of a text or document, the listing of an archive, or raw bytes.

use std::{fs::File, os::unix::fs::FileExt};

use base64::{Engine, prelude::BASE64_STANDARD};
use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, archived, reply};
use crate::{
    Error, ErrorKind, Result,
    content::{
        self, Blocks, Extent, Format, Page, Place,
        archive::{Member, MemberKind, shown},
    },
    units::{Size, count, number},
    workspace::{LastLink, RelPath, Stat},
};

/// Room for the closing lines, which say what was shown and how to get the rest.
const FOOTER: usize = 240;

pub(super) struct ReadFile;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<u64>,
    /// How many lines
    limit: Option<u64>,
    /// The last N lines
    tail: Option<u64>,
    /// Goes on within a long line
    column: Option<u64>,
    /// Such as utf-8, gbk or base64; found by itself if absent
    encoding: Option<String>,
}

#[derive(Serialize)]
struct Data {
    /// Of the whole text, where they were all counted.
    lines: Option<u64>,
    next_offset: Option<u64>,
    next_column: Option<u64>,
}

impl Tool for ReadFile {
    type Arguments = Arguments;
    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str = "Read a text file or document (PDF, Office, mail), or list an archive; a.zip/b.txt is a file in it.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        // Models write 0 for a number that they mean to leave out.
        let [offset, limit, tail, column] =
            [arguments.offset, arguments.limit, arguments.tail, arguments.column]
                .map(|given| given.filter(|&given| given > 0));
        let start = Place { line: offset.unwrap_or(1), column: column.unwrap_or(1) };
        if tail.is_some() && start != Place::START {
            return Err(Error::invalid(
                "tail counts from the end, so it cannot go with offset or column",
            ));
        }
        let (path, file) = open(context, &arguments.path)?;
        let stat = Stat::of(&file).map_err(|error| Error::io(&path, error))?;
        let reader = Reader {
            context,
            path: &path,
            file: &file,
            size: stat.size,
            start: tail.is_none().then_some(start),
            most: Extent {
                lines: tail.into_iter().chain(limit).min().unwrap_or(u64::MAX),
                chars: context
                    .max_output()
                    .saturating_sub(FOOTER)
                    .max(context.max_output().div_ceil(4)),
            },
        };
        let output =
            match arguments.encoding.as_deref().map(str::trim).filter(|label| !label.is_empty()) {
                Some(label) if label.eq_ignore_ascii_case("base64") => reader.bytes(),
                label => reader.read(label.map(encoding).transpose()?),
            };
        output.map_err(content::about(&path))
    }
}

fn open(context: &Context<'_>, typed: &str) -> Result<(RelPath, File)> {
    match context.workspace().existing(typed, LastLink::Follow) {
        Ok(entry) => context.workspace().open_file(&entry.path).map(|(file, _)| (entry.path, file)),
        // The path goes on through a file.
        Err(error) if error.kind == ErrorKind::Conflict => {
            archived::open(context, typed)?.ok_or(error)
        }
        Err(error) => Err(error),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    // Other programs write `latin-1` and `utf_8`, where the web has `latin1` and `utf-8`.
    let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    spellings
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| {
            Error::invalid(format!("{label:?} is not a known encoding"))
                .hint("try utf-8, utf-16le, windows-1252, gbk, shift_jis or base64")
        })
}

struct Reader<'a> {
    context: &'a Context<'a>,
    path: &'a RelPath,
    file: &'a File,
    size: u64,
    /// `None` asks for the end.
    start: Option<Place>,
    most: Extent,
}

impl Reader<'_> {
    fn read(&self, encoding: Option<&'static Encoding>) -> Result<Output> {
        let (access, mut buffer) = (self.context.access(), Vec::new());
        let mut blocks = Blocks::open(self.file, &mut buffer)?;
        let format = blocks.format(self.path.name());
        // An encoding overrules a guess at what text is. It cannot make text of a PDF.
        if let Some(encoding) = encoding.filter(|_| format.is_text() || format == Format::Binary) {
            blocks.read_as(encoding);
            return self.page(blocks, self.size);
        }
        if format == Format::Text {
            return self.page(blocks, self.size);
        }
        drop(blocks);
        match access.documents.text(self.file, format, access.job)? {
            Some(text) => {
                let text = content::with_page_numbers(&text);
                let mut output =
                    self.page(Blocks::of_text(&text, &mut buffer), text.len() as u64)?;
                if format == Format::Html {
                    output.text +=
                        "\n[This is the page's text; encoding \"utf-8\" gives its source.]";
                }
                Ok(output)
            }
            None if format.is_archive() => self.listing(),
            None => Err(Error::new(
                ErrorKind::Unsupported,
                "this is a binary file, with no text to read",
            )
            .hint("file_info gives its details, and encoding \"base64\" its bytes")),
        }
    }

    fn page(&self, blocks: Blocks<'_>, size: u64) -> Result<Output> {
        let page = match self.start {
            Some(start) => Page::at(blocks, size, start, self.most, self.context.job())?,
            None => Page::tail(blocks, size, self.most, self.context.job())?,
        };
        let body = page.text.strip_suffix('\n').unwrap_or(&page.text);
        let text = match self.footer(&page, size) {
            Some(footer) if page.text.is_empty() => format!("[{footer}]"),
            Some(footer) => format!("{body}\n[{footer}]"),
            None => body.to_owned(),
        };
        let (next_offset, next_column) = page.next.map(|next| (next.line, next.column)).unzip();
        Ok(Output::new(text).with_data(Data { lines: page.total_lines, next_offset, next_column }))
    }

    /// Says which part this is, unless it is the whole.
    fn footer(&self, page: &Page, size: u64) -> Option<String> {
        let shown = page.text.split_inclusive('\n').count() as u64;
        let whole = page.total_lines.map_or_else(|| format!("a file of {}", Size(size)), number);
        let first = match (self.start, page.total_lines) {
            (_, Some(0)) if self.size == 0 => return Some("The file is empty.".into()),
            (_, Some(0)) => return Some("The file has no text.".into()),
            (_, Some(total)) if shown == 0 => {
                return Some(format!("Nothing is there; the file has {}.", count(total, "line")));
            }
            (Some(start), _) => start.line,
            (None, Some(total)) => total + 1 - shown,
            (None, None) if page.starts_within_line => {
                return Some(format!("The end of the last line of {whole}."));
            }
            (None, None) => return Some(format!("The last {} of {whole}.", count(shown, "line"))),
        };
        let is_cut = page.starts_within_line || page.next.is_some_and(|next| next.column > 1);
        let part = match shown {
            _ if first == 1 && !is_cut && page.next.is_none() => return None,
            ..=1 if is_cut => format!("Part of line {}", number(first)),
            ..=1 => format!("Line {}", number(first)),
            _ => format!("Lines {} to {}", number(first), number(first + shown - 1)),
        };
        Some(match page.next {
            Some(Place { line, column: 1 }) => {
                format!("{part} of {whole}; offset {line} goes on from here.")
            }
            Some(Place { line, column }) => {
                format!("{part} of {whole}; offset {line} with column {column} goes on from here.")
            }
            None => format!("{part} of {whole}."),
        })
    }

    /// Here `offset`, `limit` and `tail` count bytes.
    fn bytes(&self) -> Result<Output> {
        let archive = archived::archive(self.context, self.path, self.file)?;
        archived::require_all_public(self.context.workspace(), self.path, &archive)?;
        let most = self.most.lines.min(self.most.chars as u64 / 4 * 3);
        let start = self
            .start
            .map_or(self.size.saturating_sub(most), |start| self.size.min(start.line - 1));
        let end = self.size.min(start + most);
        let mut bytes = vec![0; (end - start) as usize];
        self.file
            .read_exact_at(&mut bytes, start)
            .map_err(|error| Error::io("reading it", error))?;
        let mut text = BASE64_STANDARD.encode(&bytes);
        if end - start < self.size {
            let rest = if end < self.size {
                format!("; offset {} goes on from here", end + 1)
            } else {
                String::new()
            };
            text += &format!("\n[{} of {}{rest}.]", count(end - start, "byte"), number(self.size));
        }
        Ok(Output::new(text))
    }

    /// Here they count entries.
    fn listing(&self) -> Result<Output> {
        let archive = archived::archive(self.context, self.path, self.file)?;
        let most = self.most.lines.min(self.most.chars as u64 / 8) as usize;
        let (mut rows, mut total, mut bytes) = (std::collections::VecDeque::new(), 0, 0_u64);
        let mut obstacle = None;
        archive.scan(&mut |member, contents| {
            (total, bytes) = (total + 1, bytes.saturating_add(member.size));
            obstacle = obstacle.take().or_else(|| contents.check().err());
            if self.start.is_none_or(|start| total >= start.line && rows.len() < most) {
                rows.push_back(row(&member));
                rows.drain(..rows.len().saturating_sub(most));
            }
            Ok(())
        })?;
        let first = self.start.map_or(total + 1 - rows.len() as u64, |start| start.line);
        let head = format!("An archive of {}, {} unpacked:", count(total, "entry"), Size(bytes));
        let notes =
            Vec::from_iter(obstacle.map(|error| format!("It cannot be extracted: {error}.")));
        let left = (total + 1).saturating_sub(first);
        let rest = |shown| {
            format!(
                "… and {} more; offset {} goes on from here.",
                number(left - shown as u64),
                first + shown as u64
            )
        };
        let text = reply::fit(self.context.max_output(), head, rows, left, rest, &notes);
        Ok(Output::new(text).with_data(serde_json::json!({ "entries": total, "bytes": bytes })))
    }
}

fn row(member: &Member) -> String {
    match &member.kind {
        MemberKind::File => format!("{:>9}  {}", Size(member.size), shown(&member.name)),
        MemberKind::Link(target) | MemberKind::HardLink(target) => {
            format!("{:>9}  {} → {}", "link", shown(&member.name), shown(target))
        }
        MemberKind::Folder | MemberKind::Special => format!("{:>9}  {}", "", shown(&member.name)),
    }
}
