//! An assistant made of two custom tools that share a to-do list.
//!
//! `cargo run --example todo -- http://localhost:11434/v1 qwen3:8b "remind me to buy milk"`
#![allow(clippy::print_stdout, reason = "an example shows its results")]

use std::sync::{Arc, Mutex};

use fileagent::{
    Decision, Job, Result,
    agent::{Agent, Conversation, Event, Options, Turn},
    model::{Model, RemoteModel, RemoteOptions},
    tools::{Context, Effect, Output, Settings, Tool, Toolkit},
};
use schemars::JsonSchema;
use serde::Deserialize;

type List = Arc<Mutex<Vec<String>>>;

struct AddTask(List);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTask {
    /// What has to be done
    task: String,
}

impl Tool for AddTask {
    type Arguments = NewTask;
    const NAME: &'static str = "add_task";
    const DESCRIPTION: &'static str = "Add a task to the to-do list.";
    const EFFECT: Effect = Effect::Adds;

    fn run(&self, _: &Context<'_>, NewTask { task }: NewTask) -> Result<Output> {
        let reply = format!("Added: {task}");
        self.0.lock().unwrap().push(task);
        Ok(Output::new(reply))
    }
}

struct ListTasks(List);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

impl Tool for ListTasks {
    type Arguments = Nothing;
    const NAME: &'static str = "list_tasks";
    const DESCRIPTION: &'static str = "Show the to-do list.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, _: &Context<'_>, _: Nothing) -> Result<Output> {
        let tasks = self.0.lock().unwrap();
        Ok(Output::new(format!("{} to do: {}", tasks.len(), tasks.join("; "))))
    }
}

fn assist(model: Arc<dyn Model>, request: &str) -> Result<Turn, Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let mut settings = Settings::new(scratch.path().join("state"));
    settings.enabled = Some(vec![AddTask::NAME.into(), ListTasks::NAME.into()]);
    let (mut toolkit, list) = (Toolkit::new(scratch.path(), settings)?, List::default());
    toolkit.add(AddTask(list.clone()));
    toolkit.add(ListTasks(list));

    let mut options = Options::default();
    options.role = Some("You keep a person's to-do list, through tools.".into());
    let mut agent = Agent::new(model, options, Conversation::default());
    Ok(agent.ask(&toolkit, request, &Decision::Declined, &Job::default(), |event| match event {
        Event::Action { tool, arguments } => println!("{tool} {arguments}"),
        Event::Answer(answer) => println!("{}", fileagent::escape::text(answer)),
        _ => {}
    }))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, name, request] = arguments.as_slice() else {
        return Err("usage: todo BASE_URL MODEL REQUEST".into());
    };
    let mut options = RemoteOptions::new(url)?;
    options.model = Some(name.clone());
    assist(Arc::new(RemoteModel::new(options)), request)?
        .error
        .map_or(Ok(()), |error| Err(error.into()))
}

#[test]
fn the_two_tools_share_one_list() {
    use fileagent::model::{Call, Message, ModelError, Profile, Reply, Request, Signal};

    /// Adds a task, lists the tasks, then answers with what it saw.
    struct Scripted;

    impl Model for Scripted {
        fn profile(&self) -> Profile {
            Profile { name: "scripted".into(), server: None, context_tokens: 4096, weak: false }
        }

        fn reply(
            &self,
            request: &Request<'_>,
            _: &mut dyn FnMut(Signal<'_>),
        ) -> Result<Reply, ModelError> {
            assert!(request.tools.len() == 2 && request.system.starts_with("You keep"));
            let call = |tool: &str, arguments: &str| Call {
                tool: tool.into(),
                arguments: arguments.into(),
                ..Call::default()
            };
            Ok(match request.messages.last() {
                Some(Message::Observation { text, .. }) => {
                    Reply { text: text.clone(), ..Reply::default() }
                }
                _ => Reply {
                    calls: vec![call("add_task", r#"{"task": "milk"}"#), call("list_tasks", "{}")],
                    ..Reply::default()
                },
            })
        }
    }

    assert_eq!(
        assist(Arc::new(Scripted), "remind me to buy milk").unwrap().answer,
        "1 to do: milk"
    );
}
