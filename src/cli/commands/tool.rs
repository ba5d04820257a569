//! `fileagent tool`: the tools without a model.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    cli::{
        app::App,
        bars::with_bars,
        failure::{Exit, Failure},
        input::read_stdin,
        screen::Stream,
    },
    model::{Field, Schema, Shape, ToolSpec},
    tools::arguments,
};

/// Leaves room for a `write_file` of the default `max_file_size`.
const LARGEST_ARGUMENTS: u64 = 1_000_000_000;

#[derive(Serialize)]
struct Reply<'a> {
    ok: bool,
    text: &'a str,
    data: &'a Map<String, Value>,
}

#[derive(Serialize)]
struct Described<'a> {
    name: &'a str,
    description: &'a str,
    read_only: bool,
    parameters: Map<String, Value>,
}

impl<'a> From<&'a ToolSpec> for Described<'a> {
    fn from(spec: &'a ToolSpec) -> Self {
        Self {
            name: &spec.name,
            description: &spec.description,
            read_only: spec.read_only,
            parameters: spec.parameters.to_json(),
        }
    }
}

pub(super) fn run(app: &App, name: Option<&str>, json: Option<&str>) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Listed<'a> {
        tools: Vec<Described<'a>>,
    }

    let mut toolkit = app.toolkit()?;
    app.add_outside_tools(&mut toolkit, |server| {
        name.is_none_or(|name| name.starts_with(&format!("{server}__")))
    });
    let output = match (name, json) {
        (None, _) => {
            let specs = toolkit.specs();
            let tools = specs.iter().map(Described::from).collect();
            crate::tools::Output::new(list(&specs)).with_data(Listed { tools })
        }
        (Some(name), None) => {
            let spec = toolkit.tool(name)?.spec();
            crate::tools::Output::new(describe(&spec)).with_data(Described::from(&spec))
        }
        (Some(name), Some(json)) => {
            let json = if json == "-" {
                read_stdin(&app.screen, "the arguments", LARGEST_ARGUMENTS)?
            } else {
                json.into()
            };
            let arguments = arguments::parse(&json).map_err(Failure::usage)?;
            app.announce_model_for(name);
            let transaction = toolkit.begin(&format!("{name} {json}"), &app.approver);
            toolkit.call(&transaction, name, arguments, &app.job())?
        }
    };
    let screen = &app.screen;
    match app.flags.json {
        true => screen.json(&Reply { ok: true, text: &output.text, data: &output.data }),
        false if screen.out.is_terminal => {
            let mut lines = with_bars(&output, screen.out, screen.width(Stream::Out));
            screen.drop_previewed(&mut lines);
            screen.write_line(Stream::Out, &lines.join("\n"));
        }
        false => screen.say(&output.text),
    }
    Ok(Exit::Done)
}

pub fn list(specs: &[ToolSpec]) -> String {
    let width = specs.iter().map(|spec| spec.name.len()).max().unwrap_or(0);
    let first_clause = |spec: &ToolSpec| {
        spec.description
            .split(';')
            .flat_map(|part| part.split(". "))
            .next()
            .unwrap_or_default()
            .trim_end_matches('.')
            .to_owned()
    };
    specs
        .iter()
        .map(|spec| format!("{:width$}  {}", spec.name, first_clause(spec)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn describe(spec: &ToolSpec) -> String {
    fn add(lines: &mut Vec<String>, schema: &Schema, depth: usize) {
        for Field { name, schema, required } in schema.fields() {
            let name = format!("{}{name}{}", "  ".repeat(depth), if *required { "" } else { "?" });
            lines.push(
                format!("{name:22} {}  {}", schema.shape.label(), schema.description)
                    .trim_end()
                    .to_owned(),
            );
            add(
                lines,
                if let Shape::Array(item) = &schema.shape { item } else { schema },
                depth + 1,
            );
        }
    }
    let mut lines = vec![format!("{}: {}", spec.name, spec.description)];
    add(&mut lines, &spec.parameters, 1);
    lines.join("\n")
}
