//! An edit changes the bytes that it was asked to, and no others.

use super::{file_of, fixtures, saved_forms};
use crate::{
    ErrorKind, Job, Result,
    content::{Edit, Editable, encode_for_append},
};

fn edit(bytes: &[u8], old: &str, new: &str, regex: bool) -> Result<Vec<u8>> {
    let edit = match regex {
        true => Edit::pattern(format!("(?m){old}").parse().unwrap(), new),
        false => Edit::literal(old, new).unwrap(),
    };
    Ok(edit.apply(&Editable::new(bytes)?, 1000)?.bytes)
}

#[test]
fn new_text_takes_the_files_encoding_and_line_ends() {
    let before = saved_forms("café=1\ncrème=2\n");
    let after = saved_forms("café=1\nthé=3\ncrème=4\n");
    let longer = saved_forms("café=1\ncrème=2\nthé\n");
    for ((before, after), longer) in before.into_iter().zip(after).zip(longer) {
        assert_eq!(edit(&before, "1\ncrème=2", "1\nthé=3\ncrème=4", false).unwrap(), after);
        assert_eq!(edit(&before, r"\n^(\w+)=2$", "\nthé=3\n${1}=4", true).unwrap(), after);
        let added = encode_for_append(&file_of(&before), "thé\n", &Job::default()).unwrap();
        assert_eq!([before, added].concat(), longer);
    }
}

#[test]
fn bytes_that_would_not_survive_a_round_trip_are_kept() {
    let cases: [(&[u8], &[u8]); 3] = [
        (b"x\r\nb\nc\r\nx\rd", b"y\r\nb\nc\r\ny\rd"),
        (b"\xef\xbb\xbf\xff x \xfe", b"\xef\xbb\xbf\xff y \xfe"),
        (b"\xff\xfe\x00\xd8 \0x\0!", b"\xff\xfe\x00\xd8 \0y\0!"),
    ];
    for (before, after) in cases {
        assert_eq!(edit(before, "x", "y", false).unwrap(), after);
    }
}

#[test]
fn half_of_a_wide_character_is_not_a_match() {
    // The second byte of 表 is that of a backslash.
    let saved = |text| encoding_rs::SHIFT_JIS.encode(text).0;
    let edited = edit(&saved("これは表示のテストです a\\b"), "\\", "/", false).unwrap();
    assert_eq!(edited, *saved("これは表示のテストです a/b"));
}

#[test]
fn patterns() {
    let edit = |text: &str, old, new, regex| {
        String::from_utf8(edit(text.as_bytes(), old, new, regex).unwrap()).unwrap()
    };
    assert_eq!(edit("a\nb\n", "^", "> ", true), "> a\n> b\n");
    assert_eq!(edit("a.c abc", "a.c", "$0", false), "$0 abc");
    assert_eq!(edit("cafe\u{301} noir", "café noir", "thé", false), "thé");
}

#[test]
fn refusals() {
    let lacking = edit(b"caf\xe9 cr\xe8me", "caf", "語", false).unwrap_err();
    assert!(
        lacking.message.contains("windows-1252") && lacking.message.contains('語'),
        "{lacking}"
    );
    assert_eq!(
        edit(&fixtures::pdf(&[&["x"]], ""), "x", "y", false).unwrap_err().kind,
        ErrorKind::Unsupported
    );
    assert_eq!(edit(b"xx", "x", &"y".repeat(600), false).unwrap_err().kind, ErrorKind::TooLarge);
}
