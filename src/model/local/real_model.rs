//! Tests on real weights, which they download if need be. Run them with
//! `cargo test --release -- --ignored real_model`.

use std::{path::PathBuf, sync::LazyLock};

use serde_json::{Value, json};

use super::{
    engine::{Encoder, dot, pieces::Pieces},
    filer::EMBEDDER,
    *,
};
use crate::{
    Decision,
    model::{Excerpt, Filer, FolderSample, Message, Schema, ToolSpec},
    tools::{Settings, Toolkit},
};

static OPTIONS: LazyLock<LocalOptions> = LazyLock::new(|| LocalOptions {
    model: Some("HuggingFaceTB/SmolLM2-135M-Instruct".into()),
    cache_dir: PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/test-models"),
    hub_cache: dirs::home_dir().unwrap().join(".cache/huggingface/hub"),
    hub_endpoint: std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
    hub_token: None,
    allow_download: Arc::new(|_| true),
});
static MODEL: LazyLock<LocalModel> = LazyLock::new(|| LocalModel::new(OPTIONS.clone()));

/// A folder, and a conversation about it in which every change is approved.
struct Chat {
    folder: tempfile::TempDir,
    toolkit: Toolkit,
    tools: Vec<ToolSpec>,
    messages: Vec<Message>,
}

impl Chat {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("root")).unwrap();
        let toolkit =
            Toolkit::new(folder.path().join("root"), Settings::new(folder.path().join("data")))
                .unwrap();
        Self { folder, tools: toolkit.specs(), toolkit, messages: Vec::new() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("root").join(name)
    }

    fn step(&self, model: &LocalModel, forced_tool: Option<&str>) -> Reply {
        let (workspace, job) = (Some(self.toolkit.workspace()), &Job::default());
        let request = Request {
            system: "",
            messages: &self.messages,
            tools: &self.tools,
            forced_tool,
            workspace,
            job,
        };
        let mut streamed = String::new();
        let mut listen = |signal: Signal<'_>| {
            if let Signal::Text(text) = signal {
                streamed += text;
            }
        };
        let reply = model.reply(&request, &mut listen).unwrap();
        assert!(!reply.text.is_empty() && reply.text == streamed, "{reply:?}");
        reply
    }

    fn hear(&mut self, text: &str) -> &Self {
        self.messages.push(Message::User { text: text.into() });
        self
    }

    fn say(&mut self, text: &str) -> String {
        self.hear(text);
        loop {
            let mut reply = self.step(&MODEL, None);
            reply
                .calls
                .iter_mut()
                .zip(0..)
                .for_each(|(call, id): (_, u8)| call.id = id.to_string());
            self.messages.push(Message::Assistant(reply.clone()));
            if reply.calls.is_empty() {
                return reply.text;
            }
            for call in reply.calls {
                let (transaction, arguments) = (
                    self.toolkit.begin(text, &Decision::Approved),
                    call.arguments.parse().unwrap(),
                );
                let outcome =
                    self.toolkit.call(&transaction, &call.tool, arguments, &Job::default());
                let (ok, text) = outcome
                    .map_or_else(|error| (false, error.message), |output| (true, output.text));
                self.messages.push(Message::Observation { call_id: call.id, text, ok });
            }
        }
    }
}

#[test]
#[ignore = "needs a model"]
fn a_file_is_made_read_and_deleted_in_conversation() {
    let mut chat = Chat::new();
    chat.say("create hello.txt containing Hello World");
    assert_eq!(std::fs::read_to_string(chat.path("hello.txt")).unwrap(), "Hello World");
    assert!(chat.say("read it").contains("Hello World"));
    assert!(chat.say("list the folder").contains("hello.txt"));
    chat.say("delete it");
    assert!(!chat.path("hello.txt").exists());
    assert!(MODEL.is_ready());
}

#[test]
#[ignore = "needs a model"]
fn a_later_request_acts_on_what_an_earlier_one_found() {
    let mut chat = Chat::new();
    std::fs::write(chat.path("a.mp4"), "1").unwrap();
    std::fs::write(chat.path("b.mp4"), "12345").unwrap();
    chat.say("which file is the largest?");
    chat.say("delete it");
    assert!(chat.path("a.mp4").exists() && !chat.path("b.mp4").exists());
}

#[test]
#[ignore = "needs a model"]
fn a_second_run_reads_the_fixed_prompt_from_disk() {
    let mut chat = Chat::new();
    let first = chat.hear("list the files").step(&MODEL, None);
    let second = chat.step(&LocalModel::new(OPTIONS.clone()), None);
    assert_eq!((&second.calls, &second.text), (&first.calls, &first.text));
    assert!(second.usage.prompt_tokens < 900, "{:?}", second.usage);
}

#[test]
#[ignore = "needs a model"]
fn only_the_tools_on_offer_are_called() {
    let mut chat = Chat::new();
    std::fs::write(chat.path("old.txt"), "").unwrap();
    assert_eq!(
        chat.hear("delete old.txt").step(&MODEL, Some("file_info")).calls[0].tool,
        "file_info"
    );
    chat.tools.retain(|tool| tool.read_only);
    assert!(chat.say("delete old.txt").contains("can't"));

    let schema =
        json!({"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}});
    let description = "Get the weather forecast for a city.".into();
    chat.tools = vec![ToolSpec {
        name: "weather".into(),
        description,
        parameters: Schema::from_json(&schema),
        read_only: true,
    }];
    let reply = chat.hear("get the weather forecast for Lima").step(&MODEL, None);
    assert_eq!(reply.calls[0].arguments.parse::<Value>().unwrap(), json!({"city": "Lima"}));

    chat.tools.clear();
    chat.messages.clear();
    assert!(chat.say("What is the capital of France?").contains("Paris"));
}

#[test]
#[ignore = "needs a model"]
fn sentences_are_split_and_embedded_as_their_model_expects() {
    let pack = Store::new(&OPTIONS).prepare(EMBEDDER, &Job::default()).unwrap();
    // As the tokenizers library splits them.
    let tokens = Pieces::new(&pack).unwrap().sentence("Unbelievable ｆees,\n共三百元", 128);
    assert_eq!(tokens, [0, 992, 14473, 4854, 2886, 108112, 4, 6, 6233, 1971, 7242, 2954, 2]);
    let texts = ["The cat is asleep.", "猫在睡觉。", "Interest rates rose."].map(String::from);
    let meanings = Encoder::new(&pack).unwrap().embed(&texts, &Job::default()).unwrap();
    assert!(dot(&meanings[0], &meanings[1]) > 0.9 && dot(&meanings[0], &meanings[2]) < 0.2);
}

#[test]
#[ignore = "needs a model"]
fn documents_are_filed_by_meaning_and_strays_stay() {
    let excerpt = |text: &str| Excerpt { name: "scan.txt".into(), text: text.into() };
    let folders = [
        FolderSample {
            name: "Folder 7".into(),
            examples: vec![excerpt("Your flight to Rome boards at gate 4.")],
        },
        FolderSample { name: "Cooking".into(), examples: Vec::new() },
    ];
    let documents = [
        "Fry the onions, then add the rice.",
        "您的航班九点起飞，请在登机口等候。",
        "Shall I compare thee to a summer's day? Thou art more lovely and more temperate.",
        "",
    ]
    .map(excerpt);
    let filed = LocalFiler::new(OPTIONS.clone()).file(&folders, &documents, None, &Job::default());
    assert_eq!(filed.unwrap(), [Some(1), Some(0), None, None]);
}
