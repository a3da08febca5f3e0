//! Requests and replies for topics, review, activity, retention and recovery.

use std::path::PathBuf;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Delivery;
use super::distil::Spent;
use super::filter::Filter;
use super::record::{Id, Record};

/// A saved filter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Topic {
    /// Its name in the project.
    pub name: String,
    /// What to search for. Without it, the newest records that pass the filter are taken.
    pub query: String,
    /// What a record must meet.
    pub filter: Filter,
}

/// Saves or removes a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TopicChange {
    /// Saves this topic, in place of any of its name.
    Save(Box<Topic>),
    /// Removes the topic of this name.
    Remove(String),
}

/// Asks for the records on a topic, on a question, or on a question within a topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pack {
    /// A topic's name.
    pub topic: Option<String>,
    /// A question.
    pub question: String,
    /// About how many tokens: 3,000 unless given.
    pub budget: Option<usize>,
}

/// Why a record is up for review.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Two records on one subject may not both hold.
    Conflict,
    /// Two records say nearly the same.
    Copy,
    /// It is about a file that is gone.
    FileGone,
    /// An agent wrote it, or it comes from old history, and nobody has confirmed it.
    Unconfirmed,
    /// It was captured this week.
    New,
    /// Another project has the same rule or habit, so it could be global.
    Recurring,
    /// It is a sentence of a prompt that may last.
    Candidate,
}

/// One thing to look at. Confirming its records settles it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Concern {
    /// Why.
    pub reason: Reason,
    /// One record, or two with the newer first.
    pub records: Vec<Record>,
}

/// The last thirty days.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// Each day, the oldest first.
    pub days: Vec<Day>,
    /// The latest sessions that were told anything, the newest first.
    pub sessions: Vec<SessionTold>,
}

/// One day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    /// Its date.
    #[schemars(with = "String")]
    pub date: Date,
    /// Records from it.
    pub records: usize,
    /// About how many tokens were injected.
    pub injected: usize,
    /// What the distiller spent, over all projects.
    pub distiller: Spent,
}

/// What one session was told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionTold {
    /// The session's id.
    pub session: String,
    /// Each block, in order.
    pub deliveries: Vec<Delivery>,
}

/// Asks for records back that were forgotten after a backup was taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recover {
    /// The backup.
    pub file: PathBuf,
    /// The records, or without any, all that were forgotten since.
    pub ids: Vec<Id>,
    /// Whether only to say what would come back.
    pub dry_run: bool,
}

/// How much history is kept. 0 is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// Days after which turns, episodes and summaries are erased.
    pub days: u32,
    /// About how large all records may be before the oldest history is erased.
    pub megabytes: u32,
}
