//! Files inside archives: naming one, reading it, and keeping the private ones private.

use std::{ffi::OsStr, fs::File, os::unix::ffi::OsStrExt};

use super::Context;
use crate::{
    Error, ErrorKind, Result,
    content::{
        self, Blocks,
        archive::{Archive, Member, MemberKind, shown},
    },
    workspace::{LastLink, RelPath, Workspace, names::fold_forms},
};

/// `file`, which is at `path`, as the archive that it should be.
pub(super) fn archive<'a>(
    context: &Context<'a>,
    path: &'a RelPath,
    file: &'a File,
) -> Result<Archive<'a>> {
    let format = Blocks::open(file, &mut Vec::new())?.format(path.name());
    Ok(Archive { file, name: path.name(), format, zone: context.zone(), job: context.job() })
}

/// Opens what a path such as `a.zip/docs/b.txt` names. `None` if it leads through no archive.
pub(super) fn open(context: &Context<'_>, typed: &str) -> Result<Option<(RelPath, File)>> {
    let workspace = context.workspace();
    let cuts = typed.match_indices('/').map(|(at, _)| typed.split_at(at));
    let holder = cuts
        .filter(|(outer, _)| !outer.is_empty())
        .filter_map(|(outer, inner)| {
            Some((workspace.existing(outer, LastLink::Follow).ok()?, inner))
        })
        .find(|(outer, _)| !outer.stat.is_dir());
    let Some((outer, inner)) = holder else { return Ok(None) };
    let Some(name) = RelPath::new(inner.trim_start_matches('/')) else { return Ok(None) };
    let (file, about) = (workspace.open_unchanged(&outer)?, content::about(&outer.path));
    let archive = archive(context, &outer.path, &file).map_err(&about)?;
    if !archive.format.is_archive() {
        return Ok(None);
    }
    let copy = copy_out(workspace, &outer.path, &archive, &name).map_err(&about)?;
    Ok(Some((outer.path.join(&name), copy)))
}

/// The member called `name`, in a file that has no name and goes when it is closed.
fn copy_out(
    workspace: &Workspace,
    path: &RelPath,
    archive: &Archive<'_>,
    name: &RelPath,
) -> Result<File> {
    let (wanted, mut found) = (fold_forms(&name.to_text()), None);
    // Of two that share a name, a tar means the last.
    archive.scan(&mut |member, contents| {
        let own = name_of(&member);
        if fold_forms(&own.to_text()) != wanted {
            return Ok(());
        }
        require_public(workspace, path, &own)?;
        match &member.kind {
            MemberKind::File => workspace.check_extension(&own)?,
            MemberKind::Link(target) | MemberKind::HardLink(target) => {
                return Err(Error::invalid(format!("{own} is a link to {}", shown(target))));
            }
            _ => return Err(Error::invalid(format!("{own} is not a file"))),
        }
        workspace.check_size(&own, member.size)?;
        let copy = tempfile::tempfile().and_then(|mut copy| {
            contents.copy_to(&mut copy)?;
            Ok(copy)
        });
        found = Some(copy.map_err(|error| Error::io("a temporary file", error))?);
        Ok(())
    })?;
    found.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("it holds no file {name}"))
            .hint("read the archive itself to list what it holds")
    })
}

/// Fails if the archive at `path` holds a private file, which its raw bytes would give away.
pub(super) fn require_all_public(
    workspace: &Workspace,
    path: &RelPath,
    archive: &Archive<'_>,
) -> Result<()> {
    let scanned = archive.scan(&mut |member, _| require_public(workspace, path, &name_of(&member)));
    // Bytes are all that there is to see of a broken archive.
    scanned.or_else(|error| if error.kind == ErrorKind::Unsupported { Ok(()) } else { Err(error) })
}

fn require_public(workspace: &Workspace, archive: &RelPath, name: &RelPath) -> Result<()> {
    if is_private(workspace, archive, name) {
        let message = format!("{name} in it is private; its contents are never shown");
        return Err(Error::new(ErrorKind::Private, message));
    }
    Ok(())
}

/// Whether the member `name` would be private where it may have come from: beside the archive, or in
/// the root, which the name may begin with as in `home/ann/tax/2024.pdf`.
pub(super) fn is_private(workspace: &Workspace, archive: &RelPath, name: &RelPath) -> bool {
    let above_root = workspace.location().components().count();
    let tails =
        name.as_bytes().splitn(above_root + 1, |&byte| byte == b'/').scan(0, |start, part| {
            let tail = &name.as_bytes()[*start..];
            *start += part.len() + 1;
            RelPath::new(OsStr::from_bytes(tail))
        });
    tails.chain([archive.parent().join(name)]).any(|path| workspace.is_private(&path))
}

/// A member's name, without any `/` or `..` that leads out.
fn name_of(member: &Member) -> RelPath {
    let names = member.name.split(|&byte| byte == b'/');
    let names = names.filter_map(|name| RelPath::new(OsStr::from_bytes(name)));
    names.fold(RelPath::root(), |path, name| path.join(&name))
}
