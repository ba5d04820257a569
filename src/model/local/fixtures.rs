//! Tiny models with random weights, in the formats that real ones come in.

use std::{collections::HashMap, fs, path::Path, sync::Arc};

use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
};
use serde_json::{Map, json};

use super::LocalOptions;

/// No size is a multiple of the kernel's block, so that padding is exercised.
pub const HIDDEN: usize = 96;
pub const HEADS: usize = 4;
pub const SHARED_HEADS: usize = 2;
pub const HEAD_SIZE: usize = HIDDEN / HEADS;
pub const LAYERS: usize = 2;
const MARKERS: [&str; 2] = ["<|im_start|>", "<|im_end|>"];

pub type Weights = HashMap<String, Tensor>;

/// Options whose caches lie in `folder`, and whose hub is a closed loopback port.
pub fn options(folder: &Path) -> LocalOptions {
    LocalOptions {
        model: None,
        cache_dir: folder.join("cache"),
        hub_cache: folder.join("hub"),
        hub_endpoint: "http://127.0.0.1:1".into(),
        hub_token: None,
        allow_download: Arc::new(|_| true),
    }
}

/// A token for each byte, spelt as GPT-2 does; one merged token; and the markers.
fn tokens() -> Vec<String> {
    let prints = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    let shifted =
        (0..=255).filter(|byte| !prints(byte)).zip('\u{100}'..).map(|(_, stand_in)| stand_in);
    let bytes = (0..=255).filter(prints).map(char::from).chain(shifted).map(String::from);
    bytes.chain(["ab"].into_iter().chain(MARKERS).map(String::from)).collect()
}

pub fn weights(family: &str) -> Weights {
    let (mut random, mut weights) = (fastrand::Rng::with_seed(7), Weights::new());
    let mut add = |name: String, shape: &[usize]| {
        let (middle, reach) = if name.contains("norm") { (1.0, 0.6) } else { (0.0, 0.4) };
        let values = (0..shape.iter().product()).map(|_| middle + reach * (random.f32() - 0.5));
        weights.insert(name, Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap());
    };
    add("model.embed_tokens.weight".into(), &[tokens().len(), HIDDEN]);
    add("model.norm.weight".into(), &[HIDDEN]);
    for layer in 0..LAYERS {
        let name = |part: &str| format!("model.layers.{layer}.{part}");
        for (part, rows) in
            [("q", HIDDEN), ("k", SHARED_HEADS * HEAD_SIZE), ("v", SHARED_HEADS * HEAD_SIZE)]
        {
            add(name(&format!("self_attn.{part}_proj.weight")), &[rows, HIDDEN]);
            match family {
                "qwen2" => add(name(&format!("self_attn.{part}_proj.bias")), &[rows]),
                "qwen3" if part != "v" => {
                    add(name(&format!("self_attn.{part}_norm.weight")), &[HEAD_SIZE])
                }
                _ => {}
            }
        }
        add(name("self_attn.o_proj.weight"), &[HIDDEN, HIDDEN]);
        add(name("input_layernorm.weight"), &[HIDDEN]);
        add(name("post_attention_layernorm.weight"), &[HIDDEN]);
        add(name("mlp.gate_proj.weight"), &[160, HIDDEN]);
        add(name("mlp.up_proj.weight"), &[160, HIDDEN]);
        add(name("mlp.down_proj.weight"), &[HIDDEN, 160]);
    }
    weights
}

pub fn write_checkpoint(folder: &Path, family: &str) {
    let settings = json!({
        "model_type": family, "hidden_size": HIDDEN, "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS, "num_key_value_heads": SHARED_HEADS,
        "max_position_embeddings": 256, "rms_norm_eps": 1e-5, "rope_theta": 10_000.0,
    });
    let ids: Map<_, _> =
        tokens().into_iter().zip(0..).map(|(token, id)| (token, json!(id))).collect();
    let marker = |text: &str| {
        json!({"id": ids[text], "content": text, "special": true, "single_word": false,
               "lstrip": false, "rstrip": false, "normalized": false})
    };
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": true});
    let tokenizer = json!({
        "version": "1.0", "added_tokens": MARKERS.map(marker), "pre_tokenizer": bytes, "decoder": bytes,
        "model": {"type": "BPE", "vocab": ids, "merges": ["a b"]},
    });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("config.json"), settings.to_string()).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    candle_core::safetensors::save(&weights(family), folder.join("model.safetensors")).unwrap();
}

/// The same model as llama.cpp's converter would write it.
pub fn write_gguf(path: &Path, family: &str, splitting: &str) {
    let text = |text: &str| Value::String(text.into());
    let kinds = tokens()
        .into_iter()
        .map(|token| Value::I32(if MARKERS.contains(&&token[..]) { 3 } else { 1 }));
    let mut metadata = vec![
        ("general.architecture".to_owned(), text(family)),
        ("tokenizer.ggml.model".into(), text("gpt2")),
        ("tokenizer.ggml.pre".into(), text(splitting)),
        (
            "tokenizer.ggml.tokens".into(),
            Value::Array(tokens().into_iter().map(Value::String).collect()),
        ),
        ("tokenizer.ggml.token_type".into(), Value::Array(kinds.collect())),
        ("tokenizer.ggml.merges".into(), Value::Array(vec![text("a b")])),
        (format!("{family}.attention.layer_norm_rms_epsilon"), Value::F32(1e-5)),
    ];
    let sizes = [
        ("embedding_length", HIDDEN),
        ("block_count", LAYERS),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", SHARED_HEADS),
        ("context_length", 256),
    ];
    metadata.extend(sizes.map(|(key, size)| (format!("{family}.{key}"), Value::U32(size as u32))));
    let renames = "model.embed_tokens=token_embd model.norm=output_norm model.layers=blk \
        input_layernorm=attn_norm post_attention_layernorm=ffn_norm o_proj=output self_attn.=attn_ mlp.=ffn_ _proj=";
    let convert = |(name, mut tensor): (String, Tensor)| {
        if family == "llama" && (name.contains("q_proj") || name.contains("k_proj")) {
            let halves = tensor.reshape(((), 2, HEAD_SIZE / 2, HIDDEN)).unwrap();
            tensor = halves.transpose(1, 2).unwrap().reshape(tensor.shape()).unwrap();
        }
        let renames = renames.split(' ').filter_map(|pair| pair.split_once('='));
        let kind = if tensor.rank() == 2 { GgmlDType::Q8_0 } else { GgmlDType::F32 };
        (
            renames.fold(name, |name, (old, new)| name.replace(old, new)),
            QTensor::quantize(&tensor, kind).unwrap(),
        )
    };
    let tensors: Vec<_> = weights(family).into_iter().map(convert).collect();
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (&key[..], value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (&name[..], tensor)).collect();
    gguf_file::write(&mut fs::File::create(path).unwrap(), &metadata, &tensors).unwrap();
}
