//! The entries of the folder that a request may be speaking of.

use std::{collections::VecDeque, fs::File, io::Read};

use crate::{
    Job, Result,
    workspace::{EntryKind, LastLink, RelPath, Stat, Workspace, is_reserved},
};

/// Entries beyond this many, counting from the root, are known only by their full paths.
const MOST_ENTRIES: usize = 50_000;
const LARGEST_TEXT: u64 = 200_000;

/// A file or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// From the root, which is `.`.
    pub path: String,
    pub is_folder: bool,
}

impl Node {
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }
}

#[derive(Default)]
pub struct Tree<'a> {
    /// Nearest the root first.
    pub nodes: Vec<Node>,
    pub workspace: Option<&'a Workspace>,
}

impl<'a> Tree<'a> {
    /// Goes level by level, unlike the walk behind the tools, so that the limit spares what is near.
    pub fn scan(workspace: &'a Workspace, job: &Job) -> Result<Self> {
        let (mut nodes, mut pending) = (Vec::new(), VecDeque::from([RelPath::root()]));
        while let Some(folder) = pending.pop_front().filter(|_| nodes.len() < MOST_ENTRIES) {
            job.check()?;
            let mut entries = Vec::new();
            // A folder that cannot be read just has nothing to offer.
            let _ = workspace.folder(&folder).and_then(|handle| {
                handle.scan(|name, kind| {
                    entries.extend((!is_reserved(name)).then(|| (folder.child(name), kind)));
                    nodes.len() + entries.len() < MOST_ENTRIES
                })
            });
            entries.sort_by(|a, b| a.0.as_bytes().cmp(b.0.as_bytes()));
            for (path, kind) in entries {
                let is_folder = kind == EntryKind::Directory;
                nodes.push(Node { path: path.to_text(), is_folder });
                if is_folder && !path.is_hidden() {
                    pending.push_back(path);
                }
            }
        }
        Ok(Self { nodes, workspace: Some(workspace) })
    }

    /// A tree of these paths, in which a folder's ends in `/`, and of the folders above them.
    pub fn of<'p>(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let mut nodes = Vec::new();
        for path in paths {
            let folders = path.match_indices('/').map(|(at, _)| (&path[..at], true));
            for (path, is_folder) in folders.chain((!path.ends_with('/')).then_some((path, false)))
            {
                let node = Node { path: path.into(), is_folder };
                if path != "." && !nodes.contains(&node) {
                    nodes.push(node);
                }
            }
        }
        Self { nodes, workspace: None }
    }

    /// A file that may be read.
    pub fn open(&self, path: &str) -> Option<(File, Stat)> {
        let workspace = self.workspace?;
        workspace.open_file(&workspace.existing(path, LastLink::Follow).ok()?.path).ok()
    }

    /// The text of a small file in UTF-8.
    pub fn text_of(&self, path: &str) -> Option<String> {
        let (file, _) = self.open(path).filter(|(_, stat)| stat.size <= LARGEST_TEXT)?;
        std::io::read_to_string(file.take(LARGEST_TEXT)).ok()
    }

    /// What is at exactly this path.
    pub fn get(&self, typed: &str) -> Option<Node> {
        let Some(workspace) = self.workspace else {
            return self
                .nodes
                .iter()
                .find(|node| node.path == typed.trim_end_matches('/'))
                .cloned();
        };
        let (path, stat) = workspace.resolve(typed, LastLink::Keep).ok()?;
        let path = if path.is_root() { ".".into() } else { path.to_text() };
        Some(Node { path, is_folder: stat?.is_dir() })
    }
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| parent)
}

pub fn join(folder: &str, below: &str) -> String {
    match folder.trim_end_matches('/') {
        "." => below.into(),
        folder => format!("{folder}/{below}"),
    }
}
