//! Cancellation, a time limit and progress, for work that may take a while.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use tokio::sync::Notify;

use crate::{Error, ErrorKind, Result};

/// Work shorter than this reports nothing, and longer work reports no more often.
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// A switch that stops work. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<(AtomicBool, Notify)>);

impl Cancel {
    /// Asks the work to stop.
    pub fn cancel(&self) {
        self.0.0.store(true, Relaxed);
        self.0.1.notify_waiters();
    }

    /// Readies the switch for the next piece of work.
    pub fn reset(&self) {
        self.0.0.store(false, Relaxed);
    }

    /// Whether the work should stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Relaxed)
    }

    /// Completes once the work should stop.
    pub async fn cancelled(&self) {
        let woken = self.0.1.notified();
        if !self.is_cancelled() {
            woken.await;
        }
    }
}

/// What a [`Progress`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Files, steps or other whole things.
    #[default]
    Items,
    /// Bytes.
    Bytes,
}

/// How far one stage of the work has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The stage, such as "Copying".
    pub stage: String,
    /// How much is done.
    pub done: u64,
    /// How much there is, where that is known.
    pub total: Option<u64>,
    /// What is counted.
    pub unit: Unit,
}

type Listener = dyn Fn(&Progress) + Send + Sync;

/// One piece of work, shared by the threads that do it.
pub struct Job {
    cancel: Cancel,
    limit: Option<Duration>,
    listener: Option<Arc<Listener>>,
    began: Instant,
    /// Milliseconds after `began` at which the time limit started to count.
    clock_start: AtomicU64,
    /// Milliseconds after `began` of the last report.
    last_report: AtomicU64,
    done: AtomicU64,
    stage: Mutex<Progress>,
}

impl Default for Job {
    fn default() -> Self {
        Self::new(Cancel::default())
    }
}

impl Job {
    /// Work with no time limit that reports to nobody.
    pub fn new(cancel: Cancel) -> Self {
        Self {
            cancel,
            limit: None,
            listener: None,
            began: Instant::now(),
            clock_start: AtomicU64::new(0),
            last_report: AtomicU64::new(0),
            done: AtomicU64::new(0),
            stage: Mutex::default(),
        }
    }

    /// Sends progress to `listener`, at most ten times a second.
    #[must_use]
    pub fn reporting_to(mut self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// A part of this work with a time limit of its own, or none.
    #[must_use]
    pub fn part(&self, limit: Option<Duration>) -> Self {
        Self { limit, listener: self.listener.clone(), ..Self::new(self.cancel.clone()) }
    }

    /// Fails once the work was cancelled or ran out of time. Cheap enough to call for every file.
    pub fn check(&self) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        match self.time_left() {
            Some(Duration::ZERO) => Err(self.timed_out()),
            _ => Ok(()),
        }
    }

    /// Completes, with the reason, once [`check`](Self::check) would fail.
    async fn stopped(&self) -> Error {
        let left = self.time_left().unwrap_or(Duration::MAX);
        match tokio::time::timeout(left, self.cancel.cancelled()).await {
            Ok(()) => Error::interrupted(),
            Err(_) => self.timed_out(),
        }
    }

    /// Runs `work` to its end, unless this is cancelled or runs out of time first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            reason = self.stopped() => Err(reason),
            done = work => Ok(done),
        }
    }

    /// Starts the time limit afresh, so that waiting for a person does not count against it.
    pub fn restart_clock(&self) {
        self.clock_start.store(self.millis(), Relaxed);
        self.last_report.store(self.millis(), Relaxed);
    }

    /// Begins a stage of the work, counting from zero.
    pub fn begin(&self, stage: impl Into<String>, total: Option<u64>, unit: Unit) {
        self.done.store(0, Relaxed);
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) =
            Progress { stage: stage.into(), done: 0, total, unit };
    }

    /// Records that `amount` more of the stage is done, then does as [`check`](Self::check) does.
    pub fn advance(&self, amount: u64) -> Result<()> {
        if let Some(listener) = &self.listener {
            let done = self.done.fetch_add(amount, Relaxed) + amount;
            let (now, last) = (self.millis(), self.last_report.load(Relaxed));
            if Duration::from_millis(now.saturating_sub(last)) >= REPORT_EVERY
                && self.last_report.compare_exchange(last, now, Relaxed, Relaxed).is_ok()
            {
                let stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner).clone();
                listener(&Progress { done, ..stage });
            }
        }
        self.check()
    }

    fn millis(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    fn time_left(&self) -> Option<Duration> {
        let limit = self.limit?;
        let before_start = Duration::from_millis(self.clock_start.load(Relaxed));
        Some(limit.saturating_sub(self.began.elapsed().saturating_sub(before_start)))
    }

    fn timed_out(&self) -> Error {
        let limit = self.limit.unwrap_or_default();
        Error::new(ErrorKind::TooLarge, format!("timed out after {limit:?}"))
            .hint("try a smaller folder, or raise tools.timeout")
    }
}
