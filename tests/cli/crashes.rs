//! Real signals, at random moments.

use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::sandbox::Sandbox;

/// Returns how many runs were stopped after they had begun to change the tree, and how many in all.
fn stop_at_random(runs: usize, signal: Signal) -> (usize, usize) {
    let sandbox = Sandbox::with(&[]);
    (0..1000).for_each(|number| {
        sandbox
            .put(&format!("in/{number}.{}", ["txt", "log"][number % 2]), format!("text {number}"))
    });
    let rotation: Vec<_> = (0..500).map(|step| json!({"path": format!("in/{}.txt", step * 2), "to": format!("in/{}.txt", (step * 2 + 2) % 1000)})).collect();
    let plans = [
        ("move_file", json!({"path": "in", "where": {}, "to": "out/{ext}/"})),
        ("move_file", json!({"moves": rotation})),
        ("delete_file", json!({"path": "in", "where": {"glob": ["*"]}, "confirm": true})),
        (
            "edit_file",
            json!({"path": "in", "where": {"glob": ["*0.txt"]}, "old": "text", "new": "TEXT"}),
        ),
    ];
    let contents = || {
        sandbox
            .files()
            .into_iter()
            .map(|path| (std::fs::read(sandbox.root.join(&path)).unwrap(), path))
            .collect::<Vec<_>>()
    };
    let (before, mut random, mut midway) = (sandbox.state(), fastrand::Rng::with_seed(7), 0);
    for (tool, arguments) in &plans {
        let command = ["tool", tool, &arguments.to_string(), "--yes"];
        let began = Instant::now();
        sandbox.run(&command).expect(0, "");
        let (duration, after) = (began.elapsed(), contents());
        sandbox.run(&["undo"]).expect(0, "Undid");
        for _ in 0..runs / plans.len() {
            let mut child = sandbox.command(&command).spawn().unwrap();
            std::thread::sleep(duration.mul_f64(random.f64()));
            kill_process(Pid::from_child(&child), signal).unwrap();
            let status = child.wait().unwrap();
            if signal == Signal::KILL {
                let touched = sandbox.state() != before;
                let restart = sandbox.run(&["history"]).expect(0, "");
                midway += usize::from(touched && restart.err.contains("Rolled back"));
            } else {
                midway += usize::from(status.code() == Some(130));
            }
            if sandbox.state() != before {
                assert!(
                    contents() == after && status.code() != Some(130),
                    "{tool} was left half done"
                );
                sandbox.run(&["undo"]).expect(0, "Undid");
                assert!(sandbox.state() == before, "{tool} was not undone exactly");
            }
        }
    }
    (midway, runs / plans.len() * plans.len())
}

#[test]
fn ctrl_c_rolls_back_at_once_and_a_kill_at_the_next_start() {
    stop_at_random(8, Signal::INT);
    stop_at_random(8, Signal::KILL);
}

#[test]
#[ignore = "exhaustive: takes a minute"]
#[allow(clippy::print_stdout, reason = "the counts are quoted in docs/safety.md")]
fn exhaustive_kills_leave_the_tree_as_before_or_as_after() {
    let (midway, runs) = stop_at_random(200, Signal::KILL);
    println!("{runs} kills, {midway} of them with the tree half changed");
    assert!(midway > 0);
}

#[test]
fn two_processes_take_turns() {
    let sandbox = Sandbox::with(&[]);
    (0..300).for_each(|number| sandbox.put(&format!("in/{number}"), "x"));
    let children = ["left", "right"].map(|to| {
        sandbox
            .command(&[
                "tool",
                "move_file",
                &json!({"path": "in", "where": {}, "to": to}).to_string(),
                "--yes",
            ])
            .spawn()
            .unwrap()
    });
    children.into_iter().for_each(|child| drop(child.wait_with_output().unwrap()));
    let files = sandbox.files();
    assert!(
        files.len() == 300
            && ["left/", "right/"]
                .iter()
                .any(|side| files.iter().all(|path| path.starts_with(side))),
        "{files:?}"
    );
}
