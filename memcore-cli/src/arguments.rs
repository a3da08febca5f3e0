//! The command line, as plain data.

use std::io::Read;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use jiff::Timestamp;
use memcore::internal::{limits, time};
use memcore::{Filter, Id, Kind, Source, Status};
use serde_json::Value;

use crate::commands::{asking, forget, import, install, projects, reading, team, tend, writing};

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
    Remember(writing::Remember),
    /// Search the memory
    #[command(visible_alias = "search")]
    Recall(reading::Recall),
    /// List records, newest first
    #[command(alias = "ls")]
    List(reading::List),
    /// List the open todos, add one, or tick one off
    Todo(writing::Todo),
    /// Show whole records
    #[command(visible_alias = "show")]
    Get {
        #[arg(required = true, value_name = "ID", value_parser = id)]
        ids: Vec<Id>,
    },
    /// Show what came before and after a record
    Timeline(reading::Around),
    /// Change a record
    Update(writing::Change),
    /// Erase records, and their text from the history that they came from
    #[command(visible_alias = "delete", alias = "rm")]
    Forget(forget::Erase),
    /// Print what an agent is told when a session starts
    Context {
        /// Print what it is told for this prompt instead
        #[arg(long)]
        prompt: Option<String>,
    },
    /// Import records, agents' transcripts, Markdown notes or claude-mem's data
    Import(import::Import),
    /// Print every record
    Export(tend::Export),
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
    /// Edit the project's rules, decisions and todos in $EDITOR
    Edit,
    /// Show a record's earlier wordings, and what replaced it
    History {
        #[arg(value_parser = id)]
        id: Id,
    },
    /// Keep the project's rules in a marked block of CLAUDE.md or AGENTS.md
    Publish { file: PathBuf },
    /// Answer a question from the memory
    Ask(asking::Ask),
    /// Save filters under names, for agents to ask for
    #[command(subcommand)]
    Topic(asking::TopicCommand),
    /// Have a language model distil what waits, or set one up
    #[command(alias = "distill")]
    Distil(asking::DistilCommand),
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
        #[arg(long, value_name = "ID", num_args = 0.., value_delimiter = ',', value_parser = id)]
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
    Install(install::Install),
    /// Take memcore out of your agents
    Uninstall(install::Uninstall),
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
    Project(projects::Command),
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

/// The words of a command line as one text. A lone `-` is standard input.
pub fn joined(words: &[String]) -> memcore::Result<String> {
    if words != ["-"] {
        return Ok(words.join(" "));
    }
    let text = std::io::read_to_string(std::io::stdin().take(limits::TEXT as u64 + 8))
        .map_err(memcore::Error::io("standard input".as_ref()))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// An id, with or without its `#`.
pub fn id(text: &str) -> Result<Id, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "an id is a number, such as 342")
}

/// A time, or a length of time such as `30d`: ahead if `sign` is 1, and back if it is -1.
fn moment(text: &str, sign: i64) -> memcore::Result<Timestamp> {
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    if let Some(days) = ["yesterday", "today", "tomorrow"]
        .iter()
        .position(|day| day.eq_ignore_ascii_case(text))
    {
        return time::parse(&time::day(now.timestamp() + time::days(days as i64 - 1)).to_string());
    }
    let relative = text
        .parse::<jiff::Span>()
        .ok()
        .and_then(|span| now.checked_add(span.checked_mul(sign).ok()?).ok());
    let explained = |error: memcore::Error| {
        error
            .kind
            .error(format!("{}, or as a length of time like 7d", error.message))
    };
    relative.map_or_else(
        || time::parse(text).map_err(explained),
        |then| Ok(then.timestamp()),
    )
}

pub fn past(text: &str) -> memcore::Result<Timestamp> {
    moment(text, -1)
}

pub fn future(text: &str) -> memcore::Result<Timestamp> {
    moment(text, 1)
}

/// `NAME=VALUE`, where a value that is not JSON is a string.
pub fn field(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((
        name.into(),
        serde_json::from_str(value).unwrap_or_else(|_| value.into()),
    ))
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Any of: rule, decision, note, todo, turn, episode, summary
    #[arg(long, value_name = "K,K", value_delimiter = ',')]
    kind: Vec<Kind>,
    /// All of these tags
    #[arg(long, value_name = "T,T", value_delimiter = ',')]
    tag: Vec<String>,
    /// Whose word: user, assistant or tool
    #[arg(long)]
    source: Option<Source>,
    /// The person who said it
    #[arg(long, value_name = "NAME")]
    speaker: Option<String>,
    /// The session it comes from
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A file or folder that it is about
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// From this time on: a date, or an age such as 7d
    #[arg(long, value_name = "TIME", value_parser = past)]
    since: Option<Timestamp>,
    /// Before this time: a date, or an age such as 90d
    #[arg(long, visible_alias = "older-than", value_name = "TIME", value_parser = past)]
    until: Option<Timestamp>,
    /// A field of its metadata
    #[arg(long, visible_alias = "metadata", value_name = "NAME=VALUE", value_parser = field)]
    meta: Vec<(String, Value)>,
    /// Any of: active, superseded, archived, done [default: active, and not expired]
    #[arg(long, value_name = "S,S", value_delimiter = ',')]
    status: Vec<Status>,
}

impl From<Filters> for Filter {
    fn from(
        Filters {
            kind,
            tag,
            source,
            speaker,
            session,
            file,
            since,
            until,
            meta,
            status,
        }: Filters,
    ) -> Self {
        Self {
            kinds: kind,
            tags: tag,
            source,
            speaker,
            session,
            file,
            since,
            until,
            metadata: meta.into_iter().collect(),
            statuses: status,
            key: None,
        }
    }
}
