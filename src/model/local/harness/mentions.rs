//! What a request mentions, as code finds it before the model reads it.
//!
//! Mentions are what the model builds arguments from, and each has a weight: the price of a plan
//! that leaves it out, on the scale of the model's log-probabilities.

use std::collections::HashSet;

use super::{
    tree::Node,
    words::{Set, Words},
};

/// The weight of what was spelt out. A change that leaves it out is not made.
pub const FIRM: f32 = 5.0;
/// The weight of what was very probably meant.
pub const LIKELY: f32 = 3.5;
/// The weight of what a part of a name, or a bare number, suggests.
pub const POSSIBLE: f32 = 2.0;
/// The weight of an everyday word that happens to be a name too.
pub const SLIGHT: f32 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thing {
    File,
    Folder,
    /// Written like a path, but nothing is there.
    Missing,
    /// The files that an earlier turn found.
    Found,
    /// "The ones" among those files.
    Ones,
    /// Words for what the latest change was about.
    Changed,
    /// Text that was piped in.
    Input,
    /// A glob for a type of file.
    Type,
    /// A glob that the person wrote.
    Pattern,
    /// A glob for the files whose names share some words.
    Group,
    /// A template for numbered names.
    Series,
    Kind,
    Size,
    Age,
    Date,
    Number,
    Quote,
    /// Words that keep a request out of subfolders.
    Shallow,
    /// Words that ask for hidden files.
    Hidden,
}

impl Thing {
    pub fn of(node: &Node) -> Self {
        if node.is_folder { Self::Folder } else { Self::File }
    }
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub thing: Thing,
    pub value: String,
    pub words: Set,
    /// Other words that it accounts for, such as those that name a file's folder.
    pub extra: Set,
    pub weight: f32,
    /// The price of using it.
    pub doubt: f32,
    /// Whether the person spelt it out.
    pub exact: bool,
    /// Whether the same words fit another entry just as well.
    pub ambiguous: bool,
}

impl Mention {
    pub fn new(thing: Thing, value: String, words: Set, weight: f32) -> Self {
        let (extra, doubt) = (Set::NONE, 0.0);
        Self { thing, value, words, extra, weight, doubt, exact: false, ambiguous: false }
    }

    pub fn is_type(&self) -> bool {
        matches!(self.thing, Thing::Type | Thing::Kind)
    }

    pub fn is_amount(&self) -> bool {
        matches!(self.thing, Thing::Size | Thing::Age)
    }

    /// Whether it is a size of zero, which as a bound would take in every file.
    pub fn is_nothing(&self) -> bool {
        self.thing == Thing::Size && self.value.trim_end_matches(char::is_alphabetic) == "0"
    }

    pub fn is_entry(&self) -> bool {
        matches!(self.thing, Thing::File | Thing::Folder)
    }
}

/// The stems of the words that requests are made of, as opposed to the names in them.
#[derive(Default)]
pub struct Everyday(pub HashSet<String>);

impl Everyday {
    pub fn has(&self, stem: &str) -> bool {
        self.0.contains(stem)
    }

    /// Whether all of `set` is everyday words, written as such: a capital makes a name.
    pub fn covers(&self, words: &Words<'_>, set: Set) -> bool {
        set.members().all(|index| {
            let (typed, stems) = (words.typed(index), &words.all[index].stems);
            let capital = index > 0 && typed.len() > 1 && typed.starts_with(char::is_uppercase);
            let joined = typed.contains(['.', '/', '_', '*']);
            !capital && !joined && stems.iter().all(|stem| self.has(stem))
        })
    }
}

/// What earlier turns leave for a pronoun to mean.
#[derive(Default)]
pub struct Antecedents {
    /// The latest first.
    pub entries: Vec<Node>,
    /// Whether the last turn found a set of files.
    pub found: bool,
    /// The stems of what was said in the latest turn that changed something.
    pub changed: Vec<String>,
    /// Text that was piped in with the request.
    pub input: Option<String>,
}
