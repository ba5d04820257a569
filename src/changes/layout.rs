//! The tree as it will be after a plan: which names are free, and which folders must be made.

use std::{
    cell::OnceCell,
    collections::HashMap,
    ffi::{OsStr, OsString},
    io,
    os::unix::ffi::{OsStrExt, OsStringExt},
    rc::Rc,
};

use crate::{
    Error, ErrorKind, Result,
    workspace::{
        Entry, Folder, LastFolder, RelPath, Workspace, is_reserved,
        names::{fold_case, in_other_case},
        stem_and_extension,
    },
};

/// The limit of nearly every file system, in bytes.
const LONGEST_NAME: usize = 255;

/// What stands at a target.
pub(super) enum Occupant {
    Nothing,
    /// Something that the plan does not take away.
    Existing(Entry),
    /// Whatever the plan put there, by the number it was claimed with; `None` for a folder.
    Planned(Option<usize>),
}

/// A folder that targets go into.
struct Holder {
    /// As it is spelt on the disk, or as the plan first spelt it.
    path: RelPath,
    exists: bool,
    /// What stands where it, or a folder above it, has to be made.
    obstacle: Option<Entry>,
    ignores_case: bool,
    /// Where case is ignored: each stored name, by its folded form.
    spellings: OnceCell<HashMap<Vec<u8>, OsString>>,
}

pub(super) struct Layout<'a> {
    workspace: &'a Workspace,
    /// What the plan takes away, and whether that is a folder going with all in it.
    leaving: HashMap<RelPath, bool>,
    holders: HashMap<RelPath, Rc<Holder>>,
    claimed: HashMap<RelPath, Option<usize>>,
    made: Vec<RelPath>,
    /// Ten thousand files that want one name must not each count up from 2.
    last_number: HashMap<RelPath, usize>,
    last_opened: LastFolder,
}

impl<'a> Layout<'a> {
    pub fn new(workspace: &'a Workspace, leaving: HashMap<RelPath, bool>) -> Self {
        Self {
            workspace,
            leaving,
            holders: HashMap::new(),
            claimed: HashMap::new(),
            made: Vec::new(),
            last_number: HashMap::new(),
            last_opened: LastFolder::default(),
        }
    }

    /// Frees the name of something that is to go to the trash.
    pub fn evict(&mut self, path: RelPath) {
        let blocked = self
            .holders
            .values()
            .any(|holder| holder.obstacle.as_ref().is_some_and(|entry| entry.path == path));
        if blocked {
            self.holders.retain(|_, holder| holder.obstacle.is_none());
        }
        self.leaving.insert(path, false);
    }

    /// What is at `target`, and the path with its folders spelt as they are stored.
    pub fn probe(&mut self, target: &RelPath) -> Result<(RelPath, Occupant)> {
        let holder = self.holder(&target.parent())?;
        check_name(target)?;
        let path = holder.path.child(target.name());
        let occupant = if let Some(obstacle) = &holder.obstacle {
            return Err(not_a_folder(&obstacle.path));
        } else if let Some(claim) = self.claimed.get(&key(&holder, target.name())) {
            Occupant::Planned(*claim)
        } else {
            let existing = self.existing(&holder, target.name())?;
            existing
                .filter(|entry| !self.leaving.contains_key(&entry.path))
                .map_or(Occupant::Nothing, Occupant::Existing)
        };
        Ok((path, occupant))
    }

    /// What stands where a folder above `target` is needed.
    pub fn obstacle(&mut self, target: &RelPath) -> Result<Option<Entry>> {
        Ok(self.holder(&target.parent())?.obstacle.clone())
    }

    /// The next numbered name to try for `wanted`, which is taken.
    pub fn next_name(&mut self, wanted: &RelPath, is_folder: bool) -> RelPath {
        let number = self.last_number.entry(wanted.clone()).or_insert(1);
        *number += 1;
        wanted.parent().child(&numbered(wanted.name(), is_folder, *number))
    }

    /// Takes a target where nothing stands, and plans the folders above it.
    pub fn claim(&mut self, target: &RelPath, number: usize) -> Result<()> {
        let holder = self.claim_folder(&target.parent())?;
        let holder = self.holder(&holder)?;
        match self.claimed.insert(key(&holder, target.name()), Some(number)) {
            Some(_) => Err(Error::new(
                ErrorKind::Conflict,
                format!("two things would both become {target}"),
            )),
            None => Ok(()),
        }
    }

    /// Plans a folder, and those above it, where they do not exist. Returns its stored spelling.
    pub fn claim_folder(&mut self, path: &RelPath) -> Result<RelPath> {
        let wanted = self.holder(path)?;
        if let Some(obstacle) = &wanted.obstacle {
            return Err(not_a_folder(&obstacle.path));
        }
        let (mut holder, first_new) = (wanted.clone(), self.made.len());
        while !holder.exists {
            let parent = self.holder(&holder.path.parent())?;
            match self.claimed.insert(key(&parent, holder.path.name()), None) {
                None => self.made.push(holder.path.clone()),
                Some(None) => break,
                Some(Some(_)) => {
                    let message = format!(
                        "{} is needed as a folder, but the same plan puts something there",
                        holder.path
                    );
                    return Err(Error::new(ErrorKind::Conflict, message).hint("do it in two calls"));
                }
            }
            holder = parent;
        }
        self.made[first_new..].reverse();
        Ok(wanted.path.clone())
    }

    /// Whether `folder` is there already.
    pub fn exists(&mut self, folder: &RelPath) -> Result<bool> {
        Ok(self.holder(folder)?.exists)
    }

    /// The folders from which all leaves, and into which nothing comes.
    pub fn left_empty(&self) -> Vec<RelPath> {
        let mut leaving = HashMap::<_, usize>::new();
        self.leaving.keys().for_each(|path| *leaving.entry(path.parent()).or_default() += 1);
        let holds_more = |(path, count): &(RelPath, usize)| {
            let mut seen = 0;
            let listed = self.workspace.folder(path).and_then(|folder| {
                folder.scan(|_, _| {
                    seen += 1;
                    seen <= *count
                })
            });
            listed.is_err() || seen > *count
        };
        let untouched = leaving.into_iter().filter(|(path, _)| !self.holders.contains_key(path));
        let emptied = untouched.filter(|folder| !folder.0.is_root() && !holds_more(folder));
        emptied.map(|(path, _)| path).collect()
    }

    /// The folders to make, parents first.
    pub fn into_made(self) -> Vec<RelPath> {
        self.made
    }

    fn holder(&mut self, path: &RelPath) -> Result<Rc<Holder>> {
        if let Some(known) = self.holders.get(path) {
            return Ok(known.clone());
        }
        if path.is_root() {
            let root = self.standing(RelPath::root(), false)?;
            return Ok(self.holders.entry(RelPath::root()).or_insert(root).clone());
        }
        let mut unknown: Vec<_> =
            path.ancestors().take_while(|above| !self.holders.contains_key(above)).collect();
        unknown.insert(0, path.clone());
        let mut holder = self.holder(&unknown[unknown.len() - 1].parent())?;
        for requested in unknown.into_iter().rev() {
            let same = key(&holder, requested.name());
            holder = match self.holders.get(&same) {
                Some(known) => known.clone(),
                None => self.inner_holder(&holder, &requested)?,
            };
            self.holders.extend([(same, holder.clone()), (requested, holder.clone())]);
        }
        Ok(holder)
    }

    fn inner_holder(&mut self, parent: &Holder, requested: &RelPath) -> Result<Rc<Holder>> {
        check_name(requested)?;
        let mut obstacle = parent.obstacle.clone();
        if let Some(entry) = self.existing(parent, requested.name())? {
            match self.leaving.get(&entry.path) {
                Some(true) => {
                    let message =
                        format!("nothing can go into {} while the same plan moves it", entry.path);
                    return Err(Error::new(ErrorKind::Conflict, message));
                }
                _ if entry.stat.is_dir() => return self.standing(entry.path, parent.ignores_case),
                Some(false) => {}
                None => obstacle = Some(entry),
            }
        }
        let path = parent.path.child(requested.name());
        Ok(Rc::new(Holder {
            path,
            exists: false,
            obstacle,
            ignores_case: parent.ignores_case,
            spellings: OnceCell::new(),
        }))
    }

    fn standing(&mut self, path: RelPath, parent_ignores_case: bool) -> Result<Rc<Holder>> {
        let ignores_case =
            self.open(&path).and_then(ignores_case).map_err(|error| Error::io(&path, error))?;
        let ignores_case = ignores_case.unwrap_or(parent_ignores_case);
        Ok(Rc::new(Holder {
            path,
            exists: true,
            obstacle: None,
            ignores_case,
            spellings: OnceCell::new(),
        }))
    }

    fn existing(&mut self, holder: &Holder, name: &OsStr) -> Result<Option<Entry>> {
        if !holder.exists {
            return Ok(None);
        }
        let failed = |error| Error::io(holder.path.child(name), error);
        let folder = self.open(&holder.path).map_err(failed)?;
        let Some(stat) = folder.find(name).map_err(failed)? else { return Ok(None) };
        let mut stored = name;
        if holder.ignores_case {
            let folded = |(name, _): (OsString, _)| (fold_case(name.as_bytes()).into_owned(), name);
            let spellings = holder
                .spellings
                .get_or_init(|| folder.entries().into_iter().flatten().map(folded).collect());
            stored = spellings.get(&*fold_case(name.as_bytes())).map_or(name, OsString::as_os_str);
        }
        Ok(Some(Entry { path: holder.path.child(stored), stat }))
    }

    fn open(&mut self, path: &RelPath) -> io::Result<&Folder> {
        self.last_opened.open(self.workspace, path)
    }
}

fn not_a_folder(path: &RelPath) -> Error {
    Error::new(ErrorKind::Conflict, format!("{path} is in the way: it is not a folder"))
}

fn check_name(path: &RelPath) -> Result<()> {
    if path.is_root() || is_reserved(path.name()) {
        return Err(Error::invalid(format!("{path} cannot be a target")));
    }
    if path.name().len() > LONGEST_NAME {
        return Err(Error::invalid(format!(
            "the name of {path} is longer than {LONGEST_NAME} bytes"
        )));
    }
    Ok(())
}

/// The same for all names that the holder takes for one.
fn key(holder: &Holder, name: &OsStr) -> RelPath {
    holder.path.child(OsStr::from_bytes(&if holder.ignores_case {
        fold_case(name.as_bytes())
    } else {
        name.as_bytes().into()
    }))
}

/// Finds out by asking for one entry in the other case. `None` if no entry has letters.
fn ignores_case(folder: &Folder) -> io::Result<Option<bool>> {
    let mut other = None;
    folder.scan(|name, _| {
        other = in_other_case(name);
        other.is_none()
    })?;
    let Some(other) = other else { return Ok(None) };
    Ok(Some(
        folder.stat(&other).is_ok() && !folder.entries()?.iter().any(|(name, _)| *name == other),
    ))
}

/// `report.pdf` as `report (2).pdf`.
pub(super) fn numbered(name: &OsStr, is_folder: bool, number: usize) -> OsString {
    let whole = name.as_bytes();
    let stem = if is_folder { whole } else { stem_and_extension(name).0 };
    let (stem, ending) = whole.split_at(stem.strip_suffix(b".tar").unwrap_or(stem).len());
    let mark = format!(" ({number})");
    let room = LONGEST_NAME.saturating_sub(mark.len() + ending.len()).min(stem.len());
    let room = str::from_utf8(stem).map_or(room, |stem| stem.floor_char_boundary(room));
    OsString::from_vec([&stem[..room], mark.as_bytes(), ending].concat())
}
