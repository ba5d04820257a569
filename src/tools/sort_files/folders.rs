//! The folders that files can be sorted into, and what each already holds.

use std::collections::BTreeMap;

use crate::{
    Error, Result,
    query::{Access, Flow, Reach, in_path_order, is_bundle, walk},
    workspace::{Entry, EntryKind, LastLink, RelPath},
};

/// People file a few levels deep. What lies further down belongs to the folder above it.
const DEEPEST: usize = 3;
/// More choices than this would not fit a model's context; the deepest level is dropped instead.
const MOST_FOLDERS: usize = 100;
const EXAMPLES: usize = 12;

pub(super) struct Destination {
    pub path: RelPath,
    pub examples: Vec<Entry>,
}

/// The folders called `names`, which need not exist yet.
pub(super) fn named(access: Access<'_>, names: &[String]) -> Result<Vec<Destination>> {
    let destination = |name: &String| {
        let (path, stat) = access.workspace.resolve(name, LastLink::Follow)?;
        let inside = match stat {
            Some(stat) if stat.is_dir() => {
                contents(access, Entry { path: path.clone(), stat }, None)?
            }
            Some(_) => return Err(Error::invalid(format!("{path} is a file, not a folder"))),
            None => Vec::new(),
        };
        Ok(Destination {
            path,
            examples: spread(inside.into_iter().filter(|entry| entry.stat.is_file()).collect()),
        })
    };
    names.iter().map(destination).collect()
}

/// Each folder outside `inbox` that holds files or nothing at all, rather than only other folders.
pub(super) fn existing(access: Access<'_>, inbox: &RelPath) -> Result<Vec<Destination>> {
    let root = access.workspace.existing(".", LastLink::Follow)?;
    let entries = contents(access, root, Some(inbox))?;
    for depth in (1..=DEEPEST).rev() {
        let mut folders = BTreeMap::<RelPath, Vec<Entry>>::new();
        for (index, entry) in entries.iter().enumerate() {
            let is_empty_folder = entry.stat.is_dir()
                && !entries.get(index + 1).is_some_and(|next| next.path.is_within(&entry.path));
            let holder = if is_empty_folder { entry.path.clone() } else { entry.path.parent() };
            if (is_empty_folder || entry.stat.is_file()) && !inbox.is_within(&holder) {
                let folder = holder
                    .names()
                    .take(depth)
                    .fold(RelPath::root(), |above, name| above.child(name));
                folders
                    .entry(folder)
                    .or_default()
                    .extend(entry.stat.is_file().then(|| entry.clone()));
            }
        }
        if folders.is_empty() {
            break;
        }
        if folders.len() <= MOST_FOLDERS || depth == 1 {
            return Ok(folders
                .into_iter()
                .map(|(path, files)| Destination { path, examples: spread(files) })
                .collect());
        }
    }
    Err(Error::invalid("there are no folders to file into yet").hint("name some in into"))
}

/// The ordinary files and folders near the top of `folder`, in path order.
fn contents(access: Access<'_>, folder: Entry, except: Option<&RelPath>) -> Result<Vec<Entry>> {
    let (lists, _) = walk(access, &[folder], Reach::KeepWhole, Vec::new, |list, item| {
        let is_folder = item.kind == EntryKind::Directory;
        let is_repository = || access.workspace.stat(&item.path().child(".git".as_ref())).is_ok();
        if item.name.as_encoded_bytes().starts_with(b".")
            || item.is_private()
            || (is_folder
                && (is_bundle(item.name) || except == Some(&item.path()) || is_repository()))
        {
            return Ok(Flow::Skip);
        }
        list.push(item.entry()?);
        Ok(if item.depth() > DEEPEST { Flow::Skip } else { Flow::Enter })
    })?;
    Ok(in_path_order(lists))
}

/// A few files from all through the list, since neighbours tend to be alike.
fn spread(files: Vec<Entry>) -> Vec<Entry> {
    let step = files.len().div_ceil(EXAMPLES).max(1);
    files.into_iter().step_by(step).collect()
}
