//! What goes into an archive comes out, and what is damaged or a bomb is refused.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use jiff::{Timestamp, tz::TimeZone};

use super::file_of;
use crate::{
    Error, ErrorKind, Job, Result,
    content::{
        Format,
        archive::{Archive, Member, MemberKind, Packing, Writer},
    },
};

pub(super) const PACKINGS: [Packing; 3] = [Packing::Zip, Packing::Tar, Packing::TarGz];

fn members() -> Vec<(Member, Vec<u8>)> {
    let member = |name: &str, kind, contents: &[u8]| {
        let (size, modified) = (contents.len() as u64, Timestamp::from_second(1_600_000_001).ok());
        (Member { name: name.into(), kind, size, mode: Some(0o750), modified }, contents.into())
    };
    vec![
        member("d/", MemberKind::Folder, b""),
        member("d/link", MemberKind::Link(b"./x//y".into()), b""),
        member(&format!("d/{}", "é".repeat(100)), MemberKind::File, &b"words ".repeat(500)),
    ]
}

pub(super) fn packed(packing: Packing) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = Writer::new(packing, &mut bytes, &TimeZone::UTC);
    for (member, contents) in members() {
        writer.add(&member, &mut &contents[..], false).unwrap();
    }
    writer.finish().unwrap();
    bytes.into_inner()
}

pub(super) fn unpack(bytes: &[u8]) -> Result<Vec<(Member, Vec<u8>)>> {
    let (file, name, job) = (file_of(bytes), "log.txt.gz".as_ref(), Job::default());
    let archive = Archive {
        file: &file,
        name,
        format: Format::of(bytes, name),
        zone: &TimeZone::UTC,
        job: &job,
    };
    let mut members = Vec::new();
    archive.scan(&mut |member, contents| {
        let mut bytes = Vec::new();
        if member.kind == MemberKind::File {
            archive.check_expansion(member.size)?;
            contents.copy_to(&mut bytes).map_err(|error| Error::io("a member", error))?;
        }
        members.push((member, bytes));
        Ok(())
    })?;
    Ok(members)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn round_trip() {
    for packing in PACKINGS {
        assert_eq!(unpack(&packed(packing)).unwrap(), members(), "{packing:?}");
    }
    let (lone, contents) = unpack(&gzip(b"one file")).unwrap().remove(0);
    assert_eq!((&lone.name[..], &contents[..]), (&b"log.txt"[..], &b"one file"[..]));
}

#[test]
fn damage_is_never_passed_on_as_content() {
    for packing in PACKINGS {
        let whole = packed(packing);
        let error = unpack(&whole[..whole.len() * 2 / 3]).unwrap_err();
        assert!(error.message.contains("broken"), "{packing:?}: {error}");
    }
    let mut wrong_sum = packed(Packing::TarGz);
    *wrong_sum.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(unpack(&wrong_sum).unwrap_err().message.contains("broken"));
}

#[test]
fn bombs_are_refused_before_they_are_expanded() {
    let header = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let vast_file = gzip(&header(tar::EntryType::Regular, 5_000_000_000));
    assert_eq!(unpack(&vast_file).unwrap_err().kind, ErrorKind::TooLarge);
    let vast_name =
        gzip(&[header(tar::EntryType::GNULongName, 1 << 30), vec![b'a'; 5 << 20]].concat());
    assert!(unpack(&vast_name).unwrap_err().message.contains("far too long"));
}
