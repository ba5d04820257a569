//! The text and details of each format, and what is said of a file that has none.

use super::{file_of, fixtures::*};
use crate::{
    ErrorKind, Job, Result,
    content::{Details, Documents, Format, cache::Cache},
    workspace::Stat,
};

fn documents() -> Documents {
    Documents::new(None, None, 1_000_000)
}

fn text(bytes: &[u8]) -> Result<Option<String>> {
    documents().text(&file_of(bytes), Format::of(bytes, "".as_ref()), &Job::default())
}

fn details(bytes: &[u8]) -> Details {
    documents().details(&file_of(bytes), &Job::default()).unwrap()
}

#[test]
fn each_format_gives_its_text_title_and_author() {
    let cases = [
        (pdf(&[&["a hyphen-", "ated word"], &["two"]], ""), "a hyphenated\nword\n\x0c\ntwo\n"),
        (docx(), "Acme & Co’s office\nboxed\na b\t\tc\na note\n"),
        (pptx(), "first\nsay hello\n\x0c\nmoved to the end\n"),
        (xlsx(), "# Rent\ndue\t\t2024-02-29\t2024-02-29T18:00:00\t12:00:00\n\t0.3\n"),
        (odt("<manifest/>"), "Terms\none two\nthree\n"),
        (epub(), "Once\nThe end.\n"),
        (HTML.into(), "Lease\nCafé opening hours\na\tb\nc\nx\n  y\n"),
        (eml(), "From: Ann\nSubject: Lease\n\nDüsseldorf\n\nAttachment: bill.pdf\nTotal 12\n"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(text(&bytes).unwrap().as_deref(), Some(expected));
        let Details { title, author, .. } = details(&bytes);
        assert_eq!(
            (title.as_deref(), author.as_deref()),
            (Some("Lease"), Some("Ann")),
            "{expected}"
        );
    }
    assert_eq!(details(&pptx()).pages, Some(2));
    assert_eq!(details(&xlsx()).sheets, Some(vec!["Rent".into()]));
}

#[test]
fn a_document_without_text_says_why() {
    let key = "0".repeat(64);
    let lock = format!("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{key}>/U<{key}>>>");
    let cases = [
        (pdf(&[&["secret"]], &lock), "password"),
        (ole("EncryptedPackage"), "password"),
        (odt("<manifest:encryption-data/>"), "password"),
        (pdf(&[&[], &[]], ""), "no text"),
        (ole("WordDocument"), "save it as .docx"),
        (b"%PDF-1.7\n1 0 obj<<".into(), "broken"),
        (docx()[..300].into(), "broken"),
    ];
    for (bytes, reason) in cases {
        let error = text(&bytes).unwrap_err();
        assert!(error.kind == ErrorKind::Unsupported && error.message.contains(reason), "{error}");
    }
}

#[test]
fn a_damaged_page_is_marked_and_costs_only_itself() {
    let damage = |pdf| {
        let pdf = String::from_utf8(pdf).unwrap();
        // The same length, so that the table of objects stays true.
        pdf.replacen("<</Length 36>>stream\nBT/F 12 Tf", "<</Length 26/Filter/No>>stream\n", 1)
    };
    let partly = text(damage(pdf(&[&["one"], &["two"]], "")).as_bytes()).unwrap().unwrap();
    assert!(partly.starts_with("(This page is damaged") && partly.ends_with("two\n"), "{partly}");
    assert!(text(damage(pdf(&[&["one"]], "")).as_bytes()).unwrap_err().message.contains("broken"));
}

#[test]
fn the_size_limit_is_for_documents_not_archives_or_photos() {
    let small = Documents::new(None, None, 10);
    let text = |bytes| small.text(&file_of(bytes), Format::Zip, &Job::default());
    assert_eq!(text(docx()).unwrap_err().kind, ErrorKind::TooLarge);
    assert_eq!(text(zip(&[("a.txt", "words")])), Ok(None));
    assert!(small.details(&file_of(jpeg()), &Job::default()).unwrap().taken.is_some());
}

#[test]
fn a_failing_disk_is_neither_damage_nor_an_absent_detail() {
    // Every read of a folder fails.
    let (file, job) = (std::fs::File::open("/").unwrap(), Job::default());
    for format in [Format::Zip, Format::Ole, Format::Binary] {
        assert_eq!(documents().details_as(&file, format, &job).unwrap_err().kind, ErrorKind::Io);
    }
}

#[test]
fn photos_and_music() {
    let photo = Details {
        taken: Some(jiff::civil::datetime(2021, 2, 3, 4, 5, 6, 0)),
        camera: Some("NIKON D70".into()),
        width: Some(3),
        height: Some(2),
        ..Details::of_format("image/jpeg")
    };
    assert_eq!(details(&jpeg()), photo);
    assert_eq!(details(&jpeg()[..30]).taken, None);
    let Details { artist, album, title, seconds, .. } = details(&wav());
    assert_eq!([artist, album, title].map(Option::unwrap), ["Ann", "Rooms", "Lease"]);
    assert_eq!(seconds, Some(1));
}

#[test]
fn a_document_rewritten_with_its_old_size_and_time_is_read_afresh() {
    use std::os::unix::fs::FileExt;

    let cache = tempfile::tempdir().unwrap();
    let documents = Documents::new(None, Some(cache.path().into()), 1_000_000);
    let file = file_of(pdf(&[&["old"]], ""));
    let read = || documents.excerpt(&file, "".as_ref(), 3, &Job::default()).unwrap().unwrap();
    let is_cached = || cache.path().join("text").exists();
    // A file is cached only once its time can no longer hide a write.
    assert!((0..1000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        read() == "old" && is_cached()
    }));
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(&pdf(&[&["new"]], ""), 0).unwrap();
    file.set_modified(modified).unwrap();
    assert_eq!(read(), "new");
    documents.forget_all().unwrap();
    assert!(!is_cached());
}

#[test]
fn what_is_cheap_to_make_again_is_not_cached() {
    let cache = tempfile::tempdir().unwrap();
    let documents = Documents::new(None, Some(cache.path().into()), 1_000_000);
    let files = [super::archives::gzip(&b"line\n".repeat(999)), HTML.into(), docx()].map(file_of);
    let is_settled = |file| Cache::is_settled(&Stat::of(file).unwrap());
    while !files.iter().all(is_settled) {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    for file in &files {
        documents.excerpt(file, "".as_ref(), 3, &Job::default()).unwrap().unwrap();
    }
    assert_eq!(std::fs::read_dir(cache.path().join("text")).unwrap().count(), 1);
}

#[test]
fn an_attachment_with_a_private_name_is_only_named() {
    let mail = "From: Ann\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nhi\n\
        --b\nContent-Type: text/plain\nContent-Disposition: attachment; filename=prod.env\n\nSECRET\n\
        --b\nContent-Type: text/plain; name=id_rsa\n\nSECRET\n--b--\n";
    let read = text(mail.as_bytes()).unwrap().unwrap();
    assert!(read.contains("prod.env") && !read.contains("SECRET"), "{read}");
}
