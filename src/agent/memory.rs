//! Making a conversation valid, and making it fit. What is stored is never touched.

use serde_json::{Map, Value};

use crate::{
    model::{Call, Message, spec::valid_name},
    units::clip,
};

/// What is left of an old result. Replies lead with their answer, so this is often enough.
const STUB_CHARS: usize = 160;
const SHORTENED: &str = " [shortened to fit; call again to see it all]";

/// The conversation as a model may be sent it, within `budget` bytes if that can be done.
///
/// Old results shrink first, then earlier turns go, then this turn's earlier steps, and last the
/// newest results shrink. The person's latest request always stays.
pub(super) fn view(stored: &[Message], budget: usize) -> Vec<Message> {
    let mut messages = repaired(stored);
    let mut total = size(&messages);
    let newest_step = |messages: &[Message]| {
        messages.iter().rposition(|message| {
            !matches!(message, Message::Observation { .. } | Message::Note { .. })
        })
    };
    let newest = newest_step(&messages).unwrap_or(0);
    for message in messages[..newest].iter_mut() {
        if total > budget {
            total -= shrink(message, STUB_CHARS);
        }
    }
    while total > budget {
        let is_request = |message: &Message| matches!(message, Message::User { .. });
        let steps = || {
            messages
                .iter()
                .enumerate()
                .filter(|(_, message)| matches!(message, Message::Assistant(_)))
                .map(|(at, _)| at)
        };
        let oldest =
            match messages.iter().enumerate().filter(|(_, message)| is_request(message)).nth(1) {
                Some((second_request, _)) => 0..second_request,
                None => match (steps().next(), steps().nth(1)) {
                    (Some(first), Some(second)) => first..second,
                    _ => break,
                },
            };
        total -= size(&messages[oldest.clone()]);
        messages.drain(oldest);
    }
    if total > budget {
        let newest = newest_step(&messages);
        let (earlier, last) = messages.split_at_mut(newest.map_or(0, |at| at + 1));
        let share = budget.saturating_sub(size(earlier)) / last.len().max(1);
        for message in last {
            // A character may take up to four bytes.
            let per_character = size(std::slice::from_ref(message))
                .div_ceil(characters(message).max(1))
                .clamp(1, 4);
            shrink(message, (share / per_character).max(STUB_CHARS));
        }
    }
    messages
}

/// Servers refuse a call with no result, as Ctrl-C or a crash leaves one, an empty result, arguments
/// that are not an object, and a name that no tool could have, even one that their own model wrote.
fn repaired(stored: &[Message]) -> Vec<Message> {
    let mut messages = Vec::with_capacity(stored.len());
    let mut unanswered: Vec<&Call> = Vec::new();
    let lost = |call: &Call| Message::Observation {
        call_id: call.id.clone(),
        text: "Error: interrupted before it finished.".into(),
        ok: false,
    };
    for message in stored {
        if let Message::Observation { call_id, .. } = message {
            let Some(position) = unanswered.iter().position(|call| call.id == *call_id) else {
                continue;
            };
            unanswered.remove(position);
        } else {
            messages.extend(unanswered.drain(..).map(lost));
        }
        messages.push(message.clone());
        match (message, messages.last_mut()) {
            (Message::Assistant(reply), Some(Message::Assistant(copy))) => {
                unanswered.extend(&reply.calls);
                for call in &mut copy.calls {
                    call.tool = valid_name(&call.tool);
                    if serde_json::from_str::<Map<_, _>>(&call.arguments).is_err() {
                        call.arguments = "{}".into();
                    }
                }
            }
            (_, Some(Message::Observation { text, .. })) if text.trim().is_empty() => {
                *text = "(blank)".into();
            }
            _ => {}
        }
    }
    messages.extend(unanswered.into_iter().map(lost));
    messages
}

/// Shortens a result, or the long arguments of a call. Returns the bytes saved.
fn shrink(message: &mut Message, keep: usize) -> usize {
    let before = size(std::slice::from_ref(message));
    let shorten = |text: &mut String| {
        if text.chars().nth(keep + SHORTENED.len()).is_some() {
            *text = clip(text, keep) + SHORTENED;
        }
    };
    match message {
        Message::Observation { text, .. } => shorten(text),
        Message::Assistant(reply) => {
            for call in reply.calls.iter_mut().filter(|call| call.arguments.len() > 4 * keep) {
                let mut arguments: Map<_, _> =
                    serde_json::from_str(&call.arguments).unwrap_or_default();
                arguments.values_mut().for_each(|value| {
                    if let Value::String(text) = value {
                        shorten(text)
                    }
                });
                call.arguments = Value::Object(arguments).to_string();
            }
        }
        Message::User { .. } | Message::Note { .. } => {}
    }
    before.saturating_sub(size(std::slice::from_ref(message)))
}

fn characters(message: &Message) -> usize {
    if let Message::Observation { text, .. } = message { text.chars().count() } else { 0 }
}

/// Roughly the bytes that `messages` take in a request.
pub(super) fn size(messages: &[Message]) -> usize {
    const FRAME: usize = 30;
    let own = |message: &Message| match message {
        Message::User { text } | Message::Note { text } | Message::Observation { text, .. } => {
            text.len()
        }
        Message::Assistant(reply) => {
            let calls =
                reply.calls.iter().map(|call| FRAME + call.tool.len() + call.arguments.len());
            reply.text.len()
                + if reply.echo.is_empty() { 0 } else { reply.reasoning.len() }
                + calls.sum::<usize>()
        }
    };
    messages.iter().map(|message| FRAME + own(message)).sum()
}
