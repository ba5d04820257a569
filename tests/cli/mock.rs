//! A scripted model server on loopback.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

/// An HTTP response. The client is kept waiting for `None`, and after one that says `keep-alive`.
pub type Response = Option<String>;

pub struct Mock {
    pub url: String,
    /// Each request's head and body.
    seen: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Mock {
    /// Gives each request the next of `responses`, and the last one from then on.
    pub fn script<const N: usize>(responses: [Response; N]) -> Self {
        let mut next = 0;
        Self::answering(move |_| {
            next += 1;
            responses[next.min(N) - 1].clone()
        })
    }

    pub fn answering(mut respond: impl FnMut(&Value) -> Response + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let seen = mock.seen.clone();
        std::thread::spawn(move || {
            let mut kept_waiting = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
                let length = head
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let body: Value =
                    serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
                seen.lock().unwrap().push((head, body.clone()));
                match respond(&body) {
                    Some(start) if start.contains("connection: keep-alive") => {
                        drop(stream.write_all(start.as_bytes()));
                        kept_waiting.push(stream);
                    }
                    Some(response) => drop(stream.write_all(response.as_bytes())),
                    None => kept_waiting.push(stream),
                }
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<Value> {
        self.seen.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }

    pub fn heads(&self) -> String {
        self.seen.lock().unwrap().iter().map(|(head, _)| head.as_str()).collect()
    }

    /// The messages of the last request that have this role.
    pub fn last(&self, role: &str) -> Vec<Value> {
        let messages = self.requests().pop().unwrap()["messages"].as_array().cloned().unwrap();
        messages.into_iter().filter(|message| message["role"] == role).collect()
    }

    /// The tool results in the last request.
    pub fn observations(&self) -> Vec<String> {
        self.last("tool")
            .iter()
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }
}

pub fn http(status: u16, headers: &str, body: impl std::fmt::Display) -> Response {
    Some(format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}"))
}

pub fn events(chunks: &[Value]) -> Response {
    let body: String =
        chunks.iter().map(|chunk| format!(": keep-alive\n\ndata: {chunk}\n\n")).collect();
    http(200, "content-type: text/event-stream\r\n", body + "data: [DONE]\n\n")
}

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": null}]})
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

/// An answer, a few characters to a chunk.
pub fn say(text: &str) -> Response {
    let characters: Vec<_> = text.chars().collect();
    let chunks =
        characters.chunks(3).map(|part| delta(json!({"content": String::from_iter(part)})));
    events(&chunks.chain([finish("stop")]).collect::<Vec<_>>())
}

/// A reply that thinks a line, then makes these calls.
pub fn call(calls: &[(&str, Value)]) -> Response {
    let pieces = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        delta(json!({"tool_calls": [{"index": index, "id": format!("id{index}"), "function": {"name": name, "arguments": arguments}}]}))
    });
    events(
        &[delta(json!({"content": "Let me see.\n"}))]
            .into_iter()
            .chain(pieces)
            .chain([finish("tool_calls")])
            .collect::<Vec<_>>(),
    )
}
