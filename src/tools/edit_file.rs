//! `edit_file`: replace text in one file or in many, and keep every other byte.

use std::{
    fs::File,
    io::{Read, Write},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use rayon::prelude::*;
use regex::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Effect, Output, Tool, diff, selection::Selection};
use crate::{
    Error, ErrorKind, Result, Unit,
    changes::{Attributes, Draft, NewFile},
    content::{self, Edit, Editable, Edited},
    query::{Access, Item, Purpose, Query, Sample, Where, replacement, text::bad_pattern},
    units::{self, count},
    workspace::{Entry, EntryKind, LastLink},
};

/// No more files are added to a preview's diff once it is this long.
const LONGEST_DIFF: usize = 1_000_000;

pub(super) struct EditFile;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    /// Exact text; must occur once, unless all or where is given
    old: String,
    new: String,
    r#where: Option<Where>,
    /// `new` may then use $1
    regex: Option<bool>,
    all: Option<bool>,
}

/// A file that the edit changes. Its new bytes are worked out again when they are written, so that
/// an edit of many files never holds them all.
struct Target {
    entry: Entry,
    matches: usize,
    new_size: u64,
}

impl Tool for EditFile {
    type Arguments = Arguments;
    const NAME: &'static str = "edit_file";
    const DESCRIPTION: &'static str =
        "Replace text in a text file; with `where`, in all that match under `path`.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let editor = Editor { access: context.access(), edit: edit(&arguments)? };
        let entry = context.workspace().existing(&arguments.path, LastLink::Follow)?;
        let mut draft = context.draft();
        let targets = match &arguments.r#where {
            Some(filter) => editor
                .many(&Query::new(context.access(), entry, filter, Purpose::Change)?, &mut draft)?,
            None if entry.stat.is_dir() => {
                return Err(Error::invalid(format!("{} is a folder", entry.path))
                    .hint("where {} edits every file in it"));
            }
            None => Vec::from_iter(editor.one(entry, &arguments)?),
        };
        let matches: usize = targets.iter().map(|target| target.matches).sum();
        draft.notes.extend(
            (matches > 1).then(|| format!("The text is replaced in {}.", count(matches, "place"))),
        );
        draft.diff = Some(editor.diff(&targets)?).filter(|diff| !diff.is_empty());

        let tickets = targets.into_iter().map(|Target { entry, new_size, .. }| {
            let replaces = Some(Box::new(entry.clone()));
            (
                draft.create(NewFile { path: entry.path.clone(), size: Some(new_size), replaces }),
                entry,
            )
        });
        let tickets: Vec<_> = tickets.collect();
        draft.produce(move |stage| {
            tickets.par_iter().try_for_each(|(ticket, entry)| {
                let bytes = editor.read(entry)?;
                let edited = editor.apply(entry, &editable(entry, &bytes)?)?;
                stage.file(*ticket, Attributes::default(), |file| file.write_all(&edited.bytes))?;
                stage.job().advance(edited.bytes.len() as u64)
            })
        });
        context.apply(draft)
    }
}

fn edit(Arguments { old, new, regex, .. }: &Arguments) -> Result<Edit> {
    if old.is_empty() {
        return Err(Error::invalid("old is empty")
            .hint("to add text at the end, use write_file with append"));
    }
    if *regex != Some(true) {
        return Edit::literal(old, new).map_err(bad_pattern);
    }
    let old = RegexBuilder::new(old).multi_line(true).build().map_err(bad_pattern)?;
    let new = replacement(new, old.capture_names())?;
    Ok(Edit::pattern(old, &new))
}

struct Editor<'a> {
    access: Access<'a>,
    edit: Edit,
}

impl Editor<'_> {
    fn one(&self, entry: Entry, arguments: &Arguments) -> Result<Option<Target>> {
        let (bytes, path) = (self.read(&entry)?, &entry.path);
        let file = editable(&entry, &bytes)?;
        match self.edit.lines_meant(&file).count() {
            0 => Err(absent(&entry, file.text(), &arguments.old)),
            times @ 2.. if arguments.all != Some(true) => {
                let mut lines: Vec<_> =
                    self.edit.lines_meant(&file).take(5).map(|line| line.to_string()).collect();
                lines.dedup();
                let message = format!(
                    "old occurs {} in {path}, first on line {}",
                    count(times, "time"),
                    lines.join(", ")
                );
                Err(Error::invalid(message).hint("give more of the text around it, or set all"))
            }
            _ => self.target(&entry, &bytes, &file),
        }
    }

    /// A file that cannot be read is left and named. One that holds the text but cannot take the new
    /// text stops the whole edit, which would otherwise be half done.
    fn many(&self, query: &Query<'_>, draft: &mut Draft<'_>) -> Result<Vec<Target>> {
        let files = AtomicU64::new(0);
        let Selection { entries, notes } = Selection::of_wanted(query, |item| {
            files.fetch_add(u64::from(item.kind == EntryKind::File), Relaxed);
            // Whatever is wrong with a file, the second look finds again and reports.
            item.kind == EntryKind::File && self.holds_the_text(item).unwrap_or(true)
        })?;
        self.access.job.begin("Reading", Some(entries.len() as u64), Unit::Items);
        let outcomes = entries.par_iter().map(|entry| {
            self.access.job.advance(1)?;
            match self.read(entry) {
                Ok(bytes) => self.target(entry, &bytes, &editable(entry, &bytes)?).map(Ok),
                Err(error) => Ok(Err(error)),
            }
        });
        let (mut targets, mut binary, mut unread) =
            (Vec::new(), Sample::default(), Sample::default());
        for (entry, outcome) in entries.iter().zip(outcomes.collect::<Result<Vec<_>>>()?) {
            match outcome {
                Ok(target) => targets.extend(target),
                Err(error) if error.kind == ErrorKind::Unsupported => binary.add(&entry.path),
                Err(error) => unread.add(error),
            }
        }
        let files = files.into_inner();
        if targets.is_empty() && files > 0 {
            draft.notes.push(format!("There is nothing to replace in {}.", count(files, "file")));
        }
        draft.notes.extend(notes);
        draft
            .notes
            .extend(binary.note("file", |files| format!("Left {files} that are not plain text")));
        draft
            .notes
            .extend(unread.note("file", |files| format!("Left {files} that could not be read")));
        Ok(targets)
    }

    fn holds_the_text(&self, item: &Item<'_>) -> Result<bool> {
        let entry = item.entry()?;
        let bytes = self.read_from(item.open()?, &entry)?;
        Ok(self.edit.lines_matched(&editable(&entry, &bytes)?).next().is_some())
    }

    fn target(&self, entry: &Entry, bytes: &[u8], file: &Editable<'_>) -> Result<Option<Target>> {
        let matches = self.edit.lines_matched(file).count();
        if matches == 0 {
            return Ok(None);
        }
        let edited = self.apply(entry, file)?.bytes;
        Ok((edited != bytes).then(|| Target {
            entry: entry.clone(),
            matches,
            new_size: edited.len() as u64,
        }))
    }

    fn diff(&self, targets: &[Target]) -> Result<String> {
        let mut all = String::new();
        for (done, Target { entry, new_size, .. }) in targets.iter().enumerate() {
            self.access.job.check()?;
            if all.len() > LONGEST_DIFF {
                return Ok(all + &format!("… and {}.\n", count(targets.len() - done, "more file")));
            }
            let name = entry.path.to_string();
            if entry.stat.size.max(*new_size) > diff::LARGEST {
                all += &format!("{name} is too large for a diff.\n");
                continue;
            }
            let bytes = self.read(entry)?;
            let file = editable(entry, &bytes)?;
            all += &diff::unified(&name, file.text(), &name, &self.apply(entry, &file)?.text);
        }
        Ok(all)
    }

    /// The bytes of a text file, provided that it is still as `entry` says.
    fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.read_from(self.access.workspace.open_unchanged(entry)?, entry)
    }

    fn read_from(&self, file: File, entry: &Entry) -> Result<Vec<u8>> {
        let (workspace, path) = (self.access.workspace, &entry.path);
        content::require_text(&file).map_err(content::about(path))?;
        workspace.check_size(path, entry.stat.size)?;
        let mut bytes = Vec::with_capacity(entry.stat.size as usize);
        file.take(entry.stat.size)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::io(path, error))?;
        Ok(bytes)
    }

    fn apply(&self, entry: &Entry, file: &Editable<'_>) -> Result<Edited> {
        self.edit
            .apply(file, self.access.workspace.policy().max_file_size)
            .map_err(content::about(&entry.path))
    }
}

fn editable<'a>(entry: &Entry, bytes: &'a [u8]) -> Result<Editable<'a>> {
    Editable::new(bytes).map_err(content::about(&entry.path))
}

/// Says that `old` is not in `text`, and shows a line that differs from its first only in case or spacing.
fn absent(entry: &Entry, text: &str, old: &str) -> Error {
    let error = Error::invalid(format!("old does not occur in {}", entry.path));
    let loosely = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
    let wanted = old.lines().map(loosely).find(|line| !line.is_empty());
    match wanted.and_then(|wanted| {
        (1..).zip(text.lines()).find(|(_, line)| loosely(line).contains(&wanted))
    }) {
        Some((number, line)) => error.hint(format!(
            "case and spaces must match, and line {number} is {:?}",
            units::clip(line, 200)
        )),
        None => error.hint("read_file shows its exact text"),
    }
}
