//! What a tool wants done, before it is checked as a whole.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    record::{Attributes, FolderRecord},
    stage::{Producer, Stage, Ticket},
};
use crate::{
    Result,
    query::Access,
    workspace::{Entry, RelPath},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnConflict {
    #[default]
    Fail,
    Rename,
    Skip,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Move,
    Copy,
}

/// One thing to move or copy.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub mode: Mode,
    pub from: Entry,
    pub to: RelPath,
    /// These go wherever it ends up, under names that match its own.
    pub sidecars: Vec<Entry>,
    /// It is here as part of a whole folder that is being merged into another.
    pub(super) merged: bool,
}

pub(crate) struct NewFile {
    pub path: RelPath,
    /// For the preview, where it is known before the file is written.
    pub size: Option<u64>,
    /// The file at `path`, as it was when the new content was worked out. It goes to the trash.
    pub replaces: Option<Box<Entry>>,
}

pub(super) struct Deletion {
    pub entry: Entry,
    /// The identical file that stays.
    pub original: Option<RelPath>,
    /// It goes because a new file takes its name.
    pub replaced: bool,
}

/// Nothing here touches the disk. [`check`](Self::check) turns it into a plan, or refuses it whole.
pub(crate) struct Draft<'a> {
    pub(super) access: Access<'a>,
    pub(super) transfers: Vec<Transfer>,
    pub(super) deletions: Vec<Deletion>,
    pub(super) files: Vec<NewFile>,
    pub(super) folders: Vec<FolderRecord>,
    pub(super) guards: Vec<Entry>,
    pub(super) producer: Option<Producer<'a>>,
    pub on_conflict: OnConflict,
    /// The new files are the contents of whole folders, as in an archive. So a folder that the plan
    /// makes may come with its `.git` and its private files.
    pub unpacks: bool,
    /// Shown with the preview.
    pub diff: Option<String>,
    /// Sentences for both the preview and the reply.
    pub notes: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(access: Access<'a>) -> Self {
        Self {
            access,
            transfers: Vec::new(),
            deletions: Vec::new(),
            files: Vec::new(),
            folders: Vec::new(),
            guards: Vec::new(),
            producer: None,
            on_conflict: OnConflict::Fail,
            unpacks: false,
            diff: None,
            notes: Vec::new(),
        }
    }

    pub fn transfer(&mut self, mode: Mode, from: Entry, to: RelPath, sidecars: Vec<Entry>) {
        self.transfers.push(Transfer { mode, from, to, sidecars, merged: false });
    }

    /// Sends `entry` to the trash. If it goes for being a copy of `original`, that must still be
    /// unchanged when the plan is applied.
    pub fn delete(&mut self, entry: Entry, original: Option<&Entry>) {
        let path = original.map(|original| original.path.clone());
        self.deletions.push(Deletion { entry, original: path, replaced: false });
        self.guards.extend(original.cloned());
    }

    /// Plans a file or link, which the [`produce`](Self::produce) closure must then write.
    pub fn create(&mut self, file: NewFile) -> Ticket {
        self.files.push(file);
        Ticket(self.files.len() - 1)
    }

    /// Plans a folder, unless it exists. The folders above any target need no planning.
    pub fn make_folder(&mut self, path: RelPath, attributes: Option<Attributes>) {
        self.folders.push(FolderRecord { path, attributes });
    }

    /// Stops the plan if this file, which it reads but does not change, changes after the preview.
    pub fn guard(&mut self, file: Entry) {
        self.guards.push(file);
    }

    pub fn produce(&mut self, write_new_files: impl Fn(&Stage<'_>) -> Result<()> + Sync + 'a) {
        self.producer = Some(Box::new(write_new_files));
    }
}
