use serde_json::json;

use super::Scratch;
use crate::{ErrorKind, content::tests::fixtures};

#[test]
fn read_file_says_what_it_left_out_and_how_to_get_it() {
    let long = "x".repeat(9000) + "end";
    let scratch =
        Scratch::with(&[("a", b"one\ntwo\nthree\n"), ("empty", b""), ("long", long.as_bytes())]);
    let cases = [
        (json!({"path": "a", "limit": 0}), "one\ntwo\nthree"),
        (
            json!({"path": "a", "limit": 2}),
            "one\ntwo\n[Lines 1 to 2 of 3; offset 3 goes on from here.]",
        ),
        (json!({"path": "a", "tail": 1}), "three\n[Line 3 of 3.]"),
        (json!({"path": "a", "offset": u64::MAX}), "[Nothing is there; the file has 3 lines.]"),
        (
            json!({"path": "a", "encoding": "base64", "offset": 5, "limit": 3}),
            "dHdv\n[3 bytes of 14; offset 8 goes on from here.]",
        ),
        (json!({"path": "empty"}), "[The file is empty.]"),
        (json!({"path": "long", "column": 9000}), "xend\n[Part of line 1 of 1.]"),
    ];
    for (arguments, expected) in cases {
        assert_eq!(scratch.text("read_file", arguments), expected);
    }
    let first = scratch.call("read_file", json!({"path": "long"})).unwrap();
    assert!(
        first.text.ends_with(&format!("column {} goes on from here.]", first.data["next_column"]))
    );
}

#[test]
fn read_file_by_format() {
    let scratch = Scratch::with(&[
        ("a.pdf", &fixtures::pdf(&[&["one"], &["two"]], "")),
        ("a.html", b"<p>a &lt; b</p>"),
        ("a.zip", &fixtures::zip(&[("a\n.txt", "12"), ("b", "")])),
        ("a.jpg", &fixtures::jpeg()),
        ("unmarked", b"h\0i\0"),
    ]);
    let read = |path, encoding: &str| {
        scratch.text("read_file", json!({"path": path, "encoding": encoding}))
    };
    assert_eq!(read("a.pdf", "utf-8"), "one\n--- page 2 ---\ntwo");
    assert!(read("a.html", "").starts_with("a < b\n"));
    assert_eq!(read("a.html", "UTF_8"), "<p>a &lt; b</p>");
    assert_eq!(
        read("a.zip", ""),
        "An archive of 2 entries, 2 B unpacked:\n      2 B  a\\n.txt\n      0 B  b"
    );
    assert_eq!(read("unmarked", "utf-16le"), "hi");
    assert!(scratch.refusal("read_file", json!({"path": "a.jpg"})).message.contains("base64"));
    assert!(
        scratch
            .refusal("read_file", json!({"path": "a.html", "encoding": "ebcdic"}))
            .message
            .contains("gbk")
    );
}

#[test]
fn file_info_gives_what_it_can() {
    let scratch = Scratch::with(&[
        ("d/a.txt", b"two words\nend"),
        ("d/s/p.jpg", &fixtures::jpeg()),
        ("locked.xlsx", &fixtures::ole("EncryptedPackage")),
        (".env", b"KEY=secret"),
    ]);
    let info = |path| scratch.call("file_info", json!({"path": path})).unwrap();
    assert_eq!([&info("d/a.txt").data["lines"], &info("d/a.txt").data["words"]], [2, 3]);
    assert_eq!(info("d/s/p.jpg").data["taken"], "2021-02-03T04:05:06");
    assert_eq!(info("d").data["size"], 13 + fixtures::jpeg().len());
    assert!(info("locked.xlsx").text.contains("password"));
    let private = info(".env");
    assert!(private.data["size"] == 10 && !private.data.contains_key("words"), "{private:?}");
}

#[test]
fn search_lists_every_file_first_and_owns_up_to_what_it_could_not_read() {
    let scratch = Scratch::with(&[
        ("a", "acme\n".repeat(999).as_bytes()),
        ("b.docx", &fixtures::docx()),
        ("scan.pdf", &fixtures::pdf(&[&[]], "")),
        ("p.jpg", &fixtures::jpeg()),
        (".env", b"acme"),
    ]);
    let found = scratch.call("search_text", json!({"pattern": "acme", "limit": 3})).unwrap();
    let start = "1,000 matching lines in 2 files:\na:1: acme\na:2: acme\nb.docx:1: Acme & Co’s office\n… and 997 more";
    assert!(found.text.starts_with(start) && found.text.contains("scan.pdf"), "{}", found.text);
    assert_eq!(
        ["unreadable_files", "private_files", "binary_files"].map(|key| &found.data[key]),
        [1, 1, 1]
    );
    let crowded = scratch.text("search_text", json!({"pattern": "acme", "limit": 5000}));
    assert!(crowded.contains("b.docx:1") && crowded.contains("scan.pdf"), "{crowded}");
    assert_eq!(
        scratch.refusal("search_text", json!({"pattern": "a", "path": ".env"})).kind,
        ErrorKind::Private
    );
}

#[test]
fn comparing_files() {
    let scratch = Scratch::with(&[
        ("unix", b"a\nb\n"),
        ("windows", b"\xef\xbb\xbfa\r\nb"),
        ("old.pdf", &fixtures::pdf(&[&["rent 900"]], "")),
        ("new.pdf", &fixtures::pdf(&[&["rent 950"]], "")),
        ("x", b"\0ab"),
        ("y", b"\0ac"),
    ]);
    let cases = [
        ("unix", "windows", "same text"),
        ("old.pdf", "new.pdf", "-rent 900\n+rent 950"),
        ("x", "y", "byte 3"),
    ];
    for (left, right, expected) in cases {
        let output = scratch.call("compare_paths", json!({"left": left, "right": right})).unwrap();
        assert!(output.data["same"] == false && output.text.contains(expected), "{}", output.text);
    }
}

#[test]
fn comparing_folders() {
    let scratch = Scratch::with(&[
        ("l/same", b"1"),
        ("r/same", b"1"),
        ("l/edited", b"1"),
        ("r/edited", b"2"),
        ("l/old/a", b""),
        ("r/new", b""),
        ("p/.env", b"1"),
        ("q/.env", b"1"),
        ("s/in/deep/same", b"1"),
        ("t/in/deep/same", b"1"),
        ("s/in/kind", b"1"),
        ("t/in/kind/inside", b"1"),
        ("t/in/deep/extra", b""),
    ]);
    let compare =
        |left, right| scratch.call("compare_paths", json!({"left": left, "right": right})).unwrap();
    let expected = "l and r differ: 1 different, 1 only in l, 1 only in r, 1 identical file.\n\
        different: edited\nonly in r: new\nonly in l: old/";
    assert_eq!(compare("l", "r").text, expected);
    let nested = compare("s", "t").text;
    assert!(nested.ends_with("file.\nonly in t: in/deep/extra\ndifferent: in/kind"), "{nested}");
    let unknown = compare("p", "q");
    assert!(unknown.text.ends_with("private or disallowed file: p/.env."), "{}", unknown.text);
    assert!(unknown.data["same"] == false && unknown.text.contains("not be compared in full"));
}
