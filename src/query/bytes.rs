//! Comparing the bytes of open files.

use std::{fs::File, io, os::unix::fs::FileExt};

use crate::Job;

/// Two chunks fit a core's own cache.
const CHUNK: u64 = 128 * 1024;

/// The position of the first byte at which two files differ, counting from 0, if there is one.
pub(crate) fn first_difference(
    [left, right]: [&File; 2],
    sizes: [u64; 2],
    job: &Job,
) -> io::Result<Option<u64>> {
    let shared = sizes[0].min(sizes[1]);
    let found = first_differences(left, std::slice::from_ref(right), shared, job)?[0];
    Ok(found.or((sizes[0] != sizes[1]).then_some(shared)))
}

/// The same for each of `others` within its first `length` bytes, reading `original` only once.
pub(super) fn first_differences(
    original: &File,
    others: &[File],
    length: u64,
    job: &Job,
) -> io::Result<Vec<Option<u64>>> {
    let mut found = vec![None; others.len()];
    let mut buffer = vec![0; 2 * length.min(CHUNK) as usize];
    for offset in (0..length).step_by(CHUNK as usize) {
        let chunk = (length - offset).min(CHUNK) as usize;
        let (expected, actual) = buffer[..2 * chunk].split_at_mut(chunk);
        original.read_exact_at(expected, offset)?;
        for (file, found) in others.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            file.read_exact_at(actual, offset)?;
            if actual != expected {
                let same = expected.iter().zip(&*actual).take_while(|(a, b)| a == b).count();
                *found = Some(offset + same as u64);
            }
            job.advance(chunk as u64)?;
        }
        if found.iter().all(Option::is_some) {
            break;
        }
    }
    Ok(found)
}
