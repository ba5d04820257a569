//! Files documents by meaning, with sentence embeddings.

use std::sync::{Mutex, PoisonError};

use super::{
    LocalOptions,
    engine::{Encoder, dot, normalise},
    store::Store,
};
use crate::{
    Job, Result,
    model::{Excerpt, Filer, FolderSample},
};

/// The model that turns sentences into vectors, in any of fifty languages.
pub(super) const EMBEDDER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// A [`Filer`] that runs in this process. It cannot follow instructions.
pub struct LocalFiler {
    options: LocalOptions,
    learnt: Mutex<Option<Learnt>>,
}

struct Learnt {
    encoder: Encoder,
    samples: Vec<FolderSample>,
    folders: Vec<Folder>,
}

/// What a folder is about.
struct Folder {
    /// The direction that its name and its files have in common.
    centre: Vec<f32>,
    /// How near that a document must be to belong.
    bar: f32,
}

impl LocalFiler {
    /// A filer that gets its model when it is first used. [`LocalOptions::model`] is ignored.
    pub fn new(options: LocalOptions) -> Self {
        Self { options, learnt: Mutex::default() }
    }
}

impl Filer for LocalFiler {
    fn identity(&self) -> String {
        format!("{EMBEDDER}, method 3")
    }

    fn file(
        &self,
        folders: &[FolderSample],
        documents: &[Excerpt],
        _instructions: Option<&str>,
        job: &Job,
    ) -> Result<Vec<Option<usize>>> {
        let mut learnt = self.learnt.lock().unwrap_or_else(PoisonError::into_inner);
        let learnt = match &mut *learnt {
            Some(learnt) => learnt,
            empty => {
                // Neither the download nor the question before it counts against the tool's time.
                let pack = Store::new(&self.options).prepare(EMBEDDER, &job.part(None))?;
                job.restart_clock();
                let encoder = Encoder::new(&pack)?;
                empty.insert(Learnt { encoder, samples: Vec::new(), folders: Vec::new() })
            }
        };
        if learnt.samples != folders {
            let learn = |sample| Folder::learn(sample, &learnt.encoder, job);
            learnt.folders = folders.iter().map(learn).collect::<Result<_>>()?;
            learnt.samples = folders.to_vec();
        }
        let texts: Vec<_> = documents.iter().map(describe).collect();
        let best = |(text, meaning): (&String, Vec<f32>)| {
            let margins =
                learnt.folders.iter().map(|folder| dot(&folder.centre, &meaning) - folder.bar);
            let fitting =
                margins.enumerate().filter(|(_, margin)| *margin > 0.0 && !text.is_empty());
            fitting.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
        };
        Ok(texts.iter().zip(learnt.encoder.embed(&texts, job)?).map(best).collect())
    }
}

impl Folder {
    fn learn(sample: &FolderSample, encoder: &Encoder, job: &Job) -> Result<Self> {
        let examples = sample.examples.iter().map(describe).filter(|text| !text.is_empty());
        let texts: Vec<_> = examples.chain([sample.name.replace(['/', '_', '-'], " ")]).collect();
        let meanings = encoder.embed(&texts, job)?;
        let mut centre: Vec<f32> = (0..encoder.size())
            .map(|at| meanings.iter().map(|meaning| meaning[at]).sum())
            .collect();
        normalise(&mut centre);
        // The mean of many documents is nearer to any document than a bare name is.
        // Below 0.2, even a name lets in texts that have nothing to do with it.
        Ok(Self { centre, bar: (0.3 - 0.15 / texts.len() as f32).max(0.2) })
    }
}

/// The telling words of a file's name, then its text. Empty if there is nothing to go by.
fn describe(document: &Excerpt) -> String {
    /// What scanners, cameras and browsers call files.
    const BLAND: [&str; 13] = [
        "copy", "doc", "document", "download", "dsc", "file", "image", "img", "new", "page",
        "scan", "scanned", "untitled",
    ];

    let stem = document.name.rsplit_once('.').map_or(&document.name[..], |(stem, _)| stem);
    let words = stem.split(|c: char| !c.is_alphabetic());
    let telling = words.filter(|word| word.len() > 2 && !BLAND.contains(&&word.to_lowercase()[..]));
    match (telling.collect::<Vec<_>>().join(" "), document.text.trim()) {
        (name, "") => name,
        (name, text) if name.is_empty() => text.into(),
        (name, text) => format!("{name}. {text}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_where_it_says_something() {
        let described =
            |name: &str, text: &str| describe(&Excerpt { name: name.into(), text: text.into() });
        assert_eq!(described("gas_bill-2024.pdf", "Due in May"), "gas bill. Due in May");
        assert_eq!(described("Scan_0042 copy.pdf", "Due in May"), "Due in May");
        assert_eq!(described("租赁合同.pdf", " "), "租赁合同");
        assert_eq!(described("IMG_0001.jpg", ""), "");
    }
}
