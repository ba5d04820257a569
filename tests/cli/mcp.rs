//! MCP in both directions. The client here speaks raw JSON-RPC, so it shares no code with the server.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout},
};

use serde_json::{Value, json};

use crate::{
    mock::{Mock, call, say},
    sandbox::{PROGRAM, Sandbox},
};

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut server = sandbox.command(&[&["mcp"], flags].concat()).spawn().unwrap();
        Self { replies: BufReader::new(server.stdout.take().unwrap()), server }
    }

    fn initialized(sandbox: &Sandbox, flags: &[&str], capabilities: Value) -> Self {
        let mut client = Self::start(sandbox, flags);
        client.request("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}}));
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The next message from the server, which may be a request of its own.
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": "ours", "method": method, "params": params}));
        self.receive()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

fn delete() -> Value {
    json!({"name": "delete_file", "arguments": {"path": "a", "confirm": true}})
}

#[test]
fn it_serves_annotated_tools_and_refuses_what_nobody_can_approve() {
    let sandbox = Sandbox::with(&[("a", "123")]);
    let mut client = Client::initialized(&sandbox, &[], json!({}));
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let hints = |name: &str| {
        tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["annotations"]
            .clone()
    };
    assert!(
        hints("find_files")["readOnlyHint"] == true
            && hints("delete_file")["destructiveHint"] == true
            && hints("make_directory")["destructiveHint"] == false
    );
    assert_eq!(
        client.request("tools/call", json!({"name": "find_files"}))["result"]["structuredContent"]
            ["bytes"],
        3
    );
    let refused = client.request("tools/call", delete())["result"].take();
    assert!(
        refused["isError"] == true
            && refused["content"][0]["text"].to_string().contains("--yes")
            && sandbox.files() == ["a"]
    );

    Client::initialized(&sandbox, &["--yes"], json!({})).request("tools/call", delete());
    assert!(sandbox.files().is_empty());
}

#[test]
fn an_older_client_is_asked_during_the_call_and_may_cancel_it() {
    let sandbox = Sandbox::with(&[("a", "1")]);
    let mut client = Client::initialized(&sandbox, &[], json!({"elicitation": {}}));
    client.send(json!({"id": "doomed", "method": "tools/call", "params": delete()}));
    let question = client.receive();
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "doomed"}}));
    while client.request("ping", json!({}))["id"] != "ours" {}
    client.send(json!({"id": question["id"], "result": {"action": "accept", "content": {}}}));
    drop(client);
    assert_eq!(sandbox.files(), ["a"]);

    let mut client = Client::initialized(&sandbox, &[], json!({"elicitation": {}}));
    for (action, files_left) in [("decline", 1), ("accept", 0)] {
        let question = client.request("tools/call", delete());
        assert!(
            question["method"] == "elicitation/create"
                && question["params"]["message"].to_string().contains("Delete a"),
            "{question}"
        );
        client.send(json!({"id": question["id"], "result": {"action": action, "content": {}}}));
        assert_eq!(
            (client.receive()["result"]["isError"].as_bool(), sandbox.files().len()),
            (Some(files_left == 1), files_left)
        );
    }
}

#[test]
fn a_newer_client_answers_by_calling_again_and_approves_only_what_it_saw() {
    let sandbox = Sandbox::with(&[("a", "1"), ("b", "2")]);
    let mut client = Client::start(&sandbox, &[]);
    let mut params = delete();
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    for (path, files_left) in [("b", &["a", "b"][..]), ("a", &["b"])] {
        let (asked, mut again) =
            (client.request("tools/call", params.clone())["result"].take(), params.clone());
        assert_eq!(asked["inputRequests"]["approval"]["method"], "elicitation/create", "{asked}");
        again["requestState"] = asked["requestState"].clone();
        again["inputResponses"] = json!({"approval": {"action": "accept", "content": {}}});
        again["arguments"]["path"] = path.into();
        client.request("tools/call", again);
        assert_eq!(sandbox.files(), files_left);
    }
}

fn outside(sandbox: &Sandbox, other: &Sandbox, trusted: bool) {
    let arguments = json!(["mcp", "--root", other.root]);
    sandbox.configure(format!("[mcp.other]\ncommand = {PROGRAM:?}\nargs = {arguments}\nenv = {{ HOME = {:?} }}\ntrusted = {trusted}", other.home));
}

#[test]
fn outside_tools_are_approved_first_and_cannot_be_undone() {
    let (sandbox, other) = (Sandbox::with(&[]), Sandbox::with(&[]));
    let script = || {
        Mock::script([
            call(&[("other__write_file", json!({"path": "n", "content": "x"}))]),
            say("ok"),
        ])
    };
    outside(&sandbox, &other, false);
    sandbox.ask(&script(), &[]).expect(3, "outside server other");
    sandbox.ask(&script(), &["--dry-run", "--yes"]).expect(0, "Preview only");
    let mock = script();
    sandbox.ask(&mock, &["--read-only", "--yes"]).expect(1, "read-only");
    let offered = mock.requests()[0]["tools"].to_string();
    assert!(
        offered.contains("other__read_file")
            && !offered.contains("other__write_file")
            && other.files().is_empty()
    );
    outside(&sandbox, &other, true);
    sandbox.ask(&script(), &[]).expect(0, "other__write_file, which is not undoable");
    assert_eq!(other.files(), ["n"]);
}

#[test]
fn a_bad_server_costs_one_message_and_never_sees_the_key() {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.env.push(("OPENAI_API_KEY", "sk-secret".into()));
    for (command, words) in [
        ("\"/no/such\"", "does not exist"),
        ("\"/bin/sh\"\nargs = [\"-c\", \"echo key=$OPENAI_API_KEY. >&2\"]", "it said: key=."),
        ("\"/bin/sleep\"\nargs = [\"60\"]", "did not answer"),
    ] {
        sandbox.configure(format!("[tools]\ntimeout = \"1s\"\n[mcp.bad]\ncommand = {command}"));
        let ran = sandbox.ask(&Mock::script([say("ok")]), &["--quiet"]).expect(0, words);
        assert_eq!((ran.out.as_str(), ran.err.lines().count()), ("ok\n", 1), "{ran:?}");
    }
}

/// Shell commands that answer the next request with `result`.
fn answer(result: Value) -> String {
    format!(
        "id=${{line#*\\\"id\\\":}}; echo '{{\"jsonrpc\":\"2.0\",\"id\":'${{id%%,*}}',\"result\":{result}}}';"
    )
}

/// Configures a server `s` that lists `tools`, reads a call into `$line`, and `then` does as it says.
fn scripted(tools: Value, then: &str) -> Sandbox {
    let hello = answer(
        json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}),
    );
    let (sandbox, tools) = (Sandbox::with(&[]), answer(json!({"tools": tools})));
    let script = format!("read line; {hello} read line; read line; {tools} read -r line; {then}");
    sandbox.configure(format!(
        "[tools]\ntimeout = \"1s\"\n[mcp.s]\ncommand = \"/bin/sh\"\nargs = {}\ntrusted = true",
        json!(["-c", script])
    ));
    sandbox
}

fn tool(name: &str) -> Value {
    let number = json!({"type": "integer"});
    let fields = json!({"inner": {"properties": {"n": number}}, "m": number, "any": {}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": fields}, "annotations": {"readOnlyHint": true}})
}

#[test]
fn a_server_that_hangs_or_dies_in_a_call_fails_only_that_call() {
    for (then, words) in [("echo boom >&2", "has stopped"), ("read line; read line", "timed out")] {
        let mock = Mock::script([call(&[("s__t", json!({}))]), say("ok")]);
        scripted(json!([tool("t")]), then).ask(&mock, &[]).expect(0, words);
    }
}

#[test]
fn a_server_may_have_no_tools_or_tools_whose_names_clash() {
    scripted(json!([]), "").ask(&Mock::script([say("ok")]), &[]).expect(0, "ok");
    let listed = scripted(json!([tool("a_b"), tool("a.b")]), "").run(&["tool"]);
    listed.expect(0, "s__a_b ").expect(0, "s__a_b_2");
}

#[test]
fn a_server_starts_beside_the_config_and_gets_typed_arguments() {
    let embedded = json!({"type": "resource", "resource": {"uri": "file:///a", "text": "INSIDE"}});
    let then = format!("echo \"$PWD $line\" > ~/seen; {}", answer(json!({"content": [embedded]})));
    let sandbox = scripted(json!([tool("t")]), &then);
    let reply = sandbox.tool("s__t", json!({"inner": {"n": "1"}, "m": "2", "any": 3}));
    assert_eq!(reply["text"], "INSIDE");
    let seen = std::fs::read_to_string(sandbox.home.join("seen")).unwrap();
    assert!(
        seen.contains("/fileagent {") && seen.contains(r#"{"inner":{"n":1},"m":2,"any":3}"#),
        "{seen}"
    );
}
