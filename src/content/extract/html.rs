//! Web pages, as the text that a browser would show.

use html5gum::{Token, Tokenizer, naive_next_state};

use super::{Reading, Source, prose::Prose};
use crate::{
    Result,
    content::{Details, decode, details},
};

/// Elements that sit within a line, and may even sit within a word. Any other ends the line.
const INLINE: &[&str] = &[
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em",
    "font", "i", "img", "ins", "kbd", "label", "mark", "nobr", "q", "rb", "ruby", "s", "samp",
    "script", "small", "span", "strike", "strong", "style", "sub", "sup", "time", "tt", "u", "var",
    "wbr",
];

pub(super) fn read(mut source: Source) -> Result<Reading> {
    let mut prose = Prose::default();
    let details = add_text(&decode(&source.read_all()?), &mut prose);
    source.request.want.reading(details, || prose.finish())
}

/// Adds the text of `page` to `prose`, and gives what the page says of itself.
pub(super) fn add_text(page: &str, prose: &mut Prose) -> Details {
    let mut details = Details::of_format("web page");
    let mut tokens = Tokenizer::new(page);
    // The element, if any, whose content is not markup.
    let mut raw = String::new();
    let mut preformatted = false;
    while let Some(Ok(token)) = tokens.next() {
        let (name, opens) = match &token {
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), false),
            Token::String(text) => {
                let text = String::from_utf8_lossy(text);
                match raw.as_str() {
                    "title" if details.title.is_none() => {
                        details.title = details::value(&text);
                        prose.flow(&text);
                    }
                    "" | "textarea" | "plaintext" | "xmp" if preformatted => prose.push(&text),
                    "" | "textarea" | "plaintext" | "xmp" => prose.flow(&text),
                    _ => {}
                }
                continue;
            }
            _ => continue,
        };
        raw.clear();
        match &*name {
            "pre" => preformatted = opens,
            // Pages use tables for layout and leave cells open, so a cell is only set apart.
            "td" | "th" => {
                prose.set_apart();
                continue;
            }
            _ => {}
        }
        if !INLINE.contains(&&*name) {
            prose.end_line();
        }
        let Token::StartTag(tag) = &token else { continue };
        let attribute = |name: &str| tag.attributes.get(name.as_bytes());
        if name == "meta"
            && attribute("name").is_some_and(|name| name.eq_ignore_ascii_case(b"author"))
        {
            details.author = attribute("content").and_then(|by| details::value(decode(by)));
        }
        // XHTML may write an empty script or title as one tag.
        if let Some(state) = naive_next_state(&tag.name).filter(|_| !tag.self_closing) {
            raw = name.into_owned();
            tokens.set_state(state);
        }
    }
    prose.end_line();
    details
}
