//! A request cut into words, and sets of those words.

use std::{
    ops::{BitAnd, BitOr, BitOrAssign, Range},
    sync::LazyLock,
};

use regex::Regex;

use crate::workspace::names::fold_forms;

/// Only this many words are looked at one by one. The bits of a [`Set`] above them are free.
pub const MOST_WORDS: usize = 104;

/// Some of a request's words, by position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Set(u128);

impl Set {
    pub const NONE: Self = Self(0);
    pub const CAPACITY: usize = 128;

    pub fn of(members: impl IntoIterator<Item = usize>) -> Self {
        Self(members.into_iter().fold(0, |bits, member| bits | 1 << member))
    }

    pub fn members(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|bits| *bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, member: usize) -> bool {
        self.0 >> member & 1 == 1
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn holds(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    /// The words that stand `by` places after these.
    pub fn shifted(self, by: i8) -> Self {
        Self(if by < 0 { self.0 >> -by } else { self.0 << by })
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitAnd for Set {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Set {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// What lies between spaces, less the sentence's punctuation; or one character of Chinese.
pub struct Word {
    pub range: Range<usize>,
    pub folded: String,
    /// Its runs of letters and of digits, without plural endings.
    pub stems: Vec<String>,
}

/// A stretch of the request.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub text: &'a str,
    pub words: Set,
}

pub struct Words<'a> {
    pub text: &'a str,
    pub all: Vec<Word>,
    /// What stands between quotation marks.
    pub quotes: Vec<Span<'a>>,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        static QUOTE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#""([^"]*)"|“([^”]*)”|「([^」]*)」|`([^`]*)`|(?:^|[\s(:])['‘](.*?)['’](?:$|[\s.,;:!?)])"#;
            Regex::new(pattern).expect("the pattern is valid")
        });
        let mut words = Self { text, all: split(text), quotes: Vec::new() };
        let quoted =
            QUOTE.captures_iter(text).filter_map(|all| all.iter().skip(1).flatten().next());
        words.quotes = quoted.take(16).map(|quote| words.span(quote.range())).collect();
        words
    }

    pub fn span(&self, range: Range<usize>) -> Span<'a> {
        let inside = |index: &usize| {
            let word = &self.all[*index].range;
            word.start < range.end && range.start < word.end
        };
        Span { words: Set::of((0..self.all.len()).filter(inside)), text: &self.text[range] }
    }

    pub fn quoted(&self) -> Set {
        self.quotes.iter().fold(Set::NONE, |all, quote| all | quote.words)
    }

    /// The words that directly follow one of `choices`, or do so after an article.
    pub fn after(&self, choices: &str) -> Set {
        let next = self.among(choices).shifted(1);
        next | (self.among("the my a our") & next).shifted(1)
    }

    /// The unquoted words that follow a comma, a full stop or the like.
    pub fn after_pauses(&self) -> Set {
        let follows = |&index: &usize| {
            let gap = &self.text[self.all[index - 1].range.end..self.all[index].range.start];
            gap.contains([',', ';', ':', '.', '?', '!', '(', '\n', '，', '。', '？'])
                || ["-", "–", "—"].contains(&self.typed(index - 1))
        };
        Set::of((1..self.all.len()).filter(follows)).without(self.quoted())
    }

    pub fn whole(&self) -> Span<'a> {
        self.span(0..self.text.len())
    }

    /// The parts that may each ask for something, if there are several.
    pub fn clauses(&self) -> Vec<Span<'a>> {
        let joints = self.among("and then also 然后 再 并");
        let indices: Vec<_> = (0..self.all.len()).collect();
        let clause = |part: &[usize]| match *part {
            [first, .., last] => {
                Some(self.span(self.all[first].range.start..self.all[last].range.end))
            }
            _ => None,
        };
        let clauses: Vec<_> =
            indices.split(|index| joints.has(*index)).filter_map(clause).take(4).collect();
        if clauses.len() > 1 { clauses } else { Vec::new() }
    }

    pub fn typed(&self, index: usize) -> &'a str {
        &self.text[self.all[index].range.clone()]
    }

    /// The unquoted words that are among `choices`, which are set apart by spaces.
    pub fn among(&self, choices: &str) -> Set {
        let spans = self.spans(1).into_iter();
        let chosen =
            spans.filter(|span| choices.split(' ').any(|c| c.eq_ignore_ascii_case(span.text)));
        chosen.fold(Set::NONE, |all, span| all | span.words).without(self.quoted())
    }

    /// Every quotation, and every run of up to `longest` words that does not cut into one. Three
    /// characters of Chinese count as a word.
    pub fn spans(&self, longest: usize) -> Vec<Span<'a>> {
        let mut spans = self.quotes.clone();
        for (first, start) in self.all.iter().enumerate() {
            let mut thirds = 0;
            for (last, end) in self.all.iter().enumerate().skip(first) {
                thirds += if end.folded.starts_with(is_ideograph) { 1 } else { 3 };
                if thirds > 3 * longest {
                    break;
                }
                let words = Set::of(first..=last);
                if !self.quotes.iter().any(|quote| quote.words.meets(words)) {
                    spans.push(Span { text: &self.text[start.range.start..end.range.end], words });
                }
            }
        }
        spans
    }
}

fn split(text: &str) -> Vec<Word> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut open = false;
    for (at, c) in text.char_indices() {
        let parts = c.is_whitespace() || "，。、；：？！“”「」（）\"`".contains(c);
        match ranges.last_mut() {
            _ if parts => {}
            Some(last) if open && !is_ideograph(c) => last.end = at + c.len_utf8(),
            _ => ranges.push(at..at + c.len_utf8()),
        }
        open = !parts && !is_ideograph(c);
    }
    let word = |range: Range<usize>| {
        let rest = text[range.clone()].trim_start_matches(['(', '[', '\'', '‘']);
        let bare = rest.trim_end_matches([',', ';', ':', '!', '?', ')', ']', '\'', '’']);
        let bare = if bare.ends_with("..") { bare } else { bare.strip_suffix('.').unwrap_or(bare) };
        let bare = bare.trim_end_matches([')', '\'', '’']);
        let start = range.end - rest.len();
        let word =
            Word { range: start..start + bare.len(), folded: fold(bare), stems: stems(bare) };
        (!bare.is_empty()).then_some(word)
    };
    ranges.into_iter().filter_map(word).take(MOST_WORDS).collect()
}

pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { fold_forms(text).to_lowercase() }
}

/// The parts by which a name is recognised however it is written: `MyTax_returns2` has `my`,
/// `tax`, `return` and `2`. Accents are dropped.
pub fn stems(text: &str) -> Vec<String> {
    use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

    let (mut parts, mut previous) = (Vec::<String>::new(), ' ');
    let text = text.strip_suffix("'s").or(text.strip_suffix("’s")).unwrap_or(text);
    for c in text.nfd().filter(|c| !is_combining_mark(*c)) {
        let goes_on = previous.is_alphanumeric()
            && previous.is_numeric() == c.is_numeric()
            && !(previous.is_lowercase() && c.is_uppercase())
            && !is_ideograph(previous)
            && !is_ideograph(c);
        match parts.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(part) if goes_on => part.extend(c.to_lowercase()),
            _ => parts.push(c.to_lowercase().collect()),
        }
        previous = c;
    }
    parts.iter_mut().for_each(|part| part.truncate(singular(part).len()));
    parts
}

pub fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s')).unwrap_or(word)
}

/// Whether `c` is of a script that is written without spaces.
pub fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The extension of something written like a file's name, such as `a.txt` or `.gitignore`.
pub fn extension(name: &str) -> Option<&str> {
    let (_, ending) = name.rsplit_once('.')?;
    let plain = ending.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (plain && ending.contains(|c: char| c.is_ascii_alphabetic())).then_some(ending)
}
