//! Worker processes for parsers, so that one that hangs, crashes or eats memory costs one error.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader, IoSlice},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

use super::{
    extract::{Reading, Request},
    worker::MOST_MEMORY,
};
use crate::{Error, ErrorKind, Job, Result, units::Size};

/// The time that one file may take.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How soon a wait notices that the work was cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

/// How to start a process that calls [`serve_worker`](super::serve_worker).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    /// The program, by a path that needs no `PATH`.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<OsString>,
}

/// Starts a worker whenever none is idle, so there are as many as threads that ask at once.
pub(super) struct Pool {
    command: WorkerCommand,
    time_limit: Duration,
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    pub fn new(command: WorkerCommand) -> Self {
        Self { command, time_limit: TIME_LIMIT, idle: Mutex::default() }
    }

    pub fn run(&self, file: &File, request: Request, job: &Job) -> Result<Reading> {
        let idle = self.idle().pop();
        // An idle worker may have been killed since its last file, which is no fault of this one.
        let mut worker = match idle.filter(|worker| worker.send(file, request).is_ok()) {
            Some(worker) => worker,
            None => Worker::start(&self.command)
                .and_then(|worker| worker.send(file, request).map(|()| worker))
                .map_err(|error| {
                    Error::new(ErrorKind::Io, format!("the document worker did not start: {error}"))
                })?,
        };
        let outcome = worker.receive(self.time_limit, job)?;
        self.idle().push(worker);
        outcome
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping it ends the process.
struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
}

impl Worker {
    fn start(command: &WorkerCommand) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let process = Command::new(&command.program)
            .args(&command.args)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C at the terminal is for the parent to act on.
            .process_group(0)
            .spawn()?;
        Ok(Self { process, socket: BufReader::with_capacity(64 * 1024, ours) })
    }

    fn send(&self, file: &File, request: Request) -> io::Result<()> {
        let (files, request) = ([file.as_fd()], serde_json::to_vec(&request)?);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let message = [IoSlice::new(&request)];
        rustix::net::sendmsg(self.socket.get_ref(), &message, &mut control, SendFlags::empty())?;
        Ok(())
    }

    /// The outer error means that this worker is of no further use.
    fn receive(&mut self, time_limit: Duration, job: &Job) -> Result<Result<Reading>> {
        let (began, mut reply) = (Instant::now(), Vec::new());
        while let Err(error) = self.socket.read_until(b'\n', &mut reply) {
            if !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
                break;
            }
            job.check()?;
            if began.elapsed() > time_limit {
                let message = format!("the document took more than {time_limit:?} to read");
                return Err(Error::new(ErrorKind::TooLarge, message));
            }
        }
        serde_json::from_slice(&reply).map_err(|_| {
            let memory = Size(MOST_MEMORY);
            let message = format!("the document is broken, or needs more than {memory} to read");
            Error::new(ErrorKind::TooLarge, message)
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Cancel,
        content::{Format, extract::Want},
    };

    fn run(script: &str, time_limit: Duration, job: &Job) -> Error {
        let args = vec!["-c".into(), script.into()];
        let pool =
            Pool { time_limit, ..Pool::new(WorkerCommand { program: "/bin/sh".into(), args }) };
        let request = Request { format: Format::Pdf, want: Want::Text, max_file_size: 1 };
        let error = pool.run(&tempfile::tempfile().unwrap(), request, job).unwrap_err();
        assert!(pool.idle().is_empty());
        error
    }

    #[test]
    fn a_worker_that_hangs_or_dies_costs_one_error() {
        let hung = run("exec sleep 600", PATIENCE, &Job::default());
        assert!(hung.message.contains("took more than"), "{hung}");
        let died = run("head -c 1", TIME_LIMIT, &Job::default());
        assert!(died.message.contains("broken"), "{died}");
    }

    #[test]
    fn cancelling_does_not_wait_for_the_worker() {
        let cancel = Cancel::default();
        cancel.cancel();
        assert_eq!(run("exec sleep 600", TIME_LIMIT, &Job::new(cancel)), Error::interrupted());
    }
}
