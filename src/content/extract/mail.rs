//! Mail messages: their headers, their body, and the text of what is attached.

use std::io::Cursor;

use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{PAGE_BREAK, Reading, Request, Source, broken, html, prose::Prose};
use crate::{
    Result,
    content::{Details, Format, decode, details},
    workspace::is_secret_name,
};

/// How deep forwarded messages are followed.
const DEEPEST: usize = 10;

pub(super) fn read(mut source: Source) -> Result<Reading> {
    let bytes = source.read_all()?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_start();
    let message = MessageParser::new().parse(bytes).ok_or_else(|| broken("it has no headers"))?;
    let details = Details {
        title: message.subject().and_then(details::value),
        author: message.from().map(people).and_then(details::value),
        ..Details::of_format("mail message")
    };
    source.request.want.reading(details, || {
        let mut prose = Prose::default();
        add_message(&message, source.request, 0, &mut prose);
        prose.finish()
    })
}

fn people(address: &Address) -> String {
    let person = |person: &mail_parser::Addr| match (person.name(), person.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    address.iter().map(person).collect::<Vec<_>>().join(", ")
}

fn add_message(message: &Message, request: Request, depth: usize, prose: &mut Prose) {
    let headers = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        ("Bcc", message.bcc().map(people)),
        ("Date", message.date().map(mail_parser::DateTime::to_rfc3339)),
        ("Subject", message.subject().map(str::to_owned)),
    ];
    for (name, value) in headers {
        if let Some(value) = value {
            prose.line(&format!("{name}: {value}"));
        }
    }
    prose.push("\n");
    for part in message.text_bodies().filter(|part| part.is_text()) {
        add_part(part, request, depth, prose);
    }
    for part in message.attachments() {
        prose.push("\n");
        prose.line(&format!("Attachment: {}", part.attachment_name().unwrap_or("(no name)")));
        add_part(part, request, depth, prose);
    }
}

fn add_part(part: &MessagePart, request: Request, depth: usize, prose: &mut Prose) {
    if part.attachment_name().is_some_and(|name| is_secret_name(name.as_ref())) {
        return prose.line("(It is private.)");
    }
    match &part.body {
        PartType::Text(text) => prose.line(text),
        PartType::Html(page) => drop(html::add_text(page, prose)),
        PartType::Message(inner) if depth < DEEPEST => {
            add_message(inner, request, depth + 1, prose)
        }
        PartType::Binary(bytes) | PartType::InlineBinary(bytes) => {
            match Format::of(bytes, part.attachment_name().unwrap_or_default().as_ref()) {
                Format::Text | Format::Mail => prose.line(&decode(bytes)),
                format if format.may_be_document() => {
                    let (size, request) = (bytes.len() as u64, Request { format, ..request });
                    match super::read(Source { bytes: &mut Cursor::new(&**bytes), size, request }) {
                        Ok(read) => {
                            prose.line(&read.text.unwrap_or_default().replace(PAGE_BREAK, ""))
                        }
                        Err(error) => prose.line(&format!("({error})")),
                    }
                }
                _ => {}
            }
        }
        PartType::Message(_) | PartType::Multipart(_) => {}
    }
}
