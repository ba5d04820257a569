//! The tools of one workspace, and the one door through which they are called.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;

use super::{Context, Effect, Output, Tool, tool::AnyTool};
use crate::{
    Approve, Approver, Change, Error, ErrorKind, Job, Result, Reversal, Transaction, Trashed,
    changes::{Store, require_writable},
    content::{Documents, WorkerCommand},
    model::{Filer, ToolSpec},
    query::Access,
    units,
    workspace::{Policy, Workspace},
};

/// How a [`Toolkit`] behaves. Start from [`Settings::new`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// What may be read and changed.
    pub policy: Policy,
    /// Where the journal and the trash are kept.
    pub data_dir: PathBuf,
    /// Where extracted text and sorting decisions are cached. With none, nothing is.
    pub cache_dir: Option<PathBuf>,
    /// The program that parses documents. With none, they are parsed in this process, uncapped.
    pub worker: Option<WorkerCommand>,
    /// What `sort_files` decides with. With none, that tool is not offered.
    pub filer: Option<Arc<dyn Filer>>,
    /// The zone in which dates are read and shown.
    pub zone: TimeZone,
    /// The only tools to offer. With none, all are.
    pub enabled: Option<Vec<String>>,
    /// The most characters in one reply.
    pub max_output: usize,
    /// How long one call may take, not counting the wait for approval.
    pub timeout: Duration,
    /// When the person is asked.
    pub approve: Approve,
    /// Preview every change, and apply none.
    pub dry_run: bool,
}

impl Settings {
    /// The defaults, with state kept under `data_dir` and dates in UTC.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            policy: Policy::default(),
            data_dir: data_dir.into(),
            cache_dir: None,
            worker: None,
            filer: None,
            zone: TimeZone::UTC,
            enabled: None,
            max_output: 8000,
            timeout: Duration::from_secs(600),
            approve: Approve::Risky,
            dry_run: false,
        }
    }
}

/// The file tools, and any that were added, over one root.
pub struct Toolkit {
    workspace: Workspace,
    documents: Documents,
    tools: Vec<Box<dyn AnyTool>>,
    pub(crate) store: Store,
    pub(crate) settings: Settings,
}

impl Toolkit {
    /// Opens `root`. Nothing is written until something is changed.
    pub fn new(root: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        let mut policy = settings.policy.clone();
        policy
            .protected
            .extend([settings.data_dir.clone()].into_iter().chain(settings.cache_dir.clone()));
        let documents = Documents::new(
            settings.worker.clone(),
            settings.cache_dir.clone(),
            policy.max_file_size,
        );
        let workspace = Workspace::open(root.as_ref(), policy)?;
        let mut tools = super::built_in();
        tools.retain(|tool| {
            settings.filer.is_some() || tool.name() != super::sort_files::SortFiles::NAME
        });
        Ok(Self {
            store: Store::new(&settings.data_dir, &workspace),
            workspace,
            documents,
            tools,
            settings,
        })
    }

    /// Adds a tool, in place of any that has its name.
    pub fn add(&mut self, tool: impl Tool) {
        self.add_any(Box::new(tool));
    }

    pub(crate) fn add_any(&mut self, tool: Box<dyn AnyTool>) {
        self.tools.retain(|known| known.name() != tool.name());
        self.tools.push(tool);
    }

    /// The folder being managed.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub(crate) fn set_read_only(&mut self, read_only: bool) {
        self.workspace.set_read_only(read_only);
    }

    /// The tools on offer.
    pub fn specs(&self) -> Vec<ToolSpec> {
        self.offered().map(|tool| tool.spec()).collect()
    }

    pub(crate) fn offered(&self) -> impl Iterator<Item = &dyn AnyTool> {
        let read_only = self.workspace.policy().read_only;
        self.enabled().filter(move |tool| !read_only || tool.effect() == Effect::Reads)
    }

    fn enabled(&self) -> impl Iterator<Item = &dyn AnyTool> {
        let is_enabled = |name: &str| {
            self.settings.enabled.as_ref().is_none_or(|names| names.iter().any(|n| n == name))
        };
        self.tools.iter().map(Box::as_ref).filter(move |tool| is_enabled(tool.name()))
    }

    pub(crate) fn tool(&self, name: &str) -> Result<&dyn AnyTool> {
        self.enabled().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.offered().map(AnyTool::name).collect();
            Error::new(
                ErrorKind::UnknownTool,
                format!("there is no tool {:?}", units::clip(name, 80)),
            )
            .hint(format!("the tools are {}", names.join(", ")))
        })
    }

    /// Begins one request. All that it changes is one entry in the history, and one undo.
    pub fn begin<'a>(&self, request: &str, approver: &'a dyn Approver) -> Transaction<'a> {
        let mut transaction = Transaction::new(request, approver);
        (transaction.approve, transaction.dry_run) = (self.settings.approve, self.settings.dry_run);
        transaction
    }

    /// Calls a tool with arguments given as a JSON object.
    pub fn call(
        &self,
        transaction: &Transaction<'_>,
        name: &str,
        arguments: Value,
        job: &Job,
    ) -> Result<Output> {
        let run = |tool: &dyn AnyTool| {
            if tool.effect() != Effect::Reads {
                require_writable(&self.workspace)?;
            }
            job.check()?;
            self.workspace.lookalikes.forget();
            let job = job.part(Some(self.settings.timeout));
            tool.call(&Context { toolkit: self, transaction, job: &job }, arguments)
        };
        let bounded = |text: &str| units::clip(text, self.settings.max_output);
        match self.tool(name).and_then(run) {
            Ok(output) => Ok(Output { text: bounded(&output.text), ..output }),
            Err(error) => Err(Error::new(error.kind, bounded(&error.message))),
        }
    }

    /// Rolls back a change that a crash cut short, and returns a sentence saying so. Call it at
    /// start-up. It does nothing in read-only mode or a dry run.
    pub fn recover(&self, job: &Job) -> Result<Option<String>> {
        if self.workspace.policy().read_only || self.settings.dry_run {
            return Ok(None);
        }
        self.store.recover(self.access(job))
    }

    /// The newest `limit` changes under this root, newest first.
    pub fn history(&self, limit: usize, job: &Job) -> Result<Vec<Change>> {
        self.store.history(limit, job)
    }

    /// Undoes or redoes a change, and says what was done. `force` moves to the trash whatever is in
    /// the way.
    pub fn reverse(
        &self,
        transaction: &Transaction<'_>,
        reversal: Reversal,
        force: bool,
        job: &Job,
    ) -> Result<String> {
        Ok(transaction.reverse(&self.store, self.access(job), reversal, force, false)?.text)
    }

    /// What the trash holds, newest first.
    pub fn trashed(&self, job: &Job) -> Result<Vec<Trashed>> {
        self.store.trashed(self.access(job))
    }

    /// Brings back from the trash what was at `path`, and says what was done.
    pub fn restore(
        &self,
        transaction: &Transaction<'_>,
        path: &str,
        force: bool,
        job: &Job,
    ) -> Result<String> {
        transaction.restore(&self.store, self.access(job), path, force)
    }

    /// With approval, destroys what the trash holds, or only what it was given before `before`.
    pub fn empty_trash(
        &self,
        transaction: &Transaction<'_>,
        before: Option<Timestamp>,
        job: &Job,
    ) -> Result<String> {
        transaction.empty_trash(&self.store, self.access(job), before)
    }

    pub(crate) fn access<'a>(&'a self, job: &'a Job) -> Access<'a> {
        Access {
            workspace: &self.workspace,
            documents: &self.documents,
            zone: &self.settings.zone,
            job,
        }
    }
}
