//! The file tools with no model: sort a folder by type, with a preview, and take it back.
//!
//! `cargo run --example tidy` works on a scratch folder of its own.
#![allow(clippy::print_stdout, reason = "an example shows its results")]

use std::{error::Error, fs, path::Path};

use fileagent::{
    Decision, Job, Proposal, Reversal,
    tools::{Settings, Toolkit},
};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let (root, job) = (scratch.path().join("downloads"), Job::default());
    fill(&root)?;
    let toolkit = Toolkit::new(&root, Settings::new(scratch.path().join("state")))?;
    toolkit.recover(&job)?;

    let approver = |proposal: &Proposal<'_>| {
        println!("Approving: {proposal}");
        Decision::Approved
    };
    let request = toolkit.begin("sort by type", &approver);
    let moved = toolkit.call(
        &request,
        "move_file",
        json!({"path": ".", "where": {}, "to": "{kind}/"}),
        &job,
    )?;
    assert_eq!(moved.data["count"], 3);
    assert!(root.join("image/cat.jpg").exists());

    println!("{}", toolkit.call(&request, "find_files", json!({"group_by": "folder"}), &job)?.text);
    println!(
        "{}",
        toolkit.reverse(&toolkit.begin("", &approver), Reversal::Undo(None), false, &job)?
    );
    assert!(root.join("cat.jpg").exists() && !root.join("image").exists());
    Ok(())
}

fn fill(folder: &Path) -> std::io::Result<()> {
    fs::create_dir(folder)?;
    ["cat.jpg", "dog.png", "lease.pdf"]
        .iter()
        .try_for_each(|name| fs::write(folder.join(name), name))
}

#[test]
fn it_sorts_and_undoes() {
    main().unwrap();
}
