//! Times the embedded engine beside candle's stock `quantized_llama`, on the same GGUF file.
//!
//!     cargo run --release --manifest-path benches/engine/Cargo.toml -- MODEL.gguf

use std::{
    error::Error,
    fs::File,
    sync::Arc,
    time::{Duration, Instant},
};

use candle_core::{Device, Tensor, quantized::gguf_file::Content};
use candle_transformers::models::quantized_llama::ModelWeights;
use fileagent::{
    Job,
    model::{LocalModel, LocalOptions, Message, Model, Request, Usage},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Times {
    loading: Duration,
    reading: Duration,
    writing: Duration,
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("give the path of a GGUF file")?;
    let cache = std::env::temp_dir().join("fileagent-engine-bench");
    let options = LocalOptions {
        model: Some(path.clone()),
        cache_dir: cache.clone(),
        hub_cache: cache.clone(),
        hub_endpoint: String::new(),
        hub_token: None,
        allow_download: Arc::new(|_| false),
    };
    LocalModel::new(options.clone()).prepare(&Job::default())?;
    for _ in 0..3 {
        let (ours, usage) = embedded(&options)?;
        for (name, times) in [("fileagent", ours), ("candle", candle(&path, usage)?)] {
            let rate = |tokens: u64, time: Duration| tokens as f64 / time.as_secs_f64();
            println!(
                "{name:10} loads in {:.2?}, reads {} tokens at {:.0}/s, writes {} at {:.1}/s",
                times.loading,
                usage.prompt_tokens,
                rate(usage.prompt_tokens, times.reading),
                usage.completion_tokens,
                rate(usage.completion_tokens, times.writing),
            );
        }
    }
    Ok(std::fs::remove_dir_all(cache)?)
}

fn embedded(options: &LocalOptions) -> Result<(Times, Usage)> {
    let (model, job, began) = (LocalModel::new(options.clone()), &Job::default(), Instant::now());
    model.prepare(job)?;
    let (loaded, mut first_token) = (Instant::now(), None);
    let text = "The tide came in over the sand. ".repeat(40) + "Describe this in three sentences.";
    let messages = &[Message::User { text }];
    let request =
        Request { system: "", messages, tools: &[], forced_tool: None, workspace: None, job };
    let reply = model.reply(&request, &mut |_| _ = first_token.get_or_insert_with(Instant::now))?;
    let read = first_token.ok_or("the model wrote nothing")?;
    Ok((
        Times { loading: loaded - began, reading: read - loaded, writing: read.elapsed() },
        reply.usage,
    ))
}

/// Reads and writes as many tokens as `usage` says. Which tokens they are does not affect the time.
fn candle(path: &str, usage: Usage) -> Result<Times> {
    let (mut file, began) = (File::open(path)?, Instant::now());
    let mut model = ModelWeights::from_gguf(Content::read(&mut file)?, &mut file, &Device::Cpu)?;
    let tokens = |count: u64| Tensor::arange(100, 100 + count as u32, &Device::Cpu)?.unsqueeze(0);
    // candle rearranges its weights when they are first used.
    model.forward(&tokens(2)?, 0)?;
    let loaded = Instant::now();
    model.forward(&tokens(usage.prompt_tokens)?, 0)?;
    let read = Instant::now();
    for written in 0..usage.completion_tokens {
        model.forward(&tokens(1)?, (usage.prompt_tokens + written) as usize)?;
    }
    Ok(Times { loading: loaded - began, reading: read - loaded, writing: read.elapsed() })
}
