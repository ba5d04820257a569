//! Going through an archive's members, in the order in which they are stored.

use std::{
    cell::Cell,
    ffi::OsStr,
    fmt::Display,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
};

use jiff::{Timestamp, civil, tz::TimeZone};
use tar::EntryType;
use zip::{CompressionMethod, ExtraField, ZipArchive, read::ZipFile};

use super::{Member, MemberKind};
use crate::{
    Error, ErrorKind, Job, Result,
    content::{Format, cursor::FileCursor, unreadable, unsupported},
    escape,
    units::{self, Size},
    workspace::stem_and_extension,
};

/// An archive is taken for a bomb if it expands past both of these.
const MOST_BYTES: u64 = 1_000_000_000;
const MOST_TIMES: u64 = 200;
/// The most that may lie between two members of a tar. Long names are read into memory.
const MOST_HEADERS: u64 = 4 * 1024 * 1024;
const LONGEST_LINK: u64 = 4096;

pub(crate) struct Archive<'a> {
    pub file: &'a File,
    /// A lone compressed file's member is named after it.
    pub name: &'a OsStr,
    pub format: Format,
    /// Zip files state times by the local clock.
    pub zone: &'a TimeZone,
    pub job: &'a Job,
}

/// The bytes of the member being visited.
pub(crate) struct Contents<'a> {
    /// Or why there are none to be had.
    reader: Result<&'a mut dyn Read>,
    size: u64,
    job: &'a Job,
}

impl Contents<'_> {
    /// Fails if the member is locked, or compressed in an unknown way.
    pub fn check(&self) -> Result<()> {
        self.reader.as_ref().map(drop).map_err(Error::clone)
    }

    /// Writes exactly as many bytes as the member states, or fails.
    pub fn copy_to(self, output: &mut dyn Write) -> io::Result<()> {
        let mut reader = self.reader?.take(self.size.saturating_add(1));
        let (mut buffer, mut copied) = ([0; 64 * 1024], 0);
        loop {
            let read = reader.read(&mut buffer).map_err(broken)?;
            copied += read as u64;
            match read {
                0 if copied == self.size => return Ok(()),
                1.. if copied <= self.size => output.write_all(&buffer[..read])?,
                _ => return Err(damaged("a file is not of the size that it states").into()),
            }
            self.job.advance(read as u64)?;
        }
    }
}

type Visit<'a> = &'a mut dyn FnMut(Member, Contents) -> Result<()>;

impl Archive<'_> {
    /// Visits each member. Since a compressed stream must be expanded to be passed over, it is
    /// refused as soon as it is known to be a bomb.
    pub fn scan(&self, visit: Visit) -> Result<()> {
        let bytes = FileCursor::at(self.file, 0);
        let allowance = Cell::new(MOST_HEADERS);
        match self.format {
            Format::Zip => self.scan_zip(BufReader::new(bytes), visit),
            Format::Tar => {
                let mut tar = tar::Archive::new(Metered::new(bytes, &allowance, self.job));
                self.scan_tar(tar.entries_with_seek().map_err(broken)?, &allowance, visit)?;
                // The crate takes the end of the file, or any place past it, for the end of the tar.
                match tar.into_inner().ran_dry {
                    true => Err(damaged("it is cut short")),
                    false => Ok(()),
                }
            }
            Format::Compressed(compression) => {
                let expanded = || compression.expand(BufReader::with_capacity(64 * 1024, bytes));
                let mut head = Vec::new();
                expanded().take(512).read_to_end(&mut head).map_err(broken)?;
                if Format::of(&head, "".as_ref()) != Format::Tar {
                    return self.scan_lone_file(expanded, visit);
                }
                let mut tar = tar::Archive::new(Metered::new(expanded(), &allowance, self.job));
                self.scan_tar(tar.entries().map_err(broken)?, &allowance, visit)?;
                // The checksum of it all comes last.
                io::copy(&mut tar.into_inner(), &mut io::sink()).map(drop).map_err(broken)
            }
            _ => Err(unsupported("the file is not a zip, tar, gzip, bzip2, xz or zstd archive")),
        }
    }

    /// Refuses to expand to `size` bytes if that makes this archive a bomb.
    pub fn check_expansion(&self, size: u64) -> Result<()> {
        if size <= MOST_BYTES {
            return Ok(());
        }
        let packed = self.file.metadata().map_err(unreadable)?.len();
        if size <= packed.saturating_mul(MOST_TIMES) {
            return Ok(());
        }
        let (packed, most) = (Size(packed), Size(MOST_BYTES));
        let message = format!(
            "the archive's {packed} would expand past both {most} and {MOST_TIMES} times its size"
        );
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    fn scan_zip(&self, bytes: impl Read + Seek, visit: Visit) -> Result<()> {
        let mut zip = ZipArchive::new(bytes).map_err(damaged)?;
        let repeats_names = zip.has_duplicate_names();
        for index in 0..zip.len() {
            self.job.check()?;
            let stored = zip.by_index_raw(index).map_err(damaged)?;
            let mut member = self.zip_member(&stored)?;
            let refusal = match stored.compression() {
                _ if stored.encrypted() => Some("the archive is locked with a password".into()),
                _ if repeats_names => Some("the archive holds two files of one name".into()),
                CompressionMethod::Stored
                | CompressionMethod::Deflated
                | CompressionMethod::Deflate64 => None,
                method => Some(format!("the archive's compression ({method}) is not supported")),
            };
            drop(stored);
            let mut opened = match refusal {
                Some(refusal) => Err(unsupported(refusal)),
                None => zip.by_index(index).map_err(damaged),
            };
            if let (MemberKind::Link(target), Ok(opened)) = (&mut member.kind, &mut opened) {
                opened.take(LONGEST_LINK).read_to_end(target).map_err(broken)?;
            }
            let reader = opened.as_mut().map(|opened| opened as _).map_err(|error| error.clone());
            let contents = Contents { reader, size: member.size, job: self.job };
            visit(member, contents)?;
        }
        Ok(())
    }

    fn zip_member(&self, stored: &ZipFile<impl Read>) -> Result<Member> {
        // Some Windows programs write backslashes, against the standard.
        let name = stored.name().map_err(damaged)?.replace('\\', "/");
        let kind = match name.ends_with('/') {
            true => MemberKind::Folder,
            false if stored.is_symlink() => MemberKind::Link(Vec::new()),
            false => MemberKind::File,
        };
        let exact = stored.extra_data_fields().find_map(|field| match field {
            ExtraField::ExtendedTimestamp(times) => {
                Timestamp::from_second(times.mod_time()?.into()).ok()
            }
            _ => None,
        });
        let by_local_clock = || {
            let time = stored.last_modified()?;
            let [month, day, hour, minute, second] =
                [time.month(), time.day(), time.hour(), time.minute(), time.second()]
                    .map(|n| n as i8);
            let time =
                civil::DateTime::new(time.year() as i16, month, day, hour, minute, second, 0);
            self.zone.to_timestamp(time.ok()?).ok()
        };
        let mode = stored.unix_mode().filter(|_| stored.system() == zip::System::Unix);
        Ok(Member {
            name: name.into(),
            size: if kind == MemberKind::File { stored.size() } else { 0 },
            kind,
            mode: mode.map(|mode| mode & 0o777).filter(|&mode| mode != 0),
            modified: exact.or_else(by_local_clock),
        })
    }

    fn scan_tar(
        &self,
        entries: tar::Entries<impl Read>,
        allowance: &Cell<u64>,
        visit: Visit,
    ) -> Result<()> {
        let mut expanded = 0_u64;
        for entry in entries {
            let mut entry = entry.map_err(broken)?;
            let (header, name) = (entry.header(), entry.path_bytes().into_owned());
            // The holes of a sparse file are not stored.
            let is_sparse = header.entry_type().is_gnu_sparse();
            let stored =
                if is_sparse { header.entry_size().map_err(broken)? } else { entry.size() };
            allowance.set(stored.saturating_add(MOST_HEADERS));
            expanded = expanded.saturating_add(stored).saturating_add(512);
            self.check_expansion(expanded)?;
            let target = || entry.link_name_bytes().unwrap_or_default().into_owned();
            let kind = match header.entry_type() {
                EntryType::XGlobalHeader => continue,
                EntryType::Directory => MemberKind::Folder,
                EntryType::Regular if name.ends_with(b"/") => MemberKind::Folder,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    MemberKind::File
                }
                EntryType::Symlink => MemberKind::Link(target()),
                EntryType::Link => MemberKind::HardLink(target()),
                _ => MemberKind::Special,
            };
            let size = if kind == MemberKind::File { entry.size() } else { 0 };
            let seconds = header.mtime().ok().and_then(|seconds| seconds.try_into().ok());
            let modified = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
            let mode = header.mode().ok().map(|mode| mode & 0o777);
            // Written out as it is stored, such a file would be its map and data without the holes.
            let mut notes = entry.pax_extensions().map_err(broken)?.into_iter().flatten().flatten();
            let reader = match notes.any(|note| note.key_bytes().starts_with(b"GNU.sparse.")) {
                true => Err(unsupported("sparse files in a pax archive are not supported")),
                false => Ok(&mut entry as _),
            };
            visit(
                Member { name, kind, size, mode, modified },
                Contents { reader, size, job: self.job },
            )?;
        }
        Ok(())
    }

    /// Its size is measured, since few state one and that of gzip wraps at 4 GB.
    fn scan_lone_file<R: Read>(&self, expanded: impl Fn() -> R, visit: Visit) -> Result<()> {
        let (mut reader, mut size) = (expanded(), 0);
        while let read @ 1.. =
            io::copy(&mut (&mut reader).take(1 << 24), &mut io::sink()).map_err(broken)?
        {
            size += read;
            self.check_expansion(size)?;
            self.job.check()?;
        }
        let name = stem_and_extension(self.name).0.to_vec();
        let member = Member { name, kind: MemberKind::File, size, mode: None, modified: None };
        visit(member, Contents { reader: Ok(&mut expanded()), size, job: self.job })
    }
}

/// A reader that stops when its allowance is used up, or its job is cancelled.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
    job: &'a Job,
    /// Whether more was asked of it than there is.
    ran_dry: bool,
}

impl<'a, R> Metered<'a, R> {
    fn new(inner: R, allowance: &'a Cell<u64>, job: &'a Job) -> Self {
        Self { inner, allowance, job, ran_dry: false }
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.job.check()?;
        let read = self.inner.read(buffer)?;
        self.ran_dry |= read == 0 && !buffer.is_empty();
        let left = self.allowance.get().checked_sub(read as u64);
        self.allowance.set(left.ok_or_else(|| damaged("a header is far too long"))?);
        Ok(read)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

fn broken(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(damaged)
}

fn damaged(cause: impl Display) -> Error {
    let cause = units::clip(&escape::line(&cause.to_string()), 200);
    unsupported(format!("the archive is broken ({cause})"))
}
