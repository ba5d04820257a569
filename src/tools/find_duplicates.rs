//! `find_duplicates`: sets of identical files, those that waste most first.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, reply};
use crate::{
    Result,
    query::{Where, duplicates, joined},
    units::{Size, count},
    workspace::{Entry, EntryKind},
};

const DEFAULT_LIMIT: usize = 20;
/// Copies named in the text for each set. The data has them all.
const COPIES_SHOWN: usize = 8;

pub(super) struct FindDuplicates;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: Option<String>,
    r#where: Option<Where>,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Data {
    sets: usize,
    redundant: u64,
    bytes: u64,
    groups: Vec<Group>,
}

#[derive(Serialize)]
struct Group {
    size: u64,
    /// The one to keep comes first.
    paths: Vec<String>,
}

impl Tool for FindDuplicates {
    type Arguments = Arguments;
    const NAME: &'static str = "find_duplicates";
    const DESCRIPTION: &'static str = "Find files with identical contents. To remove the copies, use delete_file with where.duplicate.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let query = context.question(arguments.path, arguments.r#where)?;
        let (lists, mut missed) = query.run(Vec::new, |files, item| {
            if item.kind == EntryKind::File {
                item.require_readable()?;
                files.push(item.entry()?);
            }
            Ok(())
        })?;
        let files = joined(lists);
        let mut sets = duplicates::sets(context.access(), files, &mut missed)?;
        let wasted = |set: &[Entry]| spare_copies(set).saturating_mul(set[0].stat.size);
        sets.sort_by_cached_key(|set| (std::cmp::Reverse(wasted(set)), set[0].path.clone()));

        let redundant = sets.iter().map(|set| spare_copies(set)).sum();
        let bytes = sets.iter().map(|set| wasted(set)).fold(0, u64::saturating_add);
        let head = match sets.len() {
            0 => "No duplicates.".into(),
            found => format!(
                "{} in {}, taking {}:",
                count(redundant, "redundant copy"),
                count(found, "set"),
                Size(bytes).exact()
            ),
        };
        let shown = &sets[..sets.len().min(arguments.limit.unwrap_or(DEFAULT_LIMIT))];
        let rest = |shown| {
            format!(
                "… and {}; raise limit, or narrow path or where.",
                count(sets.len() - shown, "smaller set")
            )
        };
        let text = reply::fit(
            context.max_output(),
            head,
            shown.iter().map(|set| describe(set)),
            sets.len() as u64,
            rest,
            &missed.notes(),
        );
        let groups = shown.iter().map(|set| Group {
            size: set[0].stat.size,
            paths: set.iter().map(|file| file.path.to_text()).collect(),
        });
        Ok(Output::new(text)
            .with_data(Data { sets: sets.len(), redundant, bytes, groups: groups.collect() })
            .with_data(missed))
    }
}

/// Hard links to one file take its space only once.
fn spare_copies(set: &[Entry]) -> u64 {
    set.iter().map(|file| (file.stat.device, file.stat.inode)).collect::<HashSet<_>>().len() as u64
        - 1
}

fn describe(set: &[Entry]) -> String {
    let (original, copies) = (&set[0], &set[1..]);
    let mut lines = vec![format!("{} ({}, the oldest)", original.path, Size(original.stat.size))];
    lines.extend(copies.iter().take(COPIES_SHOWN).map(|copy| format!("  = {}", copy.path)));
    lines.extend(
        (copies.len() > COPIES_SHOWN)
            .then(|| format!("  = {}", count(copies.len() - COPIES_SHOWN, "more copy"))),
    );
    lines.join("\n")
}
