//! Small files that belong to a photo or a film: `p.xmp`, `p.cr2.xmp`, `p.aae`, `film.en.srt`.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
};

use crate::{
    Error, Result,
    query::{Kind, has_extension, is_raw_photo},
    units::count,
    workspace::{Entry, EntryKind, RelPath, Workspace, stem_and_extension},
};

const OF_PHOTOS: &[&str] = &["xmp", "aae"];
const SUBTITLES: &[&str] = &["srt", "vtt", "ass"];

/// The sidecars in the folders that a change touches, each with the files that share it.
#[derive(Default)]
pub(crate) struct Sidecars(HashMap<RelPath, (Entry, Vec<RelPath>)>);

impl Sidecars {
    pub fn beside<'e>(
        workspace: &Workspace,
        files: impl Iterator<Item = &'e Entry>,
    ) -> Result<Self> {
        let concerned = files.filter(|file| {
            file.stat.is_file() && (is_media(file.path.name()) || is_sidecar(file.path.name()))
        });
        let mut found = Self::default();
        for folder in concerned.map(|file| file.path.parent()).collect::<HashSet<_>>() {
            found.look_in(workspace, &folder).map_err(|error| Error::io(&folder, error))?;
        }
        Ok(found)
    }

    fn look_in(&mut self, workspace: &Workspace, path: &RelPath) -> std::io::Result<()> {
        let folder = workspace.folder(path)?;
        let entries = folder.entries()?;
        let files = entries
            .iter()
            .filter(|(_, kind)| *kind == EntryKind::File)
            .map(|(name, _)| name.as_os_str());
        let sidecars: Vec<_> = files.clone().filter(|name| is_sidecar(name)).collect();
        let mut media = HashMap::<&[u8], Vec<&OsStr>>::new();
        for name in files.filter(|name| !sidecars.is_empty() && is_media(name)) {
            media.entry(name.as_bytes()).or_default().push(name);
            media.entry(stem_and_extension(name).0).or_default().push(name);
        }
        for name in sidecars {
            let stem = stem_and_extension(name).0;
            let is_subtitle = has_extension(name, SUBTITLES);
            let without_language =
                is_subtitle.then(|| stem_and_extension(OsStr::from_bytes(stem)).0);
            let alike = [stem].into_iter().chain(without_language).find_map(|stem| media.get(stem));
            let owners = alike
                .into_iter()
                .flatten()
                .filter(|owner| !is_subtitle || Kind::by_extension(owner) != Some(Kind::Image));
            let mut owners: Vec<_> = owners.map(|owner| path.child(owner)).collect();
            // Where its owners part ways, it goes with the raw photo, whose edits it holds.
            owners.sort_by_key(|owner| (!is_raw_photo(owner.name()), owner.clone()));
            let entry = Entry { path: path.child(name), stat: folder.stat(name)? };
            if !owners.is_empty() && super::may_change(workspace, &entry) {
                self.0.insert(entry.path.clone(), (entry, owners));
            }
        }
        Ok(())
    }

    /// The files that `path` belongs to. None, unless it is a sidecar.
    pub fn owners_of(&self, path: &RelPath) -> &[RelPath] {
        if self.0.is_empty() { &[] } else { self.0.get(path).map_or(&[], |(_, owners)| owners) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Stops the sidecars for which `stays` holds from following anything.
    pub fn release_all(&mut self, stays: impl Fn(&RelPath) -> bool) {
        self.0.retain(|path, _| !stays(path));
    }

    /// Stops `path` from following anything.
    pub fn release(&mut self, path: &RelPath) {
        if !self.0.is_empty() {
            self.0.remove(path);
        }
    }

    /// The sidecars that follow each of `going`, which `notes` is told of. Unless they are only
    /// copied, those that a file which stays shares do not.
    pub fn following<'p>(
        self,
        going: impl Iterator<Item = &'p RelPath>,
        copying: bool,
        notes: &mut Vec<String>,
    ) -> HashMap<RelPath, Vec<Entry>> {
        let mut followers = HashMap::<_, Vec<_>>::new();
        let going: HashSet<_> = going.take(if self.is_empty() { 0 } else { usize::MAX }).collect();
        let mut sidecars: Vec<_> = self.0.into_values().collect();
        sidecars.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        for (sidecar, owners) in sidecars {
            if (copying || owners.iter().all(|owner| going.contains(owner)))
                && let Some(leader) = owners.into_iter().find(|owner| going.contains(owner))
            {
                followers.entry(leader).or_default().push(sidecar);
            }
        }
        let following: usize = followers.values().map(Vec::len).sum();
        notes.extend((following > 0).then(|| {
            format!(
                "That includes {}: subtitles and photo edits go with their file.",
                count(following, "sidecar")
            )
        }));
        followers
    }
}

/// Where `sidecar` goes when `owner` goes to `to`.
pub(super) fn target(sidecar: &Entry, owner: &Entry, to: &RelPath) -> RelPath {
    let (name, old, new) = (sidecar.path.name().as_bytes(), owner.path.name(), to.name());
    let (start, ending) =
        match name.strip_prefix(old.as_bytes()).filter(|ending| ending.starts_with(b".")) {
            Some(ending) => (new.as_bytes(), ending),
            None => (
                stem_and_extension(new).0,
                name.strip_prefix(stem_and_extension(old).0).unwrap_or(name),
            ),
        };
    to.parent().child(OsStr::from_bytes(&[start, ending].concat()))
}

/// `path` without its extension, which a shared sidecar has in common with all its files.
pub(super) fn stem_path(path: &RelPath) -> Vec<u8> {
    [path.parent().as_bytes(), stem_and_extension(path.name()).0].join(&b'/')
}

fn is_sidecar(name: &OsStr) -> bool {
    has_extension(name, OF_PHOTOS) || has_extension(name, SUBTITLES)
}

fn is_media(name: &OsStr) -> bool {
    matches!(Kind::by_extension(name), Some(Kind::Image | Kind::Video | Kind::Audio))
}
