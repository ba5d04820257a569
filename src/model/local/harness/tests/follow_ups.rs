//! Calls that depend on what earlier calls found, or on what a file holds.

use super::{thought::fit_to_show, *};
use crate::model::Call;

#[test]
fn it_is_the_last_file_spoken_of_for_as_long_as_that_exists() {
    let turn = |tool: &str, arguments: serde_json::Value| {
        let call = Call {
            id: "1".into(),
            tool: tool.into(),
            arguments: arguments.to_string(),
            ..Call::default()
        };
        vec![
            Message::User { text: "earlier".into() },
            Message::Assistant(Reply { calls: vec![call], ..Reply::default() }),
            Message::Observation { call_id: "1".into(), text: "done".into(), ok: true },
        ]
    };
    let it = |turns: &[Vec<Message>]| {
        let messages = [turns.concat(), vec![Message::User { text: "delete it".into() }]].concat();
        Turn::last(&messages)
            .unwrap()
            .antecedents(&Tree::of(PATHS), &[])
            .entries
            .first()
            .map(|node| node.path.clone())
    };
    let read = turn("read_file", json!({"path": "shopping_list.txt"}));
    assert_eq!(
        it(&[read.clone(), turn("list_directory", json!({"path": "."}))]).unwrap(),
        "shopping_list.txt"
    );
    assert_eq!(
        it(&[read.clone(), turn("move_file", json!({"path": "main.rs", "to": "src/"}))]).unwrap(),
        "src/main.rs"
    );
    assert_eq!(it(&[read, turn("delete_file", json!({"path": "gone.txt"}))]), None);
}

#[test]
fn what_was_found_is_acted_on_exactly() {
    let (toolkit, _folder) = toolkit();
    let tree = Tree { nodes: Vec::new(), workspace: Some(toolkit.workspace()) };
    let delete = Pending {
        tool: "delete_file".into(),
        arguments: json!({}),
        on_found: true,
        to_compose: None,
    };
    let after = |tool, arguments: serde_json::Value| {
        let transaction = toolkit.begin("", &Decision::Declined);
        let text =
            toolkit.call(&transaction, tool, arguments.clone(), &Job::default()).unwrap().text;
        let calls = delete.on(&Done { tool, arguments, text: &text, ok: true }, &tree);
        json!(calls.into_iter().map(|call| call.arguments).collect::<Vec<_>>())
    };
    assert_eq!(
        after("find_files", json!({"where": {"glob": ["L*.pdf"]}, "sort": "largest", "limit": 1})),
        json!([{"path": "Lease Agreement.pdf"}])
    );
    // Not every file that was listed: one of each set stays.
    assert_eq!(after("find_duplicates", json!({"path": "src"}))[0]["where"]["duplicate"], true);
}

#[test]
fn an_added_line_starts_on_a_line_of_its_own() {
    let (toolkit, _folder) = toolkit();
    let arguments = json!({"path": "shopping_list.txt", "content": "tea", "append": true});
    let call = Pending { tool: "write_file".into(), arguments, on_found: false, to_compose: None };
    let call = call.finish("", &Tree { nodes: Vec::new(), workspace: Some(toolkit.workspace()) });
    assert!(call.arguments.contains(r#""\ntea\n""#), "{call:?}");
}

#[test]
fn the_ones_that_were_found_never_become_all_files() {
    let narrowed = |asked: serde_json::Value, own: serde_json::Value| {
        let done = |tool, arguments| Done { tool, arguments, text: "", ok: true };
        let call = Pending::again(done("delete_file", json!({"path": ".", "where": own})));
        call.within(&done("find_files", asked)).map(|call| call.arguments)
    };
    let (pdfs, old) = (json!({"glob": ["*.pdf"]}), json!({"older_than": "1y"}));
    assert_eq!(
        narrowed(json!({"path": "Ana", "where": pdfs}), old.clone()),
        Some(json!({"path": "Ana", "where": {"older_than": "1y", "glob": ["*.pdf"]}}))
    );
    assert_eq!(narrowed(json!({"where": {"glob": ["inv*"]}}), pdfs), None);
    assert_eq!(narrowed(json!({"sort": "largest", "limit": 3}), old), None);
}

#[test]
fn a_taken_name_becomes_a_question_that_a_person_can_answer() {
    let (toolkit, _folder) = toolkit();
    let several = json!({"path": ".", "where": {"glob": ["brief*"]}, "to": "Empty/"});
    for arguments in [json!({"path": "Ana/brief.txt", "to": "Ben/"}), several] {
        let transaction = toolkit.begin("", &Decision::Declined);
        let called = toolkit.call(&transaction, "move_file", arguments.clone(), &Job::default());
        let text = called.unwrap_err().to_string();
        let said = Done { tool: "move_file", arguments, text: &text, ok: false }.for_a_person();
        assert!(said.contains("brief.txt") && said.contains("\"keep both\""), "{said}");
        assert!(!said.contains(clashes::ARGUMENT), "{said}");
    }
}

#[test]
fn a_thought_that_names_what_is_not_in_the_plan_is_not_shown() {
    let shown = |thought| read("move the lease", |r| fit_to_show(thought, r, &Agenda::default()));
    assert_eq!(shown("I will move the Lease. "), "I will move the Lease.");
    assert_eq!(shown("I will move the"), "I will move the…");
    assert_eq!(shown("I will move all the music into Audio."), "");
}
