use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::{
    Cancel,
    model::local::{
        engine::{Decoder, Session},
        fixtures,
    },
};

const MODEL: &str = "someone/tiny";
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// How the hub misbehaves, and what it has been asked.
#[derive(Default)]
struct Script {
    /// Hangs up once it has sent this many bytes of weights in all.
    budget: Option<usize>,
    ignores_ranges: bool,
    /// A file that arrives with one bit wrong.
    corrupts: Option<&'static str>,
    /// Another hub, to which requests for files are sent on.
    redirects_to: Option<String>,
    requests: Vec<String>,
    offers: Vec<Download>,
}

struct Setting {
    folder: TempDir,
    options: LocalOptions,
    script: Arc<Mutex<Script>>,
}

impl Setting {
    fn new(script: Script) -> Self {
        let (folder, script) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(script)));
        let (origin, listener) =
            (folder.path().join("origin"), TcpListener::bind("127.0.0.1:0").unwrap());
        fixtures::write_checkpoint(&origin, "llama");
        let (asked, served) = (script.clone(), script.clone());
        let options = LocalOptions {
            hub_endpoint: format!("http://{}", listener.local_addr().unwrap()),
            allow_download: Arc::new(move |download| {
                asked.lock().unwrap().offers.push(download.clone());
                true
            }),
            ..fixtures::options(folder.path())
        };
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| serve(stream, &origin, &mut served.lock().unwrap()));
        });
        Self { folder, options, script }
    }

    fn prepare(&self, model: &str) -> Result<Pack> {
        Store::new(&self.options).prepare(model, &Job::default())
    }

    fn origin(&self) -> String {
        self.folder.path().join("origin").to_str().unwrap().into()
    }

    fn size(&self) -> u64 {
        FILES
            .iter()
            .map(|name| fs::metadata(Path::new(&self.origin()).join(name)).unwrap().len())
            .sum()
    }

    fn shelved(&self, shelf: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.options.cache_dir.join(shelf)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".lock")).collect()
    }

    fn assert_is_the_original(&self, pack: &Pack) {
        assert_eq!(pack.identity(), self.prepare(&self.origin()).unwrap().identity());
    }
}

fn serve(mut stream: TcpStream, origin: &Path, script: &mut Script) {
    let head =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.collect();
    let path = head[0].split(' ').nth(1).unwrap();
    let from = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    script.requests.push(head.join("\n"));
    let elsewhere = script.redirects_to.as_ref().filter(|_| path.contains("/resolve/"));
    // A store of files may send a client on once more, within itself.
    let location = elsewhere.map(|hub| format!("{hub}/hop{path}"));
    if let Some(location) = location.as_deref().or(path.strip_prefix("/hop")) {
        let head = format!("location: {location}\r\ncontent-length: 0\r\nconnection: close");
        let _ = write!(stream, "HTTP/1.1 302 X\r\n{head}\r\n\r\n");
        return;
    }
    let listed = |name: &str| {
        let bytes = fs::read(origin.join(name)).unwrap();
        let blob = [format!("blob {}\0", bytes.len()).as_bytes(), &bytes].concat();
        let oid = hub::hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, &blob));
        let lfs = json!({"oid": hub::hex(digest(&SHA256, &bytes))});
        let lfs = name.ends_with(".safetensors").then_some(lfs);
        json!({"path": name, "oid": oid, "size": bytes.len(), "lfs": lfs})
    };
    let (status, mut body) = match (path.strip_prefix("/someone/tiny/resolve/main/"), from) {
        (Some(name), Some(from)) if !script.ignores_ranges => {
            (206, fs::read(origin.join(name)).unwrap().split_off(from))
        }
        (Some(name), _) => (200, fs::read(origin.join(name)).unwrap()),
        _ if path == "/api/models/someone/tiny/tree/main" => {
            let unwanted = ["README.md", "model/../../x.safetensors"]
                .map(|path| json!({"path": path, "size": 9}));
            (200, json!([&FILES.map(listed)[..], &unwanted].concat()).to_string().into_bytes())
        }
        _ => (404, Vec::new()),
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    if script.corrupts.is_some_and(|name| path.ends_with(name)) {
        body[1000] ^= 1;
    }
    if let Some(budget) = script.budget.as_mut().filter(|_| path.ends_with(".safetensors")) {
        body.truncate(*budget);
        *budget -= body.len();
    }
    let _ = stream.write_all(&body);
}

#[test]
fn a_model_is_downloaded_once_after_its_size_is_stated() {
    let mut setting = Setting::new(Script::default());
    setting.options.hub_token = Some("letmein".into());
    setting.prepare(MODEL).unwrap();
    let pack = setting.prepare(MODEL).unwrap();

    let script = setting.script.lock().unwrap();
    assert_eq!(script.offers, [Download { model: MODEL.into(), bytes: setting.size() }]);
    assert_eq!(script.requests.len(), 1 + FILES.len());
    assert!(script.requests.iter().all(|head| head.contains("authorization: Bearer letmein")));
    assert_eq!(setting.shelved("downloads"), [""; 0].map(PathBuf::from));
    for path in [&setting.shelved("models")[0], &setting.options.cache_dir] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    setting.assert_is_the_original(&pack);
}

#[test]
fn a_broken_download_resumes_whether_or_not_the_hub_takes_ranges() {
    for ignores_ranges in [false, true] {
        let setting =
            Setting::new(Script { budget: Some(100_000), ignores_ranges, ..Script::default() });
        let error = setting.prepare(MODEL).err().unwrap();
        assert!(error.message.ends_with("running again resumes it"), "{error}");
        assert!(setting.shelved("models").is_empty());

        setting.script.lock().unwrap().budget = None;
        setting.assert_is_the_original(&setting.prepare(MODEL).unwrap());
        let script = setting.script.lock().unwrap();
        assert!(script.requests.last().unwrap().contains("range: bytes=100000-"));
        assert!(script.offers[1].bytes <= setting.size() - 100_000);
    }
}

#[test]
fn a_damaged_download_is_thrown_away() {
    for name in ["model.safetensors", "tokenizer.json"] {
        let setting = Setting::new(Script { corrupts: Some(name), ..Script::default() });
        assert!(setting.prepare(MODEL).err().unwrap().message.contains("arrived damaged"));
        setting.script.lock().unwrap().corrupts = None;
        setting.assert_is_the_original(&setting.prepare(MODEL).unwrap());
    }
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_server() {
    let store = Setting::new(Script::default());
    let redirects_to = Some(store.options.hub_endpoint.clone());
    let mut setting = Setting::new(Script { redirects_to, ..Script::default() });
    for name in FILES {
        fs::copy(Path::new(&setting.origin()).join(name), Path::new(&store.origin()).join(name))
            .unwrap();
    }
    setting.options.hub_token = Some("letmein".into());
    setting.prepare(MODEL).unwrap();
    let heard = &store.script.lock().unwrap().requests;
    assert_eq!(heard.len(), 2 * FILES.len());
    assert!(!heard.concat().contains("letmein"));
}

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights_are_fetched() {
    let setting = Setting::new(Script::default());
    fixtures::write_checkpoint(setting.origin().as_ref(), "mamba");
    assert!(setting.prepare(MODEL).err().unwrap().message.contains("mamba models cannot run"));
    assert!(!setting.script.lock().unwrap().requests.concat().contains("safetensors"));
}

#[test]
fn shards_are_the_files_that_the_index_names() {
    let setting = Setting::new(Script::default());
    let origin = PathBuf::from(setting.origin());
    fs::remove_file(origin.join("model.safetensors")).unwrap();
    let mut index = serde_json::Map::new();
    for (number, (name, tensor)) in fixtures::weights("llama").into_iter().enumerate() {
        let shard = format!("model-{number:05}-of-000020.safetensors");
        tensor.save_safetensors(&name, origin.join(&shard)).unwrap();
        index.insert(name, shard.into());
    }
    let index = json!({"weight_map": index}).to_string();
    fs::write(origin.join("model.safetensors.index.json"), index).unwrap();
    assert!(Decoder::new(&setting.prepare(&setting.origin()).unwrap()).is_ok());

    fs::remove_file(origin.join("model-00003-of-000020.safetensors")).unwrap();
    assert!(setting.prepare(&setting.origin()).err().unwrap().message.contains("model-00003"));
}

#[test]
fn a_damaged_model_is_refused_or_runs_but_never_panics() {
    let (setting, mut random) = (Setting::new(Script::default()), fastrand::Rng::with_seed(2));
    let (origin, gguf) = (PathBuf::from(setting.origin()), setting.folder.path().join("a.gguf"));
    fixtures::write_gguf(&gguf, "llama", "smollm");
    setting.prepare(&setting.origin()).unwrap();
    let prepared = setting.shelved("models").remove(0);
    let length = prepared.metadata().unwrap().len() as usize;
    // Each file, and the part of it that says where everything else is.
    let cases = [
        (&origin, prepared, length - 2000..length),
        (&origin, origin.join("model.safetensors"), 0..2000),
        (&gguf, gguf.clone(), 3500..5500),
    ];
    for (model, file, header) in cases {
        let (sound, mut refused) = (fs::read(&file).unwrap(), 0);
        for _ in 0..40 {
            let mut damaged = sound.clone();
            damaged[random.usize(header.clone())] = *random.choice(b"\0\x80\xff19").unwrap();
            fs::write(&file, damaged).unwrap();
            match setting.prepare(model.to_str().unwrap()).and_then(|pack| Decoder::new(&pack)) {
                Ok(decoder) => drop(Session::new(decoder).read(&[1, 2], &Job::default())),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 0, "{file:?}");
    }
}

#[test]
fn a_refused_download_fetches_no_file() {
    let mut setting = Setting::new(Script::default());
    setting.options.allow_download = Arc::new(|_| false);
    assert_eq!(setting.prepare(MODEL).err().unwrap().kind, ErrorKind::Declined);
    assert_eq!(setting.script.lock().unwrap().requests.len(), 1);
}

#[test]
fn offline_the_error_names_the_ways_to_get_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let error = Store::new(&fixtures::options(folder.path()))
        .prepare(MODEL, &Job::default())
        .err()
        .unwrap();
    for way in ["cannot download someone/tiny", "HF_ENDPOINT", "--model", "--base-url"] {
        assert!(error.message.contains(way), "{error}");
    }
}

#[test]
fn the_hubs_own_cache_spares_the_download_only_if_it_is_whole() {
    for whole in [true, false] {
        let setting = Setting::new(Script::default());
        let repository = setting.options.hub_cache.join("models--someone--tiny");
        fixtures::write_checkpoint(&repository.join("snapshots/abc"), "llama");
        fs::create_dir(repository.join("refs")).unwrap();
        fs::write(repository.join("refs/main"), "abc").unwrap();
        if !whole {
            let weights = repository.join("snapshots/abc/model.safetensors");
            fs::rename(&weights, weights.with_file_name("model-00001-of-00002.safetensors"))
                .unwrap();
        }
        setting.prepare(MODEL).unwrap();
        assert_eq!(setting.script.lock().unwrap().requests.is_empty(), whole);
    }
}

#[test]
fn an_interrupted_preparation_leaves_no_model() {
    let (setting, cancel) = (Setting::new(Script::default()), Cancel::default());
    cancel.cancel();
    let error =
        Store::new(&setting.options).prepare(&setting.origin(), &Job::new(cancel)).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Interrupted);
    assert!(setting.shelved("models").is_empty());

    // What a crash would have left.
    fs::write(setting.options.cache_dir.join("models/.unfinished"), "half").unwrap();
    assert!(Decoder::new(&setting.prepare(&setting.origin()).unwrap()).is_ok());
    assert_eq!(setting.shelved("models").len(), 1);
}

#[test]
fn a_prepared_file_that_was_cut_short_is_made_again() {
    let setting = Setting::new(Script::default());
    setting.prepare(MODEL).unwrap();
    fs::File::options()
        .write(true)
        .open(&setting.shelved("models")[0])
        .unwrap()
        .set_len(5000)
        .unwrap();
    assert!(Store::new(&setting.options).find(MODEL).is_none());
    setting.assert_is_the_original(&setting.prepare(MODEL).unwrap());
}

#[test]
fn a_changed_model_is_prepared_again_and_the_cache_stays_bounded() {
    let setting = Setting::new(Script::default());
    for family in ["llama", "qwen2", "qwen3", "llama", "qwen2"] {
        fixtures::write_checkpoint(setting.origin().as_ref(), family);
        let pack = setting.prepare(&setting.origin()).unwrap();
        assert_eq!(pack.has("model.layers.0.self_attn.q_proj.bias"), family == "qwen2");
    }
    assert_eq!(setting.shelved("models").len(), 4);
}

#[test]
fn what_is_not_a_model_is_refused_by_name() {
    let setting = Setting::new(Script::default());
    let refusal = |model: &str| {
        setting.prepare(model).and_then(|pack| Decoder::new(&pack)).err().unwrap().message
    };
    let (origin, settings) = (setting.origin(), Path::new(&setting.origin()).join("config.json"));
    assert!(refusal("someone/else").contains("404 Not Found for someone/else"));
    assert!(refusal("gpt-4o").starts_with("the model gpt-4o does not exist"));
    assert!(refusal(settings.to_str().unwrap()).starts_with("cannot read"));

    let sound = fs::read_to_string(&settings).unwrap();
    let faults = [
        ("\"llama\"", "\"mamba\"", "mamba models cannot run"),
        ("\"rope_theta\"", r#""quantization_config":{},"rope_theta""#, "a quantised checkpoint"),
        ("\"rope_theta\"", r#""rope_scaling":{"type":"linear"},"rope_theta""#, "linear rotary"),
        (
            "\"rope_theta\"",
            r#""rope_scaling":null,"rope_parameters":{"rope_type":"yarn"},"x""#,
            "yarn",
        ),
        ("\"hidden_size\":96", "\"hidden_size\":960", "is not of the size"),
        ("\"num_attention_heads\":4", "\"num_attention_heads\":0", "nonzero"),
        ("\"num_hidden_layers\":2", "\"num_hidden_layers\":300", "it has no model.layers.2"),
    ];
    for (good, bad, expected) in faults {
        fs::write(&settings, sound.replace(good, bad)).unwrap();
        assert!(refusal(&origin).contains(expected), "{}", refusal(&origin));
    }
    fs::write(Path::new(&origin).join("model.safetensors"), "not weights").unwrap();
    assert!(refusal(&origin).contains("model.safetensors"));
}
