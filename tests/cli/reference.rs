//! Keeps `docs/reference.md` the same as the program's own help. `UPDATE_DOCS=1 cargo test` rewrites it.

use std::fmt::Write;

use crate::sandbox::Sandbox;

#[test]
fn the_reference_is_up_to_date() {
    let sandbox = Sandbox::with(&[]);
    let help = |command: &[&str]| sandbox.run(&[command, &["--help"]].concat()).out;
    let mut page = String::from(
        "# Reference\n\nGenerated from the program's own help by `UPDATE_DOCS=1 cargo test reference`.\n\n## Commands\n\n",
    );
    let _ = writeln!(page, "Flags go before or after the command.\n\n```text\n{}```", help(&[]));
    for command in [
        &["ask"][..],
        &["tool"],
        &["history"],
        &["undo"],
        &["redo"],
        &["trash", "restore"],
        &["trash", "empty"],
        &["run"],
        &["completions"],
    ] {
        // The flags that every command takes are listed once, above.
        let (text, general) = (help(command), help(&[]));
        let own = text.split("\nModel:").next().unwrap().lines().filter(|line| {
            let flag = line.split_whitespace().find(|word| word.starts_with("--"));
            !line.starts_with("          ")
                && *line != "Options:"
                && !flag.is_some_and(|flag| general.contains(&format!("{flag} ")))
        });
        let _ = writeln!(
            page,
            "\n### {}\n\n```text\n{}\n```",
            command.join(" "),
            own.collect::<Vec<_>>().join("\n").trim()
        );
    }

    page += "\n## Tools\n\n`?` marks an optional argument. The fields of `where` are the same for every tool, and are listed for the first.\n";
    let mut where_listed = false;
    for tool in sandbox.run(&["tool", "--json"]).json()["data"]["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let described = sandbox.run(&["tool", name]).out;
        let (description, arguments) = described.split_once('\n').unwrap();
        let mut in_where = false;
        let arguments = arguments.lines().filter(|line| {
            let is_field = in_where && line.starts_with("    ");
            in_where = is_field || line.starts_with("  where?");
            !(is_field && where_listed)
        });
        let arguments = arguments.collect::<Vec<_>>().join("\n");
        where_listed |= arguments.contains("  where?");
        let _ = writeln!(
            page,
            "\n### {name}\n\n{}\n\n```text\n{arguments}\n```",
            &description[name.len() + 2..]
        );
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "run `UPDATE_DOCS=1 cargo test reference`"
    );
}
