//! Makes untrusted text harmless to show, so that it cannot move the cursor or forge a prompt.

use std::{borrow::Cow, fmt::Write};

/// Whether a terminal would obey `c`, or reorder the text around it, rather than show it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes text that must stay on one line, such as a name.
pub fn line(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe)
}

/// Escapes running text, keeping its tabs and line ends.
pub fn text(text: &str) -> Cow<'_, str> {
    let unsafe_in_text = |c| is_unsafe(c) && c != '\n' && c != '\t';
    if text.contains("\r\n") {
        return escape(&text.replace("\r\n", "\n"), unsafe_in_text).into_owned().into();
    }
    escape(text, unsafe_in_text)
}

/// Reads a name's bytes as text, writing each byte that is not UTF-8 as `\xNN`.
pub fn bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text.into()
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if needs_escape(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn controls_and_direction_marks_are_spelt_out() {
        assert_eq!(super::line("a\x1b[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
        assert_eq!(super::text("a\r\n\tb\rc\u{9b}"), "a\n\tb\\rc\\u{9b}");
        assert_eq!(super::bytes(b"caf\xe9 \xc3\xa9"), r"caf\xE9 é");
    }
}
