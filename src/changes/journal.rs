//! The durable list of changes made under one root, in SQLite.

use std::{
    io::{self, BufWriter},
    path::Path,
};

use jiff::Timestamp;
use rusqlite::{Connection, MAIN_DB, OptionalExtension, Row, blob::ZeroBlob, params};
use serde::Serialize;

use super::{faults::Faults, record::Record};
use crate::{Error, ErrorKind, Result, units::Size};

const VERSION: i64 = 1;
/// SQLite holds no row of a gigabyte.
const LONGEST_RECORD: u64 = 990_000_000;
const SCHEMA: &str = "
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        request TEXT NOT NULL,
        summary TEXT NOT NULL,
        first_run INTEGER NOT NULL,  -- the run that made it
        last_run INTEGER NOT NULL,   -- the run that last made, undid or redid it
        undone INTEGER NOT NULL
    );
    CREATE TABLE plans (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, phase TEXT NOT NULL);
    CREATE INDEX plans_by_run ON plans (run);
    CREATE INDEX plans_unfinished ON plans (id) WHERE phase IN ('departing', 'arriving');
    -- Apart from plans, so that a change of phase does not rewrite a large record.
    CREATE TABLE records (plan INTEGER PRIMARY KEY, json BLOB NOT NULL);
";

/// One request's worth of changes, as `history` lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Counts from 1 under each root.
    pub id: u64,
    /// When it was made.
    pub time: Timestamp,
    /// What was asked for.
    pub request: String,
    /// What was done.
    pub summary: String,
    /// Whether it is undone at present.
    pub undone: bool,
    #[serde(skip)]
    pub(super) first_run: i64,
    #[serde(skip)]
    pub(super) last_run: i64,
}

/// How far a plan has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Content is being staged and departures made. Nothing has arrived.
    Departing,
    /// Anything may have arrived.
    Arriving,
    RolledBack,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Unfinished {
    pub plan: i64,
    pub run: i64,
    pub arriving: bool,
}

/// What a run of plans amounts to, once all of them are applied.
pub(super) enum Outcome<'a> {
    /// A new change, or more of `extends` if that was not undone meanwhile.
    Made { extends: Option<u64>, request: &'a str, summary: &'a str },
    /// The change is now undone if it was not, and the other way round.
    Reversed(u64),
}

pub(super) struct Journal<'a> {
    db: Connection,
    faults: &'a Faults,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(ErrorKind::Io, format!("the journal cannot be used: {error}"))
    }
}

impl<'a> Journal<'a> {
    /// The caller holds the root's lock.
    pub fn open(file: &Path, faults: &'a Faults) -> Result<Self> {
        let db = Connection::open(file)?;
        // Exclusive mode needs no shared-memory file, so it works on a network home and a full disk.
        db.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => db.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"
            ))?,
            VERSION => {}
            newer => {
                let message = format!(
                    "the journal has format {newer}, from a newer fileagent; upgrade to use it"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        Ok(Self { db, faults })
    }

    pub fn next_plan(&self) -> Result<i64> {
        Ok(self.db.query_row("SELECT ifnull(max(id), 0) + 1 FROM plans", [], |row| row.get(0))?)
    }

    /// Durably stores a plan's phase, and its record if that is new or has changed.
    pub fn save(&self, plan: i64, run: i64, phase: Phase, record: Option<&Record>) -> Result<()> {
        let phase = match phase {
            Phase::Departing => "departing",
            Phase::Arriving => "arriving",
            Phase::RolledBack => "rolled_back",
        };
        self.write(|| {
            self.db.execute(
                "INSERT OR REPLACE INTO plans VALUES (?, ?, ?)",
                params![plan, run, phase],
            )?;
            record.map_or(Ok(()), |record| self.save_record(plan, record))
        })
    }

    /// Streams the record in, since binding it would hold a large one in memory three times over.
    fn save_record(&self, plan: i64, record: &Record) -> Result<()> {
        let failed = |error: io::Error| Error::io("the journal", error);
        let mut length = Length(0);
        serde_json::to_writer(&mut length, record).map_err(|error| failed(error.into()))?;
        if length.0 > LONGEST_RECORD {
            let message =
                format!("the paths in one change can come to at most {}", Size(LONGEST_RECORD));
            return Err(Error::new(ErrorKind::TooLarge, message)
                .hint("do one part of the folder at a time"));
        }
        let sql = "INSERT OR REPLACE INTO records VALUES (?, ?)";
        self.db.execute(sql, params![plan, ZeroBlob(length.0)])?;
        let blob = self.db.blob_open(MAIN_DB, "records", "json", plan, false)?;
        let mut writer = BufWriter::with_capacity(1 << 16, blob);
        serde_json::to_writer(&mut writer, record).map_err(|error| failed(error.into()))?;
        Ok(writer.into_inner().map_err(|error| failed(error.into_error()))?.close()?)
    }

    /// Marks every plan of `run` as done, all at once, and returns the change as it now stands.
    pub fn commit(&self, run: i64, outcome: Outcome<'_>) -> Result<Change> {
        self.write(|| {
            let id = match outcome {
                Outcome::Reversed(id) => {
                    self.db.execute("UPDATE changes SET undone = NOT undone, last_run = ? WHERE id = ?", params![run, id as i64])?;
                    id
                }
                Outcome::Made { extends, request, summary } => {
                    match extends.map(|id| self.change(id)).transpose()?.filter(|change| !change.undone) {
                        Some(change) => {
                            let sql = "UPDATE changes SET summary = summary || '; ' || ? WHERE id = ?";
                            self.db.execute(sql, params![summary, change.id as i64])?;
                            self.db.execute("UPDATE plans SET phase = 'done', run = ? WHERE run = ? AND phase = 'arriving'", [change.last_run, run])?;
                            change.id
                        }
                        None => {
                            let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
                            let sql = "INSERT INTO changes VALUES (NULL, ?1, ?2, ?3, ?4, ?4, 0)";
                            self.db.execute(sql, params![now.to_string(), request, summary, run])?;
                            self.db.last_insert_rowid() as u64
                        }
                    }
                }
            };
            self.db.execute("UPDATE plans SET phase = 'done' WHERE run = ? AND phase = 'arriving'", [run])?;
            self.change(id)
        })
    }

    /// The plans that were begun and neither committed nor rolled back, newest first.
    pub fn unfinished(&self) -> Result<Vec<Unfinished>> {
        let sql = "SELECT id, run, phase = 'arriving' FROM plans WHERE phase IN ('departing', 'arriving') ORDER BY id DESC";
        self.rows(sql, [], |row| {
            Ok(Unfinished { plan: row.get(0)?, run: row.get(1)?, arriving: row.get(2)? })
        })
    }

    /// The committed plans of `run`, oldest first.
    pub fn plans_of(&self, run: i64) -> Result<Vec<i64>> {
        self.rows(
            "SELECT id FROM plans WHERE run = ? AND phase = 'done' ORDER BY id",
            [run],
            |row| row.get(0),
        )
    }

    /// The committed plans of the run that wrote last.
    pub fn latest_plans(&self) -> Result<Vec<i64>> {
        let run = self
            .db
            .query_row("SELECT run FROM plans ORDER BY id DESC LIMIT 1", [], |row| row.get(0))
            .optional()?;
        run.map_or(Ok(Vec::new()), |run| self.plans_of(run))
    }

    pub fn record(&self, plan: i64) -> Result<Record> {
        let parse = |row: &Row<'_>| Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes()?));
        let record = self
            .db
            .prepare_cached("SELECT json FROM records WHERE plan = ?")?
            .query_row([plan], parse)
            .optional()?;
        let damaged = |error| {
            Error::new(
                ErrorKind::Io,
                format!("the journal's record of plan {plan} is damaged: {error}"),
            )
        };
        record.unwrap_or(Ok(Record::default())).map_err(damaged)
    }

    pub fn change(&self, id: u64) -> Result<Change> {
        let found = self.changes("WHERE id = ?", [id as i64])?.pop();
        found.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("there is no change {id} under this root"))
        })
    }

    /// Newest first.
    pub fn history(&self, limit: usize) -> Result<Vec<Change>> {
        self.changes("ORDER BY id DESC LIMIT ?", [i64::try_from(limit).unwrap_or(-1)])
    }

    pub fn next_to_undo(&self) -> Result<Option<Change>> {
        Ok(self.changes("WHERE NOT undone ORDER BY id DESC LIMIT 1", [])?.pop())
    }

    /// The change undone last, unless a new one was made since.
    pub fn next_to_redo(&self) -> Result<Option<Change>> {
        let newest = "SELECT first_run FROM changes ORDER BY id DESC LIMIT 1";
        Ok(self
            .changes(
                &format!("WHERE undone AND last_run > ({newest}) ORDER BY last_run DESC LIMIT 1"),
                [],
            )?
            .pop())
    }

    fn changes(&self, clause: &str, params: impl rusqlite::Params) -> Result<Vec<Change>> {
        let sql = format!(
            "SELECT id, time, request, summary, first_run, last_run, undone FROM changes {clause}"
        );
        self.rows(&sql, params, |row| {
            Ok(Change {
                id: row.get::<_, i64>(0)? as u64,
                time: row.get_ref(1)?.as_str()?.parse().unwrap_or_default(),
                request: row.get(2)?,
                summary: row.get(3)?,
                first_run: row.get(4)?,
                last_run: row.get(5)?,
                undone: row.get(6)?,
            })
        })
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.db.prepare(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.faults.point().map_err(|error| Error::io("the journal", error))?;
        let transaction = self.db.unchecked_transaction()?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }
}

/// Counts what is written to it.
struct Length(u64);

impl io::Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
