//! Reading an open file without moving its position, which its other users share.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

/// A position of its own in a file.
#[derive(Clone, Copy)]
pub(super) struct FileCursor<'a> {
    file: &'a File,
    position: u64,
}

impl<'a> FileCursor<'a> {
    pub fn at(file: &'a File, position: u64) -> Self {
        Self { file, position }
    }
}

impl Read for FileCursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = rustix::io::pread(self.file, buffer, self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for FileCursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.file.metadata()?.len().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
