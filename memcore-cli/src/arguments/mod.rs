//! The command line, as plain data.

mod filters;
mod values;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use memcore::Id;

pub use self::filters::Filters;
pub use self::values::{parse_field, parse_future_time, parse_id, parse_past_time, read_text};
use crate::commands::{
    ask, conventions, distil, export, forget, import, install, projects, reading, sessions, team,
    topics, writing,
};

/// Long-term memory for coding agents.
#[derive(Parser)]
#[command(
    name = "memcore",
    version,
    after_help = "Start with `memcore install`, or watch `memcore demo`."
)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Options {
    /// The project, by name [default: that of the working directory]
    #[arg(long, global = true, value_name = "NAME")]
    pub project: Option<String>,
    /// Every project
    #[arg(long, global = true)]
    pub all: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Store a note, rule, decision or todo
    Remember(writing::RememberArgs),
    /// Search the memory
    #[command(visible_alias = "search")]
    Recall(reading::RecallArgs),
    /// List records, newest first
    #[command(alias = "ls")]
    List(reading::ListArgs),
    /// List the open todos, add one, or tick one off
    Todo(writing::TodoArgs),
    /// Show whole records
    #[command(visible_alias = "show")]
    Get {
        #[arg(required = true, value_name = "ID", value_parser = parse_id)]
        ids: Vec<Id>,
    },
    /// Show what came before and after a record
    Timeline(reading::TimelineArgs),
    /// List the sessions, or read one
    #[command(alias = "session")]
    Sessions(sessions::SessionsArgs),
    /// Change a record
    Update(writing::UpdateArgs),
    /// Erase records, and their text from the history that they came from
    #[command(visible_alias = "delete", alias = "rm")]
    Forget(forget::ForgetArgs),
    /// Print what an agent is told when a session starts
    Context(reading::ContextArgs),
    /// Import records, agents' transcripts, Markdown notes or claude-mem's data
    Import(import::ImportArgs),
    /// Print every record
    Export(export::ExportArgs),
    /// Open the viewer in a browser
    Ui {
        /// Only print its address
        #[arg(long)]
        no_open: bool,
    },
    /// Go through likely conflicts, near copies and unconfirmed records, one key each
    Review {
        /// Only list them
        #[arg(long)]
        list: bool,
    },
    /// List your rules, habits and candidates, or show the evidence for one
    Conventions(conventions::ConventionsArgs),
    /// Edit the project's rules, decisions and todos in $EDITOR
    Edit,
    /// Show a record's earlier wordings, and what replaced it
    History {
        #[arg(value_parser = parse_id)]
        id: Id,
    },
    /// Keep the project's rules in a marked block of CLAUDE.md or AGENTS.md
    Publish { file: PathBuf },
    /// Answer a question from the memory
    Ask(ask::AskArgs),
    /// Save filters under names, for agents to ask for
    #[command(subcommand)]
    Topic(topics::TopicCommand),
    /// Have a language model distil what waits, or set one up
    #[command(alias = "distill")]
    Distil(distil::DistilArgs),
    /// Save the whole store to one file
    Backup {
        /// [default: ~/memcore-DATE-TIME.backup]
        file: Option<PathBuf>,
    },
    /// Make the store what a backup holds
    Restore {
        file: PathBuf,
        /// Only take back what was forgotten since the backup: these records, or all. The rest
        /// stays as it is.
        #[arg(long, value_name = "ID", value_parser = parse_id)]
        #[arg(num_args = 0.., value_delimiter = ',')]
        forgotten: Option<Vec<Id>>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Share a project through a team server
    #[command(subcommand)]
    Remote(team::RemoteCommand),
    /// Manage a team server's tokens
    #[command(subcommand)]
    Token(team::TokenCommand),
    /// Set memcore up in your agents
    Install(install::InstallArgs),
    /// Take memcore out of your agents
    Uninstall(install::UninstallArgs),
    /// Show what is stored, and whether everything runs
    Status,
    /// Check the store and each agent's setup, and say how to mend them
    Doctor,
    /// Show why each event was or was not remembered, and why context was or was not given
    Log {
        /// How many entries
        #[arg(long, short = 'n', default_value_t = 40)]
        limit: usize,
    },
    /// List, rename, merge or erase projects
    #[command(subcommand)]
    Project(projects::ProjectCommand),
    /// Stop recording and giving context
    Pause,
    /// Undo `pause`
    Resume,
    /// Wait until every event is captured and every record has its vector
    Flush,
    /// Compute every vector anew, with the model that config.toml names
    Reindex,
    /// Stop the background service
    Stop,
    /// Play a two-day story through the real hooks, in a temporary home
    Demo,
    /// Handle one event of an agent, from standard input; `install` sets this up
    Hook {
        /// claude-code, codex, gemini, opencode or cursor
        host: String,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}
