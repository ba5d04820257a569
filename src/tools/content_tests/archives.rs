use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
};

use serde_json::json;
use tar::EntryType::{self, Fifo, Link, Regular, Symlink};

use super::Scratch;
use crate::{ErrorKind, content::tests::fixtures};

/// A tar of entries with any name at all. The last field is a file's contents or a link's target.
fn tar(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(name, kind, value) in entries {
        let (contents, target) = if kind == Regular { (value, "") } else { ("", value) };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(contents.len() as u64);
        header.set_mode(0o4777);
        header.set_cksum();
        tar.append(&header, contents.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn a_folder_comes_back_as_it_was_without_its_private_files() {
    for archive in ["d.zip", "d.tar", "d.tgz"] {
        let scratch = Scratch::with(&[
            ("top/d/run", b"x"),
            ("top/d/.git/HEAD", b"h"),
            ("top/d/.ssh/key", b"secret"),
        ]);
        let folder = scratch.root.join("top/d");
        fs::set_permissions(folder.join("run"), PermissionsExt::from_mode(0o750)).unwrap();
        fs::File::open(folder.join("run")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        fs::create_dir(folder.join("empty")).unwrap();
        symlink("run", folder.join("link")).unwrap();

        assert!(
            scratch
                .text("create_archive", json!({"path": "top/d", "to": archive}))
                .contains("top/d/.ssh")
        );
        assert_eq!(fs::metadata(scratch.root.join(archive)).unwrap().mode() & 0o077, 0);
        scratch.text("extract_archive", json!({"path": archive, "to": "x"}));
        let (copy, file) =
            (scratch.root.join("x/d"), fs::metadata(scratch.root.join("x/d/run")).unwrap());
        assert_eq!((file.mode() & 0o7777, file.mtime()), (0o750, 0), "{archive}");
        assert_eq!(
            (scratch.read("x/d/link"), scratch.read("x/d/.git/HEAD")),
            (b"x".into(), b"h".into())
        );
        assert!(
            copy.join("empty").is_dir()
                && copy.join("link").is_symlink()
                && !copy.join(".ssh").exists()
        );
        scratch.refusal("extract_archive", json!({"path": archive, "to": "x"}));
        assert_eq!(
            scratch.refusal("create_archive", json!({"path": "x", "to": archive})).kind,
            ErrorKind::Exists
        );
    }
}

#[test]
fn only_the_matches_are_packed() {
    let scratch = Scratch::with(&[("d/s/a.log", b"1"), ("d/b.txt", b"2")]);
    let pack = |glob| {
        scratch
            .call("create_archive", json!({"path": "d", "to": "out/", "where": {"glob": [glob]}}))
    };
    assert_eq!(pack("*.none").unwrap().data["count"], 0);
    pack("*.log").unwrap();
    assert!(
        scratch
            .text("read_file", json!({"path": "out/d.zip"}))
            .ends_with("1 B unpacked:\n      1 B  d/s/a.log")
    );
}

#[test]
fn nothing_lands_outside() {
    let archives = [
        fixtures::zip(&[("ok", ""), ("../out", "")]),
        fixtures::zip(&[("..\\out", "")]),
        tar(&[("/out", Regular, "")]),
        tar(&[("door", Symlink, ".."), ("door/out", Regular, "")]),
        tar(&[(".fileagent-trash/out", Regular, "")]),
    ];
    for archive in archives {
        let scratch = Scratch::with(&[("a", &archive)]);
        assert_eq!(
            scratch.refusal("extract_archive", json!({"path": "a", "to": "x"})).kind,
            ErrorKind::OutsideRoot
        );
    }
    let scratch = Scratch::with(&[
        ("a", &tar(&[("door/out", Regular, "")])),
        ("h", &tar(&[("h", Link, "../a")])),
    ]);
    symlink("..", scratch.root.join("door")).unwrap();
    scratch.refusal("extract_archive", json!({"path": "a", "to": "."}));
    scratch.refusal("extract_archive", json!({"path": "h", "to": "x"}));
    assert!(!scratch.root.join("../out").exists());
}

#[test]
fn links_and_special_files() {
    let entries = [
        ("./f", Regular, "bytes"),
        ("s/hard", Link, "./f"),
        ("s/near", Symlink, "../f"),
        ("far", Symlink, "s/near/../.."),
        ("pipe", Fifo, ""),
    ];
    let scratch = Scratch::with(&[("a", &tar(&entries))]);
    let output = scratch.call("extract_archive", json!({"path": "a", "to": "x"})).unwrap();
    assert!(output.text.contains("Left out 2 entries: far"), "{}", output.text);
    assert_eq!([scratch.read("x/s/hard"), scratch.read("x/s/near")], [b"bytes"; 2]);
    assert_eq!(fs::metadata(scratch.root.join("x/f")).unwrap().mode() & 0o7777, 0o755);
}

#[test]
fn damage_that_shows_only_while_unpacking_leaves_nothing() {
    let whole = tar(&[("a", Regular, "1"), ("b", Regular, &"2".repeat(2000))]);
    let scratch = Scratch::with(&[("cut.tar", &whole[..2000])]);
    assert!(
        scratch
            .refusal("extract_archive", json!({"path": "cut.tar", "to": "x"}))
            .message
            .contains("broken")
    );
}
