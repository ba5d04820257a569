//! Tests on real weights, which they download if need be. Run them with
//! `cargo test --release -- --ignored real_model`.

use serde_json::{Value, json};

use super::{
    engine::{Encoder, dot, pieces::Pieces},
    filer::EMBEDDER,
    *,
};
use crate::model::{Excerpt, Filer, FolderSample, Message, Schema, ToolSpec};

impl LocalOptions {
    /// The smallest real chat model, kept beside the build.
    pub(crate) fn small_and_real() -> Self {
        Self {
            model: Some("HuggingFaceTB/SmolLM2-135M-Instruct".into()),
            cache_dir: PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/test-models"),
            hub_cache: dirs::home_dir().unwrap().join(".cache/huggingface/hub"),
            hub_endpoint: std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            hub_token: None,
            allow_download: Arc::new(|_| true),
        }
    }
}

/// The first reply of a model that has just been loaded.
fn reply(text: &str, tools: &[ToolSpec]) -> Reply {
    let (messages, job) = (&[Message::User { text: text.into() }], &Job::default());
    let request = Request { system: "", messages, tools, forced_tool: None, workspace: None, job };
    let mut streamed = String::new();
    let mut listen = |signal: Signal<'_>| {
        if let Signal::Text(text) = signal {
            streamed += text;
        }
    };
    let model = LocalModel::new(LocalOptions::small_and_real());
    let reply = model.reply(&request, &mut listen).unwrap();
    assert_eq!(reply.text, streamed);
    reply
}

#[test]
#[ignore = "needs a model"]
fn a_foreign_tool_is_called_and_a_second_run_reads_the_fixed_prompt_from_disk() {
    let schema =
        json!({"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}});
    let tools = [ToolSpec {
        name: "weather".into(),
        description: "Get the weather forecast for a city.".into(),
        parameters: Schema::from_json(&schema),
        read_only: true,
    }];
    let [first, second] = [(); 2].map(|()| reply("get the weather forecast for Lima", &tools));
    assert_eq!(first.calls[0].arguments.parse::<Value>().unwrap(), json!({"city": "Lima"}));
    assert_eq!((&second.calls, &second.text), (&first.calls, &first.text));
    assert!(second.usage.prompt_tokens < 900, "{:?}", second.usage);
}

#[test]
#[ignore = "needs a model"]
fn with_no_tools_it_talks() {
    assert!(reply("What is the capital of France?", &[]).text.contains("Paris"));
}

#[test]
#[ignore = "needs a model"]
fn sentences_are_split_and_embedded_as_their_model_expects() {
    let pack =
        Store::new(&LocalOptions::small_and_real()).prepare(EMBEDDER, &Job::default()).unwrap();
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
    let filed = LocalFiler::new(LocalOptions::small_and_real()).file(
        &folders,
        &documents,
        None,
        &Job::default(),
    );
    assert_eq!(filed.unwrap(), [Some(1), Some(0), None, None]);
}
