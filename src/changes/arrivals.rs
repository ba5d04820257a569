//! `on_conflict` for new files. It is settled as each is drafted, so that what is skipped is never
//! planned, counted or written.

use std::collections::HashMap;

use super::{
    draft::{Deletion, Draft, OnConflict},
    layout::{Layout, Occupant},
    rules,
};
use crate::{Error, ErrorKind, Result, query::Sample, workspace::RelPath};

pub(crate) struct Arrivals<'a> {
    layout: Layout<'a>,
    skipped: Sample,
    renamed: Sample,
}

impl<'a> Arrivals<'a> {
    pub fn new(draft: &Draft<'a>) -> Self {
        Self {
            layout: Layout::new(draft.access.workspace, HashMap::new()),
            skipped: Sample::default(),
            renamed: Sample::default(),
        }
    }

    /// Where a new file that is meant for `wanted` is to be created, or `None` if it is skipped.
    pub fn place(&mut self, draft: &mut Draft<'_>, wanted: RelPath) -> Result<Option<RelPath>> {
        let mut path = wanted.clone();
        loop {
            match (self.layout.probe(&path)?, draft.on_conflict) {
                ((_, Occupant::Nothing), _) => break,
                (_, OnConflict::Skip) => {
                    self.skipped.add(wanted);
                    return Ok(None);
                }
                (_, OnConflict::Rename) => {
                    // Under another name, a private file would no longer be so.
                    rules::check_path(draft.access.workspace, &wanted, false)?;
                    path = self.layout.next_name(&wanted, false);
                }
                ((_, Occupant::Existing(old)), OnConflict::Replace) if !old.stat.is_dir() => {
                    draft.deletions.push(Deletion { entry: old, original: None, replaced: true });
                    break;
                }
                ((_, Occupant::Existing(old)), OnConflict::Replace) => {
                    return Err(file_over_folder(&old.path));
                }
                ((_, Occupant::Existing(old)), OnConflict::Fail) => return Err(taken(&old.path)),
                ((_, Occupant::Planned(_)), _) => {
                    return Err(Error::new(
                        ErrorKind::Conflict,
                        format!("two things would both become {wanted}"),
                    )
                    .hint("on_conflict \"rename\" keeps both"));
                }
            }
        }
        self.layout.claim(&path, 0)?;
        if path != wanted {
            self.renamed.add(&path);
        }
        Ok(Some(path))
    }

    pub fn notes(self) -> impl Iterator<Item = String> {
        conflict_notes(&self.skipped, &self.renamed)
    }
}

pub(super) fn conflict_notes(
    skipped: &Sample,
    renamed: &Sample,
) -> impl Iterator<Item = String> + use<> {
    let skipped = skipped.note("item", |items| format!("Skipped {items} whose target is taken"));
    let renamed = renamed.note("item", |items| format!("Numbered {items} whose target was taken"));
    skipped.into_iter().chain(renamed)
}

pub(super) fn taken(target: &RelPath) -> Error {
    Error::new(ErrorKind::Exists, format!("{target} already exists"))
        .hint("choose another name, or set on_conflict to rename, skip or replace")
}

pub(super) fn file_over_folder(folder: &RelPath) -> Error {
    Error::new(ErrorKind::Conflict, format!("{folder} is a folder, which a file never replaces"))
}
