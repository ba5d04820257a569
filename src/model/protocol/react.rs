//! `Thought:`, `Action:`, `Action Input:` and `Answer:`.

use serde_json::{Map, Value};

use super::Syntax;
use crate::model::{Call, Reply, ToolSpec};

pub(super) struct React;

impl Syntax for React {
    fn instructions(&self) -> &'static str {
        "To use a tool, write exactly this and stop; the Observation is sent to you:\n\
         Thought: one line of reasoning\nAction: the tool's name\nAction Input: its arguments as one JSON object\n\n\
         When you are done, write:\nAnswer: your answer"
    }

    fn stop(&self) -> &'static str {
        "\nObservation:"
    }

    fn write_reply(&self, reply: &Reply) -> String {
        if reply.calls.is_empty() {
            return format!("Answer: {}", reply.text);
        }
        let thought = (!reply.text.is_empty()).then(|| format!("Thought: {}", reply.text));
        let calls = reply
            .calls
            .iter()
            .map(|call| format!("Action: {}\nAction Input: {}", call.tool, call.arguments));
        thought.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
    }

    fn write_observation(&self, text: &str) -> String {
        format!("Observation: {text}")
    }

    fn read(&self, text: &str, tools: &[ToolSpec]) -> Reply {
        let thought = |before: &str| {
            labelled(before, &["Thought"]).map_or(before, |(_, thought)| thought).trim().to_owned()
        };
        let answer = labelled(text, ANSWER);
        // Whichever comes first counts: an answer after an action rests on a result that was invented.
        let action = labelled(text, &["Action"])
            .filter(|(before, _)| answer.is_none_or(|answer| before.len() < answer.0.len()));
        if let Some((before, call)) =
            action.and_then(|(before, rest)| Some((before, read_call(rest, tools)?)))
        {
            return Reply { text: thought(before), calls: vec![call], ..Reply::default() };
        }
        match answer {
            Some((before, answer)) => {
                let before =
                    labelled(before, &["Observation"]).map_or(before, |(before, _)| before);
                Reply { reasoning: thought(before), text: answer.trim().into(), ..Reply::default() }
            }
            None => Reply {
                text: thought(labelled(text, &["Observation"]).map_or(text, |(before, _)| before)),
                ..Reply::default()
            },
        }
    }

    fn answer_so_far<'a>(&self, text: &'a str) -> &'a str {
        // This runs for every chunk, so it looks no further than a thought goes.
        let start = &text[..text.floor_char_boundary(1000)];
        let answer =
            labelled(start, ANSWER).filter(|(before, _)| labelled(before, &["Action"]).is_none());
        answer.map_or("", |(_, answer)| text[start.len() - answer.len()..].trim_start())
    }
}

const ANSWER: &[&str] = &["Answer", "Final Answer"];

/// What comes before and after the first line that starts with one of `labels` and a colon, in any
/// case and with any Markdown around the label.
fn labelled<'a>(text: &'a str, labels: &[&str]) -> Option<(&'a str, &'a str)> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.into_iter().find_map(|start| {
        let line = text[start..].trim_start_matches([' ', '*', '#']);
        let label = labels.iter().find(|label| {
            line.get(..label.len()).is_some_and(|word| word.eq_ignore_ascii_case(label))
        })?;
        let rest = line[label.len()..].trim_start_matches(['*', ' ']).strip_prefix([':', '：'])?;
        Some((&text[..start], rest.strip_prefix("**").unwrap_or(rest)))
    })
}

fn read_call(text: &str, tools: &[ToolSpec]) -> Option<Call> {
    let text = text.trim_start().trim_start_matches(['`', '"', '*', '[']);
    let (name, rest) = text.split_at(
        text.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(text.len()),
    );
    if name.is_empty() || name.eq_ignore_ascii_case("none") {
        return None;
    }
    let rest = labelled(rest, &["Observation", "Answer", "Final Answer", "Action"])
        .map_or(rest, |(own, _)| own);
    let fields = tools
        .iter()
        .find(|tool| tool.name == name)
        .map_or(&[][..], |tool| tool.parameters.fields());
    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let input = labelled(rest, &["Action Input"])
        .map(|(_, input)| input.trim().trim_start_matches("```json").trim_matches('`').trim());
    // What cannot be read is passed on as it is, so that the model hears why it is not valid.
    let object = |text: &str| {
        let (_, after) = next_value(text).filter(|(_, after)| is_mere_prose(after))?;
        Some(text[..text.len() - after.len()].to_owned())
    };
    let arguments = match (input, rest.trim().strip_prefix('(')) {
        (Some(input), _) if input.starts_with('{') => object(input).unwrap_or(input.into()),
        (Some(input), _) => read_list(&format!("{input})"), &names).unwrap_or(input.into()),
        (None, Some(list)) => read_list(list, &names).unwrap_or(rest.trim().into()),
        (None, None) => rest
            .find('{')
            .map_or("{}".into(), |at| object(&rest[at..]).unwrap_or(rest[at..].into())),
    };
    Some(Call { tool: name.into(), arguments, ..Call::default() })
}

/// Whether what follows the arguments could not be more of them, such as a filter after a stray brace.
fn is_mere_prose(text: &str) -> bool {
    !text.contains(['{', '}', '=', '[']) && !text.contains("\":")
}

/// Reads `"a.txt", limit=5)` as a JSON object. A value with no name takes the next of `names`.
fn read_list(mut list: &str, names: &[&str]) -> Option<String> {
    let mut arguments = Map::new();
    loop {
        list = list.trim_start_matches([' ', ',', '\n']);
        if let Some(after) = list.strip_prefix(')') {
            return is_mere_prose(after).then(|| Value::Object(arguments).to_string());
        }
        let is_name = |name: &str| name.trim().chars().all(|c| c.is_alphanumeric() || c == '_');
        let named = list.split_once(['=', ':']).filter(|(name, _)| is_name(name));
        let (value, rest) = next_value(named.map_or(list, |(_, value)| value))?;
        let repeated = match (named, value) {
            (None, Value::Object(all)) if arguments.is_empty() => {
                arguments = all;
                None
            }
            (None, value) => arguments.insert((*names.get(arguments.len())?).into(), value),
            (Some((name, _)), value) => arguments.insert(name.trim().into(), value),
        };
        if repeated.is_some() {
            return None;
        }
        list = rest;
    }
}

/// One JSON value, or a string in single quotes or a bare word, and what follows it.
fn next_value(text: &str) -> Option<(Value, &str)> {
    let text = text.trim_start();
    if text.starts_with(['"', '{', '[']) {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        return Some((values.next()?.ok()?, &text[values.byte_offset()..]));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        return single_quoted(quoted);
    }
    let (word, rest) = text.split_at(text.find([',', ')'])?);
    let is_absent = matches!(word.trim(), "null" | "None");
    Some((if is_absent { Value::Null } else { word.trim().into() }, rest))
}

/// The rest of a string in Python's quotes, which escapes as JSON does but for the quotes.
fn single_quoted(text: &str) -> Option<(Value, &str)> {
    let (mut json, mut characters) = (String::from('"'), text.chars());
    loop {
        match characters.next()? {
            '\'' => return Some((serde_json::from_str(&(json + "\"")).ok()?, characters.as_str())),
            '"' => json.push_str("\\\""),
            '\n' => json.push_str("\\n"),
            '\t' => json.push_str("\\t"),
            '\\' => match characters.next()? {
                '\'' => json.push('\''),
                known @ ('"' | '\\' | 'n' | 'r' | 't' | 'u') => json.extend(['\\', known]),
                // As in a regular expression.
                other => json.extend(['\\', '\\', other]),
            },
            other => json.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn single_quotes_keep_spaces_and_know_escapes() {
        let read = super::read_list(r#"' - ', new='it\'s "a"\n\d')"#, &["old"]);
        assert_eq!(read.unwrap(), r#"{"old":" - ","new":"it's \"a\"\n\\d"}"#);
    }
}
