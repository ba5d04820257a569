//! The worker's side of the pool.
//!
//! Standard input is a socket. Each message on it is a request in JSON with an open file attached,
//! and is answered by one line of JSON.

use std::{
    fs::File,
    io::{self, IoSliceMut, Write},
    mem::MaybeUninit,
    os::{fd::AsFd, unix::net::UnixStream},
    thread,
};

use rustix::{
    event::{PollFd, PollFlags},
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags},
    process::{Resource, Rlimit},
};

use super::extract::{self, Request};

pub(super) const MOST_MEMORY: u64 = 2_000_000_000;
/// Parsers recurse as deep as a document nests.
const STACK: usize = 32 * 1024 * 1024;

/// Parses the files that the parent process sends, and returns when the parent has gone, even if a
/// parser is still busy. Call it first thing in the process that a
/// [`WorkerCommand`](super::WorkerCommand) starts, and exit afterwards.
pub fn serve_worker() -> io::Result<()> {
    // A crash must not leave a document in a core file.
    for (resource, most) in [(Resource::Data, MOST_MEMORY), (Resource::Core, 0)] {
        // This fails only where the limit is lower already.
        let _ = rustix::process::setrlimit(
            resource,
            Rlimit { current: Some(most), maximum: Some(most) },
        );
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Fails unless a pool started this process.
    socket.local_addr()?;
    let served = socket.try_clone()?;
    thread::Builder::new().stack_size(STACK).spawn(move || {
        while answer_one(&served).is_ok() {}
        served.shutdown(std::net::Shutdown::Both)
    })?;
    let mut hang_up = [PollFd::new(&socket, PollFlags::HUP)];
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut hang_up, None))?;
    Ok(())
}

fn answer_one(mut socket: &UnixStream) -> io::Result<()> {
    let mut message = [0; 256];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let parts = &mut [IoSliceMut::new(&mut message)];
    let length = rustix::net::recvmsg(socket, parts, &mut control, RecvFlags::empty())?.bytes;
    let file = control.drain().find_map(|attached| match attached {
        RecvAncillaryMessage::ScmRights(mut files) => files.next().map(File::from),
        _ => None,
    });
    let file = file.ok_or(io::ErrorKind::UnexpectedEof)?;
    let request: Request = serde_json::from_slice(&message[..length])?;
    let mut reply = serde_json::to_vec(&extract::read_file(&file, request))?;
    reply.push(b'\n');
    socket.write_all(&reply)
}
