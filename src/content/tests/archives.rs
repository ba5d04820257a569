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

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// What `printf one | xz` and its like write.
pub(super) const COMPRESSED: [&[u8]; 4] = [
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xcfK\x05\0\xf1\x86lz\x03\0\0\0",
    b"BZh91AY\x26SY\xbbp\x1b\x10\0\0\x01\x01\0\x02\x01\xa0\0\x21\x98\x19\x81aw\x24S\x85\x09\
    \x0b\xb7\x01\xb1\0",
    b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4F\x02\0\x21\x01\x16\0\0\0t\x2f\xe5\xa3\x01\0\x02one\0\0\
    \x7e\xe5\x10\xc5\xd5jl\x9a\0\x01\x1b\x03\x0b\x2f\xb9\x10\x1f\xb6\xf3\x7d\x01\0\0\0\0\x04\
    YZ",
    b"\x28\xb5\x2f\xfd\x04X\x19\0\0one\xf6\xa1\x08\x24",
];

#[test]
fn a_compressed_file_is_all_of_its_streams() {
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0..";
    let [.., zstd] = COMPRESSED;
    let padded = COMPRESSED.map(|stream| [stream, stream, &[0; 1001]].concat());
    for bytes in padded.into_iter().chain([[skippable, zstd, skippable, zstd].concat()]) {
        assert_eq!(unpack(&bytes).unwrap()[0].1, b"oneone", "{}", bytes.escape_ascii());
    }
}

#[test]
fn no_change_to_a_compressed_file_gives_other_bytes() {
    for stream in COMPRESSED {
        for at in 0..stream.len() {
            let mut flipped = stream.to_vec();
            flipped[at] ^= 4;
            assert!(unpack(&flipped).ok().is_none_or(|members| members[0].1 == b"one"));
            assert!(unpack(&stream[..at]).is_err(), "{}", stream[..at].escape_ascii());
        }
    }
}

#[test]
fn a_tar_that_is_cut_between_members_is_broken() {
    assert!(unpack(&packed(Packing::Tar)[..1024]).unwrap_err().message.contains("cut short"));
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

#[test]
fn deflate64_is_read_since_windows_packs_large_files_with_it() {
    let zip =
        b"PK\x03\x04\x15\0\0\0\x09\0\x40\x88\x22\x5e\xbe\x05\x60\x98\x15\0\0\0\xc8\0\0\0\x01\0\
        \0\0a\xdd\xc3\x31\x0d\0\0\0\xc2\x30\x2b\x98\xe3\x05\xff\xdf\x7c\xacI\xbf\xc6\x10PK\
        \x01\x02\x3f\x03\x15\0\0\0\x09\0\x40\x88\x22\x5e\xbe\x05\x60\x98\x15\0\0\0\xc8\0\0\0\
        \x01\0\x24\0\0\0\0\0\0\0\x20\x80\xa4\x81\0\0\0\0a\x0a\0\x20\0\0\0\0\0\x01\0\x18\0\
        \x8d\x2cR\xfa\xda\x9a\xdd\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0PK\x05\x06\0\0\0\0\x01\
        \0\x01\0S\0\0\0\x34\0\0\0\0\0";
    assert_eq!(unpack(zip).unwrap()[0].1, b"one ".repeat(50));
}
