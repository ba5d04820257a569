//! The one way to a parser: through the cache, then a worker.

use std::{ffi::OsStr, fs::File, path::PathBuf};

use super::{
    Blocks, Details, Format, PAGE_BREAK,
    cache::Cache,
    extract::{self, Reading, Request, Want},
    pool::{Pool, WorkerCommand},
    unreadable,
};
use crate::{Job, Result, workspace::Stat};

/// Reads the files that need a parser. Threads share it.
pub(crate) struct Documents {
    pool: Option<Pool>,
    cache: Option<Cache>,
    max_file_size: u64,
}

impl Documents {
    /// Touches nothing until a document is read. With no `worker`, parsers run in this process,
    /// where nothing caps their time or memory.
    pub fn new(
        worker: Option<WorkerCommand>,
        cache_dir: Option<PathBuf>,
        max_file_size: u64,
    ) -> Self {
        let cache = cache_dir.map(|folder| Cache::new(folder.join("text")));
        Self { pool: worker.map(Pool::new), cache, max_file_size }
    }

    /// What `file` says of itself. Plain text says nothing.
    pub fn details(&self, file: &File, job: &Job) -> Result<Details> {
        self.details_as(file, Format::of_file(file)?, job)
    }

    /// Like [`details`](Self::details), for a file whose format is known.
    pub fn details_as(&self, file: &File, format: Format, job: &Job) -> Result<Details> {
        match format {
            Format::Text => Ok(Details::default()),
            _ => Ok(self.parse(file, format, Want::Details, job)?.details),
        }
    }

    /// The text of a document, or `None` if `file` turns out to be no document.
    ///
    /// A line that holds only [`PAGE_BREAK`] stands between pages or slides.
    pub fn text(&self, file: &File, format: Format, job: &Job) -> Result<Option<String>> {
        if !format.may_be_document() {
            return Ok(None);
        }
        let parse = || self.parse(file, format, Want::Text, job).map(|reading| reading.text);
        // A web page is parsed about as fast as its text is read back.
        let Some(cache) = self.cache.as_ref().filter(|_| format != Format::Html) else {
            return parse();
        };
        let stat = Stat::of(file).map_err(unreadable)?;
        // What was cached under a higher limit must be refused under this one.
        if stat.size <= self.max_file_size
            && let Some(known) = cache.get(&stat)
        {
            return known;
        }
        let settled = Cache::is_settled(&stat);
        let outcome = parse();
        // Compressed logs would fill the cache with many times their own size.
        let is_unpacked = matches!((format, &outcome), (Format::Compressed(_), Ok(Some(text))) if text.len() as u64 > stat.size);
        if settled && !is_unpacked && Stat::of(file).is_ok_and(|after| after == stat) {
            cache.put(&stat, &outcome);
        }
        outcome
    }

    /// The start of the text of any file, or `None` if it has none.
    pub fn excerpt(
        &self,
        file: &File,
        name: &OsStr,
        max_chars: usize,
        job: &Job,
    ) -> Result<Option<String>> {
        let start = |text: &str| -> String {
            text.trim_start().chars().filter(|&c| c != PAGE_BREAK).take(max_chars).collect()
        };
        let mut buffer = Vec::new();
        let mut blocks = Blocks::open(file, &mut buffer)?;
        let excerpt = match blocks.format(name) {
            Format::Text => blocks.next(job)?.map(|block| start(&block.text())),
            format => self.text(file, format, job)?.map(|text| start(&text)),
        };
        Ok(excerpt.filter(|excerpt| !excerpt.is_empty()))
    }

    /// Drops all cached text. A file takes a new identity when it is replaced, or crosses file
    /// systems on its way to the trash, so nothing less is sure to drop the text of one.
    pub fn forget_all(&self) -> Result<()> {
        self.cache.as_ref().map_or(Ok(()), Cache::clear)
    }

    fn parse(&self, file: &File, format: Format, want: Want, job: &Job) -> Result<Reading> {
        job.check()?;
        let request = Request { format, want, max_file_size: self.max_file_size };
        match &self.pool {
            Some(pool) => pool.run(file, request, job),
            None => extract::read_file(file, request),
        }
    }
}
