//! What a file is, told from its first bytes.

use std::{ffi::OsStr, fs::File, io::Read};

use encoding_rs::Encoding;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{compression::Compression, cursor::FileCursor, encoding::is_utf16, unreadable};
use crate::{Result, workspace::stem_and_extension};

/// As far as git looks for the NUL that makes a file binary.
const PROBE: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    Text,
    Html,
    Mail,
    Pdf,
    /// An archive, or one of the many documents that are zip files inside.
    Zip,
    /// Microsoft's older container: `.xls`, `.doc`, and any Office file that has a password.
    Ole,
    Tar,
    /// A tar or one other file, compressed as a whole.
    Compressed(Compression),
    /// Photos, music, programs and all the rest.
    Binary,
}

impl Format {
    /// The `name` only settles what the bytes leave open, such as whether tags are a web page.
    pub fn of(head: &[u8], name: &OsStr) -> Self {
        let head = &head[..head.len().min(PROBE)];
        let extension = stem_and_extension(name).1;
        let named = |options: &[&str]| {
            options.iter().any(|option| extension.eq_ignore_ascii_case(option.as_bytes()))
        };
        match head {
            [b'%', b'P', b'D', b'F', b'-', b'0'..=b'9', ..] => return Self::Pdf,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Self::Zip,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => return Self::Ole,
            // UTF-32, whose mark starts like that of UTF-16.
            [0xff, 0xfe, 0, 0, ..] => return Self::Binary,
            _ => {}
        }
        if let Some(compression) = Compression::of(head) {
            return Self::Compressed(compression);
        }
        let is_wide = Encoding::for_bom(head).is_some_and(|(marked, _)| is_utf16(marked));
        let is_binary = !is_wide && is_binary(head);
        if is_binary && head.get(257..262) == Some(b"ustar") {
            return Self::Tar;
        }
        // Viewers put up with a kilobyte of rubbish before the header, so such files exist.
        if named(&["pdf"]) && memmem::find(&head[..head.len().min(1024)], b"%PDF-").is_some() {
            return Self::Pdf;
        }
        if is_binary {
            return Self::Binary;
        }
        let decoded = is_wide.then(|| super::decode(head));
        let text = decoded.as_ref().map_or(head, |text| text.as_bytes());
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
        if text.starts_with(b"<") && (named(&["html", "htm", "xhtml"]) || opens_a_page(text)) {
            Self::Html
        } else if !is_wide && is_mail(text, named(&["eml", "mht", "mhtml"])) {
            Self::Mail
        } else {
            Self::Text
        }
    }

    /// What a file is by its content alone.
    pub(super) fn of_file(file: &File) -> Result<Self> {
        let mut head = Vec::with_capacity(PROBE);
        FileCursor::at(file, 0).take(PROBE as u64).read_to_end(&mut head).map_err(unreadable)?;
        Ok(Self::of(&head, "".as_ref()))
    }

    /// Whether the bytes themselves are text, to be edited and counted as such.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Html | Self::Mail)
    }

    /// Whether a parser may find text in it.
    pub fn may_be_document(self) -> bool {
        matches!(
            self,
            Self::Html | Self::Mail | Self::Pdf | Self::Zip | Self::Ole | Self::Compressed(_)
        )
    }

    /// Whether it has members, as the documents that are zip files inside do too.
    pub fn is_archive(self) -> bool {
        matches!(self, Self::Zip | Self::Tar | Self::Compressed(_))
    }
}

/// Text has no NUL, but for the odd one that an export or a crash leaves in it.
fn is_binary(head: &[u8]) -> bool {
    let nuls = memchr::memchr_iter(0, head).count();
    let is_control = |byte: &u8| matches!(byte, 1..=6 | 0x0e..=0x1a | 0x1c..=0x1f);
    nuls > 0 && (nuls * 32 > head.len() || head.iter().any(is_control))
}

fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

fn opens_a_page(text: &[u8]) -> bool {
    starts_with(text, "<!doctype html") || starts_with(text, "<html")
}

/// A note that opens with "From: Ann" is not mail, so without the name it takes a header that only
/// mail programs write.
fn is_mail(text: &[u8], named_so: bool) -> bool {
    let field = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-');
    let opens_with_header = text.get(field.count()) == Some(&b':');
    if named_so {
        return opens_with_header || text.starts_with(b"From ");
    }
    let has = |header: &str| {
        let lines = text.split(|&byte| byte == b'\n');
        let mut headers = lines.take_while(|line| !line.trim_ascii().is_empty());
        headers.any(|line| starts_with(line, header))
    };
    opens_with_header && has("from:") && (has("mime-version:") || has("message-id:"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides_and_the_name_only_breaks_ties() {
        let cases: [(&[u8], &str, Format); 15] = [
            (b"just words", "a.pdf", Format::Text),
            (b"BZh9 is my seat", "a.bz2", Format::Text),
            (b"%PDF-1.7\n", "a.txt", Format::Pdf),
            (b"\r\njunk%PDF-1.4", "a.PDF", Format::Pdf),
            (b"a PDF starts with %PDF-1.4", "a.md", Format::Text),
            (b"\n<!DOCTYPE HTML>", "page", Format::Html),
            (b"<p>hi</p>", "a.htm", Format::Html),
            (b"<p>hi</p>", "README.md", Format::Text),
            (b"\xff\xfe<\0p\0>\0", "a.html", Format::Html),
            (b"From: Ann\nSubject: milk\n", "note.txt", Format::Text),
            (b"From: a@b\nMessage-ID: <1>\n\nhi", "1", Format::Mail),
            (b"\xff\xfe\0\0a\0\0\0", "a.txt", Format::Binary),
            (b"a\0b", "a.txt", Format::Binary),
            (b"name,city\nAnn\0,York\nBo,Leeds\nCy,Hull\n", "a.csv", Format::Text),
            (b"\x02\0 a header, then a long run of words", "a", Format::Binary),
        ];
        for (head, name, format) in cases {
            assert_eq!(Format::of(head, name.as_ref()), format, "{}", head.escape_ascii());
        }
    }
}
