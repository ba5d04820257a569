//! The values that each parameter may take: what exists, and what the request says.

use serde_json::{Value as Json, json};

use super::{
    amounts, edits, globs,
    mentions::{LIKELY, Mention, Thing},
    reading::Reading,
    signature::{Origin, Parameter, Signature},
    step::Step,
    targets,
    tree::Node,
    words::{Set, Span, singular},
};
use crate::model::Shape;

/// In a folder with no more files than this, any of them may be read, mentioned or not.
const FEW_FILES: usize = 150;

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Given(Json),
    /// The files that the call before finds.
    Found,
    /// Text that the model is yet to write.
    Compose,
}

/// One value that an argument may have.
#[derive(Clone, Debug)]
pub struct Value {
    /// As the model writes it.
    pub literal: String,
    pub meaning: Meaning,
    /// The words that no other argument of the call may use.
    pub claims: Set,
    /// The words that it accounts for besides.
    pub extra: Set,
    /// The price of choosing it, on the scale of the model's log-probabilities.
    pub cost: f32,
    /// The entry that it names, if there is one.
    pub node: Option<Node>,
    /// Whether its words fit another entry just as well.
    pub ambiguous: bool,
}

impl Value {
    pub fn new(value: impl Into<Json>, claims: Set, cost: f32) -> Self {
        let value = value.into();
        let (literal, meaning) = (value.to_string(), Meaning::Given(value));
        Self { literal, meaning, claims, extra: Set::NONE, cost, node: None, ambiguous: false }
    }

    /// The same to the model, but `text` to the tool.
    pub fn meaning(self, text: String) -> Self {
        Self { meaning: Meaning::Given(text.into()), ..self }
    }

    pub fn text(&self) -> &str {
        match &self.meaning {
            Meaning::Given(value) => value.as_str().unwrap_or_default(),
            _ => "",
        }
    }

    pub fn of(mention: &Mention) -> Self {
        let is_folder = mention.thing == Thing::Folder;
        Self {
            extra: mention.extra,
            node: mention.is_entry().then(|| Node { path: mention.value.clone(), is_folder }),
            ambiguous: mention.ambiguous,
            ..Self::new(&mention.value[..], mention.words, mention.doubt)
        }
    }

    fn entry(node: Node, cost: f32) -> Self {
        Self { node: Some(node.clone()), ..Self::new(node.path, Set::NONE, cost) }
    }

    fn blank(meaning: Meaning, literal: &str, claims: Set) -> Self {
        Self { meaning, literal: literal.into(), ..Self::new((), claims, 0.0) }
    }
}

pub struct Values<'a> {
    pub reading: &'a Reading<'a>,
    /// Found once, since that goes through every name in the tree.
    name_globs: Vec<Value>,
}

impl<'a> Values<'a> {
    pub fn new(reading: &'a Reading<'a>) -> Self {
        Self { reading, name_globs: globs::for_names(reading) }
    }

    /// The values for `parameter` in the last of `steps`.
    pub fn offer(&self, tool: &Signature, parameter: &Parameter, steps: &[Step<'_>]) -> Vec<Value> {
        let mentioned = |thing| self.reading.all(thing).map(Value::of);
        let free = |value: Json| Value::new(value, Set::NONE, 0.0);
        let name = if tool.origin == Origin::Familiar { &parameter.name[..] } else { "" };
        match (&parameter.shape, name) {
            (Shape::Boolean, "") => vec![free(json!(true)), free(json!(false))],
            (Shape::Boolean, "empty") => {
                let zero = self.reading.words_of(Mention::is_nothing);
                vec![Value::new(true, zero, 0.0), Value::new(false, zero, 0.0)]
            }
            (Shape::Boolean, "show_hidden") => {
                vec![Value::new(true, self.reading.words_of(|m| m.thing == Thing::Hidden), 0.0)]
            }
            (Shape::Boolean, _) => vec![free(json!(true))],
            (Shape::Integer | Shape::Number, _) => {
                // A foreign tool may take "3 days" as a number.
                let is_number =
                    |m: &&Mention| m.thing == Thing::Number || name.is_empty() && m.is_amount();
                let numbers =
                    self.reading.mentions.iter().filter(is_number).filter_map(|mention| {
                        let digits = mention.value.trim_end_matches(char::is_alphabetic);
                        let number: serde_json::Number = digits.parse().ok()?;
                        let fits = parameter.shape == Shape::Number || !number.is_f64();
                        fits.then(|| Value::new(number, mention.words, 0.0))
                    });
                numbers.chain([free(json!(1)), Value::new(10, Set::NONE, 1.0)]).collect()
            }
            (Shape::Enum(words), "kind") => {
                let named =
                    mentioned(Thing::Kind).filter(|kind| words.iter().any(|w| w == kind.text()));
                let unnamed = words.iter().filter(|word| *word != "file");
                named.chain(unnamed.map(|word| Value::new(&word[..], Set::NONE, 2.5))).collect()
            }
            (Shape::Enum(words), _) => {
                let value = |word: &String| Value {
                    extra: self.reading.words.among(word),
                    ..free(json!(word))
                };
                words.iter().map(value).collect()
            }
            (_, "path" | "left" | "right") => self.paths(tool, steps),
            (_, "duplicate_of") => mentioned(Thing::Folder).collect(),
            (_, "to") => targets::destinations(self.reading, steps),
            (_, "into") => targets::names(self.reading),
            (_, "glob" | "exclude") => {
                globs::offer(self.reading, &self.name_globs, name == "exclude")
            }
            (_, "min_size" | "max_size") => self.bounds(Thing::Size, name == "min_size").collect(),
            (_, "older_than" | "newer_than" | "taken_before" | "taken_after") => {
                // A year gives both ends of a range.
                let shared = |date: Value| Value { extra: date.claims, claims: Set::NONE, ..date };
                self.bounds(Thing::Age, ["older_than", "taken_before"].contains(&name))
                    .chain(mentioned(Thing::Date).map(shared))
                    .collect()
            }
            (_, "pattern" | "containing" | "not_containing") => self.sought(),
            (_, "old" | "new") => {
                let mut values = self.passages(5);
                values.extend((name == "new").then(|| Value::new("", Set::NONE, 1.0)));
                for (names, sign) in
                    [("spaces 空格", " "), ("underscores 下划线", "_"), ("dashes hyphens", "-")]
                {
                    let words = self.reading.words.among(names);
                    values.extend((!words.is_empty()).then(|| Value::new(sign, words, 0.0)));
                }
                if name == "old" && tool.name == "edit_file" {
                    let path = steps.last().and_then(|step| step.get("path"));
                    edits::prefer_present(
                        &mut values,
                        path.and_then(|path| self.reading.tree.text_of(path.text())).as_deref(),
                    );
                }
                values
            }
            _ => {
                let mut values = self.passages(16);
                for input in self.reading.all(Thing::Input) {
                    values.iter_mut().for_each(|value| value.cost += 2.0);
                    values.push(Value::blank(
                        Meaning::Given(json!(input.value)),
                        "input",
                        Set::NONE,
                    ));
                }
                values.push(Value::blank(Meaning::Compose, "compose", Set::NONE));
                match name {
                    "content" => values.push(free(json!(""))),
                    _ => values.extend(mentioned(Thing::File).chain(mentioned(Thing::Folder))),
                }
                values
            }
        }
    }

    /// The sizes or ages that the request does not plainly give as the other sort of bound.
    fn bounds(&self, thing: Thing, lower: bool) -> impl Iterator<Item = Value> {
        let fits = move |amount: &&Mention| {
            !amount.is_nothing()
                && amounts::is_lower_bound(&self.reading.words, amount) != Some(!lower)
        };
        self.reading.all(thing).filter(fits).map(Value::of)
    }

    fn paths(&self, tool: &Signature, steps: &[Step<'_>]) -> Vec<Value> {
        let (reading, earlier) = (self.reading, &steps[..steps.len() - 1]);
        let (files, folders) = match &tool.name[..] {
            "make_directory" => return targets::new_folders(reading),
            "read_file" | "write_file" | "extract_archive" => (true, false),
            "list_directory" | "find_files" | "find_duplicates" | "sort_files" => (false, true),
            _ => (true, true),
        };
        let mut values: Vec<_> =
            reading.mentions.iter().filter(|m| m.is_entry()).map(Value::of).collect();
        values.push(Value::entry(Node { path: ".".into(), is_folder: true }, 0.0));
        values.extend(earlier.iter().filter_map(Step::made).map(|node| Value::entry(node, 0.0)));
        let all_files = || reading.tree.nodes.iter().filter(|node| !node.is_folder);
        if tool.name == "read_file"
            && all_files().nth(FEW_FILES).is_none()
            && reading.all(Thing::Missing).next().is_none()
        {
            values.extend(all_files().map(|node| Value::entry(node.clone(), 2.0)));
        }
        values.retain(|value| {
            value.node.as_ref().is_some_and(|n| if n.is_folder { folders } else { files })
        });
        if tool.parameters.iter().any(|parameter| parameter.name == "to") {
            let targets = reading.words.after("into to 到 进");
            let folders = values
                .iter_mut()
                .filter(|value| value.node.as_ref().is_some_and(|node| node.is_folder));
            folders
                .filter(|folder| folder.claims.meets(targets))
                .for_each(|folder| folder.cost += 4.0);
        }
        if tool.name == "write_file" {
            values.extend(targets::new_files(reading, earlier));
        } else {
            // The tool's error is the best answer: it says so, and offers the nearest names.
            values.extend(reading.all(Thing::Missing).map(|m| Value { cost: 1.5, ..Value::of(m) }));
        }
        if files && tool.name != "write_file" {
            let found = |words| Value::blank(Meaning::Found, "found", words);
            match earlier.last() {
                Some(step) if step.get("group_by").is_some() => {}
                Some(step) if step.get("limit").is_some() && step.get("sort").is_some() => {
                    values.push(found(Set::NONE))
                }
                Some(step) if step.tool.name == "find_files" && step.is_filtered() => {
                    values.push(Value { cost: 1.0, ..found(Set::NONE) });
                }
                Some(_) => {}
                None => {
                    values.extend(reading.all(Thing::Found).map(|mention| found(mention.words)))
                }
            }
        }
        values
    }

    /// Text to look for. The singular also finds the plural.
    fn sought(&self) -> Vec<Value> {
        let mut values = self.passages(4);
        let singulars = values.iter().filter(|value| singular(value.text()) != value.text());
        let singulars: Vec<_> =
            singulars.map(|v| Value::new(singular(v.text()), v.claims, v.cost)).collect();
        values.extend(singulars);
        values
    }

    /// Stretches of the request: up to `longest` words, or all that follows a colon or a line's end.
    fn passages(&self, longest: usize) -> Vec<Value> {
        let (reading, words) = (self.reading, &self.reading.words);
        let mut spans = words.spans(longest);
        if longest > 8 {
            let breaks = [": ", "：", "\n"]
                .iter()
                .filter_map(|mark| Some(words.text.find(mark)? + mark.len()));
            let starts =
                breaks.chain(words.all.iter().take(14).skip(2).map(|word| word.range.start));
            let rests = starts.map(|start| words.span(start..words.text.len()));
            let whole = |rest: &Span<'_>| !rest.text.trim().is_empty() && words.quotes.is_empty();
            spans.extend(rests.filter(whole).map(|rest| Span { text: rest.text.trim(), ..rest }));
        }
        let names =
            reading.words_of(|m| m.weight >= LIKELY && (m.is_entry() || m.thing == Thing::Missing));
        let amounts = reading.words_of(Mention::is_amount);
        let value = |span: Span<'_>| {
            let quoted = words.quotes.iter().any(|quote| quote.text == span.text);
            let faults = [
                (!words.quotes.is_empty(), 1.5),
                (reading.is_everyday(span.words), 1.0),
                (span.words.meets(names), 3.0),
                (span.words.meets(amounts) && !amounts.holds(span.words), 2.0),
            ];
            let cost =
                faults.iter().filter(|(found, _)| *found && !quoted).map(|(_, cost)| cost).sum();
            Value::new(span.text, span.words, cost)
        };
        spans.into_iter().map(value).collect()
    }
}
