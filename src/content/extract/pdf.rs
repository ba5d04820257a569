//! PDF documents.

use pdfboss_core::Document;
use pdfboss_text::{FontCache, ReadingOrder, SkippedTextKind};

use super::{Reading, Source, broken, locked, prose::Prose};
use crate::{
    Result,
    content::{Details, details, unsupported},
};

const DAMAGED: &str = "(This page is damaged, and some of its text is lost.)";

pub(super) fn read(mut source: Source) -> Result<Reading> {
    let document = Document::load(source.read_all()?).map_err(|error| match error {
        pdfboss_core::Error::Encrypted => locked(),
        error => broken(error),
    })?;
    let (stated, pages) = (document.metadata(), document.flattened_page_count());
    if pages == 0 {
        return Err(broken("it has no pages"));
    }
    let details = Details {
        pages: Some(pages as u64),
        title: stated.title.and_then(details::value),
        author: stated.author.and_then(details::value),
        ..Details::of_format("PDF document")
    };
    source.request.want.reading(details, || text(&document, pages))
}

fn text(document: &Document, pages: usize) -> Result<String> {
    let (fonts, mut prose) = (FontCache::default(), Prose::default());
    let mut fault = None;
    for index in 0..pages {
        let page = document.page(index).map_err(broken)?;
        let order = ReadingOrder::Content;
        let (text, report) =
            pdfboss_output::extract_text_reporting_cached(document, &page, &fonts, order)
                .map_err(broken)?;
        let lost = report.skipped.iter().find(|lost| lost.kind == SkippedTextKind::PageContents);
        prose.begin_page();
        prose.line(&join_split_words(&text));
        if let Some(lost) = lost {
            fault = Some(broken(&lost.cause));
            prose.line(DAMAGED);
        }
        for note in document.annotations(&page).iter().filter(|note| note.markup.is_some()) {
            prose.line(note.contents.as_deref().unwrap_or_default());
        }
        if prose.is_full() {
            break;
        }
    }
    // What was typed into a form is not part of any page's own text.
    for field in document.form_fields().iter().filter(|field| !field.flags.password()) {
        if let Some(value) = field.text().filter(|value| !value.trim().is_empty()) {
            prose.line(&format!("{}: {value}", field.name));
        }
    }
    let text = prose.finish()?;
    let is_legible = |c: char| !c.is_whitespace() && c != char::REPLACEMENT_CHARACTER;
    if text.lines().any(|line| line != DAMAGED && line.contains(is_legible)) {
        return Ok(text);
    }
    let reason = match text.contains(char::REPLACEMENT_CHARACTER) {
        true => "its fonts do not say which letters they draw",
        false => "it is probably a scan",
    };
    Err(fault.unwrap_or_else(|| {
        unsupported(format!("the PDF has no text that can be read without OCR; {reason}"))
    }))
}

/// Mends each word that was hyphenated at the end of a line, keeping it on the first of the two.
fn join_split_words(page: &str) -> String {
    let mut joined = String::with_capacity(page.len());
    for line in page.lines() {
        let stem = joined
            .strip_suffix('\n')
            .and_then(|above| above.strip_suffix(['-', '\u{ad}', '\u{2010}']));
        let mut line = line.trim_end();
        if let Some(stem) = stem.filter(|stem| stem.ends_with(char::is_alphabetic))
            && line.starts_with(char::is_lowercase)
        {
            let (ending, rest) = line.split_once(' ').unwrap_or((line, ""));
            joined.truncate(stem.len());
            joined.extend([ending, "\n"]);
            line = rest;
            if line.is_empty() {
                continue;
            }
        }
        joined.extend([line, "\n"]);
    }
    joined
}
