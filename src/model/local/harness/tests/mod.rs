//! The harness without a model: what it finds in a request, and which plans it allows.

mod follow_ups;

use std::fs;

use serde_json::json;

use super::{
    examples::{EVERYDAY, EXAMPLES},
    grammar::{Draft, Grammar},
    mentions::{Antecedents, Thing},
    neighbours::{Neighbours, Sample, Votes},
    reading::Reading,
    signature::Signature,
    values::Values,
    *,
};
use crate::{
    Decision,
    model::{LocalFiler, Schema, ToolSpec, local::fixtures},
    tools::{Settings, Toolkit},
};

const PATHS: [&str; 12] = [
    "Lease Agreement.pdf",
    "invoice-1.pdf",
    "invoice-2.pdf",
    "shopping_list.txt",
    "photo (1).jpg",
    "logs/web.log",
    "Ana/brief.txt",
    "Ben/brief.txt",
    "src/main.rs",
    "src/about.txt",
    "年度报告.docx",
    "Empty/",
];

/// The real tools over a folder that holds [`PATHS`].
fn toolkit() -> (Toolkit, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    for path in PATHS {
        fs::create_dir_all(root.join(path.rsplit_once('/').map_or("", |(above, _)| above)))
            .unwrap();
        if !path.ends_with('/') {
            fs::write(root.join(path), "text").unwrap();
        }
    }
    let mut settings = Settings::new(folder.path().join("data"));
    settings.filer = Some(std::sync::Arc::new(LocalFiler::new(fixtures::options(folder.path()))));
    settings.dry_run = true;
    (Toolkit::new(root, settings).unwrap(), folder)
}

fn read<T>(request: &str, then: impl FnOnce(&Reading<'_>) -> T) -> T {
    then(&Reading::new(request, &Tree::of(PATHS), &EVERYDAY, &Antecedents::default()))
}

fn grammar<'a>(tools: &'a [Signature], reading: &'a Reading<'a>) -> Grammar<'a> {
    Grammar::new(tools, None, Values::new(reading), Votes::default(), Vec::new())
}

/// The cheapest plan that reads as `text`, if the grammar allows one.
fn derive<'a>(grammar: &Grammar<'a>, draft: Draft<'a>, text: &str) -> Option<Draft<'a>> {
    if text.is_empty() {
        return Some(draft);
    }
    let plans = grammar.choices(&draft).into_iter();
    let plans = plans.filter_map(|(piece, next)| derive(grammar, next, text.strip_prefix(&piece)?));
    plans.min_by(|a, b| (a.cost + grammar.owed(a)).total_cmp(&(b.cost + grammar.owed(b))))
}

/// What comes of the model's choosing `calls`: nothing if it may not, else an objection or the calls.
fn outcome(request: &str, calls: &str) -> Option<String> {
    let tools = Signature::all(&toolkit().0.specs());
    read(request, |reading| {
        let grammar = grammar(&tools, reading);
        let plan = derive(&grammar, Draft::default(), &format!(" {calls}\n"))?;
        let made = plan.steps.iter().map(|step| Pending::new(step).arguments.to_string()).collect();
        Some(verdict::objection(&[(&plan, 0.0)], &grammar, reading).unwrap_or(made))
    })
}

#[test]
fn every_example_is_a_plan_that_its_request_allows() {
    let tools = Signature::all(&toolkit().0.specs());
    assert_eq!(EXAMPLES.len(), include_str!("../examples.txt").matches('→').count() - 1);
    let refused = EXAMPLES.iter().filter(|example| {
        example.read(|reading| {
            let grammar = grammar(&tools, reading);
            let Some(plan) = derive(&grammar, Draft::default(), &format!(" {}\n", example.calls))
            else {
                return true;
            };
            plan.changes() && verdict::objection(&[(&plan, 0.0)], &grammar, reading).is_some()
        })
    });
    assert_eq!(refused.map(|example| example.request).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn whatever_the_model_prefers_is_a_call_that_parses() {
    let ((toolkit, _folder), mut random) = (toolkit(), fastrand::Rng::with_seed(3));
    let (tools, job) = (Signature::all(&toolkit.specs()), Job::default());
    let tree = Tree::scan(toolkit.workspace(), &job).unwrap();
    let request =
        "put 2 \"odd\\one\" .rs invoices over 1.5 MB from 2021 or last week in src or Empty";
    let reading = Reading::new(request, &tree, &EVERYDAY, &Antecedents::default());
    let (grammar, mut tried) = (grammar(&tools, &reading), 0);
    for _ in 0..150 {
        let mut draft = Draft::default();
        while let Some((_, next)) = random.choice(grammar.choices(&draft)) {
            draft = next;
        }
        let calls = draft
            .steps
            .iter()
            .filter(|step| step.tool.origin != Origin::Reply && draft.is_finished());
        for call in
            calls.map(Pending::new).filter(|call| !call.on_found && call.to_compose.is_none())
        {
            let transaction = toolkit.begin("", &Decision::Declined);
            let error = toolkit.call(&transaction, &call.tool, call.arguments.clone(), &job).err();
            let message = error.map(|error| error.message).unwrap_or_default();
            let faults =
                ["unknown", "missing", "expected", "invalid", "is not a size", "is not an age"];
            assert!(!faults.iter().any(|fault| message.contains(fault)), "{call:?}: {message}");
            tried += 1;
        }
    }
    assert!(tried > 50, "{tried}");
}

#[test]
fn odd_requests_are_read_without_a_panic() {
    let (tools, mut random) = (Signature::all(&toolkit().0.specs()), fastrand::Rng::with_seed(5));
    let pieces = "\"| |'|.|..|/|*|(|)|报告|İ|ß|\u{301}|\n|十|3|mb|it|and|src|brief|invoices|“|”|{|[|,|: |.rs|\0";
    let pieces: Vec<_> = pieces.split('|').collect();
    let mut requests: Vec<String> =
        (0..300).map(|n| (0..n % 15).map(|_| *random.choice(&pieces).unwrap()).collect()).collect();
    requests.push("a brief ".repeat(500));
    for request in requests {
        read(&request, |reading| {
            assert!(!reading.annotated(reading.words.whole()).contains('\n'));
            assert!(reading.outline(reading.words.whole()).len() <= reading.words.all.len());
            let grammar = grammar(&tools, reading);
            for (_, draft) in grammar.choices(&Draft::default()) {
                random.choice(grammar.choices(&draft)).map(|(_, next)| grammar.choices(&next));
            }
        });
    }
}

#[test]
fn a_request_is_tied_to_what_exists_and_to_its_own_amounts() {
    use Thing::*;
    let cases: [(&str, &[(Thing, &str)]); 17] = [
        ("where is the lease?", &[(File, "Lease Agreement.pdf")]),
        ("my Shopping List, please", &[(File, "shopping_list.txt")]),
        ("the agreemnet", &[(File, "Lease Agreement.pdf")]),
        ("open photo (1).jpg", &[(File, "photo (1).jpg")]),
        ("MAIN.RS", &[(File, "src/main.rs")]),
        ("Ben's brief", &[(File, "Ben/brief.txt"), (Folder, "Ben")]),
        ("the brief, in Ana", &[(Folder, "Ana"), (File, "Ana/brief.txt")]),
        ("what is this about", &[]),
        ("lease.pdf", &[(Missing, "lease.pdf")]),
        ("the invoices", &[(Group, "*invoice*")]),
        ("log files", &[(Type, "*.log")]),
        ("in logs", &[(Folder, "logs")]),
        ("把报告删了", &[(File, "年度报告.docx")]),
        ("the 3 biggest of 1,500 kilobytes", &[(Size, "1500KB"), (Number, "3")]),
        ("5 min, or two years", &[(Age, "5min"), (Age, "2y")]),
        ("超过10MB或十五天", &[(Size, "10MB"), (Age, "15d")]),
        ("in December 2023", &[(Date, "2023-12-01"), (Date, "2024-01-01")]),
    ];
    for (request, expected) in cases {
        read(request, |reading| {
            let found: Vec<_> = reading.mentions.iter().map(|m| (m.thing, &m.value[..])).collect();
            assert_eq!(found, expected, "{request}");
        });
    }
}

#[test]
fn what_the_request_does_not_say_cannot_be_called() {
    let cases = [
        ("delete the lease", r#"delete_file(path="invoice-1.pdf")"#),
        ("delete the lease", r#"delete_file(path=".")"#),
        ("delete zero-byte files", r#"delete_file(path=".", min_size="0B")"#),
        ("delete pdfs, not those in Ana or Ben", r#"delete_file(path="Ben", glob="*.pdf")"#),
        ("delete big files", r#"delete_file(path=".", min_size="1MB")"#),
        ("delete files under 5MB", r#"delete_file(path=".", min_size="5MB")"#),
        ("delete files not used in the last 9 days", r#"delete_file(path=".", newer_than="9d")"#),
        ("delete pdf invoices", r#"delete_file(path=".", glob="*.pdf", glob="*invoice*")"#),
        ("delete what isn't a pdf", r#"delete_file(path=".", glob="*.pdf")"#),
        ("delete logs that don't say FAIL", r#"delete_file(path="logs", containing="FAIL")"#),
        ("delete what isn't a pdf", r#"delete_file(path=".", not_containing="pdf")"#),
        ("delete logs that say FAIL", r#"delete_file(path="logs", not_containing="FAIL")"#),
        ("list the pdfs outside Ana", r#"find_files(path="Ana", glob="*.pdf")"#),
        ("keep main.rs, bin about.txt", r#"delete_file(path="src/main.rs")"#),
        ("main.rs is newer, so bin about.txt", r#"delete_file(path="src/main.rs")"#),
        ("bin about.txt, it's a copy of main.rs", r#"delete_file(path="src/main.rs")"#),
        ("remove tea from the shopping list", r#"delete_file(path="shopping_list.txt")"#),
        ("should I delete main.rs?", r#"delete_file(path="src/main.rs")"#),
        ("change 1 to 7 in the file names", r#"edit_file(path=".", old="1", new="7")"#),
        ("read logs", r#"read_file(path="logs")"#),
        ("move the invoices to Paid", r#"move_file(path=".", glob="*invoice*", to="Paid")"#),
    ];
    for (request, calls) in cases {
        assert_eq!(outcome(request, calls), None, "{calls}");
    }
}

#[test]
fn a_doubtful_change_becomes_a_question() {
    let cases = [
        (
            "delete the brief",
            r#"delete_file(path="Ana/brief.txt")"#,
            "Ana/brief.txt, or Ben/brief.txt?",
        ),
        ("delete the brief", r#"delete_file(path=".", glob="*brief*")"#, "Which do you mean"),
        ("delete pdfs over 5 MB", r#"delete_file(path=".", glob="*.pdf")"#, "\"5 MB\""),
        (
            "delete the pdfs except the lease",
            r#"delete_file(path=".", glob="*.pdf")"#,
            "\"except\"",
        ),
        ("delete the pdf", r#"delete_file(path=".", glob="*.pdf")"#, "Which do you mean"),
        ("delete the blurry ones", r#"delete_file(path=".", glob="*")"#, "\"blurry\""),
        ("delete the signed pdfs", r#"delete_file(path=".", glob="*.pdf")"#, "\"signed\""),
        ("delete big pdfs", r#"delete_file(path=".", glob="*.pdf")"#, "\"big\""),
        ("delete pdfs that are unpaid", r#"delete_file(path=".", glob="*.pdf")"#, "\"unpaid\""),
        ("put a copy of main.rs in Ana", r#"move_file(path="src/main.rs", to="Ana/")"#, "\"copy\""),
        ("delete half of the pdfs", r#"delete_file(path=".", glob="*.pdf")"#, "\"half\""),
        ("delete main.rs if it is empty", r#"delete_file(path="src/main.rs")"#, "\"if\""),
        (
            "delete all but the newest in src",
            r#"find_files(path="src", sort="newest", limit=1); delete_file(path=found)"#,
            "\"newest\"",
        ),
        ("put the pdfs back", r#"delete_file(path=".", glob="*.pdf")"#, "\"back\""),
        ("don't delete the lease", r#"delete_file(path="Lease Agreement.pdf")"#, "\"don't\""),
    ];
    for (request, calls, expected) in cases {
        let said = outcome(request, calls).unwrap();
        assert!(said.contains("I changed nothing") && said.contains(expected), "{request}: {said}");
    }
}

#[test]
fn an_undo_is_only_of_the_change_that_was_spoken_of() {
    for request in ["undo change 3", "restore gone.txt", "bring the pdfs back"] {
        assert!(
            outcome(request, "undo_change()").unwrap().contains("only the latest"),
            "{request}"
        );
    }
    assert_eq!(outcome("take that back", "undo_change()").unwrap(), "{}");
}

#[test]
fn only_a_question_has_a_second_choice() {
    let tools = Signature::all(&toolkit().0.specs());
    read("the lease", |reading| {
        let plan = |tool| {
            let text = format!(" {tool}(path=\"Lease Agreement.pdf\")\n");
            derive(&grammar(&tools, reading), Draft::default(), &text).unwrap()
        };
        let [read, delete, info] = ["read_file", "delete_file", "file_info"].map(plan);
        let second = verdict::fallback(&[(&read, 0.0), (&delete, -0.5), (&info, -1.0)]);
        assert_eq!(second.unwrap().steps[0].tool.name, "file_info");
        assert!(verdict::fallback(&[(&delete, 0.0), (&info, -1.0)]).is_none());
    });
}

#[test]
fn a_plan_becomes_the_arguments_that_the_tools_take() {
    let cases = [
        (
            "rename main.rs to lib",
            r#"move_file(path="src/main.rs", to="lib.rs")"#,
            json!({"path": "src/main.rs", "to": "src/lib.rs"}),
        ),
        (
            "delete pdf and rs files",
            r#"delete_file(path=".", glob="*.{pdf,rs}")"#,
            json!({"path": ".", "where": {"glob": ["*.{pdf,rs}"]}, "confirm": true}),
        ),
        (
            "copy everything in src to Empty",
            r#"copy_file(path="src", to="Empty/")"#,
            json!({"path": "src", "to": "Empty/{dir}/", "where": {"glob": ["*"]}}),
        ),
        (
            "delete src and everything in it",
            r#"delete_file(path="src")"#,
            json!({"path": "src", "confirm": true}),
        ),
        (
            "delete the top-level pdfs",
            r#"delete_file(path=".", glob="*.pdf")"#,
            json!({"path": ".", "where": {"glob": ["*.pdf"], "max_depth": 1}, "confirm": true}),
        ),
        (
            "rename the invoices to Bill 01.pdf, Bill 02.pdf and so on",
            r#"move_file(path=".", glob="*invoice*", to="Bill {n:2}.{ext}")"#,
            json!({"path": ".", "where": {"glob": ["*invoice*"]}, "to": "{dir}/Bill {n:2}.{ext}"}),
        ),
        (
            "sort the files by extension",
            r#"move_file(path=".", to="{ext}/")"#,
            json!({"path": ".", "to": "{ext}/", "where": {"glob": ["*"], "max_depth": 1}}),
        ),
        (
            "sort src by year",
            r#"move_file(path="src", to="{year}/")"#,
            json!({"path": "src", "to": "src/{year}/", "where": {"glob": ["*"]}}),
        ),
    ];
    for (request, calls, expected) in cases {
        assert_eq!(outcome(request, calls), Some(expected.to_string()));
    }
}

#[test]
fn a_foreign_tool_is_called_by_its_own_schema() {
    let schema = json!({"type": "object", "required": ["to", "options"], "properties": {
        "to": {"type": "array", "items": {"type": "string"}},
        "options": {"type": "object", "required": ["copies"], "properties": {"copies": {"type": "integer"}}},
    }});
    let tool = ToolSpec {
        name: "post__send".into(),
        description: String::new(),
        parameters: Schema::from_json(&schema),
        read_only: false,
    };
    let tools = Signature::all(&[tool]);
    read("send Kim three", |reading| {
        let plan = |text| derive(&grammar(&tools, reading), Draft::default(), text);
        assert!(plan(" post__send(to=\"Kim\")\n").is_none());
        let call = Pending::new(&plan(" post__send(to=\"Kim\", copies=3)\n").unwrap().steps[0]);
        assert_eq!(call.arguments, json!({"to": ["Kim"], "options": {"copies": 3}}));
    });
}

#[test]
fn examples_that_repeat_each_other_do_not_outvote_a_nearer_one() {
    let sample = |word, impression: [f32; 3]| {
        let mut sample = Sample::new(&[word]);
        sample.impression = impression.into();
        sample
    };
    let (crowd, lone) = (sample("copy", [1.0, 0.0, 0.5]), sample("move", [0.0, 1.0, 0.4]));
    let samples = [vec![&crowd; 9], vec![&lone]].concat();
    let neighbours = Neighbours::new(
        &samples,
        [vec![vec!["copy".into()]; 9], vec![vec!["move".into()]]].concat(),
    );
    let votes = neighbours.vote(&neighbours.resemblances(&sample("shift", [0.1, 0.9, 0.4])));
    assert!(votes.of("move") > 0.6 && votes.of("copy") < 0.2, "{:?}", votes.0);
}

#[test]
fn text_that_names_should_hold_is_not_looked_for_in_contents() {
    let by = |filter: &str| format!(r#"delete_file(path=".", {filter})"#);
    for request in ["delete files whose names contain brief", "delete files with brief in the name"]
    {
        assert_eq!(outcome(request, &by(r#"containing="brief""#)), None, "{request}");
        assert_eq!(outcome(request, &by(r#"glob="brief*""#)), None, "{request}");
        assert!(outcome(request, &by(r#"glob="*brief*""#)).is_some(), "{request}");
    }
    assert!(outcome("delete files that contain brief", &by(r#"containing="brief""#)).is_some());
}
