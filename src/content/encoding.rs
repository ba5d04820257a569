//! How plain text is stored: its encoding and its line ends.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use unicode_normalization::UnicodeNormalization;

use super::unsupported;
use crate::Result;

/// The detector is slow, and has made up its mind long before it has seen this much.
const SAMPLE: usize = 16 * 1024;

/// The text of a whole small file, in whichever encoding it was saved, without its byte-order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    detect(bytes).decode_with_bom_removal(bytes).0
}

/// The encoding of `bytes`.
pub(super) fn detect(bytes: &[u8]) -> &'static Encoding {
    if let Some((marked, _)) = marked(bytes) {
        return marked;
    }
    let valid = Encoding::utf8_valid_up_to(bytes);
    if valid == bytes.len() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut room = SAMPLE;
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()) {
        let start = Encoding::ascii_valid_up_to(line).saturating_sub(80);
        let sample = &line[start..line.len().min(start + room)];
        detector.feed(sample, false);
        room -= sample.len();
        if room == 0 {
            break;
        }
    }
    // UTF-8 that was cut short in a character is still UTF-8, but `caf\xe9` alone is not.
    detector.guess(
        None,
        if bytes[..valid].is_ascii() { Utf8Detection::Deny } else { Utf8Detection::Allow },
    )
}

/// The encoding that the start of a file announces, and the length of its byte-order mark.
pub(super) fn marked(head: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(head).or_else(|| {
        // This one is valid UTF-8 as well, and is known by its shifts to Japanese.
        let shift = memchr::memchr_iter(0x1b, head).find(|&at| head.get(at + 1) == Some(&b'$'))?;
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
        detector.feed(&head[..head.len().min(shift + SAMPLE)], false);
        (detector.guess(None, Utf8Detection::Allow) == ISO_2022_JP).then_some((ISO_2022_JP, 0))
    })
}

pub(super) fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

/// `text` in `encoding`, unless that lacks one of its characters.
pub(super) fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Result<Cow<'a, [u8]>> {
    if is_utf16(encoding) {
        let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Ok(text.encode_utf16().flat_map(order).collect());
    }
    let (bytes, _, lossy) = encoding.encode(text);
    if !lossy {
        return Ok(bytes);
    }
    let lacking = text.chars().find(|c| encoding.encode(c.encode_utf8(&mut [0; 4])).2);
    let (name, lacking) = (encoding.name(), lacking.unwrap_or_default());
    Err(unsupported(format!("the file is saved as {name}, which has no {lacking:?}")))
}

/// A regular expression for `text` itself, whether its accents are stored composed or apart.
pub(crate) fn literal_pattern(text: &str) -> String {
    let mut forms = vec![text.to_owned(), text.nfc().collect(), text.nfd().collect()];
    forms.sort();
    forms.dedup();
    let forms: Vec<_> = forms.iter().map(|form| regex::escape(form)).collect();
    format!("(?:{})", forms.join("|"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineEnd {
    Lf,
    CrLf,
    /// Spreadsheets on a Mac still offer to save this way.
    Cr,
}

impl LineEnd {
    /// The one that most lines of `text` end in.
    pub fn of(text: &[u8]) -> Self {
        let feeds = memchr::memchr_iter(b'\n', text).count();
        let pairs = memchr::memmem::find_iter(text, b"\r\n").count();
        match feeds {
            _ if Self::is_cr(text) => Self::Cr,
            _ if pairs * 2 > feeds => Self::CrLf,
            _ => Self::Lf,
        }
    }

    /// Whether `text` has carriage returns for line ends. Beside line feeds they are not that, but
    /// the redrawing of a progress bar.
    pub fn is_cr(text: &[u8]) -> bool {
        memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text).is_some()
    }

    /// `text` with its lines ending this way.
    pub fn apply(self, text: &str) -> String {
        let end = match self {
            Self::Lf => "\n",
            Self::CrLf => "\r\n",
            Self::Cr => "\r",
        };
        text.replace("\r\n", "\n").replace('\n', end)
    }
}
