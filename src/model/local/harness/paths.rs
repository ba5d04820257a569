//! Which files and folders a request speaks of, by their paths, their names or parts of those.

use std::collections::HashMap;

use super::{
    examples::FUNCTION_WORDS,
    mentions::{Everyday, FIRM, LIKELY, Mention, POSSIBLE, SLIGHT, Thing},
    tree::{Node, Tree, parent_of},
    words::{Set, Words, extension, fold, is_ideograph, stems},
};

/// More entries than this are not put before the model.
const MOST: usize = 8;

/// How surely words name an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Some of its name: "the lease" for `Lease Agreement.pdf`.
    Part,
    /// All of its name, loosely: "shopping list" for `shopping_list.txt`.
    Whole,
    /// Its name, letter for letter.
    Name,
    /// Its path from the root.
    Path,
}

struct Match {
    node: Node,
    fit: Fit,
    /// The words that give its name.
    words: Set,
    /// Those that give its type or a folder above it.
    extra: Set,
    /// How much of its name is given.
    share: f32,
}

pub fn find(words: &Words<'_>, tree: &Tree<'_>, everyday: &Everyday) -> Vec<Mention> {
    let mut matches = spelt_out(words, tree);
    // What is written like a file's name means that name, and no other that resembles it.
    let literal = (0..words.all.len()).filter(|&index| {
        let word = &words.all[index].folded;
        extension(word).is_some() || word.contains(['/', '*'])
    });
    let generic = words.among("file files folder folders directory directories")
        | words.among(FUNCTION_WORDS);
    let files =
        matches.iter().filter(|found| !found.node.is_folder && found.node.path.contains('.'));
    let closed = files.fold(Set::of(literal) | generic, |all, found| all | found.words);
    let index = Index::new(words, closed, everyday);
    let loose: Vec<_> = tree.nodes.iter().filter_map(|node| index.recognise(node)).collect();
    matches.extend(loose);
    for found in &mut matches {
        found.extra |= index.giving(&stems(parent_of(&found.node.path))).without(found.words);
    }

    let rank =
        |found: &Match| (found.fit, (found.words | found.extra).len(), (found.share * 99.0) as u8);
    matches.sort_by_key(|found| std::cmp::Reverse(rank(found)));
    matches.truncate(500);
    let mut mentions: Vec<Mention> = Vec::new();
    for found in &matches {
        let all = found.words | found.extra;
        let others = || matches.iter().filter(|other| other.node != found.node);
        let outdone = others().any(|other| {
            let (theirs, same_words) = (other.words | other.extra, other.words == found.words);
            let comparable = other.node.is_folder == found.node.is_folder;
            let better_placed = theirs != all && theirs.holds(all);
            match same_words {
                true if comparable => better_placed || theirs == all && other.fit > found.fit,
                true => found.fit == Fit::Part && other.fit > Fit::Part,
                false => other.words.holds(found.words) && (comparable || other.fit > Fit::Part),
            }
        });
        if outdone
            || mentions.iter().any(|m| m.value == found.node.path && m.words.meets(found.words))
        {
            continue;
        }
        let plain = everyday.covers(words, found.words);
        let (weight, doubt) = match found.fit {
            Fit::Path | Fit::Name if !plain => (FIRM, 0.0),
            Fit::Part => (POSSIBLE, 1.0 - found.share),
            _ if plain => (SLIGHT, 0.0),
            _ => (LIKELY, 0.0),
        };
        let twin = |other: &Match| {
            (other.words | other.extra, other.fit, other.node.is_folder)
                == (all, found.fit, found.node.is_folder)
        };
        let ambiguous = others().any(twin);
        let weight = if ambiguous && found.fit < Fit::Name { weight.min(POSSIBLE) } else { weight };
        mentions.push(Mention {
            extra: found.extra,
            doubt,
            exact: found.fit >= Fit::Name,
            ambiguous,
            ..Mention::new(Thing::of(&found.node), found.node.path.clone(), found.words, weight)
        });
    }
    // One word that fits many entries must not crowd out the entries that other words name.
    let mut seen: HashMap<Set, usize> = HashMap::new();
    mentions.retain(|mention| *seen.entry(mention.words).and_modify(|n| *n += 1).or_insert(1) <= 3);
    mentions.truncate(MOST);
    mentions
}

/// The entries whose path or name stands in the request.
fn spelt_out(words: &Words<'_>, tree: &Tree<'_>) -> Vec<Match> {
    let whole = |node, fit, words| Match { node, fit, words, extra: Set::NONE, share: 1.0 };
    let (mut matches, mut by_text) = (Vec::new(), HashMap::<String, Vec<Set>>::new());
    for span in words.spans(8).into_iter().filter(|span| !span.text.is_empty()) {
        if let Some(node) = span.text.contains(['/', '.']).then(|| tree.get(span.text)).flatten() {
            matches.push(whole(node, Fit::Path, span.words));
        }
        // A closing bracket was taken for punctuation.
        let closing = if span.text.contains('(') && !span.text.contains(')') { ")" } else { "" };
        by_text.entry(fold(span.text.trim_matches('/')) + closing).or_default().push(span.words);
    }
    for node in &tree.nodes {
        let path = fold(&node.path);
        let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
        for start in starts {
            for &words in by_text.get(&path[start..]).into_iter().flatten() {
                let from_root = start == 0 && node.is_folder;
                matches.push(whole(
                    node.clone(),
                    if from_root { Fit::Path } else { Fit::Name },
                    words,
                ));
            }
        }
    }
    matches
}

/// The request's words by their stems.
struct Index<'a> {
    words: &'a Words<'a>,
    everyday: &'a Everyday,
    by_stem: HashMap<&'a str, Set>,
    /// Long and unusual stems, which may be misspelt or cut short.
    unusual: Vec<(&'a str, Set)>,
}

impl<'a> Index<'a> {
    fn new(words: &'a Words<'a>, closed: Set, everyday: &'a Everyday) -> Self {
        let mut by_stem: HashMap<&str, Set> = HashMap::new();
        for (index, word) in words.all.iter().enumerate().filter(|(index, _)| !closed.has(*index)) {
            for stem in &word.stems {
                by_stem.entry(stem).or_insert(Set::of([index]));
            }
        }
        let unusual = by_stem.iter().filter(|(stem, _)| stem.len() > 4 && !everyday.has(stem));
        let mut unusual: Vec<_> = unusual.map(|(stem, set)| (*stem, *set)).collect();
        unusual.sort();
        Self { words, everyday, by_stem, unusual }
    }

    fn word_for(&self, stem: &str) -> Option<Set> {
        // A plural is a whole word: "packages" is not the start of `packagekit`.
        let is_plural = |set: Set| set.members().any(|at| self.words.all[at].folded.ends_with('s'));
        let alike = |typed: &str, set| {
            stem.len() > 4
                && stem.as_bytes()[0] == typed.as_bytes()[0]
                && (stem.starts_with(typed) && !is_plural(set)
                    || typed.starts_with(stem)
                    || stem.len() > 5 && strsim::osa_distance(stem, typed) == 1)
        };
        let near =
            || self.unusual.iter().find(|(typed, set)| alike(typed, *set)).map(|(_, set)| set);
        self.by_stem.get(stem).or_else(near).copied()
    }

    fn giving(&self, stems: &[String]) -> Set {
        stems.iter().filter_map(|stem| self.word_for(stem)).fold(Set::NONE, |all, word| all | word)
    }

    fn recognise(&self, node: &Node) -> Option<Match> {
        let name = node.name();
        let ending =
            extension(name).filter(|ending| !node.is_folder && ending.len() + 1 < name.len());
        let parts = stems(&name[..name.len() - ending.map_or(0, |ending| ending.len() + 1)]);
        let given = parts.iter().filter(|part| self.word_for(part).is_some());
        let given: Vec<_> = given.collect();
        let (words, whole) = (self.giving(&parts), given.len() == parts.len());
        let adjacent = words.members().any(|index| words.has(index + 1));
        let telling = given.iter().any(|part| match part.starts_with(is_ideograph) {
            true => adjacent,
            false => {
                part.len() > 1 && !self.everyday.has(part) && !part.starts_with(char::is_numeric)
            }
        });
        let extra = self.giving(&stems(ending.unwrap_or_default())).without(words);
        let plain = self.everyday.covers(self.words, words);
        let lettered = given.iter().any(|part| part.len() > 2);
        (telling || lettered && whole && (parts.len() == 1 || adjacent || !plain)).then(|| Match {
            node: node.clone(),
            fit: if whole { Fit::Whole } else { Fit::Part },
            words,
            extra,
            share: given.len() as f32 / parts.len() as f32,
        })
    }
}
