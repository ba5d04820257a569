//! A folder that meets a folder of its own name is taken apart into what it holds.

use std::collections::HashSet;

use super::{
    draft::{Mode, Transfer},
    record::FolderRecord,
    rules,
    sidecars::Sidecars,
};
use crate::{
    Error, ErrorKind, Result,
    query::{Access, is_bundle},
    workspace::{Entry, RelPath, Workspace, is_reserved, names},
};

/// Returns the transfers with merges spelt out, and the folders that those leave empty.
pub(super) fn expand(
    access: Access<'_>,
    transfers: Vec<Transfer>,
) -> Result<(Vec<Transfer>, Vec<FolderRecord>)> {
    let workspace = access.workspace;
    for transfer in &transfers {
        rules::check_source(workspace, &transfer.from, false)?;
    }
    let folders = transfers.iter().filter(|transfer| transfer.from.stat.is_dir());
    let moving: HashSet<_> =
        folders.clone().filter(|t| t.mode == Mode::Move).map(|t| t.from.path.clone()).collect();
    if folders.count() == 0 {
        return Ok((transfers, Vec::new()));
    }
    let (mut expanded, mut emptied) = (Vec::new(), Vec::new());
    let mut pending: Vec<_> = transfers.into_iter().rev().collect();
    while let Some(transfer) = pending.pop() {
        access.job.check()?;
        let Transfer { mode, from, to, .. } = &transfer;
        if from.stat.is_dir() && *to != from.path && to.is_within(&from.path) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{} cannot go into itself", from.path),
            ));
        }
        let Some(into) =
            twin(workspace, from, to).filter(|twin| *twin != from.path && !moving.contains(twin))
        else {
            expanded.push(transfer);
            continue;
        };
        if !transfer.merged {
            rules::check_path(workspace, &into, true)?;
        }
        let failed = |error| Error::io(&from.path, error);
        let folder = workspace.folder(&from.path).map_err(failed)?;
        let mut inside = Vec::new();
        for (name, _) in
            folder.entries().map_err(failed)?.into_iter().filter(|(name, _)| !is_reserved(name))
        {
            let from =
                Entry { path: from.path.child(&name), stat: folder.stat(&name).map_err(failed)? };
            inside.push(Transfer {
                mode: *mode,
                from,
                to: into.child(&name),
                sidecars: Vec::new(),
                merged: true,
            });
        }
        // A conflict may rename or skip a photo, and then its sidecars must do the same.
        let sources = inside.iter().map(|transfer| &transfer.from);
        let mut followers = Sidecars::beside(workspace, sources.clone())?.following(
            sources.map(|source| &source.path),
            false,
            &mut Vec::new(),
        );
        let following: HashSet<_> =
            followers.values().flatten().map(|sidecar| sidecar.path.clone()).collect();
        inside.retain(|transfer| !following.contains(&transfer.from.path));
        inside.iter_mut().for_each(|transfer| {
            transfer.sidecars = followers.remove(&transfer.from.path).unwrap_or_default()
        });
        inside.sort_by(|a, b| b.from.path.cmp(&a.from.path));
        pending.extend(inside);
        if *mode == Mode::Move {
            emptied
                .push(FolderRecord { path: from.path.clone(), attributes: Some(from.stat.into()) });
        }
    }
    Ok((expanded, emptied))
}

/// The folder at `to`, as it is stored, if `from` is a folder that merges with it.
///
/// Repositories and bundles never do: a mixture of two would be neither.
fn twin(workspace: &Workspace, from: &Entry, to: &RelPath) -> Option<RelPath> {
    if !from.stat.is_dir() || is_bundle(from.path.name()) {
        return None;
    }
    let parent = workspace.folder(&to.parent()).ok()?;
    let (name, stat) = workspace.lookalikes.stored(&parent, to.name()).ok()??;
    let same_name = names::fold_case(from.path.name().as_encoded_bytes())
        == names::fold_case(name.as_encoded_bytes());
    let is_repository = || workspace.stat(&from.path.child(".git".as_ref())).is_ok();
    (stat.is_dir() && same_name && !is_repository()).then(|| to.parent().child(&name))
}
