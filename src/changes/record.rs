//! What the journal stores of one plan. These types are a stored format: see `docs/safety.md`.
//!
//! A record has no order. Every `from` names the tree before the plan and every `to` the tree after
//! it, so undoing is swapping the two. Nothing in it can destroy: a delete is a move to the trash.

use std::{collections::HashMap, ffi::OsStr, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::workspace::{EntryKind, ROOT_TRASH, RelPath, Stat};

/// The folder in a scratch folder that stands for the one beside it, while grafts are built.
pub(super) const NURSERY: &str = "tree";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// Folders to make, parents first.
    pub made: Vec<FolderRecord>,
    /// Folders to remove if they end up empty, parents first.
    pub removed: Vec<FolderRecord>,
    pub moves: Vec<Move>,
    /// Hidden folders that exist only while the plan runs. A [`Route`] refers to them by index.
    pub scratch: Vec<Place>,
    /// The mount points of the volumes that it works on, as seen from `/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<RelPath>,
    /// Those of `made` that are built in a scratch folder with their new files inside, and arrive
    /// in one rename; each with that folder's index. Rollback does without this.
    #[serde(skip)]
    pub grafts: HashMap<RelPath, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FolderRecord {
    pub path: RelPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Attributes>,
}

impl FolderRecord {
    /// The mode to make it with. One with a mode of its own stays closed until it gets that.
    pub fn first_mode(&self) -> u32 {
        if self.attributes.is_some_and(|given| given.mode.is_some()) { 0o700 } else { 0o777 }
    }
}

/// The mode and time to give a file or folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attributes {
    pub mode: Option<u32>,
    pub modified: Option<Timestamp>,
}

impl From<Stat> for Attributes {
    fn from(stat: Stat) -> Self {
        Self { mode: Some(stat.mode), modified: Some(stat.modified) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Move {
    /// `None` for something that the plan brings into being.
    pub from: Option<Place>,
    pub to: Place,
    /// What is at `to` afterwards.
    pub stamp: Stamp,
    #[serde(default, skip_serializing_if = "Route::is_direct")]
    pub route: Route,
}

/// How a [`Move`] is made of renames that cannot overwrite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Route {
    /// One rename.
    #[default]
    Direct,
    /// Its old name is wanted by another, so it waits in a scratch folder.
    Lifted { via: usize },
    /// It is written in a scratch folder.
    New { via: usize },
    /// It is copied to a scratch folder on another file system. The original waits in `park` until
    /// the change is committed, and its attributes are kept in case the copy cannot hold them.
    Carried { via: usize, park: usize, original: Box<Attributes> },
}

impl Route {
    pub fn is_direct(&self) -> bool {
        *self == Self::Direct
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Place {
    Root(RelPath),
    /// Below the trash folder in the user's data folder.
    Trash(RelPath),
}

impl Place {
    /// The trash of a root that is not on the user's own file system.
    pub fn root_trash() -> Self {
        Self::Root(RelPath::root()).child(ROOT_TRASH)
    }

    pub fn path(&self) -> &RelPath {
        let (Self::Root(path) | Self::Trash(path)) = self;
        path
    }

    pub fn with_path(&self, path: RelPath) -> Self {
        match self {
            Self::Root(_) => Self::Root(path),
            Self::Trash(_) => Self::Trash(path),
        }
    }

    pub fn parent(&self) -> Self {
        self.with_path(self.path().parent())
    }

    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        self.with_path(self.path().child(name.as_ref()))
    }

    pub fn name(&self) -> &OsStr {
        self.path().name()
    }

    /// Its path, if it is part of the person's tree and not of either trash.
    pub fn visible(&self) -> Option<&RelPath> {
        match self {
            Self::Root(path) if path.names().next().is_none_or(|first| first != ROOT_TRASH) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// Whether it is one trashed item, rather than something inside one.
    pub fn is_slot(&self) -> bool {
        let depth = if matches!(self, Self::Root(_)) { 3 } else { 2 };
        self.visible().is_none() && self.path().names().count() == depth
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.visible() {
            Some(path) => path.fmt(f),
            None => f.write_str("the trash"),
        }
    }
}

/// Enough of a file, or of all that a folder holds, to tell that someone has worked on it since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Stamp {
    /// Size, then the seconds and nanoseconds of the modification time.
    File(u64, i64, i32),
    Folder {
        files: u64,
        bytes: u64,
        digest: u64,
    },
}

impl Stamp {
    /// Stands for content that is not written yet.
    pub const UNKNOWN: Self = Self::File(0, 0, 0);

    pub fn of_file(stat: &Stat) -> Self {
        match stat.kind {
            // Not every file system lets a link's time be set, so a carried link may not keep it.
            EntryKind::Link => Self::File(stat.size, 0, 0),
            _ => {
                Self::File(stat.size, stat.modified.as_second(), stat.modified.subsec_nanosecond())
            }
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn bytes(&self) -> u64 {
        let (Self::File(bytes, ..) | Self::Folder { bytes, .. }) = self;
        *bytes
    }

    pub fn files(&self) -> u64 {
        match self {
            Self::File(..) => 1,
            Self::Folder { files, .. } => *files,
        }
    }
}

impl Record {
    /// Where move number `index` waits before it arrives.
    pub fn waiting_place(&self, index: usize) -> Option<Place> {
        match self.moves[index].route {
            Route::Direct => None,
            Route::New { via } if self.is_grafted(index) => {
                self.in_nursery(via, self.moves[index].to.path())
            }
            Route::Lifted { via } | Route::New { via } | Route::Carried { via, .. } => {
                Some(self.scratch.get(via)?.child(index.to_string()))
            }
        }
    }

    /// Where `path` is built, if it is part of a graft in scratch folder number `via`.
    pub fn in_nursery(&self, via: usize, path: &RelPath) -> Option<Place> {
        let scratch = self.scratch.get(via)?;
        let nursery = scratch.child(NURSERY);
        Some(nursery.with_path(nursery.path().join(&path.below(scratch.parent().path())?)))
    }

    /// The entry beside scratch folder number `via` that is `path`, or holds it.
    pub fn top_of(&self, via: usize, path: &RelPath) -> Option<RelPath> {
        let beside = self.scratch.get(via)?.path().parent();
        Some(beside.child(path.below(&beside)?.names().next()?))
    }

    fn is_grafted(&self, index: usize) -> bool {
        let Move { to, route: Route::New { via }, .. } = &self.moves[index] else { return false };
        !self.grafts.is_empty()
            && self.top_of(*via, to.path()).is_some_and(|top| self.grafts.contains_key(&top))
    }

    /// The rename by which move number `index` leaves the tree before anything arrives.
    pub fn departure(&self, index: usize) -> Option<(&Place, Place)> {
        let Move { from, to, route, .. } = &self.moves[index];
        let to = match route {
            Route::Direct if to.visible().is_none() => to.clone(),
            Route::Lifted { .. } => self.waiting_place(index)?,
            Route::Carried { park, .. } => {
                self.scratch.get(*park)?.child(format!("{index}-original"))
            }
            Route::Direct | Route::New { .. } => return None,
        };
        Some((from.as_ref()?, to))
    }

    /// The rename by which move number `index` reaches its target, unless it does so on departure
    /// or inside a graft.
    pub fn arrival(&self, index: usize) -> Option<(Place, &Place)> {
        if self.is_grafted(index) {
            return None;
        }
        let Move { from, to, .. } = &self.moves[index];
        let direct = || to.visible().and_then(|_| from.clone());
        Some((self.waiting_place(index).or_else(direct)?, to))
    }
}
