//! Writing an archive, one member at a time.

use std::{
    ffi::OsStr,
    io::{self, BufWriter, Read, Seek, Write},
    os::unix::ffi::OsStrExt,
};

use flate2::{Compression, write::GzEncoder};
use jiff::tz::TimeZone;
use tar::EntryType;
use zip::{CompressionMethod, ZipWriter, write::FullFileOptions};

use super::{Member, MemberKind, shown};
use crate::{Error, Result, content::unsupported};

/// The kinds of archive that can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Zip,
    Tar,
    TarGz,
}

impl Packing {
    /// The kind that a file called `name` should be.
    pub fn for_name(name: &OsStr) -> Option<Self> {
        let name = name.as_bytes().to_ascii_lowercase();
        let endings = [
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
        ];
        let found = endings.into_iter().find(|(ending, _)| name.ends_with(ending.as_bytes()));
        found.map(|(_, packing)| packing)
    }

    /// Fails if `member` would not come out of such an archive as it went in.
    pub fn check(self, member: &Member) -> Result<()> {
        let fits = |name: &[u8]| str::from_utf8(name).is_ok_and(|name| !name.contains('\\'));
        let target_fits =
            !matches!(&member.kind, MemberKind::Link(target) if str::from_utf8(target).is_err());
        if self != Self::Zip || (fits(&member.name) && target_fits) {
            return Ok(());
        }
        Err(unsupported(format!("a zip file cannot hold the name {}", shown(&member.name)))
            .hint("make a .tar.gz instead"))
    }
}

pub(crate) enum Writer<W: Write + Seek> {
    Zip(Box<ZipWriter<BufWriter<W>>>, TimeZone),
    Tar(tar::Builder<BufWriter<W>>),
    TarGz(Box<tar::Builder<GzEncoder<W>>>),
}

impl<W: Write + Seek> Writer<W> {
    /// `zone` is for zip files, which state times by the local clock.
    pub fn new(packing: Packing, output: W, zone: &TimeZone) -> Self {
        let buffered = |output| BufWriter::with_capacity(64 * 1024, output);
        match packing {
            Packing::Zip => Self::Zip(ZipWriter::new(buffered(output)).into(), zone.clone()),
            Packing::Tar => Self::Tar(tar::Builder::new(buffered(output))),
            Packing::TarGz => Self::TarGz(
                tar::Builder::new(GzEncoder::new(output, Compression::default())).into(),
            ),
        }
    }

    /// `contents` must give exactly the member's size. Bytes that are `compressed` already are
    /// stored as they are where the format allows, which is many times faster.
    pub fn add(
        &mut self,
        member: &Member,
        contents: &mut dyn Read,
        compressed: bool,
    ) -> io::Result<()> {
        match self {
            Self::Zip(zip, zone) => add_to_zip(zip, member, contents, compressed, zone),
            Self::Tar(tar) => add_to_tar(tar, member, contents),
            Self::TarGz(tar) => add_to_tar(tar, member, contents),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Zip(zip, _) => zip.finish()?.flush(),
            Self::Tar(tar) => tar.into_inner()?.flush(),
            Self::TarGz(tar) => tar.into_inner()?.finish()?.flush(),
        }
    }
}

fn add_to_zip(
    zip: &mut ZipWriter<impl Write + Seek>,
    member: &Member,
    contents: &mut dyn Read,
    compressed: bool,
    zone: &TimeZone,
) -> io::Result<()> {
    let modified = member.modified.unwrap_or_default();
    let time = zone.to_datetime(modified);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|n| n as u8);
    let time =
        zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second);
    let mut options = FullFileOptions::default()
        .compression_method(if compressed {
            CompressionMethod::Stored
        } else {
            CompressionMethod::Deflated
        })
        .last_modified_time(time.unwrap_or_default())
        .unix_permissions(member.mode.unwrap_or(0o644))
        // With a margin, since deflate makes some data larger.
        .large_file(member.size > 4_000_000_000);
    if let Ok(seconds) = modified.as_second().try_into() {
        options = options.with_extended_timestamp(Some(seconds), None, None)?;
    }
    let name = String::from_utf8_lossy(&member.name);
    match &member.kind {
        MemberKind::Folder => zip.add_directory(name, options)?,
        MemberKind::Link(target) => {
            zip.add_symlink(name, String::from_utf8_lossy(target), options)?
        }
        MemberKind::File => {
            zip.start_file(name, options)?;
            io::copy(&mut io::BufReader::with_capacity(64 * 1024, contents), zip)?;
        }
        MemberKind::HardLink(_) | MemberKind::Special => return Err(not_stored().into()),
    }
    Ok(())
}

fn add_to_tar(
    tar: &mut tar::Builder<impl Write>,
    member: &Member,
    contents: &mut dyn Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(member.size);
    header.set_mode(member.mode.unwrap_or(0o644));
    header.set_mtime(member.modified.unwrap_or_default().as_second().max(0) as u64);
    header.set_uid(0);
    header.set_gid(0);
    let name = OsStr::from_bytes(&member.name);
    match &member.kind {
        MemberKind::File => header.set_entry_type(EntryType::Regular),
        MemberKind::Folder => header.set_entry_type(EntryType::Directory),
        MemberKind::Link(target) => {
            header.set_entry_type(EntryType::Symlink);
            // The crate tidies a target unless it is set literally, which takes only a short one.
            if header.set_link_name_literal(target).is_err() {
                return tar.append_link(&mut header, name, OsStr::from_bytes(target));
            }
        }
        MemberKind::HardLink(_) | MemberKind::Special => return Err(not_stored().into()),
    }
    tar.append_data(&mut header, name, contents)
}

fn not_stored() -> Error {
    unsupported("only files, folders and symbolic links are put in an archive")
}
