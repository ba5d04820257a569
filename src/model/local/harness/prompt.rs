//! The prompt: an opening that never changes, the tools, then the examples nearest the request.

use super::{
    examples::{EXAMPLES, Example},
    grammar::Grammar,
    neighbours::{Neighbours, SEVERAL, Sample, feature},
    reading::Reading,
    signature::{CANNOT, Origin, Signature, can_follow},
    values::Values,
    words::{Span, Words},
};
use crate::{
    Job, Result,
    model::{
        ModelError, ToolSpec,
        local::{
            engine::{Role, Token},
            runner::Runner,
        },
    },
};

const TASK: &str = "You manage a person's files. Turn each request into calls, using only what the \
    request says. Paths that it may mean follow it in brackets.";
/// How many of the nearest examples are shown.
const SHOWN: usize = 10;
/// Foreign tools past this many are described only when a request resembles them.
const MOST_LISTED: usize = 40;

/// The examples as one model sees them, whatever tools are on offer.
pub struct Course {
    opening: Vec<Token>,
    /// Each example's request as the prompt puts it.
    questions: Vec<String>,
    samples: Vec<Sample>,
}

impl Course {
    pub fn new(runner: &mut Runner, job: &Job) -> Result<Self, ModelError> {
        let pose =
            |example: &Example| example.read(|reading| question(reading, reading.words.whole()));
        let (questions, mut samples): (Vec<_>, Vec<_>) = EXAMPLES.iter().map(pose).unzip();
        let lesson = |(example, question): (&Example, &String)| {
            Some(format!("{question} {}\nThought: {}\n", example.calls, example.thought?))
        };
        let mut lessons: Vec<_> = EXAMPLES.iter().zip(&questions).filter_map(lesson).collect();
        // In the file's order, the model would learn that each call is like the one before.
        lessons.sort_by_cached_key(|lesson| *blake3::hash(lesson.as_bytes()).as_bytes());
        let opening = runner
            .vocabulary
            .chat(&[(Role::System, TASK), (Role::Assistant, &lessons.concat())])?;
        let runs = encode(runner, &questions)?;
        impress(&mut samples, runner.study(&opening, &runs, job)?);
        Ok(Self { opening, questions, samples })
    }
}

/// All that depends on the tools but not on the request.
pub struct Primer {
    pub specs: Vec<ToolSpec>,
    /// The start of every prompt for these tools.
    pub fixed: Vec<Token>,
    /// How much of that is the course's opening.
    opening: usize,
    tools: Vec<Signature>,
    /// Each example as the prompt shows it, then each foreign tool's description.
    lessons: Vec<String>,
    neighbours: Neighbours,
}

impl Primer {
    pub fn new(
        specs: &[ToolSpec],
        course: &Course,
        runner: &mut Runner,
        job: &Job,
    ) -> Result<Self, ModelError> {
        let tools = Signature::all(specs);
        let (mut lessons, mut features) = (Vec::new(), Vec::new());
        for (example, question) in EXAMPLES.iter().zip(&course.questions) {
            // With a tool missing, what it would have done is among the things that cannot be.
            let possible = can_follow(example, &tools);
            lessons.push(format!(
                "{question} {}\n",
                if possible { example.calls } else { "cannot()" }
            ));
            features.push(if possible { features_of(example) } else { vec![CANNOT.into()] });
        }
        // A foreign tool's description reads much like a request for it.
        let (mut questions, mut foreign) = (Vec::new(), Vec::new());
        for tool in tools.iter().filter(|tool| tool.origin == Origin::Foreign) {
            let name = tool.name.rsplit("__").next().unwrap_or_default().replace(['_', '-'], " ");
            let request = if tool.summary.is_empty() { name } else { tool.summary.to_lowercase() };
            let words = Words::new(&request);
            foreign.push(Sample::new(
                &words.all.iter().map(|word| &word.folded[..]).collect::<Vec<_>>(),
            ));
            let question = format!("Request: {}\nCall:", request.trim_end_matches('.'));
            let required = tool.parameters.iter().filter(|parameter| parameter.required);
            let arguments: Vec<_> = required.map(|p| format!("{0}=\"{0}\"", p.name)).collect();
            lessons.push(format!(
                "Tool: {}{question} {}({})\n",
                tool.line(),
                tool.name,
                arguments.join(", ")
            ));
            questions.push(question);
            features.push(vec![tool.name.clone()]);
        }
        let runs = encode(runner, &questions)?;
        impress(&mut foreign, runner.study(&course.opening, &runs, job)?);
        let samples: Vec<_> = course.samples.iter().chain(&foreign).collect();
        Ok(Self {
            specs: specs.to_vec(),
            fixed: [&course.opening[..], &runner.vocabulary.encode(&catalogue(&tools))?].concat(),
            opening: course.opening.len(),
            neighbours: Neighbours::new(&samples, features),
            tools,
            lessons,
        })
    }

    /// The rest of the prompt for one request, and the grammar of the plans that may follow it.
    pub fn pose<'a>(
        &'a self,
        reading: &'a Reading<'a>,
        forced: Option<&'a str>,
        runner: &mut Runner,
        job: &Job,
    ) -> Result<(String, Grammar<'a>), ModelError> {
        let parts = [reading.words.whole()].into_iter().chain(reading.words.clauses());
        let (questions, mut samples): (Vec<_>, Vec<_>) =
            parts.map(|part| question(reading, part)).unzip();
        let runs = encode(runner, &questions)?;
        impress(&mut samples, runner.session.impressions(&self.fixed[..self.opening], &runs, job)?);
        let resemblances: Vec<_> =
            samples.iter().map(|sample| self.neighbours.resemblances(sample)).collect();
        let ranked = |resemblances: &Vec<f32>| {
            let mut order: Vec<_> = (0..self.lessons.len()).collect();
            order.sort_by(|a, b| resemblances[*b].total_cmp(&resemblances[*a]));
            order
        };
        let rankings: Vec<_> = resemblances.iter().map(ranked).collect();

        // The nearest to the whole request lead, and each clause gets one of its own.
        let (whole, by_clause) = (&rankings[0], rankings[1..].iter().map(|ranking| &ranking[0]));
        let mut shown: Vec<usize> = Vec::new();
        for index in whole[..SHOWN / 2].iter().chain(by_clause).chain(whole) {
            if shown.len() < SHOWN && !shown.contains(index) {
                shown.push(*index);
            }
        }
        if shown.iter().any(|index| *index >= EXAMPLES.len()) {
            shown.retain(|index| !self.lessons[*index].ends_with("cannot()\n"));
            shown.sort_by_key(|index| *index < EXAMPLES.len());
        }
        let mut text: String = shown.iter().rev().map(|index| &self.lessons[*index][..]).collect();
        text += &questions[0];

        let mut votes = resemblances.iter().map(|resemblances| self.neighbours.vote(resemblances));
        let mut on_whole = votes.next().unwrap_or_default();
        // What the examples hold to be impossible may be just what a foreign tool is for.
        let foreign =
            self.tools.iter().filter(|tool| tool.origin == Origin::Foreign).zip(EXAMPLES.len()..);
        let impossible = on_whole.of(CANNOT);
        for (tool, _) in foreign.filter(|(_, index)| shown.contains(index)) {
            *on_whole.0.entry(tool.name.clone()).or_default() += impossible;
            on_whole.0.insert(CANNOT.into(), impossible / 2.0);
        }
        Ok((
            text,
            Grammar::new(&self.tools, forced, Values::new(reading), on_whole, votes.collect()),
        ))
    }
}

fn question(reading: &Reading<'_>, part: Span<'_>) -> (String, Sample) {
    (format!("Request: {}\nCall:", reading.annotated(part)), Sample::new(&reading.outline(part)))
}

fn encode(runner: &Runner, texts: &[String]) -> Result<Vec<Vec<Token>>> {
    texts.iter().map(|text| runner.vocabulary.encode(text)).collect()
}

fn impress(samples: &mut [Sample], impressions: Vec<Vec<f32>>) {
    for (sample, impression) in samples.iter_mut().zip(impressions) {
        sample.impression = impression;
    }
}

fn catalogue(tools: &[Signature]) -> String {
    let listed = |(index, tool): &(usize, &Signature)| {
        *index < MOST_LISTED || tool.origin != Origin::Foreign
    };
    let mut text = String::from("Tools:\n");
    text.extend(tools.iter().enumerate().filter(listed).map(|(_, tool)| tool.line()));
    let filters = |tool: &Signature| {
        let filters: Vec<_> =
            tool.parameters.iter().filter(|p| p.is_filter()).map(|p| p.describe()).collect();
        (!filters.is_empty())
            .then(|| format!("Filters choose files under a folder: {}\n", filters.join(", ")))
    };
    text.extend(tools.iter().find_map(filters));
    text
}

fn features_of(example: &Example) -> Vec<String> {
    let mut features: Vec<_> =
        (example.steps.len() > 1).then(|| SEVERAL.to_owned()).into_iter().collect();
    for step in &example.steps {
        features.push(step.tool.into());
        features.extend(step.arguments.iter().filter_map(|(name, literal)| feature(name, literal)));
    }
    features.sort();
    features.dedup();
    features
}
