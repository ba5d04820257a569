//! Finds the examples that resemble a request, and lets them vote on what its calls should hold.
//!
//! Resemblance is mostly that of the language model's own impressions of two requests, and partly
//! that of their wording. Votes are weighted by kernel ridge regression, so that ten examples that
//! say the same count for little more than one.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::words::singular;
use crate::model::local::engine::{dot, normalise, vectorised};

/// The share of resemblance that is wording.
const WORDING: f32 = 0.15;
/// How far the regression holds back from fitting the examples exactly.
const RIDGE: f32 = 0.05;

/// What is voted on when a plan has more than one call.
pub const SEVERAL: &str = "several";

/// What is voted on when a call has this argument.
pub fn feature(name: &str, literal: &str) -> Option<String> {
    let text = literal.trim_matches('"');
    Some(match name {
        _ if ["found", "compose", "input"].contains(&literal) => literal.into(),
        "path" | "left" | "right" | "pattern" | "new" => return None,
        "content" if !text.is_empty() => return None,
        "to" if text.contains('{') => {
            let blanks = text.split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next());
            format!("to={}", blanks.collect::<Vec<_>>().join(","))
        }
        "to" => format!("to={}", if text.ends_with('/') { "folder" } else { "path" }),
        "sort" | "group_by" | "empty" | "duplicate" | "content" => format!("{name}={text}"),
        "glob" | "kind" if ["*", "directory"].contains(&text) => format!("{name}={text}"),
        _ => format!("{name}="),
    })
}

/// A request, as it is compared.
#[derive(Clone)]
pub struct Sample {
    pub impression: Vec<f32>,
    /// Its words and its pairs of words, each once.
    terms: Vec<String>,
}

impl Sample {
    /// A sample that has no impression yet.
    pub fn new(outline: &[&str]) -> Self {
        let words: Vec<_> =
            ["^"].into_iter().chain(outline.iter().copied().map(singular)).collect();
        let mut terms: Vec<_> = words[1..].iter().map(|word| (*word).to_owned()).collect();
        terms.extend(words.windows(2).map(|pair| pair.join(" ")));
        terms.sort();
        terms.dedup();
        Self { impression: Vec::new(), terms }
    }

    /// Its terms, weighted to a length of one.
    fn wording(&self) -> impl Iterator<Item = (&String, f32)> {
        let weight = |term: &String| if term.contains(' ') { 0.6_f32 } else { 1.0 };
        let length = self.terms.iter().map(|term| weight(term).powi(2)).sum::<f32>().sqrt();
        self.terms.iter().map(move |term| (term, weight(term) / length))
    }
}

#[derive(Default)]
pub struct Neighbours {
    /// The mean and the spread of each number of the examples' impressions. A few of them are
    /// always huge, and would drown the rest.
    scales: Vec<(f32, f32)>,
    impressions: Vec<Vec<f32>>,
    /// For each term, the examples that have it, and its weight there.
    terms: HashMap<String, Vec<(usize, f32)>>,
    features: Vec<Vec<String>>,
    /// The Cholesky factor of the examples' resemblances, row by row.
    factor: Vec<Vec<f32>>,
}

/// For each feature, roughly the chance that the right plan has it.
#[derive(Default)]
pub struct Votes(pub BTreeMap<String, f32>);

impl Votes {
    pub fn of(&self, feature: &str) -> f32 {
        self.0.get(feature).copied().unwrap_or(0.0).clamp(0.0, 1.0)
    }
}

impl Neighbours {
    pub fn new(samples: &[&Sample], features: Vec<Vec<String>>) -> Self {
        let mut sums = vec![(0.0, 0.0); samples.first().map_or(0, |first| first.impression.len())];
        for sample in samples {
            for ((sum, squares), value) in sums.iter_mut().zip(&sample.impression) {
                (*sum, *squares) = (*sum + f64::from(*value), *squares + f64::from(value * value));
            }
        }
        let count = samples.len() as f64;
        let scale = |(sum, squares): (f64, f64)| {
            let mean = sum / count;
            (mean as f32, (squares / count - mean * mean).max(1e-9).sqrt() as f32)
        };
        let mut all =
            Self { scales: sums.into_iter().map(scale).collect(), features, ..Self::default() };
        for (index, sample) in samples.iter().enumerate() {
            all.impressions.push(all.standardise(&sample.impression));
            for (term, weight) in sample.wording() {
                all.terms.entry(term.clone()).or_default().push((index, weight));
            }
        }
        let rows = samples.par_iter().enumerate().map(|(index, sample)| all.compare(sample, index));
        for row in rows.collect::<Vec<_>>() {
            let mut row = all.solve_lower(row);
            row.push((1.0 + RIDGE - dot(&row, &row)).max(RIDGE).sqrt());
            all.factor.push(row);
        }
        all
    }

    /// How much `sample` resembles each example, from 0 to 1.
    pub fn resemblances(&self, sample: &Sample) -> Vec<f32> {
        self.compare(sample, self.impressions.len())
    }

    pub fn vote(&self, resemblances: &[f32]) -> Votes {
        let mut weights = self.solve_lower(resemblances.to_vec());
        for (index, row) in self.factor.iter().enumerate().rev() {
            let solved = weights[index] / row[index];
            weights.iter_mut().zip(row).for_each(|(weight, above)| *weight -= solved * above);
            weights[index] = solved;
        }
        let mut votes = Votes::default();
        for (features, weight) in self.features.iter().zip(weights) {
            for feature in features {
                *votes.0.entry(feature.clone()).or_default() += weight;
            }
        }
        votes
    }

    /// Its resemblance to the first `count` examples.
    fn compare(&self, sample: &Sample, count: usize) -> Vec<f32> {
        let (impression, mut row) = (self.standardise(&sample.impression), vec![0.0; count]);
        vectorised(
            #[inline(always)]
            || {
                for (resemblance, other) in row.iter_mut().zip(&self.impressions) {
                    *resemblance = (1.0 - WORDING) * (dot(&impression, other) - 1.0).exp();
                }
            },
        );
        for (term, weight) in sample.wording() {
            let others = self.terms.get(term).into_iter().flatten();
            for (index, theirs) in others.take_while(|(index, _)| *index < count) {
                row[*index] += WORDING * weight * theirs;
            }
        }
        row
    }

    fn standardise(&self, impression: &[f32]) -> Vec<f32> {
        let scaled = impression
            .iter()
            .zip(&self.scales)
            .map(|(value, (mean, spread))| (value - mean) / spread);
        let mut scaled: Vec<_> = scaled.collect();
        normalise(&mut scaled);
        scaled
    }

    fn solve_lower(&self, mut values: Vec<f32>) -> Vec<f32> {
        for (index, row) in self.factor.iter().enumerate() {
            values[index] = (values[index] - dot(&row[..index], &values[..index])) / row[index];
        }
        values
    }
}
