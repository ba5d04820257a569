//! `<thought>` and `<tool><name>…</name><params><ARG>…</ARG></params></tool>`.
//!
//! Models write this loosely, with a bare `&` or `<` in a value, so it is read by its tags rather
//! than as strict XML. Values stay text here; the toolkit gives them their types.

use serde_json::{Map, Value};

use super::Syntax;
use crate::model::{Call, Reply, Schema, Shape, ToolSpec};

pub(super) struct Xml;

impl Syntax for Xml {
    fn instructions(&self) -> &'static str {
        "To use a tool, write exactly this and stop; the observation is sent to you:\n\
         <thought>one line of reasoning</thought>\n<tool><name>the tool's name</name><params><ARGUMENT>value</ARGUMENT></params></tool>\n\
         Write lists and objects as JSON inside their element. When you are done, write your answer as plain text."
    }

    fn stop(&self) -> &'static str {
        "<observation>"
    }

    fn write_reply(&self, reply: &Reply) -> String {
        if reply.calls.is_empty() {
            return reply.text.clone();
        }
        let thought =
            (!reply.text.is_empty()).then(|| format!("<thought>{}</thought>", reply.text));
        let calls = reply.calls.iter().map(|call| {
            let arguments: Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
            let params = arguments.iter().map(|(name, value)| match value {
                Value::String(text) if text.contains(['<', '&']) => {
                    format!("<{name}><![CDATA[{text}]]></{name}>")
                }
                Value::String(text) => format!("<{name}>{text}</{name}>"),
                value => format!("<{name}>{value}</{name}>"),
            });
            format!(
                "<tool><name>{}</name><params>{}</params></tool>",
                call.tool,
                params.collect::<String>()
            )
        });
        thought.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
    }

    fn write_observation(&self, text: &str) -> String {
        // A file must not be able to close the element and speak as the person.
        format!(
            "<observation>{}</observation>",
            text.replace("</observation>", "&lt;/observation>")
        )
    }

    fn read(&self, text: &str, tools: &[ToolSpec]) -> Reply {
        let (before, mut rest) = text.split_at(text.find("<tool>").unwrap_or(text.len()));
        let before = before.split("<observation>").next().unwrap_or_default();
        let (thought, other) = element(before, "thought").unwrap_or(("", before));
        let mut calls = Vec::new();
        while let Some(inside) = rest.trim_start().strip_prefix("<tool>") {
            let (body, after) = inside.split_once("</tool>").unwrap_or((inside, ""));
            let name = element(body, "name").map_or("", |(name, _)| name.trim());
            let schema = tools.iter().find(|tool| tool.name == name).map(|tool| &tool.parameters);
            // Anything beside the name and the params may be a misplaced filter, so it is an error.
            let arguments = match elements(body).as_deref() {
                Some([("name", _)]) => Some(Map::new()),
                Some([("name", _), ("params", params)]) => children(params, schema, 0),
                _ => None,
            };
            let arguments =
                arguments.map_or(body.trim().into(), |all| Value::Object(all).to_string());
            calls.push(Call { tool: name.into(), arguments, ..Call::default() });
            rest = after;
        }
        let other = element(other, "answer").map_or(other, |(answer, _)| answer).trim();
        match thought.trim() {
            thought if calls.is_empty() && !other.is_empty() => {
                Reply { reasoning: thought.into(), text: other.into(), ..Reply::default() }
            }
            thought => Reply {
                text: if thought.is_empty() { other } else { thought }.into(),
                calls,
                ..Reply::default()
            },
        }
    }

    fn answer_so_far<'a>(&self, _: &'a str) -> &'a str {
        // Any text may yet be followed by a call.
        ""
    }
}

/// The text inside the first element called `name`, and what follows it.
fn element<'a>(text: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    let inside = text.split_once(&format!("<{name}>"))?.1;
    let literal =
        if inside.trim_start().starts_with("<![CDATA[") { inside.find("]]>")? } else { 0 };
    let end = literal + inside[literal..].find(&format!("</{name}>"))?;
    Some((&inside[..end], &inside[end + name.len() + 3..]))
}

/// The elements that make up `text`, or `None` if it is anything else.
fn elements(mut text: &str) -> Option<Vec<(&str, &str)>> {
    let mut found = Vec::new();
    while !text.trim().is_empty() {
        let (name, after) = text.trim_start().strip_prefix('<')?.split_once('>')?;
        let (name, (value, rest)) = match name.strip_suffix('/') {
            Some(empty) => (empty.trim(), ("", after)),
            None => (name, element(text, name)?),
        };
        found.push((name, value));
        text = rest;
    }
    Some(found)
}

fn children(text: &str, schema: Option<&Schema>, depth: usize) -> Option<Map<String, Value>> {
    let mut object = Map::new();
    for (name, text) in elements(text).filter(|_| depth < 8)? {
        let field =
            schema.and_then(|schema| schema.fields().iter().find(|field| field.name == name));
        let value = value(text, field.map(|field| &field.schema), depth);
        match (object.get_mut(name), value) {
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(_), _) => return None,
            (None, value) => drop(object.insert(name.into(), value)),
        }
    }
    Some(object)
}

fn value(text: &str, schema: Option<&Schema>, depth: usize) -> Value {
    let trimmed = text.trim();
    match schema.map(|schema| &schema.shape) {
        Some(Shape::Object(_)) => {
            children(text, schema, depth + 1).map_or(trimmed.into(), Value::Object)
        }
        Some(Shape::Array(item)) => {
            let is_wrapper =
                |(name, _): &(&str, &str)| !item.fields().iter().any(|field| field.name == *name);
            let items = elements(text)
                .filter(|items| items.iter().all(is_wrapper))
                .unwrap_or(vec![("", text)]);
            let json = serde_json::from_str(trimmed).ok().filter(Value::is_array);
            json.unwrap_or_else(|| {
                items.into_iter().map(|(_, text)| value(text, Some(item), depth + 1)).collect()
            })
        }
        _ => match trimmed.strip_prefix("<![CDATA[").and_then(|inner| inner.strip_suffix("]]>")) {
            Some(literal) => literal.into(),
            // With a bare `<` in it, the model was not escaping, and `&amp;` is what it means.
            None if text.contains('<') => unindented(text).into(),
            None => quick_xml::escape::unescape(unindented(text))
                .unwrap_or(unindented(text).into())
                .as_ref()
                .into(),
        },
    }
}

/// A value on a line of its own is without that line's ends; any other keeps its spaces.
fn unindented(text: &str) -> &str {
    match text.strip_prefix('\n') {
        Some(inner)
            if !inner.trim().contains('\n') && inner.trim_end_matches(' ').ends_with('\n') =>
        {
            inner.trim()
        }
        inner => inner.unwrap_or(text),
    }
}
