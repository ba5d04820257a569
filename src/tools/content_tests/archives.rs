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

#[test]
fn a_taken_name_is_settled_as_for_a_move_and_can_be_undone() {
    let archive = tar(&[("a.txt", Regular, "new"), ("b.txt", Link, "a.txt")]);
    let scratch = Scratch::with(&[("t", &archive), ("x/a.txt", b"old")]);
    let arguments = |way| json!({"path": "t", "to": "x", "on_conflict": way});
    assert!(scratch.refusal("extract_archive", arguments("fail")).message.contains("on_conflict"));
    for (way, expected) in [
        ("skip", &[("a.txt", "old"), ("b.txt", "new")][..]),
        ("replace", &[("a.txt", "new"), ("b.txt", "new")]),
        ("rename", &[("a.txt", "old"), ("a (2).txt", "new"), ("b.txt", "new")]),
    ] {
        scratch.text("extract_archive", arguments(way));
        assert_eq!(fs::read_dir(scratch.root.join("x")).unwrap().count(), expected.len());
        for (name, text) in expected {
            assert_eq!(scratch.read(&format!("x/{name}")), text.as_bytes(), "{way}");
        }
        scratch.text("undo_change", json!({}));
        assert_eq!(scratch.read("x/a.txt"), b"old");
    }
}

#[test]
fn no_conflict_costs_a_folder_a_private_file_or_the_archive() {
    let scratch = Scratch::with(&[
        ("folder", &tar(&[("d", Regular, "")])),
        ("itself", &tar(&[("itself", Regular, "")])),
        ("secret", &tar(&[(".netrc", Regular, "new")])),
        ("d/kept", b""),
        (".netrc", b"old"),
    ]);
    for (path, way) in
        [("folder", "replace"), ("itself", "replace"), ("secret", "replace"), ("secret", "rename")]
    {
        scratch.refusal("extract_archive", json!({"path": path, "to": ".", "on_conflict": way}));
    }
    assert_eq!(scratch.read(".netrc"), b"old");
}

#[test]
fn only_the_entries_asked_for_come_out() {
    let entries =
        [("p/a.txt", Regular, "1"), ("p/docs/b.md", Regular, "2"), ("p/c.md", Link, "p/a.txt")];
    let scratch = Scratch::with(&[("t", &tar(&entries))]);
    let arguments = |to, only: &[&str]| json!({"path": "t", "to": to, "only": only});
    let count = |to, only| {
        scratch.call("extract_archive", arguments(to, only)).unwrap().data["count"].clone()
    };
    assert_eq!([count("x", &["*.MD"]), count("y", &["p/docs/"]), count("z", &["q"])], [2, 1, 0]);
    assert_eq!([scratch.read("x/p/c.md"), scratch.read("y/p/docs/b.md")], [b"1", b"2"]);
    scratch.refusal("extract_archive", arguments("z", &[]));
}

#[test]
fn a_file_in_an_archive_reads_as_it_would_outside() {
    let zip = fixtures::zip(&[("d/e\u{301}.txt", &b"1\n2\n"[..]), ("w.docx", &fixtures::docx())]);
    let twice = tar(&[("./a", Regular, "first"), ("./a", Regular, "last")]);
    let scratch = Scratch::with(&[("in/z.zip", &zip), ("t", &twice), ("plain", b"words")]);
    assert!(
        scratch
            .text("read_file", json!({"path": "in/z.zip/d/é.txt", "tail": 1}))
            .starts_with("2\n")
    );
    assert!(scratch.text("read_file", json!({"path": "in/z.zip/w.docx"})).starts_with("Acme"));
    assert_eq!(scratch.text("read_file", json!({"path": "t/a"})), "last");
    assert_eq!(scratch.refusal("read_file", json!({"path": "t/b"})).kind, ErrorKind::NotFound);
    assert_eq!(scratch.refusal("read_file", json!({"path": "plain/a"})).kind, ErrorKind::Conflict);
}

#[test]
fn what_is_private_stays_so_in_an_archive() {
    let secrets = ["p/.env", "p/.git/config", "tax/2024", "root/tax/2024"];
    let entries = secrets.map(|name| (name, Regular, "SECRET"));
    let archive = tar(&[&entries[..], &[("hard", Link, "p/.env")]].concat());
    let scratch = Scratch::keeping_private(&["tax/**"], &[("t", &archive), (".env.xz", b"")]);
    for path in secrets.map(|name| format!("t/{name}")).into_iter().chain([".env.xz".into()]) {
        assert_eq!(scratch.refusal("read_file", json!({"path": path})).kind, ErrorKind::Private);
    }
    scratch.refusal("read_file", json!({"path": "t/hard"}));
    let bytes = json!({"path": "t", "encoding": "base64"});
    assert_eq!(scratch.refusal("read_file", bytes).kind, ErrorKind::Private);
    let reply = scratch.text("extract_archive", json!({"path": "t", "to": "x"}));
    assert!(reply.contains("Left out 2") && !scratch.root.join("x/tax").exists(), "{reply}");
}

#[test]
fn what_a_closed_folder_hid_from_others_stays_hidden() {
    let scratch = Scratch::with(&[("closed/d/a", b"")]);
    for (path, mode) in [("closed", 0o700), ("closed/d", 0o755), ("closed/d/a", 0o644)] {
        fs::set_permissions(scratch.root.join(path), PermissionsExt::from_mode(mode)).unwrap();
    }
    scratch.text("create_archive", json!({"path": "closed/d", "to": "d.zip"}));
    assert_eq!(fs::metadata(scratch.root.join("d.zip")).unwrap().mode() & 0o077, 0);
}
