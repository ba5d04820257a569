//! How two folders differ, in memory that grows only with the differences.

use std::io;

use super::{Access, Flow, Item, Missed, Reach, first_difference, walk};
use crate::{
    Error, ErrorKind, Result,
    workspace::{Entry, EntryKind, Folder, RelPath, Stat},
};

/// How a path below two folders differs between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    /// In its contents, its kind, or where it links to.
    Changed,
    OnlyLeft,
    OnlyRight,
}

#[derive(Debug, Default)]
pub(crate) struct Comparison {
    /// In path order. A folder that is on one side only stands for all that it holds.
    pub differences: Vec<(RelPath, EntryKind, Difference)>,
    pub identical_files: u64,
    pub missed: Missed,
}

/// Compares everything below two folders. Times and modes do not count.
pub(crate) fn compare_folders(
    access: Access<'_>,
    left: &Entry,
    right: &Entry,
) -> Result<Comparison> {
    let mut all = Comparison::default();
    // The walk of the left finds all but what is only on the right.
    for (own, other, absent) in
        [(left, right, Difference::OnlyLeft), (right, left, Difference::OnlyRight)]
    {
        let side = Side { access, own: &own.path, other: &other.path, absent };
        let (parts, missed) = walk(
            access,
            std::slice::from_ref(own),
            Reach::Everywhere,
            Part::default,
            |part, item| side.visit(part, item),
        )?;
        all.missed.merge(missed);
        for Part { found, .. } in parts {
            all.differences.extend(found.differences);
            all.identical_files += found.identical_files;
            all.missed.merge(found.missed);
        }
    }
    all.differences.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all)
}

/// The walk of one folder, in which each entry is looked for in the other.
struct Side<'a> {
    access: Access<'a>,
    own: &'a RelPath,
    other: &'a RelPath,
    absent: Difference,
}

#[derive(Default)]
struct Part {
    found: Comparison,
    /// The folder visited last, and its twin unless that cannot be opened.
    last: Option<(RelPath, Option<Twin>)>,
}

struct Twin {
    path: RelPath,
    handle: Folder,
    is_private: bool,
}

impl Side<'_> {
    fn visit(&self, Part { found, last }: &mut Part, item: &Item<'_>) -> Result<Flow> {
        last.take_if(|(folder, _)| folder != item.folder());
        let open = || (item.folder().clone(), self.twin(item.folder(), &mut found.missed));
        let Some(twin) = &last.get_or_insert_with(open).1 else { return Ok(Flow::Skip) };
        let failed = |error| Error::io(twin.path.child(item.name), error);
        let difference = match twin.handle.find(item.name) {
            Err(error) => {
                found.missed.files.add(failed(error));
                None
            }
            Ok(None) => Some(self.absent),
            Ok(Some(stat)) if stat.is_dir() && item.kind == EntryKind::Directory => {
                return Ok(Flow::Enter);
            }
            Ok(Some(_)) if self.absent == Difference::OnlyRight => None,
            Ok(Some(stat)) => {
                let is_same = self.is_same(item, twin, &stat, failed)?;
                found.identical_files += u64::from(is_same && stat.is_file());
                (!is_same).then_some(Difference::Changed)
            }
        };
        let path = || item.path().below(self.own).unwrap_or_default();
        found.differences.extend(difference.map(|difference| (path(), item.kind, difference)));
        Ok(Flow::Skip)
    }

    fn twin(&self, folder: &RelPath, missed: &mut Missed) -> Option<Twin> {
        let workspace = self.access.workspace;
        let path = self.other.join(&folder.below(self.own).unwrap_or_default());
        match workspace.folder(&path) {
            Ok(handle) => Some(Twin { is_private: workspace.is_private(&path), path, handle }),
            // The other side's walk names a folder that is closed, and must not count it twice.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
            Err(error) => {
                missed.folders.add(Error::io(path, error));
                None
            }
        }
    }

    fn is_same(
        &self,
        item: &Item<'_>,
        twin: &Twin,
        stat: &Stat,
        failed: impl Fn(io::Error) -> Error,
    ) -> Result<bool> {
        let own = item.stat()?;
        if (own.kind, own.size) != (stat.kind, stat.size) {
            return Ok(false);
        }
        if own.kind == EntryKind::Link {
            return Ok(item.read_link()? == twin.handle.read_link(item.name).map_err(failed)?);
        }
        if !own.is_file() || own.size == 0 || own.is_same_file(stat) {
            return Ok(true);
        }
        // Even "the same" would tell what a private file holds, to whoever wrote the other.
        if twin.is_private || self.access.workspace.is_private_entry(&twin.path, item.name) {
            return Err(Error::new(ErrorKind::Private, "its twin is private"));
        }
        let files = [&item.open()?, &twin.handle.open_file(item.name).map_err(&failed)?];
        Ok(first_difference(files, [own.size; 2], self.access.job).map_err(failed)?.is_none())
    }
}
