//! What happens in a session, in a form that is the same for every host.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Id;
use crate::base::{is_default, time};

/// One thing that happened in a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// What it was.
    #[serde(flatten)]
    pub what: What,
    /// The session's id. A subagent's events carry its parent's.
    #[serde(default)]
    pub session: String,
    /// The id of its turn. Without one, it belongs to the session's latest prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<String>,
    /// Its own id, such as a tool call's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// When it happened: now unless given.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "time::lenient"
    )]
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    /// The agent program that it happened in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host: Option<String>,
    /// The git branch that was checked out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// The folder that the session was started in, if that is below the project's root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subfolder: Option<String>,
    /// Whether it is read from a transcript, after the fact.
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Who wrote it, if it is a prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub author: Author,
}

/// Who wrote a prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// A person typed it.
    #[default]
    Person,
    /// It starts a headless run, so it makes a rule only by saying so outright.
    Script,
    /// The host sent it by itself. It is not kept, and the turn before it goes on.
    Host,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum What {
    /// The session starts or resumes.
    Start,
    /// The user's message, which starts a turn.
    Prompt {
        /// The message.
        text: String,
    },
    /// The assistant's final answer of a turn.
    Answer {
        /// The answer.
        text: String,
    },
    /// The user approved a plan.
    Plan {
        /// The plan.
        text: String,
    },
    /// The user answered the agent's questions.
    Choice {
        /// A line for each: `question → answer`.
        text: String,
    },
    /// The user refused a tool call or a plan, and said why.
    Refusal {
        /// The reason.
        text: String,
    },
    /// A subagent finished.
    Report {
        /// Its final message.
        text: String,
    },
    /// A file was read.
    Read {
        /// Its path.
        path: String,
    },
    /// A file was changed.
    Edit {
        /// Its path.
        path: String,
    },
    /// A shell command ran.
    Command {
        /// The command line.
        command: String,
        /// What it printed. Only the line that says why it failed is kept, or the address of the
        /// pull request or issue that it opened.
        #[serde(default, skip_serializing_if = "is_default")]
        output: String,
        /// Whether it failed. Without this, its output decides.
        #[serde(default, skip_serializing_if = "is_default")]
        failed: Option<bool>,
    },
    /// A commit was made.
    Commit {
        /// The first line of its message.
        subject: String,
        /// Its hash.
        #[serde(default, skip_serializing_if = "is_default")]
        hash: Option<String>,
    },
    /// The host summarised the conversation so far.
    Compaction {
        /// The summary.
        text: String,
    },
    /// The user took back the prompt of the event's `turn`, or without one, the prompt that was
    /// sent `at` its time.
    Rewind,
    /// The session ends.
    End {
        /// The host's title for it.
        #[serde(default, skip_serializing_if = "is_default")]
        title: Option<String>,
    },
}

impl What {
    /// The `type` that it has in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Prompt { .. } => "prompt",
            Self::Answer { .. } => "answer",
            Self::Plan { .. } => "plan",
            Self::Choice { .. } => "choice",
            Self::Refusal { .. } => "refusal",
            Self::Report { .. } => "report",
            Self::Read { .. } => "read",
            Self::Edit { .. } => "edit",
            Self::Command { .. } => "command",
            Self::Commit { .. } => "commit",
            Self::Compaction { .. } => "compaction",
            Self::Rewind => "rewind",
            Self::End { .. } => "end",
        }
    }
}

impl Event {
    /// An event of `session` that happens now.
    pub fn new(session: impl Into<String>, what: What) -> Self {
        Self {
            what,
            session: session.into(),
            turn: None,
            id: None,
            at: None,
            host: None,
            branch: None,
            subfolder: None,
            imported: false,
            author: Author::Person,
        }
    }

    /// Another thing that happened at the same moment of the same turn.
    #[must_use]
    pub fn with(&self, what: What) -> Self {
        // The fields are copied one by one, because its own text can be tens of megabytes.
        Self {
            what,
            session: self.session.clone(),
            turn: self.turn.clone(),
            id: self.id.clone(),
            at: self.at,
            host: self.host.clone(),
            branch: self.branch.clone(),
            subfolder: self.subfolder.clone(),
            imported: self.imported,
            author: self.author,
        }
    }
}

/// What came of an [`Event`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observed {
    /// The records that it made or changed.
    pub ids: Vec<Id>,
    /// What was kept, or why nothing was. It never quotes the event.
    pub reason: String,
    /// Whether it was captured before. An import counts these.
    #[doc(hidden)]
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
}

impl Observed {
    pub(crate) fn new(ids: impl IntoIterator<Item = Id>, reason: impl Into<String>) -> Self {
        Self {
            ids: ids.into_iter().collect(),
            reason: reason.into(),
            known: false,
        }
    }
}

/// Why an event changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skipped {
    Known,
    Forgotten,
    Acknowledgement,
    EpisodeEdited,
    EpisodeFull,
}

impl From<Skipped> for Observed {
    fn from(skipped: Skipped) -> Self {
        let reason = match skipped {
            Skipped::Known => "already captured",
            Skipped::Forgotten => "not kept: it was forgotten",
            Skipped::Acknowledgement => "not kept: it is only an acknowledgement",
            Skipped::EpisodeEdited => "not added: the episode was edited",
            Skipped::EpisodeFull => "not added: the episode is full",
        };
        Self {
            ids: Vec::new(),
            reason: reason.into(),
            known: skipped == Skipped::Known,
        }
    }
}
