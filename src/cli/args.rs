//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, builder::PossibleValuesParser};

use crate::model::{PROVIDERS, Protocol};

const RECIPE_HELP: &str = r#"`ask --save NAME` and chat's /save write a recipe. To write your own, put this in a .toml file:

  version = 1

  [[calls]]
  tool = "move_file"
  arguments = { path = ".", where = { glob = ["*.log"] }, to = "Logs" }"#;

/// Say what you want done to a folder. fileagent shows the plan, carries it out, and can undo all of it.
#[derive(Debug, Parser)]
#[command(name = "fileagent", version)]
pub struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) flags: Flags,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Talk with the agent
    Chat,
    /// Make one request
    Ask {
        /// What you want done. Piped input is the prompt, or extra context if this is given
        prompt: Vec<String>,
    },
    /// List the tools, describe one, or run one without a model
    Tool {
        /// The tool
        name: Option<String>,
        /// Its arguments, as a JSON object; - reads them from stdin
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// List the changes made under this root, or show one in full
    History {
        /// The change to show
        id: Option<u64>,
    },
    /// Take back the newest change that is not yet undone
    Undo {
        /// The change to take back instead
        id: Option<u64>,
        #[command(flatten)]
        force: Force,
    },
    /// Bring back the change that was undone last
    Redo(Force),
    /// Show what the trash holds, restore from it, or empty it
    Trash {
        #[command(subcommand)]
        action: Option<TrashAction>,
    },
    /// Replay a saved recipe without a model
    #[command(after_long_help = RECIPE_HELP)]
    Run {
        /// A recipe's name, or the path of its file. With none, lists the saved recipes
        recipe: Option<String>,
    },
    /// Serve the tools to an MCP client on stdin and stdout
    Mcp,
    /// List the saved conversations of this root
    Conversations,
    /// Show the settings in force, where state lives, and whether the model answers
    Doctor,
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
    #[command(hide = true)]
    DocumentWorker,
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Force {
    /// Move to the trash whatever is in the way
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Subcommand)]
pub(super) enum TrashAction {
    /// Put back what was at a path, or what was deleted from inside it
    Restore {
        /// Where it was, from the root
        path: String,
        #[command(flatten)]
        force: Force,
    },
    /// Destroy what the trash holds, and free its space
    Empty {
        /// Only what was deleted longer ago than this, such as 30d
        #[arg(long, value_name = "AGE")]
        older_than: Option<String>,
    },
}

#[derive(Debug, Default, Args)]
pub(super) struct Flags {
    /// The folder to manage [default: the config's root, else the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// The config file [default: fileagent/config.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Allow no change at all
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Preview changes, and apply none
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Approve every change without asking
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Print one JSON object on stdout, on failure too
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no trace and no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub agent: AgentFlags,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelFlags {
    /// A known server, or local for the embedded model
    #[arg(long, global = true, value_name = "NAME", value_parser = provider_names())]
    pub provider: Option<String>,
    /// The model's name on its server; for the embedded model, a hub name, folder or GGUF file
    #[arg(long, global = true, value_name = "NAME")]
    pub model: Option<String>,
    /// Any OpenAI-compatible server, such as http://localhost:8080/v1
    #[arg(long, global = true, value_name = "URL")]
    pub base_url: Option<String>,
    /// The environment variable that holds the server's key
    #[arg(long, global = true, value_name = "VARIABLE")]
    pub api_key_env: Option<String>,
    /// How the model calls tools
    #[arg(long, global = true, value_name = "tools|react|xml")]
    pub protocol: Option<Protocol>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Chat and ask")]
pub(super) struct AgentFlags {
    /// The most model requests for one of yours [default: 20]
    #[arg(long, global = true, value_name = "N")]
    pub max_steps: Option<std::num::NonZeroUsize>,
    /// Make the model begin by calling this tool
    #[arg(long, global = true, value_name = "NAME")]
    pub force_tool: Option<String>,
    /// Go on with this root's latest conversation
    #[arg(long, global = true, conflicts_with = "resume")]
    pub r#continue: bool,
    /// Go on with one that `fileagent conversations` lists
    #[arg(long, global = true, value_name = "ID")]
    pub resume: Option<u64>,
    /// With ask: keep the request's calls as a recipe, by name or at a path
    #[arg(long, global = true, value_name = "RECIPE")]
    pub save: Option<String>,
}

fn provider_names() -> PossibleValuesParser {
    PossibleValuesParser::new(
        ["local"].into_iter().chain(PROVIDERS.iter().map(|provider| provider.name)),
    )
}
