//! The tools on offer, as flat lists of the parameters that the model may set.

use super::{
    examples::{EXAMPLES, Example, Written},
    reading::Reading,
    words::{Set, stems},
};
use crate::model::{Field, Shape, ToolSpec};

/// Asks the person what they mean.
pub const ASK: &str = "ask";
/// Says that no tool does what was asked.
pub const CANNOT: &str = "cannot";
/// Replies in the model's own words.
pub const CHAT: &str = "chat";
pub const UNDO: &str = "undo_change";
pub const COPIES: &str = "copy copies 复制";

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub name: String,
    pub summary: String,
    pub parameters: Vec<Parameter>,
    pub origin: Origin,
    pub changes: bool,
    /// Required switches that only restate the wish to call, such as `confirm`.
    pub confirmations: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A tool that the examples show.
    Familiar,
    /// A tool known only by its own description.
    Foreign,
    /// A way to reply without a tool.
    Reply,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// The names that lead to it in the tool's arguments.
    pub keys: Vec<String>,
    /// Never a list or an object.
    pub shape: Shape,
    /// Whether the tool takes a list, which the model gives by naming the parameter again.
    pub repeats: bool,
    pub required: bool,
}

impl Parameter {
    pub fn is_filter(&self) -> bool {
        self.keys[0] == "where"
    }
}

impl Signature {
    /// The tools that can be called this way, then the ways to reply without one.
    pub fn all(tools: &[ToolSpec]) -> Vec<Self> {
        let replies = [
            (ASK, "the request is too vague to act on"),
            (CANNOT, "no tool does this"),
            (CHAT, "reply in words"),
        ];
        let replies = replies.map(|(name, summary)| Self {
            name: name.into(),
            summary: summary.into(),
            parameters: Vec::new(),
            origin: Origin::Reply,
            changes: false,
            confirmations: Vec::new(),
        });
        tools.iter().filter_map(Self::of).chain(replies).collect()
    }

    /// `None` if the tool requires something that cannot be written flat.
    fn of(tool: &ToolSpec) -> Option<Self> {
        let mut parameters = Vec::new();
        flatten(tool.parameters.fields(), &[], true, &mut parameters)?;
        let sentence = tool.description.split_inclusive(". ").next().unwrap_or_default();
        let mut signature = Self {
            name: tool.name.clone(),
            summary: crate::units::clip(
                &sentence.split_whitespace().collect::<Vec<_>>().join(" "),
                160,
            ),
            parameters,
            origin: Origin::Foreign,
            changes: !tool.read_only,
            confirmations: Vec::new(),
        };
        let steps = || EXAMPLES.iter().flat_map(|example| &example.steps);
        let own: Vec<_> = steps().filter(|step| step.tool == tool.name).collect();
        let shows =
            |step: &Written, name: &str| step.arguments.iter().any(|(shown, _)| *shown == name);
        let has = |name: &str| signature.parameters.iter().any(|parameter| parameter.name == name);
        if own.is_empty()
            || !own.iter().all(|step| step.arguments.iter().all(|(name, _)| has(name)))
        {
            return Some(signature);
        }
        // What no example shows is left to larger models. A filter shown for one tool serves all.
        let (shown, unshown): (Vec<_>, Vec<_>) = signature.parameters.into_iter().partition(|p| {
            own.iter().any(|step| shows(step, &p.name))
                || p.is_filter() && steps().any(|s| shows(s, &p.name))
        });
        let switches = unshown.into_iter().filter(|p| p.shape == Shape::Boolean);
        signature.confirmations =
            switches.filter(|p| p.required || p.name == "confirm").map(|p| p.name).collect();
        signature.parameters = shown;
        signature.origin = Origin::Familiar;
        for parameter in &mut signature.parameters {
            parameter.required |= own.iter().all(|step| shows(step, &parameter.name));
        }
        let leading = own[0].arguments.first().map(|(name, _)| *name);
        signature.parameters.sort_by_key(|p| (Some(&p.name[..]) != leading, p.is_filter()));
        Some(signature)
    }

    /// The words of a request that name this tool outright.
    pub fn named_by(&self, reading: &Reading<'_>) -> Set {
        match self.origin {
            Origin::Foreign => {
                let parts =
                    stems(&self.name).into_iter().filter(|part| !reading.everyday.has(part));
                reading.words.among(&parts.collect::<Vec<_>>().join(" "))
            }
            // Of all mix-ups, a move for a copy is the easiest to miss in a preview.
            _ if self.name == "copy_file" => reading.words.among(COPIES),
            _ if self.name == UNDO => reading.limits.regrets,
            _ => Set::NONE,
        }
    }

    /// One line of the prompt. Filters are listed once, elsewhere.
    pub fn line(&self) -> String {
        let own = self.parameters.iter().filter(|parameter| !parameter.is_filter());
        let mut names: Vec<_> = own.map(Parameter::describe).collect();
        names.extend(self.parameters.iter().any(Parameter::is_filter).then(|| "filters".into()));
        format!("{}({}): {}\n", self.name, names.join(", "), self.summary)
    }
}

impl Parameter {
    pub fn describe(&self) -> String {
        match &self.shape {
            Shape::Enum(words) if words.len() < 12 => format!("{}={}", self.name, words.join("|")),
            _ => self.name.clone(),
        }
    }
}

/// Whether every call of `example` is to a tool on offer.
pub fn can_follow(example: &Example, tools: &[Signature]) -> bool {
    let offered =
        |name| tools.iter().any(|tool| tool.name == name && tool.origin != Origin::Foreign);
    example.steps.iter().all(|step| offered(step.tool))
}

fn flatten(
    fields: &[Field],
    above: &[String],
    required: bool,
    out: &mut Vec<Parameter>,
) -> Option<()> {
    for field in fields {
        let keys = [above, std::slice::from_ref(&field.name)].concat();
        let required = required && field.required;
        let (shape, repeats) = match &field.schema.shape {
            Shape::Array(items) => (&items.shape, true),
            shape => (shape, false),
        };
        match shape {
            Shape::Object(inner) if !repeats && !inner.is_empty() => {
                flatten(inner, &keys, required, out)?
            }
            Shape::Object(_) | Shape::Array(_) if required => return None,
            Shape::Object(_) | Shape::Array(_) => {}
            shape => {
                let taken = out.iter().any(|parameter| parameter.name == field.name);
                let name = if taken { keys.join("_") } else { field.name.clone() };
                out.push(Parameter { name, keys, shape: shape.clone(), repeats, required });
            }
        }
    }
    Some(())
}
