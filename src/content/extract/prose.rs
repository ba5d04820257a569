//! Builds the text of a document, in the one layout that all formats share: a line for each
//! paragraph or table row, with tabs between cells.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Error, ErrorKind, Result, units::Size};

/// Stands alone on the line between two pages or slides.
pub(crate) const PAGE_BREAK: char = '\x0c';
/// A few kilobytes of zip can hold gigabytes of text.
const MOST_TEXT: usize = 64_000_000;

/// `text` with a heading for each page in place of its [`PAGE_BREAK`], on the same line.
pub(crate) fn with_page_numbers(text: &str) -> Cow<'_, str> {
    let mut pages = text.split(PAGE_BREAK);
    let mut numbered = Cow::from(pages.next().unwrap_or_default());
    for (number, page) in (2..).zip(pages) {
        numbered.to_mut().extend([&format!("--- page {number} ---"), page]);
    }
    numbered
}

#[derive(Default)]
pub(super) struct Prose {
    text: String,
    /// How many table cells are open.
    cells: usize,
    pages: usize,
}

impl Prose {
    /// Adds text as a person would type it, without what only serves typesetting.
    pub fn push(&mut self, text: &str) {
        if self.is_full() {
            return;
        }
        for c in text.chars() {
            match c {
                ' '..='~' | '\t' => self.text.push(c),
                '\n' | '\x0b' | PAGE_BREAK | '\u{2028}' | '\u{2029}' => self.break_line(),
                '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => {}
                '\u{2010}' | '\u{2011}' => self.text.push('-'),
                'ﬀ'..='ﬆ' => self.text.extend(c.nfkc()),
                _ if c.is_control() => {}
                _ if c.is_whitespace() => self.text.push(' '),
                _ => self.text.push(c),
            }
        }
    }

    /// Adds text from markup in which any run of white space means one space.
    pub fn flow(&mut self, text: &str) {
        for (index, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 {
                self.space();
            }
            self.push(word);
        }
    }

    pub fn line(&mut self, text: &str) {
        self.push(text);
        self.end_line();
    }

    /// Ends the line, if one was begun. Inside a table the row goes on.
    pub fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.break_line();
        }
    }

    pub fn begin_cell(&mut self) {
        self.cells += 1;
    }

    pub fn end_cell(&mut self) {
        self.cells = self.cells.saturating_sub(1);
        self.trim(&[' ']);
        if !self.is_full() {
            self.text.push('\t');
        }
    }

    /// Puts one tab between what came before on this line and what follows.
    pub fn set_apart(&mut self) {
        self.trim(&[' ', '\t']);
        if !self.is_at_line_start() {
            self.push("\t");
        }
    }

    /// Starts a page, which for the first takes nothing.
    pub fn begin_page(&mut self) {
        self.cells = 0;
        self.end_line();
        if self.pages > 0 {
            self.text.extend([PAGE_BREAK, '\n']);
        }
        self.pages += 1;
    }

    /// Whether there is no point in adding more.
    pub fn is_full(&self) -> bool {
        self.text.len() > MOST_TEXT
    }

    pub fn finish(mut self) -> Result<String> {
        if self.is_full() {
            let message =
                format!("the document holds more than {} of text", Size(MOST_TEXT as u64));
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        self.cells = 0;
        self.end_line();
        Ok(if is_nfc(&self.text) { self.text } else { self.text.nfc().collect() })
    }

    fn break_line(&mut self) {
        if self.cells > 0 {
            return self.space();
        }
        self.trim(&[' ', '\t']);
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn space(&mut self) {
        if !self.is_at_line_start() && !self.text.ends_with([' ', '\t']) {
            self.text.push(' ');
        }
    }

    fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    fn trim(&mut self, blanks: &[char]) {
        // Trimming a text that is over the limit would hide that some of it was dropped.
        if !self.is_full() {
            self.text.truncate(self.text.trim_end_matches(blanks).len());
        }
    }
}
