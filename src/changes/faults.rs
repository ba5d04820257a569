//! Lets tests fail or crash a change at every point where it writes. Outside tests this is nothing.

#[cfg(test)]
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fs::File, io};

#[derive(Debug, Default)]
pub(super) struct Faults {
    #[cfg(test)]
    pub passed: AtomicUsize,
    /// The one point that fails.
    #[cfg(test)]
    pub fail_at: Option<usize>,
    /// The point from which nothing more is written, as if the process had died.
    #[cfg(test)]
    pub crash_at: Option<usize>,
    /// Whether copies come out wrong, as on a failing drive.
    #[cfg(test)]
    pub garbles: bool,
    /// A folder to treat as another file system, which a test could not mount without being root.
    #[cfg(test)]
    pub mounted: Option<crate::workspace::RelPath>,
}

impl Faults {
    /// Comes before each write to the disk or the journal.
    pub fn point(&self) -> io::Result<()> {
        #[cfg(test)]
        {
            let point = self.passed.fetch_add(1, SeqCst);
            if self.fail_at == Some(point) || self.crash_at.is_some_and(|crash| point >= crash) {
                return Err(io::Error::other("injected fault"));
            }
        }
        Ok(())
    }

    /// Comes after a file's bytes were copied.
    pub fn garble(&self, _copy: &File) -> io::Result<()> {
        #[cfg(test)]
        if self.garbles {
            return std::os::unix::fs::FileExt::write_all_at(_copy, b"\0", 0);
        }
        Ok(())
    }
}
