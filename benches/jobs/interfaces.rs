//! The same calls through every front end, with a model that answers at once, and with a long history.

use std::{
    io::{BufRead, BufReader, Write},
    process::Child,
    time::Instant,
};

use fastrand::Rng;
use fileagent::{
    Decision, Job,
    tools::{Settings, Toolkit},
};
use serde_json::{Value, json};

use crate::{
    filled, measure, median,
    mock::{Mock, call, say},
    questions, run,
    sandbox::{PROGRAM, Sandbox},
    tool, trees,
};

const ROUNDS: usize = 11;
const HISTORY: usize = 10_000;

fn time(mut work: impl FnMut()) -> f64 {
    let mut once = || {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64() * 1000.0
    };
    once();
    median((0..ROUNDS).map(|_| once()).collect())
}

/// The time from sending `line` to a running program until it prints one that holds `end`.
fn round_trip(mut child: Child, opening: &str, line: &str, end: &str) -> f64 {
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    write!(input, "{opening}").unwrap();
    let took = time(|| {
        writeln!(input, "{line}").unwrap();
        output.find(|line| line.as_ref().unwrap().contains(end)).unwrap().unwrap();
    });
    drop(input);
    child.wait().unwrap();
    took
}

pub fn compare(files: usize, random: &mut Rng) {
    let sandbox = filled(|root| trees::nested(root, files, 2000, random));
    let toolkit =
        Toolkit::new(&sandbox.root, Settings::new(sandbox.home.join(".local/share/fileagent")))
            .unwrap();
    let through_library = |name: &str, arguments: &Value| {
        drop(
            toolkit
                .call(
                    &toolkit.begin("", &Decision::Approved),
                    name,
                    arguments.clone(),
                    &Job::default(),
                )
                .unwrap(),
        );
    };
    let append = (
        "append to a file",
        "write_file",
        json!({"path": "log.txt", "content": "x", "append": true}),
        String::new(),
    );

    println!(
        "| job, ms | library | MCP | tool | chat | ask | ask, MB |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (job, name, arguments, _) in questions().into_iter().chain([append.clone()]) {
        let step = call(&[(name, arguments.clone())]);
        let mock = Mock::answering(move |request| {
            let is_result = request["messages"]
                .as_array()
                .and_then(|all| all.last())
                .is_some_and(|last| last["role"] == "tool");
            if is_result { say("Done.") } else { step.clone() }
        });
        let model = ["--base-url", &mock.url, "--model", "m", "--yes", "--quiet"];
        let start =
            |command: &str| sandbox.command(&[&[command], &model[..]].concat()).spawn().unwrap();
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        let ask = format!("{PROGRAM} ask go {}", model.join(" "));
        let times = [
            time(|| through_library(name, &arguments)),
            round_trip(
                start("mcp"),
                &format!("{hello}\n"),
                &request.to_string(),
                "structuredContent",
            ),
            time(|| drop(run(&sandbox, &format!("exec {}", tool(name, &arguments))))),
            round_trip(start("chat"), "", "go", "Done."),
            time(|| drop(run(&sandbox, &format!("exec {ask}")))),
            measure(&sandbox, &ask).1,
        ];
        println!("| {job} | {} |", times.map(|time| format!("{time:.1}")).join(" | "));
    }

    (0..HISTORY).for_each(|_| through_library(append.1, &append.2));
    println!("\n| with {HISTORY} changes behind | ms | MB |\n|---|--:|--:|");
    with_history(&sandbox, &tool(append.1, &append.2));
}

fn with_history(sandbox: &Sandbox, change: &str) {
    let commands = ["undo", "redo", "history", "trash", "trash empty --yes"]
        .map(|command| (command, format!("{PROGRAM} {command}")));
    for (job, program) in [("one more", change.to_owned())].into_iter().chain(commands) {
        let (time, memory) = measure(sandbox, &program);
        println!("| {job} | {time:.0} | {memory:.0} |");
    }
}
