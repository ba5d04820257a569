//! Input past each stated limit, under caps on memory and time. Each must be refused by name.

use std::fs;

use serde_json::json;

use crate::{filled, measure, run, sandbox::PROGRAM, tool};

/// 1.5 GB of address space, and a minute.
const CAPS: &str = "prlimit --as=1500000000 timeout 60";

pub fn refuse() {
    let sandbox = filled(|root| {
        for folder in 0..1100 {
            let folder = root.join(format!("many/{folder}"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("0"), "").unwrap();
            (1..1000).for_each(|name| {
                fs::hard_link(folder.join("0"), folder.join(name.to_string())).unwrap()
            });
        }
    });
    run(&sandbox, "yes | head -c 100000 > large; truncate -s 20G large");
    run(&sandbox, "truncate -s 2G zeros; tar czf bomb.tar.gz zeros");
    run(&sandbox, &format!("mkdir -p {}", "d/".repeat(5000)));
    let call = |name, arguments| format!("{CAPS} {}", tool(name, &arguments));
    let ask = format!("{CAPS} {PROGRAM} ask --base-url http://127.0.0.1:1 --model m < /dev/zero");

    println!("| input | refused in ms (MB) |\n|---|--:|");
    for (input, command, words) in [
        (
            "a move of 1,100,000 files",
            call("move_file", json!({"path": "many", "where": {}, "to": "x/{dir}/"})),
            "at most 1,000,000",
        ),
        (
            "an archive of them",
            call("create_archive", json!({"path": "many", "to": "x.tar"})),
            "at most 1,000,000",
        ),
        (
            "an edit of a 20 GB file",
            call("edit_file", json!({"path": "large", "old": "y", "new": "n"})),
            "over the limit",
        ),
        (
            "2 GB of zeros in a tar.gz",
            call("extract_archive", json!({"path": "bomb.tar.gz", "to": "x"})),
            "expand",
        ),
        ("5,000 levels of folders", call("find_files", json!({"path": "d"})), "levels deep"),
        (
            "a path of 100 KB",
            call("read_file", json!({"path": "a/".repeat(50_000)})),
            "not a valid path",
        ),
        ("a name of 300 bytes", call("make_directory", json!({"path": "a".repeat(300)})), "long"),
        ("an endless request", ask, "over the limit"),
        ("an endless config", format!("{CAPS} {PROGRAM} tool --config /dev/zero"), "larger than"),
    ] {
        fs::write(sandbox.home.join("case.sh"), format!("{command} 2>&1 | grep '{words}'"))
            .unwrap();
        println!("| {input} | {} |", measure(&sandbox, "sh ~/case.sh"));
    }
    // Too deep for the scratch folder's own clean-up.
    run(&sandbox, "rm -r d");
}
