//! Folders that came with a container's image cannot be renamed, though the files in them can.

use super::{
    layout::numbered,
    record::{FolderRecord, Move, Place, Record, Route, Stamp},
    tree,
};
use crate::{
    Error, Result,
    query::Access,
    workspace::{Entry, RelPath},
};

/// Two plans that leave `folder` just as it is, but newly made and so free to move.
pub(super) fn rebuild(access: Access<'_>, folder: &RelPath, salt: i32) -> Result<[Record; 2]> {
    let stat = access.workspace.stat(folder).map_err(|error| Error::io(folder, error))?;
    let top = Entry { path: folder.clone(), stat };
    let twin = folder.parent().child(&numbered(folder.name(), true, salt as usize));
    let rename = |from, to, stamp| Move {
        from: Some(Place::Root(from)),
        to: Place::Root(to),
        stamp,
        route: Route::Direct,
    };

    let back = Record {
        moves: vec![rename(twin.clone(), folder.clone(), tree::stamp(access, &top)?)],
        ..Record::default()
    };
    let mut across = Record::default();
    for Entry { path, stat } in [top.clone()].into_iter().chain(tree::list(access, &top)?) {
        let new = twin.join(&path.below(folder).unwrap_or_default());
        if stat.is_dir() {
            across.made.push(FolderRecord { path: new, attributes: Some(stat.into()) });
            across.removed.push(FolderRecord { path, attributes: Some(stat.into()) });
        } else {
            across.moves.push(rename(path, new, Stamp::of_file(&stat)));
        }
    }
    Ok([across, back])
}
