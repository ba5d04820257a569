//! Tab completion of slash commands, and of paths under the root wherever they stand in a sentence.

use rustyline::{
    Context, Helper,
    completion::{Completer, Pair},
    highlight::Highlighter,
    hint::Hinter,
    validate::Validator,
};

use super::slash::COMMANDS;
use crate::{
    escape,
    workspace::{EntryKind, LastLink, Workspace, is_reserved, natural_order},
};

const MOST_CANDIDATES: usize = 500;

pub(super) struct Completion(pub Workspace);

impl Completion {
    fn paths(&self, typed: &str) -> Option<Vec<Pair>> {
        let (above, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let folder = self.0.folder(&self.0.existing(above, LastLink::Follow).ok()?.path).ok()?;
        let (start, mut found) = (start.to_lowercase(), Vec::new());
        let scan = folder.scan(|name, kind| {
            let shown = escape::line(&escape::bytes(name.as_encoded_bytes())).into_owned();
            if shown.to_lowercase().starts_with(&start)
                && (start.starts_with('.') || !shown.starts_with('.'))
                && !is_reserved(name)
            {
                let display = shown + if kind == EntryKind::Directory { "/" } else { "" };
                found.push(Pair { replacement: format!("{above}{display}"), display });
            }
            found.len() < MOST_CANDIDATES
        });
        found.sort_by(|a, b| natural_order(a.display.as_bytes(), b.display.as_bytes()));
        scan.ok().and(Some(found)).filter(|found| !found.is_empty())
    }
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        if typed.starts_with('/') && !typed.contains(' ') {
            let commands = COMMANDS.iter().filter(|command| command.name.starts_with(typed));
            return Ok((
                0,
                commands
                    .map(|command| Pair {
                        display: command.name.into(),
                        replacement: command.name.into(),
                    })
                    .collect(),
            ));
        }
        // Names hold spaces, so the longest run of words that starts one is what is meant.
        let word_starts = typed.match_indices([' ', '"', '\'', '`', '\n']).map(|(at, _)| at + 1);
        let starts: Vec<_> = [0].into_iter().chain(word_starts).collect();
        let mut recent = starts[starts.len().saturating_sub(8)..].iter();
        Ok(recent
            .find_map(|&start| Some((start, self.paths(&typed[start..])?)))
            .unwrap_or((cursor, Vec::new())))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
