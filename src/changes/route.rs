//! Turns a plan's moves, which have no order, into renames that can be made one after another.
//!
//! First come departures: all that goes to the trash, and all whose name another wants. Then come
//! arrivals. No rename in either half depends on another in that half, so chains, swaps and
//! case-only renames need no sorting, and after a crash the disk alone shows which were made.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
};

use super::{
    disk::{Disk, Volume},
    mounts::mount_point,
    record::{Attributes, Place, Record, Route},
};
use crate::{
    Error, Result,
    workspace::{RelPath, SCRATCH_PREFIX, names::fold_case},
};

/// The names that a plan fills. It ignores case, since taking a name for wanted only costs a rename.
pub(super) struct Wanted(HashSet<u64>, RandomState);

impl Wanted {
    pub fn by(record: &Record) -> Self {
        let hasher = RandomState::new();
        let targets = record.moves.iter().filter_map(|step| step.to.visible());
        let paths = targets.chain(record.made.iter().map(|folder| &folder.path));
        Self(paths.map(|path| hasher.hash_one(fold_case(path.as_bytes()))).collect(), hasher)
    }

    /// Whether `path` must be out of the way before arrivals. Only a removed folder can be both
    /// above a source and wanted, so without any the folders above need no look.
    pub fn blocks(&self, path: &RelPath, record: &Record) -> bool {
        let is_wanted =
            |path: &RelPath| self.0.contains(&self.1.hash_one(fold_case(path.as_bytes())));
        is_wanted(path)
            || (!record.removed.is_empty() && path.ancestors().any(|above| is_wanted(&above)))
    }
}

/// Gives each move its route.
pub(super) fn assign(record: &mut Record, disk: &Disk<'_>, tag: &str) -> Result<()> {
    let wanted = Wanted::by(record);
    let mut router = Router {
        disk,
        tag,
        removed: record.removed.iter().map(|folder| folder.path.clone()).collect(),
        standing: HashMap::new(),
        scratch: HashMap::new(),
    };
    for index in 0..record.moves.len() {
        let step = &record.moves[index];
        let (near_target, target_volume) = router.standing_folder(&step.to)?;
        record.moves[index].route = match &step.from {
            None => Route::New { via: router.scratch_in(near_target) },
            Some(from) => {
                let (near_source, source_volume) = router.standing_folder(from)?;
                if source_volume != target_volume {
                    let park = router.top_of_volume(near_source, source_volume);
                    let original =
                        disk.find(from)?.map(Attributes::from).unwrap_or_default().into();
                    Route::Carried {
                        via: router.scratch_in(near_target),
                        park: router.scratch_in(park),
                        original,
                    }
                } else if step.to.visible().is_some()
                    && from.visible().is_some_and(|from| wanted.blocks(from, record))
                {
                    Route::Lifted { via: router.scratch_in(near_source) }
                } else {
                    Route::Direct
                }
            }
        };
    }
    let in_root = router.standing.values().filter(|(folder, _)| matches!(folder, Place::Root(_)));
    let volumes: HashMap<_, _> = in_root.map(|(folder, volume)| (volume, folder.path())).collect();
    record.mounts = volumes.values().filter_map(|folder| mount_point(disk, folder)).collect();

    let mut scratch: Vec<_> = router.scratch.into_iter().collect();
    scratch.sort_unstable_by_key(|(_, index)| *index);
    record.scratch = scratch
        .iter()
        .map(|(folder, _)| folder.child(format!("{SCRATCH_PREFIX}{}", router.tag)))
        .collect();
    record.grafts = grafts(record);
    Ok(())
}

/// The outermost new folders that get new files. Renaming each file in would nearly double the time
/// that extracting takes. For a lone file, it is the quicker way.
fn grafts(record: &Record) -> HashMap<RelPath, usize> {
    let new = record.moves.iter().filter_map(|step| match step.route {
        Route::New { via } => Some((step.to.path(), via)),
        _ => None,
    });
    if record.made.is_empty() || new.clone().nth(1).is_none() {
        return HashMap::new();
    }
    let made: HashSet<_> = record.made.iter().map(|folder| &folder.path).collect();
    let tops = new.filter_map(|(path, via)| Some((record.top_of(via, path)?, via)));
    tops.filter(|(top, _)| made.contains(top)).collect()
}

struct Router<'a> {
    disk: &'a Disk<'a>,
    tag: &'a str,
    removed: HashSet<RelPath>,
    standing: HashMap<Place, (Place, Volume)>,
    scratch: HashMap<Place, usize>,
}

impl Router<'_> {
    /// The nearest folder above `place` that exists from the start of the plan to its end.
    ///
    /// New content is written there, so it takes the group and access lists that it would in place.
    fn standing_folder(&mut self, place: &Place) -> Result<(Place, Volume)> {
        let parent = place.parent();
        if let Some(known) = self.standing.get(&parent) {
            return Ok(known.clone());
        }
        let mut folder = parent.clone();
        let volume = loop {
            match self.disk.folder(&folder) {
                Ok(open) if !folder.visible().is_some_and(|path| self.removed.contains(path)) => {
                    break open.volume;
                }
                Err(error) if folder.path().is_root() => return Err(Error::io(&folder, error)),
                _ => folder = folder.parent(),
            }
        };
        self.standing.insert(parent, (folder.clone(), volume));
        Ok((folder, volume))
    }

    /// The highest folder above `folder` that is on its volume and can be written to. Originals
    /// wait there until the whole change is committed, because no later plan can move or remove it.
    fn top_of_volume(&self, folder: Place, volume: Volume) -> Place {
        let above =
            folder.path().ancestors().chain([RelPath::root()]).map(|path| folder.with_path(path));
        let usable = above.map_while(|place| {
            let open = self.disk.folder(&place).ok().filter(|open| open.volume == volume)?;
            Some(open.is_writable().then_some(place))
        });
        usable.flatten().last().unwrap_or(folder)
    }

    fn scratch_in(&mut self, folder: Place) -> usize {
        let next = self.scratch.len();
        *self.scratch.entry(folder).or_insert(next)
    }
}
