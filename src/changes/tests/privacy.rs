//! No change, link or undo makes a private file readable, or reaches fileagent's own files.

use serde_json::json;

use super::World;
use crate::ErrorKind::Private;

#[test]
fn private_files_change_only_inside_a_whole_folder_and_stay_private() {
    let mut world =
        World::of(&["app/.env", "app/main", "new/app/other", "work/tax/return", "a", ".ssh/key"]);
    world.settings.policy.private = vec!["work/tax".into()];
    for (path, to) in [
        ("app/.env", "env"),
        ("app/.env", "new/"),
        (".ssh", "keys"),
        ("work", "play"),
        ("a", ".ssh/authorized_keys"),
        ("a", "A.PEM"),
    ] {
        for tool in ["move_file", "copy_file"] {
            assert_eq!(
                world.refused(tool, json!({"path": path, "to": to})).kind,
                Private,
                "{path} to {to}"
            );
        }
    }
    assert!(
        world
            .change("copy_file", json!({"path": "app", "where": {}, "to": "flat"}))
            .text
            .contains("app/.env")
    );
    assert!(!world.root.join("flat/.env").exists());
    world.change("move_file", json!({"path": "app", "to": "new/"}));
    ["app/.netrc", "new/app/.netrc"].iter().for_each(|path| world.put(path, ""));
    assert_eq!(
        world
            .refused("move_file", json!({"path": "app", "to": "new/", "on_conflict": "rename"}))
            .kind,
        Private
    );
}

#[test]
fn its_own_state_under_the_root_is_out_of_reach() {
    let mut world = World::of(&["a", "b", "share/other"]);
    world.settings.data_dir = world.root.join("share/fileagent");
    world.settings.policy.protected = vec![world.root.join("config/fileagent")];
    world.call("delete_file", json!({"path": "a", "confirm": true})).unwrap();
    assert_eq!(
        world.refused("delete_file", json!({"path": "share", "confirm": true})).kind,
        Private
    );
    assert_eq!(world.refused("copy_file", json!({"path": "share", "to": "copy"})).kind, Private);
    assert_eq!(
        world
            .refused("write_file", json!({"path": "config/fileagent/config.toml", "content": ""}))
            .kind,
        Private
    );
    world.put("staged/fileagent/config.toml", "");
    assert_eq!(world.refused("move_file", json!({"path": "staged", "to": "config"})).kind, Private);
    assert_eq!(
        world.call("search_text", json!({"pattern": "a", "whole_word": true})).unwrap().data["total"],
        0
    );
    world
        .call(
            "delete_file",
            json!({"path": ".", "where": {"glob": ["*"], "everywhere": true}, "confirm": true}),
        )
        .unwrap();
    assert!(world.undo().is_ok() && world.undo().is_ok() && world.root.join("a").exists());
}

#[test]
fn secrets_are_known_by_their_usual_names() {
    let secrets = [
        ".env~",
        ".env-prod",
        "prod.env",
        "tls.key",
        "example.org.key",
        "id_rsa.bak",
        ".git/modules/s/config",
        ".config/gh/hosts.yml",
    ];
    let ordinary = [".environment", "My Talk.key", "id_rsa.pub", "config", "gh/hosts.yml"];
    let world = World::of(&[&secrets[..], &ordinary].concat());
    for path in secrets.iter().chain(&ordinary) {
        assert_eq!(
            world.call("read_file", json!({"path": path})).is_err(),
            secrets.contains(path),
            "{path}"
        );
    }
}

#[test]
fn a_private_name_that_is_a_link_is_private_too() {
    let world = World::of(&[
        "dot/ssh/config",
        ".ssh>dot/ssh",
        "app/prod",
        "app/.env>prod",
        "conf/gh/hosts.yml",
        ".config>conf",
    ]);
    for path in [".ssh/config", "dot/ssh/config", "app/.env", ".config/gh/hosts.yml"] {
        assert_eq!(world.refused("read_file", json!({"path": path})).kind, Private, "{path}");
    }
    assert_eq!(
        world.refused("write_file", json!({"path": ".ssh/authorized_keys", "content": ""})).kind,
        Private
    );
}

#[test]
fn a_link_on_the_way_to_the_config_cannot_be_replaced() {
    let mut world = World::of(&["dot/real.toml", "links/", "links/fa.toml>../dot/real.toml"]);
    world.settings.policy.protected = vec![world.root.join("links/fa.toml")];
    for path in ["links/fa.toml", "links", "dot"] {
        assert_eq!(
            world.refused("move_file", json!({"path": path, "to": "old"})).kind,
            Private,
            "{path}"
        );
    }
}

#[test]
fn private_patterns_may_be_absolute_or_name_the_root() {
    let mut world = World::of(&["tax/a"]);
    let root = world.root.canonicalize().unwrap().display().to_string();
    for pattern in [format!("{root}/tax"), format!("{root}/**"), root, "root".into(), "/tax".into()]
    {
        world.settings.policy.private = vec![pattern.clone()];
        assert_eq!(world.refused("read_file", json!({"path": "tax/a"})).kind, Private, "{pattern}");
    }
}

#[test]
fn an_undo_does_not_expose_what_became_private_since() {
    let mut world = World::of(&["drafts/"]);
    world.settings.policy.private = vec!["vault/*".into()];
    world.call("move_file", json!({"path": "drafts", "to": "vault"})).unwrap();
    world.put("vault/secret", "x");
    assert_eq!(world.refused("undo_change", json!({})).kind, Private);
}

#[test]
fn a_pattern_covers_backups_and_compressed_copies_too() {
    let mut world =
        World::of(&["a.secret.GZ", "tax/return~", "secret.bak", "k.pem.1.gz", ".netrc.bak~"]);
    world.settings.policy.private = vec!["*.secret".into(), "tax/return".into()];
    let read = |path| world.call("read_file", json!({"path": path})).map_err(|error| error.kind);
    for path in ["a.secret.GZ", "tax/return~", "k.pem.1.gz", ".netrc.bak~"] {
        assert_eq!(read(path), Err(Private), "{path}");
    }
    assert_eq!(read("secret.bak").unwrap().text, "secret.bak");
}
