//! Every tool through every front end, with a model that answers at once, and with a long history.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
    time::Instant,
};

use fastrand::Rng;
use fileagent::{
    Decision, Job,
    tools::{Settings, Toolkit},
};
use serde_json::{Value, json};

use crate::{
    Cost, filled, measure, median,
    mock::{Mock, call, say},
    run,
    sandbox::{PROGRAM, Sandbox},
    tool, trees,
};

const HISTORY: usize = 10_000;
const HEAD: &str = "| library | MCP | `tool` | `chat` | `ask` |\n|---|--:|--:|--:|--:|--:|";

/// A call, and the untimed commands that let it be made again.
struct Case {
    label: &'static str,
    tool: &'static str,
    arguments: Value,
    before: String,
    after: String,
}

fn question(label: &'static str, tool: &'static str, arguments: Value) -> Case {
    Case { label, tool, arguments, before: String::new(), after: String::new() }
}

fn change(label: &'static str, tool: &'static str, arguments: Value) -> Case {
    let after = format!("{PROGRAM} undo; {PROGRAM} trash empty --yes; sync");
    Case { after, ..question(label, tool, arguments) }
}

fn append() -> Case {
    let arguments = json!({"path": "note.txt", "content": "x", "append": true});
    question("append to a file", "write_file", arguments)
}

/// The tree is `d`, and `e` and `e.tar` hold copies of an eighth of it.
fn cases() -> Vec<Case> {
    let logs = json!({"glob": ["*.log"]});
    let delete = json!({"path": "d", "where": logs, "confirm": true});
    let edit = json!({"path": "d", "where": {}, "old": trees::NEEDLE, "new": "x"});
    let to = |to: &str| json!({"path": "d", "where": logs, "to": to});
    vec![
        question("read a file", "read_file", json!({"path": "note.txt"})),
        question("details of the folder", "file_info", json!({"path": "d"})),
        question("list all", "list_directory", json!({"path": "d", "recursive": true})),
        question("find by name", "find_files", json!({"path": "d", "where": {"glob": ["*42*"]}})),
        question("disk usage", "find_files", json!({"path": "d", "group_by": "folder"})),
        question("text search", "search_text", json!({"path": "d", "pattern": trees::NEEDLE})),
        question("duplicates", "find_duplicates", json!({"path": "d"})),
        question("compare", "compare_paths", json!({"left": "d", "right": "e"})),
        append(),
        change("make a folder", "make_directory", json!({"path": "new"})),
        change("edit a thousandth", "edit_file", edit),
        change("move an eighth", "move_file", to("new")),
        change("copy an eighth", "copy_file", to("new")),
        change("pack an eighth", "create_archive", to("new.tar")),
        change("extract that", "extract_archive", json!({"path": "e.tar", "to": "new"})),
        change("delete an eighth", "delete_file", delete.clone()),
        Case {
            before: format!("{}; sync", tool("delete_file", &delete)),
            ..question("undo that", "undo_change", json!({}))
        },
    ]
}

pub fn compare(files: usize, random: &mut Rng) {
    let sandbox = filled(|root| trees::nested(&root.join("d"), files, 2000, random));
    sandbox.put("note.txt", "a line\n");
    let eighth = json!({"path": "d", "where": {"glob": ["*.log"]}, "to": "e/{dir}/"});
    run(&sandbox, &tool("copy_file", &eighth));
    run(&sandbox, &tool("create_archive", &json!({"path": "e", "to": "e.tar"})));
    let bench = Bench { sandbox, rounds: (200_000 / files).clamp(1, 11) };
    println!("| job, in ms and (MB) {HEAD}");
    cases().iter().for_each(|case| bench.report(case));
}

pub fn with_history(random: &mut Rng) {
    let bench = Bench { sandbox: filled(|root| trees::flat(root, 10, random)), rounds: 11 };
    let (sandbox, append) = (&bench.sandbox, append());
    let toolkit = toolkit(&sandbox.root, &sandbox.home);
    (0..HISTORY).for_each(|_| through_library(&toolkit, append.tool, append.arguments.clone()));
    println!("| with {HISTORY} changes behind, in ms and (MB) {HEAD}");
    bench.report(&append);

    let recipe = "version = 1\n[[calls]]\ntool = 'make_directory'\narguments = { path = 'new' }";
    sandbox.put("recipe.toml", recipe);
    println!("\n| command | ms (MB) |\n|---|--:|");
    let commands = ["run recipe.toml", "undo", "redo", "history", "history 5000", "trash"];
    for command in commands.into_iter().chain(["trash restore note.txt --force", "trash empty"]) {
        println!("| {command} | {} |", measure(sandbox, &format!("{PROGRAM} {command} --yes")));
    }
}

fn toolkit(root: &Path, home: &Path) -> Toolkit {
    Toolkit::new(root, Settings::new(home.join(".local/share/fileagent"))).unwrap()
}

fn through_library(toolkit: &Toolkit, tool: &str, arguments: Value) {
    let request = toolkit.begin("", &Decision::Approved);
    toolkit.call(&request, tool, arguments, &Job::default()).unwrap();
}

/// Makes a call for each line on stdin. As a process of its own, its memory can be told apart.
pub fn serve_library() {
    let toolkit = toolkit(".".as_ref(), &std::env::home_dir().unwrap());
    for line in std::io::stdin().lines() {
        let (tool, arguments): (String, Value) = serde_json::from_str(&line.unwrap()).unwrap();
        through_library(&toolkit, &tool, arguments);
        println!("Done.");
    }
}

struct Bench {
    sandbox: Sandbox,
    rounds: usize,
}

impl Bench {
    fn report(&self, case: &Case) {
        let Case { label, tool: name, arguments, .. } = case;
        let step = call(&[(name, arguments.clone())]);
        let mock = Mock::answering(move |request| {
            let last = request["messages"].as_array().and_then(|all| all.last()).unwrap();
            assert!(!last["content"].as_str().unwrap().starts_with("Error"), "{last}");
            if last["role"] == "tool" { say("Done.") } else { step.clone() }
        });
        let model = ["--base-url", &mock.url, "--model", "m", "--yes", "--quiet"];
        let start = |command| self.sandbox.command(&[&[command], &model[..]].concat());
        let mut library = Command::new(std::env::current_exe().unwrap());
        library.arg("library").current_dir(&self.sandbox.root).env("HOME", &self.sandbox.home);

        let client = json!({"protocolVersion": "2025-11-25", "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"}});
        let rpc = |id, method, params| {
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
        };
        let hello = rpc(0, "initialize", client) + "\n";
        let request = rpc(1, "tools/call", json!({"name": name, "arguments": arguments}));
        let costs = [
            self.running(case, library, "", &json!([name, arguments]).to_string(), "Done."),
            self.running(case, start("mcp"), &hello, &request, r#""isError":false"#),
            self.started(case, &tool(name, arguments)),
            self.running(case, start("chat"), "", "go", "Done."),
            self.started(case, &format!("{PROGRAM} ask go {}", model.join(" "))),
        ];
        println!("| {label} | {} |", costs.map(|cost| cost.to_string()).join(" | "));
    }

    fn started(&self, case: &Case, program: &str) -> Cost {
        // The round that warms up is the one to bear GNU time's own cost.
        let megabytes = self.round(case, || measure(&self.sandbox, program)).megabytes;
        let once = || self.round(case, || run(&self.sandbox, &format!("exec {program}")).0);
        Cost { millis: median((0..self.rounds).map(|_| once()).collect()), megabytes }
    }

    /// From sending `line` to a running program until it prints one that holds `end`.
    fn running(
        &self,
        case: &Case,
        mut program: Command,
        hello: &str,
        line: &str,
        end: &str,
    ) -> Cost {
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        write!(input, "{hello}").unwrap();
        let mut send = || {
            let began = Instant::now();
            writeln!(input, "{line}").unwrap();
            output.find(|line| line.as_ref().unwrap().contains(end)).unwrap().unwrap();
            began.elapsed().as_secs_f64() * 1000.0
        };
        self.round(case, &mut send);
        let megabytes = peak_megabytes(&child);
        let millis = median((0..self.rounds).map(|_| self.round(case, &mut send)).collect());
        drop(input);
        child.wait().unwrap();
        Cost { millis, megabytes }
    }

    fn round<T>(&self, case: &Case, work: impl FnOnce() -> T) -> T {
        run(&self.sandbox, &case.before);
        let outcome = work();
        run(&self.sandbox, &case.after);
        outcome
    }
}

fn peak_megabytes(child: &Child) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    crate::megabytes(peak.trim_end_matches("kB"))
}
