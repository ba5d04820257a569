//! Flags, environment and config, resolved once into what the commands work with.

use std::{path::PathBuf, sync::Arc};

use super::{
    args::Flags,
    config::Config,
    failure::Failure,
    model_choice::{ModelChoice, Models},
    places::{self, Places, expand_home},
    question::TerminalApprover,
    screen::Screen,
    session::destination,
};
use crate::{
    Error, Job, Result,
    content::WorkerCommand,
    mcp,
    model::{Excerpt, Filer, FolderSample},
    tools::{Settings, Toolkit},
    workspace::Policy,
};

pub(super) struct App {
    pub flags: Flags,
    pub config: Config,
    pub config_file: PathBuf,
    pub places: Places,
    pub screen: Arc<Screen>,
    pub approver: TerminalApprover,
    /// An error here matters only to a command that needs a model.
    pub models: Result<Models>,
}

impl App {
    /// Without `has_terminal`, not even a download is asked about.
    pub fn new(flags: Flags, screen: Arc<Screen>, has_terminal: bool) -> Result<Self> {
        let places = Places::of_user()?;
        let config_file =
            flags.config.as_ref().map_or_else(|| places.config.join("config.toml"), expand_home);
        let config = Config::load(&config_file, flags.config.is_some())?;
        let choice = ModelChoice::new(&flags.model, &config.model, &places::variable);
        Ok(Self {
            models: choice
                .and_then(|choice| choice.build(&places, &screen, flags.yes || !has_terminal)),
            approver: TerminalApprover { screen: screen.clone(), approves_all: flags.yes },
            flags,
            config,
            config_file,
            places,
            screen,
        })
    }

    pub fn root(&self) -> PathBuf {
        self.flags
            .root
            .as_ref()
            .map_or_else(|| expand_home(self.config.root.as_deref().unwrap_or(".")), expand_home)
    }

    /// Work that Ctrl-C stops, and that shows its progress on a terminal.
    pub fn job(&self) -> Job {
        let (job, screen) = (Job::new(self.screen.cancel.clone()), self.screen.clone());
        if screen.animates() {
            job.reporting_to(move |progress| screen.progress(progress))
        } else {
            job
        }
    }

    /// Opens the root, and rolls back whatever a crash left half done in it.
    pub fn toolkit(&self) -> Result<Toolkit, Failure> {
        let toolkit = Toolkit::new(self.root(), self.settings()).map_err(Failure::usage)?;
        match toolkit.recover(&self.job()) {
            Ok(None) => {}
            Ok(Some(news)) => self.screen.notice(&news),
            Err(error) => self.screen.notice(&format!(
                "A change that was cut short could not be rolled back yet: {error}"
            )),
        }
        Ok(toolkit)
    }

    /// Says where file contents will go, before `tool` is called outside a conversation.
    pub fn announce_model_for(&self, tool: &str) {
        if let ("sort_files", Ok(models)) = (tool, &self.models) {
            self.screen.remark(&destination(&models.model.profile()));
        }
    }

    /// Starts the configured MCP servers for which `wanted` holds, and adds their tools.
    pub fn add_outside_tools(&self, toolkit: &mut Toolkit, wanted: impl Fn(&str) -> bool) {
        let servers: Vec<_> = self.config.mcp.iter().filter(|(name, _)| wanted(name)).collect();
        if servers.is_empty() {
            return;
        }
        self.screen.waiting("Starting MCP servers");
        // An allow-list, so that no model's key reaches them under whatever name it has.
        let is_harmless = |name: &str| {
            matches!(
                name,
                "HOME" | "LANG" | "LOGNAME" | "PATH" | "SHELL" | "TERM" | "TMPDIR" | "TZ" | "USER"
            ) || name.starts_with("LC_")
                || name.starts_with("XDG_")
        };
        let inherited: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| name.to_str().is_some_and(is_harmless))
            .collect();
        for error in mcp::connect(toolkit, servers, &inherited, &self.job()) {
            self.screen.notice(&crate::units::sentence(&error.message));
        }
        self.screen.clear_progress();
    }

    fn settings(&self) -> Settings {
        let (tools, defaults) = (&self.config.tools, Settings::new(&self.places.data));
        let config_file = std::path::absolute(&self.config_file).unwrap_or_default();
        let filer = match &self.models {
            Ok(models) => models.filer.clone(),
            Err(error) => Arc::new(NoModel(error.clone())),
        };
        Settings {
            policy: Policy {
                read_only: self.flags.read_only,
                private: tools
                    .private
                    .iter()
                    .map(|pattern| places::expand_home_in_pattern(pattern))
                    .collect(),
                protected: vec![self.places.config.clone(), config_file],
                allowed_extensions: tools.allowed_extensions.clone(),
                max_file_size: tools
                    .max_file_size
                    .map_or(defaults.policy.max_file_size, |size| size.0.0),
            },
            cache_dir: Some(self.places.cache.clone()),
            worker: std::env::current_exe()
                .ok()
                .map(|program| WorkerCommand { program, args: vec!["document-worker".into()] }),
            filer: Some(filer),
            zone: places::time_zone(),
            enabled: tools
                .enabled
                .as_ref()
                .map(|names| names.iter().map(|name| name.get_ref().clone()).collect()),
            max_output: tools
                .max_output
                .as_ref()
                .map_or(defaults.max_output, |limit| *limit.get_ref()),
            timeout: tools.timeout.map_or(defaults.timeout, |written| written.0),
            approve: self.config.agent.approve,
            dry_run: self.flags.dry_run,
            ..defaults
        }
    }
}

/// Holds back a fault in the model's settings until `sort_files` needs the model.
struct NoModel(Error);

impl Filer for NoModel {
    fn identity(&self) -> String {
        String::new()
    }

    fn file(
        &self,
        _: &[FolderSample],
        _: &[Excerpt],
        _: Option<&str>,
        _: &Job,
    ) -> Result<Vec<Option<usize>>> {
        Err(self.0.clone())
    }
}
