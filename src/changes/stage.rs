//! Writing a plan's new content into scratch folders, before anything in the tree is touched.

use std::{collections::HashMap, fs::File, io, path::Path};

use rayon::prelude::*;

use super::{
    copy::{Copier, Source},
    disk::{Disk, FEW},
    record::{Attributes, NURSERY, Place, Record, Route},
    tree,
};
use crate::{Error, ErrorKind, Job, Result, Unit, workspace::Entry};

/// Stands for one new file of a plan until its content is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ticket(pub(super) usize);

/// Writes the new files of a plan. It runs only once the plan is approved.
pub(super) type Producer<'a> = Box<dyn Fn(&Stage<'_>) -> Result<()> + Sync + 'a>;

/// Where the content that a [`Record`] calls for comes from. Keys are indices of its moves.
#[derive(Default)]
pub(super) struct Supply<'a> {
    pub copies: HashMap<usize, Place>,
    /// What a file carried back to its old volume should be given again.
    pub attributes: HashMap<usize, Attributes>,
    /// For each [`Ticket`], its move and the file that it replaces.
    pub tickets: Vec<(usize, Option<Box<Entry>>)>,
    pub producer: Option<Producer<'a>>,
    /// The bytes that the producer expects to write.
    pub expected_bytes: u64,
}

/// What a [`Producer`] writes to. It may be used from many threads.
pub(crate) struct Stage<'a> {
    copier: Copier<'a>,
    record: &'a Record,
    tickets: &'a [(usize, Option<Box<Entry>>)],
}

impl Stage<'_> {
    /// Counts bytes for the progress bar, and says when to stop.
    pub fn job(&self) -> &Job {
        self.copier.disk.access.job
    }

    /// Has `write` fill a new file. One that replaces another keeps that one's mode and owner.
    pub fn file(
        &self,
        ticket: Ticket,
        attributes: Attributes,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let disk = self.copier.disk;
        self.writing(ticket, |place, replaces| {
            let mut file =
                disk.create_file(place, replaces.is_some() || attributes.mode.is_some())?;
            write(&mut file)?;
            match replaces {
                Some(old) => {
                    let attributes = Attributes { mode: Some(old.stat.mode), ..attributes };
                    match disk.open_file(&Place::Root(old.path.clone())) {
                        Ok(old) => self.copier.inherit(old, &file, attributes)?,
                        Err(_) => disk.set_attributes(&file, attributes)?,
                    }
                }
                None => disk.set_attributes(&file, attributes)?,
            }
            if self.copier.sync_each { file.sync_all() } else { Ok(()) }
        })
    }

    /// Makes a symbolic link where the plan expects a new file.
    pub fn link(
        &self,
        ticket: Ticket,
        target: &Path,
        modified: Option<jiff::Timestamp>,
    ) -> Result<()> {
        self.writing(ticket, |place, _| self.copier.disk.create_link(place, target, modified))
    }

    fn writing(
        &self,
        ticket: Ticket,
        write: impl FnOnce(&Place, Option<&Entry>) -> io::Result<()>,
    ) -> Result<()> {
        self.job().check()?;
        let (index, replaces) = &self.tickets[ticket.0];
        let place = self.record.waiting_place(*index).expect("a new file has a scratch folder");
        let to = &self.record.moves[*index].to;
        write(&place, replaces.as_deref())
            .map_err(|error| Error::io(format_args!("writing {to}"), error))
    }
}

/// Writes all new content, makes it durable, and stamps it.
pub(super) fn fill(disk: &Disk<'_>, record: &mut Record, supply: &Supply<'_>) -> Result<()> {
    let is_written = |index: &usize| {
        matches!(record.moves[*index].route, Route::New { .. } | Route::Carried { .. })
    };
    let written: Vec<_> = (0..record.moves.len()).filter(is_written).collect();
    let many =
        written.len() > FEW || written.iter().any(|&index| record.moves[index].stamp.is_folder());
    let copier = Copier { disk, sync_each: !many };

    make_grafted_folders(disk, record)?;
    let mut copies = Vec::new();
    for &index in &written {
        if let Some(place) = record.moves[index].from.as_ref().or(supply.copies.get(&index)) {
            copies.push((index, Source::list(disk, place, &record.scratch)?));
        }
    }
    let bytes = copies.iter().map(|(index, _)| record.moves[*index].stamp.bytes());
    let stage_name = if supply.producer.is_some() { "Writing" } else { "Copying" };
    let total = bytes.fold(supply.expected_bytes, u64::saturating_add);
    disk.access.job.begin(stage_name, Some(total).filter(|total| *total > 0), Unit::Bytes);
    let waiting = |index| record.waiting_place(index).expect("a copy has a scratch folder");
    copies.par_iter().try_for_each(|(index, source)| {
        copier.copy(source, &waiting(*index), supply.attributes.get(index).copied())
    })?;
    if let Some(produce) = &supply.producer {
        produce(&Stage { copier, record, tickets: &supply.tickets })?;
    }
    // A few files were synced one by one, and their folders are synced with the departures.
    if many {
        disk.sync(true)?;
    }

    copies.retain(|(index, _)| record.moves[*index].from.is_some());
    let bytes = copies.iter().map(|(index, _)| record.moves[*index].stamp.bytes());
    disk.access.job.begin("Verifying", Some(bytes.fold(0, u64::saturating_add)), Unit::Bytes);
    copies.par_iter().try_for_each(|(index, source)| copier.verify(source, &waiting(*index)))?;
    drop(copies);

    for index in written {
        let place = record.waiting_place(index).expect("new content has a scratch folder");
        let missing = || {
            Error::new(
                ErrorKind::Conflict,
                format!("nothing was written for {}", record.moves[index].to),
            )
        };
        record.moves[index].stamp = tree::stamp_at(disk, &place)?.ok_or_else(missing)?;
    }
    Ok(())
}

fn make_grafted_folders(disk: &Disk<'_>, record: &Record) -> Result<()> {
    if record.grafts.is_empty() {
        return Ok(());
    }
    for &via in record.grafts.values() {
        let nursery = record.scratch[via].child(NURSERY);
        disk.make_folder(&nursery, 0o700).map_err(|error| Error::io(&nursery, error))?;
    }
    for folder in &record.made {
        disk.access.job.check()?;
        let mut upwards = [folder.path.clone()].into_iter().chain(folder.path.ancestors());
        let via = upwards.find_map(|path| record.grafts.get(&path));
        if let Some(place) = via.and_then(|&via| record.in_nursery(via, &folder.path)) {
            disk.make_folder(&place, folder.first_mode())
                .map_err(|error| Error::io(&folder.path, error))?;
        }
    }
    Ok(())
}
