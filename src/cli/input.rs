//! Reading what was piped in.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    os::fd::AsFd,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{screen::Screen, signals};
use crate::{Error, ErrorKind, Result, content, units::Size};

/// All of stdin as text. If nothing comes for a moment, says what it is waiting for.
pub(super) fn read_stdin(screen: &Screen, what: &str, limit: u64) -> Result<String> {
    let (stdin, mut bytes, mut said) = (io::stdin(), Vec::new(), false);
    let patience = Timespec { tv_sec: i64::from(!stdin.is_terminal()), tv_nsec: 0 };
    // Unbuffered, so that polling tells the truth.
    let mut source = File::from(stdin.as_fd().try_clone_to_owned().map_err(unreadable)?);
    let mut block = vec![0; 1 << 16];
    signals::while_idle(|| {
        loop {
            if !said && poll(&mut [PollFd::new(&source, PollFlags::IN)], Some(&patience)) == Ok(0) {
                screen.notice(&format!(
                    "Waiting for {what} on stdin. End it with Ctrl-D, or run with </dev/null."
                ));
                said = true;
            }
            match source.read(&mut block) {
                Ok(0) => return Ok(content::decode(&bytes).into_owned()),
                Ok(read) => bytes.extend_from_slice(&block[..read]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(error)),
            }
            if bytes.len() as u64 > limit {
                return Err(Error::new(
                    ErrorKind::TooLarge,
                    format!("{what} on stdin is over the limit of {}", Size(limit)),
                ));
            }
        }
    })
}

fn unreadable(error: io::Error) -> Error {
    Error::io("stdin", error)
}
