//! What no plan may touch, whoever asks for it.

use std::sync::OnceLock;

use super::{draft::Mode, record::Stamp, tree};
use crate::{
    Error, ErrorKind, Result,
    query::{Access, Missed},
    workspace::{Entry, RelPath, Workspace},
};

/// Whether a bulk change may act on `entry`. It passes over the others, where a single one is refused.
pub(crate) fn may_change(workspace: &Workspace, entry: &Entry) -> bool {
    check_source(workspace, entry, false).is_ok()
}

/// `merged` says that it goes as part of a whole folder.
pub(super) fn check_source(workspace: &Workspace, entry: &Entry, merged: bool) -> Result<()> {
    if entry.path.is_root() {
        return Err(Error::invalid("the root itself cannot be moved, copied or deleted")
            .hint("use where to select what is in it"));
    }
    if merged { Ok(()) } else { check_path(workspace, &entry.path, entry.stat.is_dir()) }
}

/// Checks a path that is to be changed or made on its own.
pub(super) fn check_path(workspace: &Workspace, path: &RelPath, is_folder: bool) -> Result<()> {
    check_not_own(workspace, path)?;
    if workspace.is_private(path) {
        return Err(Error::new(
            ErrorKind::Private,
            format!("{path} is private, and changes only as part of a whole folder"),
        ));
    }
    if is_in_git(path) {
        return Err(Error::new(
            ErrorKind::Private,
            format!("{path} changes only together with its whole repository"),
        ));
    }
    if is_folder { Ok(()) } else { workspace.check_extension(path) }
}

pub(super) fn check_not_own(workspace: &Workspace, path: &RelPath) -> Result<()> {
    if workspace.overlaps_protected(path) {
        return Err(Error::new(
            ErrorKind::Private,
            format!("{path} is or holds fileagent's own config or state"),
        ));
    }
    Ok(())
}

/// Checks a path that comes out of an archive. A private one is fine in a folder that is new too.
pub(super) fn check_unpacked(
    workspace: &Workspace,
    path: &RelPath,
    is_folder: bool,
    mut exists: impl FnMut(&RelPath) -> Result<bool>,
) -> Result<()> {
    let Err(refusal) = check_path(workspace, path, is_folder) else { return Ok(()) };
    let upwards = std::iter::once(path.clone()).chain(path.ancestors());
    let guarded = upwards.take_while(|path| workspace.is_private(path) || is_in_git(path)).last();
    match guarded {
        Some(top) if !exists(&top.parent())? => check_not_own(workspace, path),
        _ => Err(refusal),
    }
}

/// Checks one move or copy, and takes stock of what it takes along.
pub(super) fn check_transfer(
    access: Access<'_>,
    mode: Mode,
    from: &Entry,
    to: &RelPath,
    merged: bool,
) -> Result<(Stamp, Missed)> {
    if merged {
        check_not_own(access.workspace, &from.path)?;
        check_not_own(access.workspace, to)?;
    } else {
        check_path(access.workspace, to, from.stat.is_dir())?;
    }
    let (stamp, missed) = check_stays_private(access, from, to)?;
    if mode == Mode::Copy {
        tree::require_complete(&from.path, &missed)?;
    }
    Ok((stamp, missed))
}

/// Checks that whatever is private in `from` would be so at `to`, and takes stock of it.
pub(super) fn check_stays_private(
    access: Access<'_>,
    from: &Entry,
    to: &RelPath,
) -> Result<(Stamp, Missed)> {
    let (workspace, exposed) = (access.workspace, OnceLock::new());
    if workspace.is_private(&from.path) && !workspace.is_private(to) {
        let _ = exposed.set(from.path.clone());
    }
    let surveyed = tree::survey(access, from, |item| {
        if item.is_private()
            && !workspace.is_private(&to.join(&item.path().below(&from.path).unwrap_or_default()))
        {
            let _ = exposed.set(item.path());
        }
    })?;
    exposed.get().map_or(Ok(surveyed), |path| {
        Err(Error::new(ErrorKind::Private, format!("{path} is private, and would not be at {to}")))
    })
}

/// Checks that one thing can go to the trash whole, and takes stock of it.
pub(super) fn check_deletion(access: Access<'_>, entry: &Entry) -> Result<(Stamp, Missed)> {
    let mounted = OnceLock::new();
    let surveyed = tree::survey(access, entry, |item| {
        if item.stat().is_ok_and(|stat| stat.is_dir() && stat.device != entry.stat.device) {
            let _ = mounted.set(item.path());
        }
    })?;
    let refusal = |path| {
        Error::new(
            ErrorKind::Unsupported,
            format!("another file system is mounted at {path}; unmount it first"),
        )
    };
    mounted.get().map_or(Ok(surveyed), |path| Err(refusal(path)))
}

fn is_in_git(path: &RelPath) -> bool {
    path.names().any(|name| name.eq_ignore_ascii_case(".git"))
}
