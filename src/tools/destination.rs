//! What `to` means, for one path and for the matches of a `where`.

use std::{
    ffi::OsStr,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::{
    Error, ErrorKind, Result,
    query::{
        Access,
        template::{Subject, Template},
    },
    workspace::{Entry, LastLink, RelPath, Workspace, names::fold_case},
};

/// The new path of `from`, which is to be called `name` if `to` is a folder.
///
/// A folder that `is_leaving` in the same plan is a name to take, not a folder to go into.
pub(super) fn single(
    workspace: &Workspace,
    from: &Entry,
    name: &OsStr,
    to: &str,
    is_leaving: impl Fn(&RelPath) -> bool,
) -> Result<RelPath> {
    let (path, stat) = workspace.resolve(to, LastLink::Keep)?;
    let said_folder = to.ends_with('/');
    if path == from.path && (from.stat.is_dir() || !said_folder) {
        // The same file under another spelling: a rename of its case, or of its Unicode form.
        return Ok(Path::new(to)
            .file_name()
            .map_or(path.clone(), |typed| path.parent().child(typed)));
    }
    let (folder, is_folder) = match workspace.resolve(to, LastLink::Follow) {
        Ok((folder, Some(stat))) if stat.is_dir() => (folder, true),
        Err(error) if said_folder || error.kind == ErrorKind::OutsideRoot => return Err(error),
        _ => (path.clone(), false),
    };
    if said_folder && stat.is_some() && !is_folder {
        return Err(Error::new(ErrorKind::Conflict, format!("{path} is a file, not a folder")));
    }
    if !said_folder && (!is_folder || is_leaving(&path)) {
        return Ok(path);
    }
    let has_own_name = from.stat.is_dir()
        && fold_case(folder.name().as_encoded_bytes()) == fold_case(name.as_encoded_bytes());
    Ok(if has_own_name { folder } else { folder.child(name) })
}

/// `to` as it applies to many files.
pub(super) struct Pattern {
    /// The folders before the first placeholder.
    prefix: RelPath,
    template: Template,
    /// The folder that the files were selected under.
    base: RelPath,
    undated: AtomicUsize,
}

impl Pattern {
    pub fn new(workspace: &Workspace, to: &str, base: RelPath) -> Result<Self> {
        let split = to
            .find('{')
            .map_or(to.len(), |brace| to[..brace].rfind('/').map_or(0, |slash| slash + 1));
        let (prefix, stat) = workspace.resolve(&to[..split], LastLink::Follow)?;
        if stat.is_some_and(|stat| !stat.is_dir()) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{prefix} is a file, not a folder"),
            ));
        }
        let mut template = Template::parse(&to[split..])?;
        if to.ends_with('/') || !template.names_files() {
            template.push_name();
        }
        Ok(Self { prefix, template, base, undated: AtomicUsize::new(0) })
    }

    /// Whether `entry` is in, or holds, the folder that everything is going to.
    pub fn already_holds(&self, entry: &Entry) -> bool {
        self.is_sorted_into(entry, &self.prefix) || self.prefix.is_within(&entry.path)
    }

    /// Where `entry` goes, or `None` if an earlier run of the same sort has placed it.
    pub fn target(
        &self,
        access: Access<'_>,
        entry: &Entry,
        name: &OsStr,
        number: usize,
    ) -> Result<Option<RelPath>> {
        let subject = Subject {
            entry,
            name,
            dir: entry.path.parent().below(&self.base).unwrap_or_default(),
            number,
        };
        let expansion = self.template.expand(access, &subject)?;
        let destination = self.prefix.join(&expansion.destination);
        let sorts_in_place = destination == self.base && !expansion.below_dir.is_root();
        let is_placed = self.is_sorted_into(entry, &destination)
            || (sorts_in_place && subject.dir.as_path().ends_with(expansion.below_dir.as_path()));
        let target =
            Some(self.prefix.join(&expansion.path)).filter(|to| !is_placed && *to != entry.path);
        self.undated.fetch_add(usize::from(target.is_some() && expansion.is_undated), Relaxed);
        Ok(target)
    }

    /// How many of the photos and films that go had no date taken for the template to use.
    pub fn undated(&self) -> usize {
        self.undated.load(Relaxed)
    }

    pub fn reads_files(&self) -> bool {
        self.template.reads_files()
    }

    fn is_sorted_into(&self, entry: &Entry, folder: &RelPath) -> bool {
        let is_inside =
            entry.path.is_within(folder) && (entry.path != *folder || entry.stat.is_dir());
        is_inside && folder.is_within(&self.base) && *folder != self.base
    }
}
