//! History, undo and redo. Redo is the undo of an undo, so the two share everything.

use super::{
    approval::Proposal,
    invert::take_back,
    journal::{Change, Journal, Outcome},
    preview::{Row, Verb},
    record::{Move, Place, Record},
    run::all_or_nothing,
    store::{Store, require_writable},
    transaction::{Report, Transaction, previewed},
};
use crate::{Error, ErrorKind, Job, Result, query::Access, units::sentence};

/// Which change to take back or bring back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reversal {
    /// Undo the change with this id, or else the newest one that is not undone.
    Undo(Option<u64>),
    /// Redo the change that was undone last.
    Redo,
}

impl Reversal {
    fn pick(self, journal: Option<&Journal<'_>>) -> Result<Change> {
        let (picked, what) = match (self, journal) {
            (Self::Undo(Some(id)), Some(journal)) => (Some(journal.change(id)?), "undo"),
            (Self::Undo(_), _) => {
                (journal.map(Journal::next_to_undo).transpose()?.flatten(), "undo")
            }
            (Self::Redo, _) => (journal.map(Journal::next_to_redo).transpose()?.flatten(), "redo"),
        };
        match picked {
            Some(change) if change.undone && self != Self::Redo => Err(Error::new(
                ErrorKind::Conflict,
                format!("change {} is already undone", change.id),
            )),
            picked => picked.ok_or_else(|| {
                Error::new(
                    ErrorKind::NotFound,
                    format!("there is nothing to {what} under this root"),
                )
            }),
        }
    }
}

impl Store {
    /// The newest `limit` changes, newest first.
    pub fn history(&self, limit: usize, job: &Job) -> Result<Vec<Change>> {
        self.look(job)?.map_or(Ok(Vec::new()), |turn| turn.journal.history(limit))
    }

    /// One change, and a line for each thing that it did.
    pub fn describe(&self, id: u64, job: &Job) -> Result<(Change, Vec<String>)> {
        let none = || Error::new(ErrorKind::NotFound, "no changes were made under this root");
        let journal = &self.look(job)?.ok_or_else(none)?.journal;
        let change = journal.change(id)?;
        let records = records(journal, change.first_run)?;
        let steps = records.iter().flat_map(|record| {
            let folders = record.made.iter().map(|folder| format!("create  {}/", folder.path));
            folders.chain(
                record
                    .moves
                    .iter()
                    .filter_map(|step| row(step.from.as_ref(), Some(&step.to), step))
                    .map(|row| row.line()),
            )
        });
        Ok((change, steps.collect()))
    }
}

impl Transaction<'_> {
    /// Undoes or redoes a whole change, or none of it. A person's own command needs no approval.
    pub(crate) fn reverse(
        &self,
        store: &Store,
        access: Access<'_>,
        reversal: Reversal,
        force: bool,
        ask: bool,
    ) -> Result<Report> {
        require_writable(access.workspace)?;
        let is_forced_undo = force && reversal == Reversal::Undo(None) && !self.dry_run;
        if is_forced_undo && let Some(text) = store.recover_without_drives(access)? {
            return Ok(Report { text, count: 1, applied: true });
        }
        let (change, records) = {
            let turn = store.look(access.job)?;
            let journal = turn.as_ref().map(|turn| &turn.journal);
            let change = reversal.pick(journal)?;
            let records = journal.map(|journal| records(journal, change.last_run)).transpose()?;
            (change, records.unwrap_or_default())
        };
        let (future, past) = if change.undone { ("redo", "Redid") } else { ("undo", "Undid") };
        let steps = records.iter().rev().flat_map(|record| &record.moves);
        let count = steps.clone().count().max(1);
        if ask || self.dry_run {
            let rows = steps.filter_map(|step| row(Some(&step.to), step.from.as_ref(), step));
            let proposal = Proposal::of_rows(
                sentence(&format!("{future} change {}: {}", change.id, change.summary)),
                rows,
            );
            if self.dry_run {
                return Ok(Report { text: previewed(&proposal), count, applied: false });
            }
            self.ask(&proposal, access.job)?;
        }

        let mut text = vec![format!("{past} change {}: {}.", change.id, change.summary)];
        let reversed = store.change(access, &mut text, |turn, disk| {
            if turn.journal.change(change.id)? != change {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "another fileagent has just changed it",
                ));
            }
            all_or_nothing(turn, disk, Outcome::Reversed(change.id), |run| {
                records.into_iter().rev().try_for_each(|record| take_back(run, record, force))
            })
        });
        let (change, notes) = reversed.map_err(|error| Error {
            message: format!("cannot {future} change {}: {error}", change.id),
            ..error
        })?;
        self.record(|receipt| {
            receipt.change.take_if(|own| own.id == change.id);
            receipt.reversed.push(change);
        });
        text.extend(notes);
        Ok(Report { text: text.join("\n"), count, applied: true })
    }
}

fn records(journal: &Journal<'_>, run: i64) -> Result<Vec<Record>> {
    journal.plans_of(run)?.into_iter().map(|plan| journal.record(plan)).collect()
}

/// How going from one place to another reads. `None` is nowhere.
fn row<'a>(from: Option<&'a Place>, to: Option<&'a Place>, step: &Move) -> Option<Row<'a>> {
    let (verb, path, other) = match (from.and_then(Place::visible), to.and_then(Place::visible)) {
        (Some(from), Some(to)) => (Verb::Move, from, Some(to)),
        (Some(from), None) => (Verb::Delete, from, None),
        (None, to) => (if from.is_some() { Verb::Restore } else { Verb::Create }, to?, None),
    };
    Some(Row { verb, path, other, stamp: step.stamp })
}
