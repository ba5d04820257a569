//! Real file systems that are full, foreign or deaf to case, and a user who is not root.
//!
//! These mount things, so they need root, and exfat-fuse and exfatprogs. `.ci/run` runs them.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, finish};

fn shell(script: &str, folder: &Path) {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

struct Mount(PathBuf);

impl Mount {
    /// `script` mounts something on `$at`.
    fn new(sandbox: &Sandbox, at: &Path, script: &str) -> Self {
        fs::create_dir_all(at).unwrap();
        shell(&format!("at='{}'; {script}", at.display()), sandbox.home.parent().unwrap());
        Self(at.to_owned())
    }

    fn tiny(sandbox: &Sandbox, at: &Path) -> Self {
        Self::new(sandbox, at, "mount -t tmpfs -o size=1m none $at")
    }

    /// Ignores case, has no modes or links, and rejects the rename that cannot replace.
    fn exfat(sandbox: &Sandbox, at: &Path) -> Self {
        Self::new(
            sandbox,
            at,
            "truncate -s 16M disk; mkfs.exfat disk; loop=$(losetup -f --show disk); mount.exfat-fuse $loop $at; losetup -d $loop",
        )
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        shell(&format!("umount -l '{}'", self.0.display()), Path::new("/"));
    }
}

#[track_caller]
fn undoable(sandbox: &Sandbox, tool: &str, arguments: Value) {
    let (before, reply) = (sandbox.state(), sandbox.tool(tool, arguments));
    let after = sandbox.files();
    assert!(reply["ok"] == true && sandbox.state() != before, "{reply}");
    sandbox.run(&["undo"]).expect(0, "Undid");
    let mut undone = sandbox.state();
    undone.retain(|path, _| !path.starts_with(".fileagent-trash") || before.contains_key(path));
    assert_eq!(undone, before);
    sandbox.run(&["redo"]).expect(0, "Redid");
    assert_eq!(sandbox.files(), after);
}

#[test]
#[ignore = "needs root"]
fn privileged_a_full_disk_changes_nothing() {
    let big = "x".repeat(600_000);
    let sandbox = Sandbox::with(&[("d/a", &big), ("d/b", &big)]);
    let _mount = Mount::tiny(&sandbox, &sandbox.root.join("small"));
    let _inner = Mount::tiny(&sandbox, &sandbox.root.join("holder/mounted"));
    let before = sandbox.state();
    assert_eq!(
        sandbox.tool("delete_file", json!({"path": "holder", "confirm": true}))["error"]["kind"],
        "unsupported"
    );
    for tool in ["move_file", "copy_file"] {
        assert!(
            sandbox.tool(tool, json!({"path": "d", "to": "small/"}))["text"]
                .to_string()
                .contains("No space left")
        );
        assert_eq!(sandbox.state(), before);
    }
    undoable(&sandbox, "move_file", json!({"path": "d/a", "to": "small/"}));
    undoable(&sandbox, "delete_file", json!({"path": "small/a", "confirm": true}));
}

#[test]
#[ignore = "needs root"]
fn privileged_an_archive_that_does_not_fit_is_refused_before_it_is_unpacked() {
    let big = "x".repeat(600_000);
    let sandbox = Sandbox::with(&[("d/a", &big), ("d/b", &big)]);
    let _mount = Mount::tiny(&sandbox, &sandbox.root.join("small"));
    sandbox.tool("create_archive", json!({"path": "d", "to": "d.zip"}));
    let before = sandbox.state();
    let reply = sandbox.tool("extract_archive", json!({"path": "d.zip", "to": "small/new"}));
    assert!(reply["text"].to_string().contains("is free"), "{reply}");
    assert_eq!(sandbox.state(), before);
    undoable(&sandbox, "extract_archive", json!({"path": "d.zip", "to": "small", "only": ["a"]}));
}

#[test]
#[ignore = "needs root"]
fn privileged_the_trash_can_be_emptied_when_the_journals_disk_is_full() {
    let mut sandbox = Sandbox::with(&[]);
    let _mount = Mount::tiny(&sandbox, &sandbox.home);
    sandbox.root = sandbox.home.clone();
    sandbox.put("big", "x".repeat(500_000));
    sandbox.put("other", "x");
    sandbox.tool("delete_file", json!({"path": "big", "confirm": true}));
    assert!(fs::write(sandbox.root.join("filler"), vec![1; 1 << 20]).is_err());
    assert!(
        sandbox.tool("delete_file", json!({"path": "other", "confirm": true}))["text"]
            .to_string()
            .contains("full")
    );
    sandbox.run(&["trash", "empty", "--yes"]).expect(0, "Destroyed 1 item");
    assert_eq!(sandbox.tool("delete_file", json!({"path": "other", "confirm": true}))["ok"], true);
}

#[test]
#[ignore = "needs root"]
fn privileged_a_root_on_another_file_system_keeps_its_own_trash() {
    let sandbox = Sandbox::with(&[]);
    let _mount = Mount::tiny(&sandbox, &sandbox.root);
    sandbox.put("a", "needle");
    undoable(&sandbox, "delete_file", json!({"path": "a", "confirm": true}));
    assert!(sandbox.files()[0].starts_with(".fileagent-trash/"));
    assert_eq!(sandbox.tool("find_files", json!({}))["data"]["total"], 0);
    sandbox.run(&["trash", "empty", "--yes"]).expect(0, "Destroyed");
    assert!(sandbox.state().is_empty());
}

#[test]
#[ignore = "needs root"]
fn privileged_a_volume_that_ignores_case() {
    let sandbox = Sandbox::with(&[("run.sh", "x")]);
    let _mount = Mount::exfat(&sandbox, &sandbox.root.join("usb"));
    [("usb/content/a.txt", "1"), ("usb/x/N.txt", "2"), ("usb/y/n.txt", "3")]
        .iter()
        .for_each(|(path, text)| sandbox.put(path, text));
    let refusal = |arguments| sandbox.tool("move_file", arguments)["error"]["kind"].clone();
    assert_eq!(
        refusal(json!({"path": "usb", "where": {"glob": ["n.txt"]}, "to": "usb/all"})),
        "conflict"
    );
    assert_eq!(refusal(json!({"path": "usb/x/N.txt", "to": "usb/Y/"})), "exists");
    assert_eq!(refusal(json!({"path": "usb/content", "to": "usb/Content/inner"})), "conflict");
    assert_eq!(
        sandbox.tool(
            "move_file",
            json!({"path": "usb", "where": {"glob": ["a.txt"]}, "to": "usb/CONTENT"})
        )["data"]["count"],
        0
    );
    undoable(&sandbox, "move_file", json!({"path": "usb/content", "to": "usb/Content"}));
    undoable(
        &sandbox,
        "move_file",
        json!({"path": "usb", "where": {}, "replace": {"old": "a", "new": "A"}}),
    );
    fs::set_permissions(sandbox.root.join("run.sh"), fs::Permissions::from_mode(0o640)).unwrap();
    undoable(&sandbox, "move_file", json!({"path": "run.sh", "to": "usb/CONTENT/"}));
    assert_eq!(
        sandbox.files(),
        ["usb/Content/A.txt", "usb/Content/run.sh", "usb/x/N.txt", "usb/y/n.txt"]
    );
    ["d/Docs/a", "d/docs/b"].iter().for_each(|path| sandbox.put(path, ""));
    assert_eq!(refusal(json!({"path": "d", "to": "usb/"})), "conflict");
    assert!(sandbox.root.join("d/docs/b").exists() && !sandbox.root.join("usb/d").exists());
}

#[test]
#[ignore = "needs root"]
fn privileged_an_overlay_that_will_not_rename_folders() {
    let sandbox = Sandbox::with(&[]);
    let script = "mkdir -p lower/d/s lower/old upper work; touch lower/d/s/a lower/old/b; mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,redirect_dir=off none $at";
    let _mount = Mount::new(&sandbox, &sandbox.root, script);
    undoable(&sandbox, "move_file", json!({"path": "d", "to": "e"}));
    undoable(&sandbox, "delete_file", json!({"path": "old", "confirm": true}));
    sandbox.run(&["trash", "restore", "old"]).expect(0, "Restored");
    assert_eq!(sandbox.files(), ["e/s/a", "old/b"]);
}

#[test]
#[ignore = "needs root"]
fn privileged_a_user_who_is_not_root_meets_closed_folders() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::with(&[("a", "1"), ("locked/b", "22"), ("secret/c", "333")]);
    let base = sandbox.home.parent().unwrap();
    shell(
        &format!(
            "cp {} program; chown -R {NOBODY} .; chmod 755 .; chmod 555 root/locked; chmod 000 root/secret",
            crate::sandbox::PROGRAM
        ),
        base,
    );
    let run = |arguments: &[&str]| -> Ran {
        let mut command = Command::new(base.join("program"));
        command
            .args(["--yes", "--root", "root"])
            .args(arguments)
            .env_clear()
            .envs(sandbox.env.clone())
            .current_dir(base)
            .uid(NOBODY)
            .gid(NOBODY);
        command
            .stdin(std::process::Stdio::piped())
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped());
        finish(command, b"")
    };
    run(&["tool", "find_files", "{}"]).expect(0, "1 folder that could not be read: secret");
    let before = sandbox.state();
    run(&["tool", "move_file", r#"{"path": ".", "where": {}, "to": "out"}"#])
        .expect(1, "Permission denied; nothing was changed");
    run(&["tool", "copy_file", r#"{"path": "secret", "to": "copy"}"#])
        .expect(1, "Permission denied");
    assert_eq!(sandbox.state(), before);
    run(&["tool", "copy_file", r#"{"path": "locked", "to": "new/copy"}"#]).expect(0, "Copied");
    run(&["undo"]).expect(0, "Undid");
    assert_eq!(sandbox.state(), before);
    shell(&format!("mkdir root/d; mv root/secret root/d; chown {NOBODY} root/d"), base);
    run(&["tool", "delete_file", r#"{"path": "d", "confirm": true}"#]).expect(0, "Deleted");
    run(&["trash", "empty"]).expect(0, "Destroyed 2 items");
}
