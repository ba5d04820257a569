//! `cargo bench --bench jobs -- [peers | interfaces | history | scale | limits] [FILES] [SEED]`
//!
//! Whole processes, a warm cache and medians. `docs/performance.md` has the method and the figures.
#![allow(clippy::print_stdout, reason = "a benchmark shows its results")]

mod interfaces;
mod limits;
#[allow(dead_code, reason = "shared with the tests, which use more of it")]
#[path = "../../tests/cli/mock.rs"]
mod mock;
#[allow(dead_code, reason = "shared with the tests, which use more of it")]
#[path = "../../tests/cli/sandbox.rs"]
mod sandbox;
mod trees;

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use fastrand::Rng;
use sandbox::{PROGRAM, Sandbox};
use serde_json::{Value, json};

fn main() {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if arguments == ["library"] {
        return interfaces::serve_library();
    }
    let number =
        |index: usize| arguments.get(index).map(|text| text.parse::<usize>().expect("a number"));
    let (files, seed) =
        (number(1).unwrap_or(100_000), number(2).unwrap_or_else(|| fastrand::usize(..1_000_000)));
    let random = &mut Rng::with_seed(seed as u64);
    println!("{files} files, seed {seed}\n");
    match arguments.first().map_or("peers", String::as_str) {
        "peers" => peers(files, random),
        "interfaces" => interfaces::compare(files, random),
        "history" => interfaces::with_history(random),
        "limits" => limits::refuse(),
        "scale" => scale(files, random),
        other => println!("there is no suite {other}"),
    }
}

/// Questions, each with the command that it races.
fn questions() -> [(&'static str, &'static str, Value, String); 4] {
    [
        (
            "find by name",
            "find_files",
            json!({"where": {"glob": ["*42*.csv"]}}),
            "fd -u -t f -g '*42*.csv'".into(),
        ),
        (
            "filter by size",
            "find_files",
            json!({"where": {"min_size": "40KB"}}),
            "fd -u -t f -S +40000b".into(),
        ),
        ("disk usage", "find_files", json!({"group_by": "folder"}), "dust -s -P -d 1".into()),
        (
            "text search",
            "search_text",
            json!({"pattern": trees::NEEDLE}),
            format!("rg -uu -F -i -n {} .", trees::NEEDLE),
        ),
    ]
}

fn tool(name: &str, arguments: &Value) -> String {
    format!("{PROGRAM} tool {name} '{arguments}' --yes")
}

/// Runs a shell command in the root, and returns its milliseconds and what it wrote to stderr.
fn run(sandbox: &Sandbox, script: &str) -> (f64, String) {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script])
        .env_clear()
        .envs(sandbox.env.clone())
        .envs(std::env::var("PATH").map(|path| ("PATH", path)));
    let began = Instant::now();
    let output = command.current_dir(&sandbox.root).stdin(Stdio::null()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{script}: {errors}");
    (began.elapsed().as_secs_f64() * 1000.0, errors)
}

struct Cost {
    millis: f64,
    /// The peak resident size.
    megabytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals = usize::from(self.millis < 20.0);
        write!(f, "{:.decimals$} ({:.0})", self.millis, self.megabytes)
    }
}

fn measure(sandbox: &Sandbox, program: &str) -> Cost {
    let (millis, errors) = run(sandbox, &format!("exec /usr/bin/time -f %M {program}"));
    Cost { millis, megabytes: megabytes(errors.lines().last().unwrap()) }
}

fn megabytes(kibibytes: &str) -> f64 {
    kibibytes.trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn filled(fill: impl FnOnce(&std::path::Path)) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    fill(&sandbox.root);
    rustix::fs::sync();
    sandbox
}

fn peers(files: usize, random: &mut Rng) {
    println!("| job | peer | peer, ms | fileagent, ms | ratio |\n|---|---|--:|--:|--:|");
    // Each side is a command to time, and one to run untimed before it.
    let race = |sandbox: &Sandbox, job: &str, peer: (&str, &str), ours: (&str, &str)| {
        let timed = |(before, script): (&str, &str)| {
            (run(sandbox, before), run(sandbox, &format!("exec {script}"))).1.0
        };
        let rounds: Vec<_> = (0..12).map(|_| (timed(peer), timed(ours))).collect();
        let of = |part: fn(&(f64, f64)) -> f64| median(rounds[1..].iter().map(part).collect());
        let name = peer.1.trim_start_matches("sh -c '").split(' ').next().unwrap_or_default();
        println!(
            "| {job} | {name} | {:.0} | {:.0} | {:.2} |",
            of(|round| round.0),
            of(|round| round.1),
            of(|round| round.0 / round.1)
        );
    };
    let sandbox = filled(|root| trees::nested(root, files, 100_000, random));
    for (job, name, arguments, peer) in questions() {
        race(&sandbox, job, ("", &peer), ("", &tool(name, &arguments)));
    }
    let sandbox = filled(|root| trees::photos(root, files / 100, random));
    race(
        &sandbox,
        "duplicates",
        ("", "fclones group ."),
        ("", &tool("find_duplicates", &json!({}))),
    );

    let sandbox = filled(|root| trees::flat(root, files / 10, random));
    let (back, forth) = (
        "mkdir -p out; find out -type f -exec mv -t in {} +; sync",
        tool("move_file", &json!({"path": "in", "where": {}, "to": "out"})),
    );
    let mv = (back, "sh -c 'mv in/* out/'");
    race(&sandbox, "move a tenth as many", mv, (back, &forth));
    race(&sandbox, "undo that", mv, (&format!("{back}; {forth}"), &format!("{PROGRAM} undo")));
    run(&sandbox, back);
    let clear = "rm -rf copy; sync";
    race(
        &sandbox,
        "copy them, synced",
        (clear, "sh -c 'cp -a in copy; sync -f .'"),
        (clear, &tool("copy_file", &json!({"path": "in", "to": "copy"}))),
    );
}

/// Changes to a whole tree, once each.
fn scale(files: usize, random: &mut Rng) {
    println!("| job | ms (MB) |\n|---|--:|");
    let sandbox = filled(|root| trees::nested(&root.join("d"), files, 2000, random));
    let report = |job: &str, program: &str| {
        println!("| {job} | {} |", measure(&sandbox, program));
        rustix::fs::sync();
    };
    for (job, name, arguments) in [
        ("sort by extension", "move_file", json!({"path": "d", "where": {}, "to": "{ext}/"})),
        (
            "delete each file",
            "delete_file",
            json!({"path": "d", "where": {"glob": ["*"]}, "confirm": true}),
        ),
        ("copy the folder", "copy_file", json!({"path": "d", "to": "e"})),
        ("archive the folder", "create_archive", json!({"path": "d", "to": "d.tar"})),
    ] {
        report(job, &tool(name, &arguments));
        match name {
            "copy_file" => report(
                "compare the two",
                &tool("compare_paths", &json!({"left": "d", "right": "e"})),
            ),
            "create_archive" => {
                report("extract it", &tool("extract_archive", &json!({"path": "d.tar", "to": "x"})))
            }
            _ => report("undo that", &format!("{PROGRAM} undo")),
        }
    }
}
