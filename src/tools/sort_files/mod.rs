//! `sort_files`: file documents by what they say, into the folders that the person already uses.

mod decisions;
mod folders;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use self::decisions::Decisions;
use super::{Context, Effect, Output, Tool, selection::Selection, transfer};
use crate::{
    Error, ErrorKind, Result, Unit,
    changes::{Mode, OnConflict},
    model::{Excerpt, FolderSample},
    query::{Access, Purpose, Query, Sample, Where},
    workspace::{Entry, LastLink},
};

/// Enough of a file to tell what it is about.
const EXCERPT_CHARS: usize = 600;
/// Files decided between two saves, which is the most that an interruption loses.
const BATCH: usize = 24;

pub(super) struct SortFiles;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    r#where: Option<Where>,
    /// Folders; default the existing ones
    into: Option<Vec<String>>,
    instructions: Option<String>,
}

impl Tool for SortFiles {
    type Arguments = Arguments;
    const NAME: &'static str = "sort_files";
    const DESCRIPTION: &'static str =
        "File what is in `path` into folders by subject. For type or date, use move_file.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let (access, settings) = (context.access(), &context.toolkit.settings);
        let filer = settings
            .filer
            .as_deref()
            .ok_or_else(|| Error::new(ErrorKind::Unsupported, "sorting needs a model"))?;
        let inbox = access.workspace.existing(&arguments.path, LastLink::Follow)?;
        let folders = match arguments.into.filter(|names| !names.is_empty()) {
            Some(names) => folders::named(access, &names)?,
            None => folders::existing(access, &inbox.path)?,
        };
        let filter = arguments.r#where.unwrap_or_default();
        let query = Query::new(access, inbox, &filter, Purpose::Change)?;
        let mut selection = Selection::of(&query)?;
        let sidecars = selection.separate_sidecars(&query, &filter)?;
        let Selection { mut entries, notes } = selection;
        let is_filed = |entry: &Entry| {
            folders.iter().any(|folder| {
                entry.path.is_within(&folder.path) && !query.base().is_within(&folder.path)
            })
        };
        entries.retain(|entry| entry.stat.is_file() && !is_filed(entry));

        let mut draft = context.draft();
        (draft.on_conflict, draft.notes) = (OnConflict::Rename, notes);
        let instructions = arguments.instructions.as_deref().filter(|text| !text.trim().is_empty());
        if instructions.is_some() && !filer.follows_instructions() {
            draft.notes.push("The embedded model files by likeness alone, so the instructions were not followed.".into());
        }
        let samples = folders.par_iter().map(|folder| {
            let examples = folder.examples.iter().map(|file| excerpt(access, file)).collect();
            FolderSample { name: folder.path.to_text(), examples }
        });
        let samples: Vec<_> = samples.collect();
        access.job.check()?;
        let mut decisions = Decisions::open(
            settings.cache_dir.as_deref(),
            &(filer.identity(), &samples, instructions),
        );

        let (mut pairs, mut unplaced) = (Vec::new(), Sample::default());
        for (done, batch) in entries.chunks(BATCH).enumerate() {
            // Begun anew each time, since loading a model reports progress of its own.
            access.job.begin("Sorting", Some(entries.len() as u64), Unit::Items);
            access.job.advance((done * BATCH) as u64)?;
            let excerpts: Vec<_> = batch.par_iter().map(|file| excerpt(access, file)).collect();
            access.job.check()?;
            let undecided: Vec<_> = excerpts
                .iter()
                .filter(|excerpt| decisions.get(excerpt).is_none())
                .cloned()
                .collect();
            if !undecided.is_empty() {
                decisions.add(undecided.iter().zip(filer.file(
                    &samples,
                    &undecided,
                    instructions,
                    access.job,
                )?));
            }
            for (file, excerpt) in batch.iter().zip(&excerpts) {
                match decisions.get(excerpt).flatten().and_then(|index| folders.get(index)) {
                    Some(folder) => pairs.push((file.clone(), folder.path.child(file.path.name()))),
                    None => unplaced.add(&file.path),
                }
            }
        }
        draft
            .notes
            .extend(unplaced.note("file", |files| format!("Left {files} that no folder fits")));
        pairs.sort_by(|a, b| a.1.cmp(&b.1));
        transfer::add_all(&mut draft, Mode::Move, pairs, sidecars);
        context.apply(draft)
    }
}

/// A file with no text that may be read is judged by its name.
fn excerpt(access: Access<'_>, file: &Entry) -> Excerpt {
    let opened = access.workspace.open_file(&file.path);
    let text = opened.and_then(|(opened, _)| {
        access.documents.excerpt(&opened, file.path.name(), EXCERPT_CHARS, access.job)
    });
    Excerpt {
        name: file.path.name().to_string_lossy().into(),
        text: text.ok().flatten().unwrap_or_default(),
    }
}
