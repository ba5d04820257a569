//! Telling a model that what it did is no longer so.

use std::collections::HashSet;

use crate::{Job, Transaction, model::Message, tools::Toolkit};

/// News of this conversation's changes that were undone or redone since, here or anywhere else.
pub(super) fn unheard_of(messages: &[Message], toolkit: &Toolkit, job: &Job) -> Vec<String> {
    const LOOKED_AT: usize = 50;
    let (mut requests, mut notes) = (HashSet::new(), Vec::new());
    for message in messages {
        match message {
            Message::User { text } => drop(requests.insert(Transaction::abridge(text))),
            Message::Note { text } => notes.push(text),
            _ => {}
        }
    }
    let changes = if requests.is_empty() {
        Vec::new()
    } else {
        toolkit.history(LOOKED_AT, job).unwrap_or_default()
    };
    let news =
        changes.iter().filter(|change| requests.contains(&change.request)).filter_map(|change| {
            let [undone, redone] = ["undone with undo", "redone"]
                .map(|state| format!("Change {} was {state}", change.id));
            let last_heard = notes
                .iter()
                .rev()
                .find(|note| note.starts_with(&undone) || note.starts_with(&redone));
            let is_news = last_heard.is_some_and(|note| note.starts_with(&undone)) != change.undone;
            is_news.then(|| {
                format!(
                    "{}. It had: {}.",
                    if change.undone { undone } else { redone },
                    change.summary
                )
            })
        });
    news.collect()
}
