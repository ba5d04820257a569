//! The words that limit a request. A change may neither pass them over nor turn them round.

use super::{
    mentions::{FIRM, LIKELY, Mention, POSSIBLE, Thing},
    mood,
    reading::Reading,
    signature::COPIES,
    step::Step,
    values::Value,
    words::{Set, Words, extension, fold},
};

/// Words after which a name is something to leave alone.
const EXCEPTIONS: &str = "except excluding apart besides 除了";
/// The same, though they have other uses too.
const KEEPS: &str = "keep keeping leave leaving 保留";
const NEGATIONS: &str = "not isn't aren't don't doesn't outside without";
/// What may stand between one of those and the thing that it is about.
const BETWEEN: &str = "a an the my any only just for from in inside under than one ones those file \
    files that are is named called";
const SAYING: &str = "contain contains containing mention mentions mentioning say says saying word";
/// Everyday words that pick some files out of many.
const JUDGEMENTS: &str = "old older new newer recent big large huge small tiny long short good bad \
    best worst important unimportant first last latest other wrong some few most";
/// Unusual words that do not.
const GRUMBLES: &str = "annoying leftover pesky remaining silly stray stupid useless various";
const PORTIONS: &str = "half some most few several part one";
const RANKS: &str = "newest newer latest last most largest biggest smallest";
/// The ranks of the copy that stays when duplicates go.
const ELDEST: &str = "oldest older first";
const REGRETS: &str = "undo undelete restore recover revert 撤销 恢复";
const HIDDEN: &str = "hidden dotfiles 隐藏";
const SHALLOW: [&str; 10] = [
    "top-level",
    "top level",
    "loose",
    "directly in",
    "directly under",
    "not subfolders",
    "not recursively",
    "non-recursively",
    "without subfolders",
    "excluding subfolders",
];

/// Sets of a request's words, by what they do to it.
#[derive(Default)]
pub struct Limits {
    /// What is not meant: "that aren't pdfs", "apart from the logo".
    negated: Set,
    /// Those of them that are text which a file lacks: "that don't say PAID".
    lacking: Set,
    /// What is to stay.
    kept: Set,
    /// The verbs that say so.
    keeps: Set,
    /// What something is taken out of: "from guests.csv".
    holders: Set,
    /// Those that make a replacement one in names, not in contents.
    naming: Set,
    /// Text that is to be found in names, and so not in contents: "whose names contain draft".
    pub in_names: Set,
    /// Those that pick some files out of many: "the blurry ones", "the bills that are unpaid".
    pub qualifiers: Set,
    /// Those that ask for a change to be taken back.
    pub regrets: Set,
}

pub fn find(reading: &mut Reading<'_>) {
    let words = &reading.words;
    let all_but = words.among("but") & words.among("all everything anything").shifted(1);
    let other_than = words.among("other rather") & words.among("than").shifted(-1);
    let exceptions = words.among(EXCEPTIONS);
    // With a capital, it is a folder's name.
    let is_verb =
        |&index: &usize| index == 0 || !words.typed(index).starts_with(char::is_uppercase);
    let keeps = Set::of(words.among(KEEPS).members().filter(is_verb));
    let back = words.among("back").without(words.among("up to into in").shifted(-1));
    let negated = objects(words, exceptions | words.among(NEGATIONS) | all_but | other_than);
    let limits = Limits {
        negated,
        lacking: negated & objects(words, words.among(SAYING)),
        kept: objects(words, keeps) | remarked_on(reading),
        keeps: keeps.without(words.after("to into in under")),
        holders: words.after("from in inside off"),
        naming: words.among("filename filenames")
            | words.among("name names") & words.among("file their").shifted(1),
        in_names: in_names(words),
        qualifiers: qualifiers(reading),
        regrets: words.among(REGRETS) | back.without(Set::of([0])),
    };

    let spared = exceptions | keeps | words.among("but");
    let spared = spared.shifted(1) | spared.shifted(2) | spared.shifted(3);
    for mention in &mut reading.mentions {
        if mention.weight >= POSSIBLE && mention.words.meets(spared)
            || mention.weight > 0.0 && mention.words.meets(limits.negated)
        {
            mention.weight = FIRM;
        }
    }
    let shallow = words.spans(2).into_iter().filter(|span| SHALLOW.contains(&&fold(span.text)[..]));
    // "To the top level" and "a top-level folder" say where something goes.
    let places = words.after("to into") | words.among("folder directory").shifted(-1);
    let scopes = shallow
        .filter(|span| !span.words.meets(places))
        .map(|span| (Thing::Shallow, span.words, FIRM))
        .chain([(Thing::Hidden, words.among(HIDDEN), LIKELY)]);
    let scopes = scopes.filter(|(_, words, _)| !words.is_empty());
    reading.mentions.extend(
        scopes.map(|(thing, words, weight)| Mention::new(thing, String::new(), words, weight)),
    );
    reading.limits = limits;
}

impl Limits {
    /// Whether giving `value` to a familiar tool would do the opposite of what was said.
    pub fn forbid(&self, tool: &str, parameter: &str, value: &Value) -> bool {
        let selects = ["path", "glob", "kind", "containing"].contains(&parameter);
        let looks_inside = ["containing", "not_containing", "pattern"].contains(&parameter);
        let is_file = value.node.as_ref().is_some_and(|node| !node.is_folder);
        let is_folder = value.node.is_some() && !is_file;
        let said = |set| value.claims.meets(set);
        match tool {
            _ if parameter == "to" => said(self.keeps),
            _ if looks_inside && said(self.in_names) => true,
            _ if parameter == "not_containing" => !said(self.lacking),
            "delete_file" => {
                selects && said(self.negated | self.kept) || is_file && said(self.holders)
            }
            "move_file" | "copy_file" | "create_archive" | "find_files" => {
                selects && said(self.negated)
            }
            "edit_file" => is_folder && !self.naming.is_empty(),
            _ => false,
        }
    }

    /// The words for what is to be left alone.
    pub fn spared(&self) -> Set {
        self.negated | self.kept
    }
}

/// Words that the `changing` steps leave out, and that may have been meant to limit them.
pub fn unheeded(changing: &[&Step<'_>], left_out: Set, reading: &Reading<'_>) -> Option<Set> {
    let (words, limits) = (&reading.words, &reading.limits);
    let if_any = |holds: &dyn Fn(&Step<'_>) -> bool, words| match changing.iter().any(|s| holds(s))
    {
        true => words,
        false => Set::NONE,
    };
    let spares = if_any(&|step| step.get("exclude").or(step.get("duplicate")).is_some(), left_out);
    let opening = if words.among("i we").has(0) { Set::NONE } else { Set::of(0..2) };
    // No filter says "all but the newest".
    let ranks = words.among(RANKS)
        | words
            .among(ELDEST)
            .without(if_any(&|step| step.get("duplicate").is_some(), words.whole().words));
    let ranks = if_any(&|step| step.transfers(), ranks & limits.spared());
    let unheeded = [
        words.among("don't dont not never 别") & opening,
        words.among(EXCEPTIONS).without(spares),
        if_any(&|step| step.takes_a_whole_sort(), limits.qualifiers),
        if_any(&|step| !step.has_a_condition(), conditions(words)),
        if_any(&|step| step.tool.name == "delete_file", limits.regrets),
        if_any(&|step| step.tool.name == "move_file", words.among(COPIES)),
    ];
    let least = if changing.iter().any(|step| step.undoes()) { POSSIBLE } else { FIRM };
    let mentions = reading.mentions.iter().filter(|mention| mention.weight >= least);
    let mentions = mentions.map(|mention| mention.words).filter(|words| left_out.holds(*words));
    unheeded
        .into_iter()
        .map(|words| words & left_out)
        .chain([ranks])
        .chain(mentions)
        .find(|set| !set.is_empty())
}

fn in_names(words: &Words<'_>) -> Set {
    let names = words.among("name names filename filenames");
    let verbs = words.among("contain contains containing include includes including");
    let before_in =
        words.among("in") & words.among("the their its").shifted(-1) & names.shifted(-2);
    objects(words, verbs & names.shifted(1)) | before_in.shifted(-1)
}

/// The words that open a condition, where it is not just manners: "if you can", "if it exists".
fn conditions(words: &Words<'_>) -> Set {
    let manners = words.among("you you'd possible needed necessary need so there any that's");
    match words.among("exist exists").is_empty() {
        true => words.among("if unless 如果").without(manners.shifted(-1)),
        false => Set::NONE,
    }
}

/// The first telling word after each of `cues`, and the names that are listed with it.
fn objects(words: &Words<'_>, cues: Set) -> Set {
    let (between, pauses) = (words.among(BETWEEN) | words.among(SAYING), words.after_pauses());
    let object = |cue| {
        let mut clause = (cue + 1..words.all.len()).take_while(|index| !pauses.has(*index));
        clause.find(|index| !between.has(*index) && !cues.has(*index))
    };
    let is_name = |&index: &usize| {
        words.typed(index).starts_with(char::is_uppercase)
            || extension(words.typed(index)).is_some()
    };
    let names = Set::of((0..words.all.len()).filter(is_name));
    let joints = words.among("or nor") | words.among("and") & names.shifted(-1);
    let first = Set::of(cues.members().filter_map(object));
    joints.members().fold(first, |all, joint| match all.shifted(1).has(joint) {
        true => all | Set::of(object(joint)),
        false => all,
    })
}

/// The files that are named only to explain what is asked of another: "b.txt is newer, so delete
/// a.txt", "delete a.txt, it's a copy of b.txt".
fn remarked_on(reading: &Reading<'_>) -> Set {
    let (words, files) = (&reading.words, reading.words_of(|m| m.thing == Thing::File));
    let reasons = words.among("because since as");
    let starts = mood::starts(words) | reasons;
    let openers =
        starts & (words.among("it it's that's i i've we") | reasons).without(Set::of([0]));
    let clause = |first: usize| {
        Set::of((first..words.all.len()).take_while(|at| *at == first || !starts.has(*at)))
    };
    let verbs = words.among("is was has looks") & files.shifted(1);
    let remarks = starts.members().map(clause).filter(|clause| clause.meets(openers | verbs));
    let remarks = remarks.fold(Set::NONE, |all, clause| all | clause);
    if remarks.holds(files) { Set::NONE } else { remarks & files }
}

fn qualifiers(reading: &Reading<'_>) -> Set {
    let words = &reading.words;
    let sorts = reading.words_of(|m| {
        m.is_type() && m.weight > 0.0
            || m.thing == Thing::Group
            || m.thing == Thing::Folder && m.value.ends_with('s')
    });
    let many = words.among("ones files stuff things") | sorts;
    // Beside an extension that is spelt out, a word only describes it: "the compiled .pyc files".
    let spelt = Set::of(sorts.members().filter(|&index| words.typed(index).contains('.')));
    let loose = many.without(spelt | spelt.shifted(1));
    let unusual = (0..words.all.len()).filter(|&index| !reading.is_everyday(Set::of([index])));
    let unusual = Set::of(unusual).without(words.among(GRUMBLES));

    let articles = words.among("the my all any those these our every").shifted(1);
    let relatives = words.among("that which whose") & loose.shifted(1);
    let relatives = (1..=4).fold(Set::NONE, |all, by| all | relatives.shifted(by));
    let picking = unusual & (articles & loose.shifted(-1) | relatives)
        | words.among(JUDGEMENTS) & many.shifted(-1);
    let portions = words.among(PORTIONS) | reading.words_of(|m| m.thing == Thing::Number);
    picking.without(words.after("to into")) | portions & words.among("of").shifted(-1)
}
