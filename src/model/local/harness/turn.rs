//! Where a conversation stands: the request in hand, what was done about it, and what came before.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{
    calls::Pending,
    clashes,
    mentions::Antecedents,
    tree::{Node, Tree, join, name_of},
    verdict::AMBIGUOUS,
    words::stems,
};
use crate::{
    error::REFUSED,
    model::{Message, PIPED, Reply, ToolSpec},
};

/// The key in [`Reply::echo`] under which [`Agenda`] is kept.
const ECHO: &str = "fileagent_agenda";

/// What a reply leaves to be done once its calls have been answered.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Agenda {
    /// The rest of the plan.
    pub later: Vec<Pending>,
    /// The model's second choice, to try if its only call fails. It changes nothing.
    pub fallback: Vec<Pending>,
}

impl Agenda {
    pub fn to_echo(&self) -> Map<String, Json> {
        let needed = !self.later.is_empty() || !self.fallback.is_empty();
        needed.then(|| (ECHO.to_owned(), serde_json::json!(self))).into_iter().collect()
    }

    /// Tells each call what to do where a name is taken, if its tool can be told.
    pub fn settle_clashes(&mut self, choice: &str, tools: &[ToolSpec]) {
        for call in &mut self.later {
            let own = tools.iter().filter(|tool| tool.name == call.tool);
            if own.flat_map(|tool| tool.parameters.fields()).any(|f| f.name == clashes::ARGUMENT) {
                call.arguments[clashes::ARGUMENT] = choice.into();
            }
        }
    }

    pub fn of(reply: &Reply) -> Self {
        reply.echo.get(ECHO).and_then(|echo| Self::deserialize(echo).ok()).unwrap_or_default()
    }
}

/// A call that was made, and what came of it.
pub struct Done<'a> {
    pub tool: &'a str,
    pub arguments: Json,
    pub text: &'a str,
    pub ok: bool,
}

impl Done<'_> {
    /// The files that its reply lists, each at the start of a line or after a column or two.
    pub fn listed(&self, tree: &Tree<'_>) -> Vec<Node> {
        let in_line = |line: &str| {
            let ends = || line.match_indices([' ', ':']).map(|(at, _)| at);
            let starts = [0].into_iter().chain(ends().map(|at| at + 1)).take(24);
            let parts = starts.flat_map(|start| {
                ends().take(24).chain([line.len()]).filter_map(move |end| line.get(start..end))
            });
            let parts = parts.filter(|part| !part.is_empty() && part.trim() == *part);
            parts
                .filter_map(|part| tree.get(part))
                .filter(|node| !node.is_folder)
                .max_by_key(|node| node.path.len())
        };
        let mut files: Vec<_> = self.text.lines().take(100).filter_map(in_line).collect();
        files.dedup();
        files
    }

    /// Its reply, less what speaks only to a model.
    pub fn for_a_person(&self) -> String {
        match self.clash() {
            Some(question) => question,
            None if !self.ok && self.text.contains(REFUSED) => {
                "All right; I have left it as it was.".into()
            }
            None => self.text.trim_end().into(),
        }
    }

    /// What to ask the person, if it failed because a name was taken.
    pub fn clash(&self) -> Option<String> {
        clashes::question(self.text.strip_prefix("Error: ").unwrap_or(self.text))
            .filter(|_| !self.ok)
    }

    /// The path and the filter that select the files that it found.
    pub fn scope(&self) -> (Json, Map<String, Json>) {
        let mut filter = self.arguments["where"].as_object().cloned().unwrap_or_default();
        match self.tool {
            "search_text" => filter.insert("containing".into(), self.arguments["pattern"].clone()),
            "find_duplicates" => filter.insert("duplicate".into(), true.into()),
            _ => None,
        };
        (self.arguments.get("path").cloned().unwrap_or(".".into()), filter)
    }

    pub fn finds_files(&self) -> bool {
        let lists_files = self.ok && self.arguments.get("group_by").is_none();
        lists_files && ["find_files", "search_text", "find_duplicates"].contains(&self.tool)
    }

    /// The entry that it was about, as that now stands.
    fn subject(&self, tree: &Tree<'_>) -> Option<Node> {
        let text = |key: &str| self.arguments[key].as_str();
        if self.finds_files()
            && let Ok([only]) = <[Node; 1]>::try_from(self.listed(tree))
        {
            return Some(only);
        }
        let path = text("path")?;
        let to = text("to").filter(|_| self.ok);
        let places =
            [to.map(|to| join(to, name_of(path))), to.map(str::to_owned), Some(path.into())];
        places.iter().flatten().find_map(|place| tree.get(place)).filter(|node| node.path != ".")
    }
}

pub struct Turn<'a> {
    pub request: &'a str,
    /// The last reply to this request, if there has been one.
    pub reply: Option<&'a Reply>,
    /// The calls made for this request.
    pub done: Vec<Done<'a>>,
    /// The messages before the request.
    pub before: &'a [Message],
}

impl<'a> Turn<'a> {
    /// `None` if the person has said nothing.
    pub fn last(messages: &'a [Message]) -> Option<Self> {
        let (start, request) =
            messages.iter().enumerate().rev().find_map(|(at, message)| match message {
                Message::User { text } => Some((at, text)),
                _ => None,
            })?;
        let mut turn = Self { request, reply: None, done: Vec::new(), before: &messages[..start] };
        for message in &messages[start..] {
            match message {
                Message::Assistant(reply) if !reply.calls.is_empty() => turn.reply = Some(reply),
                Message::Observation { call_id, text, ok } => {
                    let call = turn
                        .reply
                        .and_then(|reply| reply.calls.iter().find(|call| call.id == *call_id));
                    turn.done.extend(call.map(|call| Done {
                        tool: &call.tool,
                        arguments: serde_json::from_str(&call.arguments).unwrap_or_default(),
                        text,
                        ok: *ok,
                    }));
                }
                _ => {}
            }
        }
        Some(turn)
    }

    /// The person's own words. What was piped in is only ever data.
    pub fn words(&self) -> &'a str {
        self.request.split_once(PIPED).map_or(self.request, |(words, _)| words)
    }

    /// The request before this one, if it was met with the question of which entry it means.
    pub fn unsettled(&self) -> Option<&'a str> {
        let asked = matches!(self.before.last()?, Message::Assistant(reply) if reply.text.starts_with(AMBIGUOUS));
        Self::last(self.before).filter(|_| asked).map(|turn| turn.words())
    }

    /// The last call before this request, if the turn just before made one.
    pub fn previous_call(&self) -> Option<Done<'a>> {
        Self::last(self.before)?.done.pop()
    }

    pub fn antecedents(&self, tree: &Tree<'_>, tools: &[ToolSpec]) -> Antecedents {
        /// Further back than this many turns, "it" is a guess.
        const REMEMBERED: usize = 3;

        let turns =
            || std::iter::successors(Self::last(self.before), |turn| Self::last(turn.before));
        let changes = |done: &Done<'_>| {
            done.ok && tools.iter().any(|tool| tool.name == done.tool && !tool.read_only)
        };
        let said = |turn: Self| {
            let replies = turn.done.iter().map(|done| done.text);
            replies.chain([turn.words()]).flat_map(stems).collect()
        };
        let mut entries: Vec<Node> = Vec::new();
        for done in turns().take(REMEMBERED).flat_map(|turn| turn.done.into_iter().rev()) {
            match done.subject(tree) {
                // Only the latest file and the latest folder are remembered.
                Some(node) if entries.iter().all(|known| known.is_folder != node.is_folder) => {
                    entries.push(node)
                }
                // "It" is gone, and must not come to mean what was spoken of before it.
                None if done.arguments["path"].as_str().is_some_and(|path| path != ".") => break,
                _ => {}
            }
        }
        Antecedents {
            entries,
            found: self.previous_call().is_some_and(|done| done.finds_files()),
            changed: turns()
                .find(|turn| turn.done.iter().any(changes))
                .map(said)
                .unwrap_or_default(),
            input: self.request.split_once(PIPED).map(|(_, input)| input.into()),
        }
    }
}
