//! Converts a GGUF file, giving its parts the names and forms that a checkpoint would.

use std::{
    fs::File,
    io::{self, BufReader, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

use candle_core::{
    Device,
    quantized::gguf_file::{Content, Value},
};
use serde_json::{Map, json};

use super::convert::{check_family, invalid, write_tensor};
use crate::{
    Job, Unit,
    model::local::engine::{Pack, PackWriter},
};

const SETTINGS: [(&str, &str); 8] = [
    ("embedding_length", "hidden_size"),
    ("block_count", "num_hidden_layers"),
    ("attention.head_count", "num_attention_heads"),
    ("attention.head_count_kv", "num_key_value_heads"),
    ("attention.key_length", "head_dim"),
    ("context_length", "max_position_embeddings"),
    ("attention.layer_norm_rms_epsilon", "rms_norm_eps"),
    ("rope.freq_base", "rope_theta"),
];

const NAMES: [(&str, &str); 15] = [
    ("token_embd", "model.embed_tokens"),
    ("output_norm", "model.norm"),
    ("output", "lm_head"),
    ("blk", "model.layers"),
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_q_norm", "self_attn.q_norm"),
    ("attn_k_norm", "self_attn.k_norm"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

pub fn convert(path: &Path, pack: &mut PackWriter<impl Write>, job: &Job) -> io::Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    // candle divides by the header's alignment, even if that is zero.
    let content = catch_unwind(AssertUnwindSafe(|| Content::read(&mut file)))
        .map_err(|_| invalid(path)("its header is damaged"))?
        .map_err(invalid(path))?;
    let family = text(&content, "general.architecture");
    check_family(family)?;

    let mut settings = Map::from_iter([("rope_interleaved".into(), json!(family == "llama"))]);
    for (theirs, ours) in SETTINGS {
        match content.metadata.get(&format!("{family}.{theirs}")) {
            Some(Value::F32(number)) => settings.insert(ours.into(), json!(number)),
            Some(whole) => settings.insert(ours.into(), json!(whole.to_u64().ok())),
            None => None,
        };
    }
    if let Some(Value::String(scheme)) =
        content.metadata.get(&format!("{family}.rope.scaling.type"))
    {
        settings.insert("rope_scaling".into(), json!({"rope_type": scheme}));
    }
    pack.bytes(Pack::SETTINGS, &serde_json::to_vec(&settings)?)?;
    let tokenizer = tokenizer(&content).map_err(invalid(path))?;
    pack.bytes(Pack::TOKENIZER, tokenizer.as_bytes())?;

    let mut tensors: Vec<_> = content.tensor_infos.iter().collect();
    tensors.sort_by_key(|(_, info)| info.offset);
    job.begin("Preparing the model", Some(tensors.len() as u64), Unit::Items);
    for (name, info) in tensors {
        // candle multiplies these unchecked, and takes an empty buffer to be aligned.
        let count = info
            .shape
            .dims()
            .iter()
            .try_fold(1_u32, |all, size| all.checked_mul((*size).try_into().ok()?));
        if count.is_none_or(|count| count == 0) {
            return Err(invalid(path)(format!("{name} has an impossible size")).into());
        }
        let rename = |part| NAMES.iter().find(|(theirs, _)| *theirs == part).map_or(part, |n| n.1);
        let ours = name.split('.').map(rename).collect::<Vec<_>>().join(".");
        let tensor = content.tensor(&mut file, name, &Device::Cpu);
        write_tensor(pack, &ours, tensor.and_then(|tensor| tensor.dequantize(&Device::Cpu)), path)?;
        job.advance(1)?;
    }
    Ok(())
}

fn text<'a>(content: &'a Content, key: &str) -> &'a str {
    content.metadata.get(key).and_then(|value| value.to_string().ok()).map_or("unnamed", |s| s)
}

/// The `tokenizer.json` that the file's vocabulary was made from.
fn tokenizer(content: &Content) -> Result<String, String> {
    /// The kind of token that is a marker rather than text.
    const CONTROL: i32 = 3;

    let list = |key: &str| {
        let values = content.metadata.get(&format!("tokenizer.ggml.{key}"));
        values.and_then(|values| values.to_vec().ok()).into_iter().flatten()
    };
    let texts = |key| list(key).filter_map(|value| value.to_string().ok());
    let bytes = |use_regex: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": use_regex});
    let split = |digits: &str| {
        let pattern = format!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        );
        json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
    };
    let splitting = text(content, "tokenizer.ggml.pre");
    let steps = match (text(content, "tokenizer.ggml.model"), splitting) {
        ("gpt2", "smollm") => [json!({"type": "Digits", "individual_digits": true}), bytes(true)],
        ("gpt2", "qwen2") => [split(""), bytes(false)],
        ("gpt2", "llama-bpe") => [split("{1,3}"), bytes(false)],
        (model, _) => return Err(format!("its tokenizer ({model}, {splitting}) is not supported")),
    };
    let markers = texts("tokens").zip(list("token_type")).enumerate();
    let markers = markers.filter(|(_, (_, kind))| kind.to_i32().is_ok_and(|kind| kind == CONTROL));
    let markers = markers.map(|(id, (token, _))| {
        json!({"id": id, "content": token, "special": true, "single_word": false,
               "lstrip": false, "rstrip": false, "normalized": false})
    });
    let ids = texts("tokens").enumerate().map(|(id, token)| (token.clone(), json!(id)));
    let whole = json!({
        "version": "1.0",
        "added_tokens": markers.collect::<Vec<_>>(),
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": bytes(true),
        "model": {
            "type": "BPE",
            "ignore_merges": splitting == "llama-bpe",
            "vocab": ids.collect::<Map<_, _>>(),
            "merges": texts("merges").collect::<Vec<_>>(),
        },
    });
    tokenizers::canonicalize_str(&whole.to_string()).map_err(|error| error.to_string())
}
