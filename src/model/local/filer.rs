//! Files documents by meaning, with sentence embeddings.

use std::sync::{Mutex, PoisonError};

use super::{
    EMBEDDER, LocalOptions,
    engine::{Encoder, dot, normalise},
    store::Store,
};
use crate::{
    Job, Result,
    model::{Excerpt, Filer, FolderSample},
};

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
    name: Vec<f32>,
    examples: Vec<Vec<f32>>,
    centre: Vec<f32>,
}

impl LocalFiler {
    /// A filer that gets its model when it is first used. [`LocalOptions::model`] is ignored.
    pub fn new(options: LocalOptions) -> Self {
        Self { options, learnt: Mutex::default() }
    }
}

impl Filer for LocalFiler {
    fn identity(&self) -> String {
        format!("{EMBEDDER}, method 1")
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
                let [pack] = Store::new(&self.options).prepare([EMBEDDER], &job.part(None))?;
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
        let meanings =
            learnt.encoder.embed(&documents.iter().map(describe).collect::<Vec<_>>(), job)?;
        let best = |meaning: &Vec<f32>| {
            let fits = learnt.folders.iter().map(|folder| dot(&folder.centre, meaning)).enumerate();
            fits.filter(|(_, fit)| *fit > 0.3).max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
        };
        Ok(meanings.iter().map(best).collect())
    }
}

impl Folder {
    fn learn(sample: &FolderSample, encoder: &Encoder, job: &Job) -> Result<Self> {
        let texts = sample.examples.iter().map(describe).chain([sample.name.replace('/', " ")]);
        let mut examples = encoder.embed(&texts.collect::<Vec<_>>(), job)?;
        let mut centre: Vec<f32> =
            (0..examples[0].len()).map(|at| examples.iter().map(|e| e[at]).sum()).collect();
        normalise(&mut centre);
        Ok(Self { name: examples.pop().unwrap_or_default(), examples, centre })
    }
}

fn describe(document: &Excerpt) -> String {
    document.text.clone()
}
