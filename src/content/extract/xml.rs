//! The little of XML that documents need. Elements go by their local names.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use super::broken;
use crate::{Result, content::details};

pub(super) enum Node<'a> {
    Open(&'a str, Attributes<'a>),
    Text(&'a str),
    Close(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    /// The value of the attribute called `name`, where `:id` means an `id` that has a prefix.
    pub fn get(self, name: &str) -> Option<String> {
        let found = self.0.attributes().with_checks(false).flatten().find(|attribute| {
            attribute.key.local_name().into_inner() == name
                || (name.starts_with(':') && attribute.key.into_inner().ends_with(name))
        });
        Some(found?.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    }
}

/// Visits each node in order, leaving out the elements named in `skipped` with all that they hold.
pub(super) fn walk(xml: &str, skipped: &[&str], mut visit: impl FnMut(Node)) -> Result<()> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut depth = 0_usize;
    loop {
        match reader.read_event().map_err(broken)? {
            Event::Start(tag) if skipped.contains(&tag.local_name().into_inner()) => {
                reader.read_to_end(tag.name()).map_err(broken)?;
            }
            Event::Start(tag) => {
                depth += 1;
                visit(Node::Open(tag.local_name().into_inner(), Attributes(&tag)));
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Node::Close(tag.local_name().into_inner()));
            }
            Event::Text(text) => visit(Node::Text(&text)),
            Event::CData(text) => visit(Node::Text(&text)),
            Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                Ok(Some(c)) => visit(Node::Text(c.encode_utf8(&mut [0; 4]))),
                _ => visit(Node::Text(resolve_xml_entity(&entity).unwrap_or(" "))),
            },
            Event::Eof if depth > 0 => return Err(broken("a part of it is cut short")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// What `pick` makes of each element called `name`.
pub(super) fn each<T>(
    xml: &str,
    name: &str,
    pick: impl Fn(Attributes) -> Option<T>,
) -> Result<Vec<T>> {
    let mut picked = Vec::new();
    walk(xml, &[], |node| match node {
        Node::Open(opened, attributes) if opened == name => picked.extend(pick(attributes)),
        _ => {}
    })?;
    Ok(picked)
}

/// The text of the first element called `name` that has any.
pub(super) fn value(xml: &str, name: &str) -> Option<String> {
    let (mut text, mut found) = (String::new(), None);
    // Details are a bonus: a fault further on takes nothing from one that was found.
    let _ = walk(xml, &[], |node| match node {
        Node::Open(..) => text.clear(),
        Node::Text(more) => text.push_str(more),
        Node::Close(closed) if closed == name && found.is_none() => found = details::value(&text),
        Node::Close(_) => {}
    });
    found
}
