//! The loop, with models that behave and models that do not.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::{
    mock::{Mock, call, say},
    sandbox::Sandbox,
};

fn write(path: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": "x"}))
}

#[test]
fn the_answer_goes_to_stdout_and_all_else_to_stderr() {
    let sandbox = Sandbox::with(&[("a", "\x1b[2Jmilk")]);
    let script = || {
        Mock::script([
            call(&[("read_file", json!({"path": "a"})), write("b")]),
            say("**Milk**\x1b[2J"),
        ])
    };
    let mock = script();
    let ran = sandbox.pipe(
        &["ask", "sum", "up", "--base-url", &mock.url, "--model", "m"],
        "\u{feff}piped".as_bytes(),
    );
    assert_eq!((ran.status, ran.out.as_str()), (0, "**Milk**\\u{1b}[2J\n"));
    let marks = [
        "file contents go to",
        "Thought: Let me see.",
        "Action: read_file",
        "Observation:",
        "Change 1: created b",
    ]
    .map(|mark| ran.err.find(mark).unwrap());
    assert!(marks.is_sorted() && !ran.err.contains('\x1b'), "{ran:?}");
    assert_eq!(mock.last("user")[0]["content"], "sum up\n\nPiped input:\npiped");

    let ran = sandbox.ask(&script(), &["--json", "--quiet"]);
    assert_eq!(
        (ran.err.as_str(), &ran.json()["change"], &ran.json()["steps"][0]["thought"]),
        ("", &Value::Null, &json!("Let me see."))
    );
}

#[test]
fn the_receipt_does_not_take_the_models_word() {
    let sandbox = Sandbox::with(&[("in/p", "1"), ("out", "a file")]);
    let tidy = [
        ("move_file", json!({"path": "in/p", "to": "out/p"})),
        ("delete_file", json!({"path": "in", "confirm": true})),
        ("list_directory", json!({})),
    ];
    let mock = Mock::script([call(&tidy), say("All moved!")]);
    sandbox.ask(&mock, &["--yes"]).expect(1, "No files changed.");
    assert!(mock.observations()[1].contains("skipped") && mock.observations()[2].contains("in/"));
    sandbox
        .ask(&Mock::script([call(&tidy[1..]), say("Deleted!")]), &[])
        .expect(3, "No files changed.");
    assert_eq!(sandbox.files(), ["in/p", "out"]);
}

#[test]
fn bad_calls_go_back_with_what_to_fix_until_the_model_is_stuck() {
    let bad = [
        ("read_file", json!("{\"path\": ")),
        ("cat", json!({})),
        ("find_files", json!({"sort": "biggest"})),
    ];
    let mock = Mock::script([call(&bad)]);
    Sandbox::with(&[]).ask(&mock, &[]).expect(1, "keeps repeating");
    let seen = mock.observations();
    assert!(
        seen[0].contains("not valid JSON")
            && seen[1].contains("read_file")
            && seen[2].contains("`largest`"),
        "{seen:?}"
    );
    assert_eq!(
        (
            mock.requests().len(),
            &mock.last("assistant")[0]["tool_calls"][0]["function"]["arguments"]
        ),
        (3, &json!("{}"))
    );
}

#[test]
fn the_step_limit_ends_with_an_answer_or_without() {
    let endless = || {
        Mock::answering(|request| {
            if request["tools"].is_null() {
                say("so far")
            } else {
                call(&[("list_directory", json!({}))])
            }
        })
    };
    let (sandbox, mock) = (Sandbox::with(&[]), endless());
    assert_eq!(
        (
            sandbox.ask(&mock, &["--max-steps", "2"]).expect(4, "step limit").out.as_str(),
            mock.requests().len()
        ),
        ("so far\n", 3)
    );
    sandbox.configure(
        "[agent]\nmax_steps = 2\non_step_limit = \"stop\"\ninstructions = \"Answer in verse.\"",
    );
    let mock = endless();
    assert_eq!(
        (sandbox.ask(&mock, &[]).expect(4, "step limit").out.as_str(), mock.requests().len()),
        ("", 2)
    );
    assert!(mock.last("system")[0]["content"].to_string().contains("in verse"));
}

#[test]
fn a_forced_tool_comes_first_and_a_direct_one_ends_the_turn() {
    let (sandbox, mock) = (
        Sandbox::with(&[("only.txt", "")]),
        Mock::script([call(&[("list_directory", json!({}))])]),
    );
    sandbox.configure("[tools]\nreturn_direct = [\"list_directory\"]");
    assert!(sandbox.ask(&mock, &["--force-tool", "list_directory"]).out.contains("only.txt"));
    assert_eq!(
        (mock.requests().len(), &mock.requests()[0]["tool_choice"]["function"]["name"]),
        (1, &json!("list_directory"))
    );
    sandbox
        .ask(&Mock::script([say("no")]), &["--force-tool", "read_file"])
        .expect(0, "without calling read_file");
    sandbox.ask(&mock, &["--force-tool", "write_file", "--read-only"]).expect(2, "read-only");
}

#[test]
fn text_protocols_read_calls_as_models_write_them() {
    let find = json!({"path": "a & b", "where": {"glob": ["*.txt"]}, "limit": 2});
    for (protocol, text) in [
        ("react", format!("Thought: look\nAction: find_files\nAction Input: {find}\nObservation: INVENTED\nAnswer: INVENTED")),
        ("react", format!("**Thought:** look\n**Action:** `find_files`\n**Action Input:** ```json\n{find:#}\n```")),
        ("react", r#"Thought: look
Action: find_files('a & b', {"glob": "*.txt"}, limit=2, sort=None)"#.into()),
        ("xml", "<thought>look</thought>\n<tool><name>find_files</name><params>\n<path>a &amp; b</path><where><glob><item>*.txt</item></glob></where><limit>2</limit></params></tool><observation>INVENTED".into()),
        ("xml", r#"look <tool><name> find_files </name><params><path>a & b</path><where>{"glob": ["*.txt"]}</where></params></tool>"#.into()),
    ] {
        let mock = Mock::script([say(&text), say(if protocol == "xml" { "one" } else { "Thought: done\nFinal Answer: one" })]);
        let ran = Sandbox::with(&[("a & b/c.txt", ""), ("a & b/d", "")]).ask(&mock, &["--protocol", protocol]).expect(0, "Thought: look\n");
        let sent = mock.requests().pop().unwrap();
        assert!(ran.out == "one\n" && mock.last("user")[1]["content"].to_string().contains("1 file,"), "{text}: {ran:?}");
        assert!(sent["tools"].is_null() && !sent.to_string().contains("INVENTED"), "{text}");
    }
}

#[test]
fn a_garbled_call_is_never_trimmed_to_a_wider_one() {
    let (object, params) = (
        r#"{"path": "d", "confirm": true"#,
        "<tool><name>delete_file</name><params><path>d</path><confirm>true</confirm>",
    );
    for (protocol, text) in [
        (
            "react",
            format!(
                r#"Action: delete_file\nAction Input: {object}}}, "where": {{"glob": ["*.tmp"]}}}}"#
            )
            .replace(r"\n", "\n"),
        ),
        (
            "react",
            format!(
                r#"Action: delete_file {object}, "where": {{"glob": ["*.tmp"]}}, "where": null}}"#
            ),
        ),
        ("react", r#"Action: delete_file("d", confirm=true), where={"glob": ["*.tmp"]})"#.into()),
        ("xml", format!("{params}</params><where><glob>*.tmp</glob></where></tool>")),
        (
            "xml",
            format!(
                "{params}<where><glob>*.tmp</glob></where><where><glob>*</glob></where></params></tool>"
            ),
        ),
        ("xml", params.into()),
    ] {
        let sandbox = Sandbox::with(&[("d/keep", "")]);
        sandbox
            .ask(&Mock::script([say(&text), say("ok")]), &["--yes", "--protocol", protocol])
            .expect(1, "not valid");
        assert_eq!(sandbox.files(), ["d/keep"], "{text}");
    }
}

#[test]
fn conversations_are_listed_resumed_and_told_of_an_undo() {
    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([call(&[write("a")]), say("noted")]));
    let ask = |words: &[&str]| {
        sandbox.run(&[&["ask", "--base-url", &mock.url, "--model", "m"], words].concat())
    };
    ask(&["--continue", "hi"]).expect(2, "no conversation");
    ask(&["my cat is Miso"]);
    ask(&["something else"]);
    assert_eq!(
        sandbox.run(&["conversations", "--json"]).json()["conversations"][1]["request"],
        "my cat is Miso"
    );
    sandbox.run(&["undo"]);
    ask(&["--resume", "1", "my cat?"]);
    ask(&["--continue", "and again?"]);
    let sent = Value::from(mock.last("user")).to_string();
    assert!(
        sent.contains("Miso")
            && !sent.contains("something else")
            && sent.matches("Change 1 was undone").count() == 1,
        "{sent}"
    );
}

#[test]
fn a_small_context_loses_old_turns_but_never_the_request() {
    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([say(&"chatter ".repeat(200))]));
    sandbox.configure("[model]\ncontext_tokens = 1000");
    let long = "wish ".repeat(1000);
    for words in [&["first"][..], &["--continue", "second"], &["--continue", &long]] {
        sandbox
            .run(&[&["ask", "--base-url", &mock.url, "--model", "m"], words].concat())
            .expect(0, "chatter");
    }
    assert_eq!(mock.last("user"), [json!({"role": "user", "content": long.trim()})]);
}

#[test]
fn sorting_asks_the_model_apart_from_the_conversation_and_remembers() {
    let sandbox = Sandbox::with(&[
        ("Tax/2023.txt", "tax return"),
        ("Pets/vet.txt", "vet"),
        ("in/a.txt", "tax bill"),
        ("in/b.txt", "a poem"),
        ("in/.env", "SECRET"),
    ]);
    let mock = Mock::script([say("```json\n{\"1\": \"tax\", \"2\": \"Poems\"}\n```")]);
    let sort = |flag| {
        sandbox.run(&[
            "tool",
            "sort_files",
            r#"{"path": "in", "instructions": "bills are tax"}"#,
            flag,
            "--base-url",
            &mock.url,
            "--model",
            "m",
        ])
    };
    sort("--dry-run").expect(0, "in/a.txt → Tax/a.txt");
    sort("--yes").expect(0, "no folder fits: in/b.txt");
    let sent = Value::from(mock.requests()).to_string();
    assert!(
        mock.requests().len() == 1
            && sent.contains("bills are tax")
            && sent.contains("tax return")
            && !sent.contains("SECRET"),
        "{sent}"
    );
    assert_eq!(
        sandbox.files(),
        ["Pets/vet.txt", "Tax/2023.txt", "Tax/a.txt", "in/.env", "in/b.txt"]
    );
}

#[test]
fn a_missing_root_is_made_unless_read_only() {
    let (mut sandbox, mock) = (Sandbox::with(&[]), Mock::script([say("ok")]));
    sandbox.root.push("new");
    sandbox.ask(&mock, &["--read-only"]).expect(2, "does not exist");
    sandbox.ask(&mock, &[]).expect(0, "Created the folder");
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_an_open_one_is_mentioned() {
    use std::io::{BufRead, BufReader, Read};

    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([say("ok")]));
    let mut child = sandbox
        .command(&["ask", "hi", "--quiet", "--base-url", &mock.url, "--model", "m"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let (mut errors, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    errors.read_line(&mut said).unwrap();
    assert!(said.starts_with("Waiting for extra context on stdin"), "{said}");
    drop(child.stdin.take());
    assert_eq!(
        (errors.read_to_string(&mut said).unwrap(), child.wait().unwrap().code()),
        (0, Some(0)),
        "{said}"
    );
}
