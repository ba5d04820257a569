//! The ways in which OpenAI-compatible servers differ on the wire.

use serde_json::{Value, json};

use crate::{
    mock::{Mock, call, delta, events, finish, http, say},
    sandbox::Sandbox,
};

const A: &str = r#"{"path": "a"}"#;
const B: &str = r#"{"path": "b"}"#;

fn piece(index: Value, id: Value, name: &str, arguments: impl Into<Value>) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}})
}

fn pieces<const N: usize>(pieces: [Value; N]) -> Value {
    delta(json!({"tool_calls": pieces.to_vec(), "content": null}))
}

#[test]
fn calls_are_read_from_every_shape_of_stream() {
    let read = |index: Value, id: Value, arguments: &str| piece(index, id, "read_file", arguments);
    let (null, as_object) = (|| Value::Null, |text| serde_json::from_str::<Value>(text).unwrap());
    let stopped =
        |piece| json!({"choices": [{"delta": {"tool_calls": [piece]}, "finish_reason": "stop"}]});
    let shapes = [
        (
            "no index",
            vec![pieces([read(null(), json!("1"), A)]), pieces([read(null(), json!("2"), B)])],
        ),
        (
            "all at index 0, in one chunk",
            vec![pieces([read(json!(0), json!("1"), A), read(json!(0), json!("2"), B)])],
        ),
        (
            "no ids, from index 1",
            vec![pieces([read(json!(1), null(), A)]), pieces([read(json!(2), null(), B)])],
        ),
        ("neither index nor id", vec![pieces([read(null(), null(), A), read(null(), null(), B)])]),
        (
            "one id for both",
            vec![pieces([read(json!(0), json!("x"), A), read(json!(1), json!("x"), B)])],
        ),
        (
            "objects",
            vec![pieces([
                piece(json!(0), json!("1"), "read_file", as_object(A)),
                piece(json!(1), json!("2"), "read_file", as_object(B)),
            ])],
        ),
        (
            "stop on every chunk",
            vec![stopped(read(json!(0), json!("1"), A)), stopped(read(json!(1), json!("2"), B))],
        ),
        (
            "interleaved, with empty strings",
            vec![
                pieces([read(json!(0), json!("1"), &A[..4]), read(json!(1), json!("2"), "")]),
                json!({"choices": []}),
                json!({"choices": [{"finish_reason": ""}], "usage": null}),
                pieces([piece(json!(1), json!(""), "", B), piece(json!(0), null(), "", &A[4..])]),
            ],
        ),
    ];
    let sandbox = Sandbox::with(&[("a", "AAA"), ("b", "BBB")]);
    for (shape, chunks) in shapes {
        let mock = Mock::script([events(&[chunks, vec![finish("stop")]].concat()), say("ok")]);
        sandbox.ask(&mock, &[]).expect(0, "ok");
        let (seen, ids) = (
            mock.observations(),
            mock.last("tool")
                .iter()
                .map(|tool| tool["tool_call_id"].to_string())
                .collect::<Vec<_>>(),
        );
        assert!(
            seen.len() == 2
                && seen[0].contains("AAA")
                && seen[1].contains("BBB")
                && ids[0] != ids[1],
            "{shape}: {seen:?}"
        );
    }
}

#[test]
fn calls_from_an_unfinished_reply_never_run() {
    let write =
        pieces([piece(json!(0), json!("1"), "write_file", r#"{"path": "a", "content": ""}"#)]);
    let text = delta(json!({"content": "Action: write_file(\"a\", \"\")"}));
    let error = json!({"error": {"code": 400, "message": "mid-stream"}});
    for (chunks, protocol) in [
        (vec![write.clone()], "tools"),
        (vec![write.clone(), finish("length")], "tools"),
        (vec![write, error], "tools"),
        (vec![text], "react"),
    ] {
        let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([events(&chunks), say("ok")]));
        sandbox.ask(&mock, &["--yes", "--protocol", protocol]);
        assert!(!mock.requests().is_empty() && sandbox.files().is_empty(), "{chunks:?}");
    }
}

#[test]
fn reasoning_goes_back_as_it_came_and_only_to_its_model() {
    let mut signed = piece(json!(0), json!("1"), "list_directory", "");
    signed["extra_content"] = json!({"signature": "SIG"});
    let thinking = |text| delta(json!({"reasoning": text, "reasoning_details": [{"text": text}]}));
    let mock = Mock::script([
        events(&[thinking("PON"), thinking("DER"), pieces([signed]), finish("tool_calls")]),
        say("<think>hm</think>ok"),
    ]);
    let sandbox = Sandbox::with(&[]);
    assert_eq!(sandbox.ask(&mock, &[]).expect(0, "Thought: PONDER").out, "ok\n");
    let sent = &mock.last("assistant")[0];
    assert_eq!(
        (&sent["reasoning"], &sent["reasoning_details"]),
        (&json!("PONDER"), &json!([{"text": "PON"}, {"text": "DER"}]))
    );
    assert_eq!(
        (
            &sent["tool_calls"][0]["extra_content"]["signature"],
            &sent["tool_calls"][0]["function"]["arguments"]
        ),
        (&json!("SIG"), &json!("{}"))
    );

    sandbox
        .run(&["ask", "again", "--continue", "--base-url", &mock.url, "--model", "other"])
        .expect(0, "ok");
    let sent = Value::from(mock.last("assistant")).to_string();
    assert!(
        sent.contains("list_directory") && !sent.contains("SIG") && !sent.contains("PON"),
        "{sent}"
    );
    assert_eq!(mock.last("system").len(), 1);
}

#[test]
fn parameters_are_fitted_to_what_the_server_says() {
    let mock = Mock::answering(|request| match request {
        _ if request.get("temperature").is_some() => {
            http(400, "", json!({"error": {"message": "Unsupported", "param": "temperature"}}))
        }
        _ if request.get("stream_options").is_some() => {
            http(422, "", json!({"detail": "extra field stream_options"}))
        }
        _ if request["reasoning_effort"] != "none" => {
            http(400, "", json!({"error": {"message": "No", "param": "reasoning_effort"}}))
        }
        _ => say("ok"),
    });
    Sandbox::with(&[]).ask(&mock, &[]).expect(0, "ok");
    assert!(
        mock.requests()[0]["temperature"] == 0.0
            && mock.requests().iter().all(|request| request["stream"] == true)
    );
}

#[test]
fn the_first_request_is_small_and_its_schemas_portable() {
    fn check(schema: &Value) {
        let allowed = ["type", "properties", "required", "items", "enum", "description"];
        assert!(
            schema["type"].is_string()
                && schema.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())),
            "{schema}"
        );
        assert_eq!(schema["type"] == "object", schema["properties"].is_object());
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain(schema.get("items"))
            .for_each(check);
    }
    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([say("ok")]));
    (0..100).for_each(|number| sandbox.put(&format!("{number}{}", "long name ".repeat(20)), ""));
    sandbox.ask(&mock, &[]).expect(0, "ok");
    let request = mock.requests().remove(0);
    request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|tool| check(&tool["function"]["parameters"]));
    assert!(request.to_string().len() < 15_000, "{}", request.to_string().len());
    assert_eq!(request.to_string().matches("Such as 500, 10KB").count(), 1);
}

#[test]
fn a_small_context_gets_shorter_tools_that_mean_the_same() {
    let delete = json!({"path": ".", "where": r#"{"glob": ["*.tmp"]}"#, "confirm": true});
    let mock = Mock::answering(move |request| match request.to_string() {
        text if text.len() > 11_000 => {
            http(400, "", json!({"error": {"type": "exceed_context_size_error"}}))
        }
        text if text.contains("tool_call_id") => say("ok"),
        _ => call(&[("delete_file", delete.clone())]),
    });
    let sandbox = Sandbox::with(&[("a.tmp", ""), ("b", "")]);
    sandbox.ask(&mock, &["--yes"]).expect(0, "ok");
    assert_eq!(sandbox.files(), ["b"]);
}

#[test]
fn passing_trouble_is_retried_and_final_trouble_is_named() {
    let sandbox = Sandbox::with(&[]);
    let mock = Mock::script([
        http(429, "retry-after: 0\r\n", "slow down"),
        Some(String::new()),
        say("ok"),
    ]);
    sandbox.ask(&mock, &[]).expect(0, "429 Too Many Requests: slow down. Trying again");
    for (status, body, tries) in [
        (400, json!({"error": {"code": 400, "message": "WHY"}}), 1),
        (403, json!([{"error": {"message": "WHY"}}]), 1),
        (404, json!({"error": "WHY"}), 1),
        (429, json!({"error": {"code": "insufficient_quota", "message": "WHY"}}), 1),
        (503, json!({"object": "error", "message": "WHY"}), 5),
    ] {
        let mock = Mock::script([http(status, "retry-after: 0\r\n", body)]);
        assert!(sandbox.ask(&mock, &[]).expect(1, ": WHY").err.contains(&status.to_string()));
        assert_eq!(mock.requests().len(), tries, "{status}");
    }
    sandbox
        .run(&["ask", "hi", "--base-url", "http://127.0.0.1:1/v1", "--model", "m"])
        .expect(1, "is it running?");
    let elsewhere = Mock::script([say("ok")]);
    sandbox
        .ask(&Mock::script([http(307, &format!("location: {}\r\n", elsewhere.url), "")]), &[])
        .expect(1, "not followed");
    assert!(elsewhere.requests().is_empty());
    sandbox.configure("[model]\ntimeout = \"100ms\"");
    sandbox.ask(&Mock::script([None]), &[]).expect(1, "silent for too long");
}

#[test]
fn a_reply_that_is_not_a_stream_is_read_or_refused() {
    let sandbox = Sandbox::with(&[]);
    let whole = json!({"choices": [{"message": {"content": [{"type": "text", "text": "ok"}]}, "finish_reason": "stop"}]});
    sandbox
        .ask(&Mock::script([http(200, "content-type: application/json\r\n", whole)]), &[])
        .expect(0, "ok");
    sandbox
        .ask(
            &Mock::script([http(
                200,
                "content-type: application/json\r\n",
                json!({"error": "WHY"}),
            )]),
            &[],
        )
        .expect(1, "WHY");
    sandbox
        .ask(&Mock::script([http(200, "content-type: text/html\r\n", "<html>")]), &[])
        .expect(1, "not a reply");
}

#[test]
fn every_way_of_saying_overflow_shrinks_old_results() {
    let said = [
        "context_length_exceeded",
        "exceed_context_size_error",
        "maximum context length",
        "prompt is too long",
        "exceeds the maximum number of tokens",
    ];
    let sandbox = Sandbox::with(&[("a", &"word ".repeat(1000))]);
    for refusal in said
        .map(|words| http(400, "", json!({"error": {"message": words}})))
        .into_iter()
        .chain([events(&[])])
    {
        let read = || call(&[("read_file", json!({"path": "a"}))]);
        let mock = Mock::script([read(), read(), refusal, say("ok")]);
        sandbox.ask(&mock, &[]).expect(0, "ok");
        let seen = mock.observations();
        assert!(
            seen[0].contains("shortened")
                && !seen[1].contains("shortened")
                && mock.last("user")[0]["content"] == "do it"
        );
    }
}

#[test]
fn a_server_that_drops_messages_in_silence_is_noticed() {
    let mut steps = 0;
    let mock = Mock::answering(move |_| {
        steps += 1;
        let reply = if steps < 4 {
            call(&[("read_file", json!({"path": "a", "limit": steps}))])
        } else {
            say("ok")
        };
        let usage = json!({"usage": {"prompt_tokens": 4096, "completion_tokens": 1}});
        reply.map(|text| text.replace("data: [DONE]", &format!("data: {usage}\n\ndata: [DONE]")))
    });
    Sandbox::with(&[("a", &"word ".repeat(1000))])
        .ask(&mock, &[])
        .expect(0, "only about 4096 tokens");
    assert!(mock.observations().concat().len() < 5000);
}

#[test]
fn with_no_model_named_the_only_one_is_used() {
    let sandbox = Sandbox::with(&[]);
    let loading = http(503, "retry-after: 0\r\n", "Loading model");
    let mock = Mock::script([loading, http(200, "", json!({"data": [{"id": "only"}]})), say("ok")]);
    sandbox.run(&["ask", "hi", "--base-url", &mock.url]).expect(0, "ok");
    assert_eq!(mock.requests()[2]["model"], "only");
    let mock = Mock::script([http(200, "", json!({"data": [{"id": "b"}, {"id": "a"}]}))]);
    sandbox.run(&["ask", "hi", "--base-url", &mock.url]).expect(2, "--model: a, b");
}

#[test]
fn reasoning_that_a_template_drops_is_not_taken_for_a_small_context() {
    let reply = |tokens: u32| {
        let thought = delta(json!({"reasoning_content": "hm ".repeat(1000), "content": "ok"}));
        events(&[thought, finish("stop"), json!({"usage": {"prompt_tokens": tokens}})])
    };
    let (sandbox, mock) = (Sandbox::with(&[]), Mock::script([reply(4000), reply(3900)]));
    let chat = sandbox.command(&["chat", "--base-url", &mock.url, "--model", "m"]);
    let ran = crate::sandbox::finish(chat, b"one\ntwo\n");
    assert!(mock.requests().len() == 2 && !ran.err.contains("only about"), "{ran:?}");
}

#[test]
fn a_query_and_a_password_in_the_address_are_sent_and_not_shown() {
    let (sandbox, listing) = (Sandbox::with(&[]), http(200, "", json!({"data": [{"id": "m"}]})));
    let mock = Mock::script([listing, say("ok")]);
    let url = mock.url.replace("//", "//ann:SECRET@") + "/?key=SECRET";
    let ran = sandbox.run(&["ask", "hi", "--base-url", &url]).expect(0, "ok");
    let heads = mock.heads();
    assert!(
        heads.contains("/v1/models?key=SECRET ")
            && heads.contains("/v1/chat/completions?key=SECRET ")
    );
    assert!(heads.matches("Basic YW5uOlNFQ1JFVA==").count() == 2, "{heads}");
    assert!(!ran.err.contains("SECRET"), "{ran:?}");
}

#[test]
fn a_stream_that_stalls_or_is_filtered_is_called_that() {
    let sandbox = Sandbox::with(&[]);
    let mock = Mock::script([events(&[finish("content_filter")])]);
    sandbox.ask(&mock, &[]).expect(1, "content filter");
    assert_eq!(mock.requests().len(), 1);
    sandbox.configure("[model]\ntimeout = \"1s\"");
    let start =
        events(&[]).map(|all| all.replace("close", "keep-alive").replace("data: [DONE]", ""));
    sandbox.ask(&Mock::script([start]), &[]).expect(1, "silent for too long");
}

#[test]
fn nothing_that_servers_refuse_is_kept_in_the_history() {
    let calls =
        call(&[("multi_tool_use.parallel", json!({})), ("read_file", json!({"path": "a"}))]);
    let mock = Mock::script([calls, say("ok")]);
    Sandbox::with(&[("a", "\n")]).ask(&mock, &[]).expect(0, "ok");
    let sent = &mock.last("assistant")[0]["tool_calls"][0]["function"]["name"];
    assert_eq!(
        (sent.as_str(), &*mock.observations()[1]),
        (Some("multi_tool_use_parallel"), "(blank)")
    );
}

#[test]
fn a_tool_is_forced_on_a_server_that_ignores_or_refuses_its_name() {
    for unheeding in [say("no"), http(400, "", json!({"error": "Invalid tool_choice type"}))] {
        let mock = Mock::answering(move |request| match &request["tool_choice"] {
            Value::Object(_) => unheeding.clone(),
            word if word == "required" => call(&[("list_directory", json!({}))]),
            _ => say("ok"),
        });
        let ran = Sandbox::with(&[]).ask(&mock, &["--force-tool", "list_directory"]);
        assert_eq!(ran.expect(0, "Action: list_directory").out, "ok\n");
    }
}
