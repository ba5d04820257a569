//! Documents through the real worker process and the real cache.

use std::{
    io::{Cursor, Write},
    path::PathBuf,
};

use serde_json::json;

use crate::sandbox::Sandbox;

fn odt(content: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in
        [("mimetype", "application/vnd.oasis.opendocument.text"), ("content.xml", content)]
    {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The files in the user's home that hold `words`.
fn copies(sandbox: &Sandbox, words: &str) -> Vec<PathBuf> {
    let paths =
        walkdir::WalkDir::new(&sandbox.home).into_iter().map(|entry| entry.unwrap().into_path());
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, words.as_bytes()).is_some();
    paths.filter(|path| std::fs::read(path).is_ok_and(holds)).collect()
}

#[test]
fn a_broken_document_costs_one_line_of_a_search() {
    let sandbox = Sandbox::with(&[("cut.pdf", "%PDF-1.7\n1 0 obj<<"), ("plain.pdf", "Acme")]);
    (0..9).for_each(|n| sandbox.put(&format!("{n}.odt"), odt("<p>Invoice from Acme</p>")));
    let reply = sandbox.tool("search_text", json!({"pattern": "acme"}));
    assert_eq!([&reply["data"]["files"], &reply["data"]["unreadable_files"]], [10, 1]);
    assert!(reply["text"].as_str().unwrap().contains("cut.pdf: the document is broken"));
}

#[test]
fn cached_text_does_not_outlive_the_trash() {
    let sandbox = Sandbox::with(&[]);
    sandbox.put("will.odt", odt("<p>all to <span>the</span> cat</p>"));
    // A file is not cached while it is so new that its time could hide another write.
    let is_cached = (0..1000).any(|_| {
        assert_eq!(
            sandbox.tool("read_file", json!({"path": "will.odt"}))["text"],
            "all to the cat"
        );
        !copies(&sandbox, "all to the cat").is_empty()
    });
    assert!(is_cached);
    sandbox.tool("delete_file", json!({"path": "will.odt", "confirm": true}));
    sandbox.run(&["trash", "empty", "--yes"]).expect(0, "");
    assert_eq!(copies(&sandbox, "all to the cat"), Vec::<PathBuf>::new());
}

#[test]
fn an_edit_shows_its_diff_and_waits_for_approval() {
    let sandbox = Sandbox::with(&[("a.ini", "x=1\r\ny=2\r\n")]);
    let before = sandbox.state();
    sandbox
        .run(&["tool", "edit_file", r#"{"path": "a.ini", "old": "y=2", "new": "y=3"}"#])
        .expect(3, "+y=3");
    assert_eq!(sandbox.state(), before);
}

#[test]
fn the_worker_refuses_to_run_by_hand() {
    Sandbox::with(&[]).run(&["document-worker"]).expect(1, "");
}
