//! The config file, and which server and key come of flags, environment and file.

use crate::{
    mock::{Mock, http, say},
    sandbox::Sandbox,
};

#[test]
fn the_example_loads_as_it_is_and_with_every_key_switched_on() {
    let example = include_str!("../../config.example.toml");
    let switched_on = example
        .replace("\n# [", "\n[")
        .lines()
        .map(|line| {
            let setting = line
                .strip_prefix("# ")
                .filter(|rest| rest.split_once(" = ").is_some_and(|(key, _)| !key.contains(' ')));
            format!("{}\n", setting.unwrap_or(line))
        })
        .collect::<String>();
    assert!(switched_on.contains("\nreturn_direct = ") && switched_on.contains("\ntrusted = "));
    let sandbox = Sandbox::with(&[("a.txt", "")]);
    for text in [example, &switched_on] {
        sandbox.configure(text);
        sandbox.run(&["tool", "list_directory", "{}"]).expect(0, "a.txt");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::with(&[]);
    for (text, words) in [
        ("\n[tools]\nenabeld = []", "line 3: unknown key `enabeld`"),
        ("[tools]\nenabled = [\n\"read_file\",\n\"reed\"]", "line 4: there is no tool \"reed\""),
        ("[tools]\nmax_file_size = \"big\"", "line 2: \"big\" is not a size"),
        ("[agent]\nmax_steps = 0", "line 2"),
        ("[model]\nprovider = \"olama\"", "line 2: there is no provider"),
        ("root\u{a0}= \"x\"", "no-break space"),
        ("root = “x”", "curly quotes"),
        ("```toml", "Markdown fence"),
        ("[agent]\nmax_steps = \"9\"", "without quotes"),
        ("[mcp.x]\nargs = []", "`command`"),
    ] {
        sandbox.configure(text);
        sandbox.run(&["tool"]).expect(2, words);
    }
    sandbox.run(&["tool", "--config", "absent.toml"]).expect(2, "absent.toml does not exist");
}

#[test]
fn a_config_is_read_however_it_was_saved_but_never_from_the_root() {
    let text = "[tools]\r\nprivate = [\"Verträge/*\"] # café\r\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::with(&[
        ("Verträge/a", "x"),
        ("config.toml", "bad"),
        ("fileagent/config.toml", "bad"),
        (".env", "OPENAI_BASE_URL=x"),
    ]);
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        utf16,
        text.replace("\r\n", "\r").into_bytes(),
        encoding_rs::WINDOWS_1252.encode(text).0.into(),
    ] {
        sandbox.configure(bytes);
        sandbox.run(&["tool", "read_file", r#"{"path": "Verträge/a"}"#]).expect(1, "is private");
    }
}

#[test]
fn flags_beat_the_environment_which_beats_the_file_and_keys_stay_with_their_servers() {
    let [in_file, in_environment, by_flag] = [(); 3].map(|()| Mock::script([say("ok")]));
    let mut sandbox = Sandbox::with(&[]);
    sandbox.configure(format!(
        "[model]\nbase_url = \"{}\"\nname = \"filed\"\napi_key_env = \"FILE_KEY\"",
        in_file.url
    ));
    sandbox.env.extend([
        ("FILE_KEY", "k-file".into()),
        ("OPENAI_API_KEY", "k-openai".into()),
        ("OPENAI_ADMIN_KEY", "k-admin".into()),
    ]);
    sandbox.run(&["ask", "hi"]).expect(0, &in_file.url);
    sandbox
        .env
        .extend([("OPENAI_BASE_URL", in_environment.url.clone()), ("OPENAI_MODEL", "set".into())]);
    sandbox.run(&["ask", "hi"]).expect(0, &in_environment.url);
    sandbox.ask(&by_flag, &[]).expect(0, &by_flag.url);

    let seen = |mock: &Mock| {
        let heads = mock.heads();
        (
            mock.requests()[0]["model"].to_string(),
            heads
                .lines()
                .filter_map(|line| line.strip_prefix("authorization: "))
                .collect::<String>(),
        )
    };
    assert_eq!(seen(&in_file), ("\"filed\"".into(), "Bearer k-file".into()));
    assert_eq!(seen(&in_environment), ("\"set\"".into(), "Bearer k-openai".into()));
    assert_eq!(seen(&by_flag), ("\"m\"".into(), String::new()));
    sandbox.run(&["ask", "hi", "--provider", "openai"]).expect(2, "belongs to OPENAI_BASE_URL");
    sandbox.run(&["ask", "hi", "--provider", "deepseek"]).expect(2, "DEEPSEEK_API_KEY is not set");
}

#[test]
#[cfg(feature = "embedded")]
fn a_stray_key_does_not_take_a_local_setting_off_the_machine() {
    let mut sandbox = Sandbox::with(&[]);
    sandbox.env.push(("OPENAI_API_KEY", "k".into()));
    sandbox.configure("[model]\nprovider = \"local\"");
    assert!(
        sandbox
            .run(&["ask", "hi"])
            .expect(1, "--base-url")
            .err
            .lines()
            .next()
            .unwrap()
            .contains("no file leaves")
    );
}

#[test]
fn a_key_is_never_shown() {
    let mock = Mock::script([http(401, "", r#"{"error": {"message": "Wrong key sk-secret"}}"#)]);
    let mut sandbox = Sandbox::with(&[]);
    sandbox.env.push(("KEY", "sk-secret".into()));
    for (variable, status, words) in [("KEY", 1, "401"), ("sk-secret", 2, "not the key")] {
        let ran = sandbox.ask(&mock, &["--json", "--api-key-env", variable]).expect(status, words);
        assert!(!(ran.out + &ran.err).contains("sk-secret"));
    }
}

#[test]
fn doctor_says_whether_the_model_answers() {
    let (sandbox, mock) = (Sandbox::with(&[("private name", "")]), Mock::script([say("hello")]));
    sandbox.run(&["doctor", "--base-url", &mock.url, "--model", "m"]).expect(0, "it answers");
    assert!(!mock.requests()[0].to_string().contains("private name"));
    sandbox
        .run(&["doctor", "--base-url", "http://127.0.0.1:1", "--model", "m"])
        .expect(1, "is it running?");
}
