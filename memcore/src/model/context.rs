//! Asking what to tell an agent, and the answer.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Id;
use crate::base::is_default;

/// Tokens in a brief, unless the request says otherwise.
pub const DEFAULT_BUDGET: usize = 1500;

/// Memories for one prompt, unless the request says otherwise.
pub const DEFAULT_LIMIT: usize = 3;

/// How clearly a memory must bear on a prompt, unless the request says otherwise.
pub const DEFAULT_THRESHOLD: f32 = 0.5;

/// When an agent can be told something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    /// A session starts: the brief.
    #[default]
    Start,
    /// The host has compacted the conversation: the brief, and what was told before may be told
    /// again.
    Compacted,
    /// A subagent starts: the rules alone.
    Subagent,
    /// The user sent the prompt in `text`: the few memories that clearly bear on it.
    Prompt,
    /// The same, after the brief if the session has had none. For hosts that lose context at the
    /// start.
    BriefAndPrompt,
    /// The file at the path in `text` is read or edited: a gotcha or decision tied to it.
    File,
    /// A command failed with the error in `text`: how that was fixed before.
    Failure,
    /// The shell command in `text` is about to run: the user's rules that forbid it, each once for
    /// a session and agent. A block that is not empty is the reason to deny the command.
    Command,
}

/// Asks what to tell an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContextRequest {
    /// The moment: a prompt if there is a `text`, and otherwise the start.
    pub moment: Option<Moment>,
    /// The prompt, path, error or command.
    pub text: String,
    /// The session. It is never told its own turns, nor the same thing twice.
    pub session: Option<String>,
    /// The subagent that asks. It does not know what its parent or another subagent was told.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    /// The session that this one goes on from, as after `/clear`. The brief leads with its thread.
    #[serde(skip_serializing_if = "is_default")]
    pub continues: Option<String>,
    /// The folder that the session was started in, or that a command runs in, relative to the
    /// project's root.
    #[serde(skip_serializing_if = "is_default")]
    pub subfolder: Option<String>,
    /// About how many tokens the block may have: 1,500 unless given. It is never over 9,500 bytes.
    pub budget: Option<usize>,
    /// The most memories for a prompt: 3 unless given.
    pub limit: Option<usize>,
    /// How clearly a memory must bear on a prompt, from 0 to 1: 0.5 unless given.
    pub threshold: Option<f32>,
    /// Files in the project's root that the agent reads anyway. What they say is left out.
    /// `CLAUDE.md` and `AGENTS.md` unless given.
    pub instructions: Option<Vec<String>>,
    /// Milliseconds to wait for the model to load before using keywords alone: no limit unless
    /// given.
    #[serde(rename = "patience")]
    pub timeout: Option<u64>,
    /// Whether to give the sessions that were considered for a prompt. The block then does not
    /// count as told.
    #[serde(skip_serializing_if = "is_default")]
    pub explain: bool,
}

impl From<&str> for ContextRequest {
    fn from(prompt: &str) -> Self {
        Self {
            moment: Some(Moment::Prompt),
            text: prompt.into(),
            ..Self::default()
        }
    }
}

/// What to tell an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    /// The text, between delimiters; empty when there is nothing to say.
    pub text: String,
    /// The records in it.
    pub ids: Vec<Id>,
    /// Why these, or why nothing. It quotes no text.
    pub reason: String,
    /// One short line for the user, on what was told or learned. It is empty if nothing was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: String,
    /// With `explain`: the earlier sessions that were considered, the likeliest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub considered: Vec<Considered>,
}

/// An earlier session that may bear on a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Considered {
    /// Its id.
    pub session: String,
    /// How likely it is to bear on the prompt, from 0 to 1.
    pub probability: f32,
    /// What each signal added to the logarithm of the odds.
    pub signals: BTreeMap<String, f32>,
    /// Whether it has a conclusion that could be told.
    pub has_conclusion: bool,
}

/// One block that a session was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// When.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// On what occasion.
    pub moment: Moment,
    /// The records in it.
    pub ids: Vec<Id>,
    /// About how many tokens it had.
    pub tokens: usize,
    /// The subagent that it went to, if it did not go to the session's main agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<String>,
}
