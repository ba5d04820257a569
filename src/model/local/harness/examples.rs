//! The worked examples, which show the model how requests turn into calls.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{
    mentions::{Antecedents, Everyday},
    reading::Reading,
    tree::{Node, Tree},
    words::{extension, stems},
};

pub static EXAMPLES: LazyLock<Vec<Example>> = LazyLock::new(|| {
    include_str!("examples.txt")
        .lines()
        .filter(|l| !l.starts_with("//"))
        .filter_map(Example::parse)
        .collect()
});

/// Everyday words, however seldom the examples use them.
pub const FUNCTION_WORDS: &str = "about above after again against already also although always am among \
    another anymore around as away back because been before being below between but by can could \
    did does down during either else ever few from further had has have he her here him his if \
    into just kindly let like lot may maybe might mine more most much must near need neither never \
    no nor not now off ok okay once only onto or other ought our out over own past per please quite \
    rather really same shall she should since so some something still stuff such than thank their them \
    there these they thing those though through till too towards under until up upon us very via \
    was we well were whether while whose why will with within without would yes yet you your";

/// The words that examples share without their standing for anything in a call.
pub static EVERYDAY: LazyLock<Everyday> = LazyLock::new(|| {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for example in EXAMPLES.iter() {
        let values = example.steps.iter().flat_map(|step| &step.arguments).map(|(_, value)| *value);
        let particular: Vec<_> = values.chain([example.setting]).flat_map(stems).collect();
        for stem in stems(example.request).into_iter().filter(|stem| !particular.contains(stem)) {
            *counts.entry(stem).or_default() += 1;
        }
    }
    counts.extend(stems(FUNCTION_WORDS).into_iter().map(|stem| (stem, 2)));
    let is_everyday = |stem: &str, count| count > 1 && !stem.starts_with(char::is_numeric);
    Everyday(
        counts.into_iter().filter(|(stem, count)| is_everyday(stem, *count)).map(|c| c.0).collect(),
    )
});

pub struct Example {
    pub request: &'static str,
    /// The calls as they are written.
    pub calls: &'static str,
    pub steps: Vec<Written>,
    pub thought: Option<&'static str>,
    setting: &'static str,
}

/// One call: a tool, and its arguments' names and literals.
pub struct Written {
    pub tool: &'static str,
    pub arguments: Vec<(&'static str, &'static str)>,
}

impl Example {
    fn parse(line: &'static str) -> Option<Self> {
        static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([a-z_]+)=("[^"]*"|[a-z0-9]+)"#).expect("the pattern is valid")
        });

        let (request, rest) = line.split_once(" → ")?;
        let (rest, thought) = rest.split_once(" # ").map_or((rest, None), |(a, b)| (a, Some(b)));
        let (calls, setting) = rest.split_once(" @ ").unwrap_or((rest, ""));
        let step = |call: &'static str| {
            let (tool, arguments) = call.split_once('(')?;
            let arguments =
                ARGUMENT.find_iter(arguments).filter_map(|a| a.as_str().split_once('='));
            Some(Written { tool, arguments: arguments.collect() })
        };
        let steps = calls.split("; ").map(step).collect::<Option<_>>()?;
        Some(Self { request, calls, steps, thought, setting })
    }

    /// Reads the request as a real one is read, in a folder that holds what it speaks of.
    pub fn read<T>(&self, then: impl FnOnce(&Reading<'_>) -> T) -> T {
        let (mut paths, mut absent, mut earlier) = (Vec::new(), Vec::new(), Antecedents::default());
        for item in self.setting.split(", ").filter(|item| !item.is_empty()) {
            match (item.strip_prefix('-'), item.strip_prefix("it=")) {
                (Some(path), _) => absent.push(path),
                (_, Some(path)) => {
                    earlier.entries.push(Node { path: path.into(), is_folder: false })
                }
                _ if item == "input" => earlier.input = Some(String::new()),
                _ if item == "changed" => earlier.changed = stems(self.request),
                _ if item == "found" => earlier.found = true,
                _ => paths.push(item.to_owned()),
            }
        }
        for step in &self.steps {
            let appends = step.arguments.iter().any(|(name, _)| *name == "append");
            let makes = ["make_directory", "write_file"].contains(&step.tool) && !appends;
            for (name, literal) in &step.arguments {
                let path = literal.trim_matches('"');
                let exists = match *name {
                    "path" | "left" | "right" | "duplicate_of" => !makes && *literal != "found",
                    "to" => path.ends_with('/') && !path.contains('{'),
                    _ => false,
                };
                if exists && !absent.contains(&path) && !paths.iter().any(|known| known == path) {
                    let is_folder = extension(path).is_none() && !path.ends_with('/');
                    paths.push(if is_folder { format!("{path}/") } else { path.into() });
                } else if makes {
                    absent.push(path);
                }
            }
        }
        let tree = Tree::of(paths.iter().map(String::as_str));
        then(&Reading::new(self.request, &tree, &EVERYDAY, &earlier))
    }
}
