//! The drives that a plan works on. After a power cut some may not be mounted, and a rollback would
//! then take the files that it cannot see for files that never moved.

use std::path::Path;

use super::{
    disk::{Disk, Volume},
    record::Place,
};
use crate::{
    Error, ErrorKind, Result,
    workspace::{Folder, RelPath},
};

/// Where the volume that holds `folder` is mounted, as seen from `/`, unless that is `/` itself.
pub(super) fn mount_point(disk: &Disk<'_>, folder: &RelPath) -> Option<RelPath> {
    let path = disk.access.workspace.location().join(folder.as_path());
    let top = path.ancestors().find(|path| is_mount_point(disk, path))?;
    RelPath::new(top.strip_prefix("/").ok()?)
}

pub(super) fn require_mounted(disk: &Disk<'_>, mounts: &[RelPath]) -> Result<()> {
    let is_absent = |path: &&RelPath| !is_mount_point(disk, &Path::new("/").join(path.as_path()));
    mounts.iter().find(is_absent).map_or(Ok(()), |path| {
        let message = format!("the change that was cut short needs the drive at /{path}");
        Err(Error::new(ErrorKind::Conflict, message)
            .hint("mount it there again, or `fileagent undo --force` rolls back without it"))
    })
}

fn is_mount_point(disk: &Disk<'_>, path: &Path) -> bool {
    let volume = |path: &Path| match path.strip_prefix(disk.access.workspace.location()) {
        Ok(below) => Some(disk.folder(&Place::Root(RelPath::new(below)?)).ok()?.volume),
        Err(_) => Volume::of(&Folder::open_ambient(path).ok()?).ok(),
    };
    let volumes = volume(path).zip(path.parent().and_then(volume));
    volumes.is_some_and(|(own, above)| own != above)
}
