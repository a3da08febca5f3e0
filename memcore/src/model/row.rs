//! A record as it is stored, with its vectors and the tool calls that it was made from.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::captured::{CHOICE_TAG, PLAN_TAG, REFUSAL_TAG, REPORT_TAG};
use super::event::What;
use super::kinds::{Kind, Source};
use super::record::Record;
use super::vectors::Vectors;
use crate::base::is_default;

/// A project's number. Names can change; this does not.
pub type ProjectId = u32;

/// The project number of global records.
pub const GLOBAL: ProjectId = 0;

const REASON_TAGS: [&str; 4] = [PLAN_TAG, CHOICE_TAG, REFUSAL_TAG, REPORT_TAG];

/// A record as it is stored. Its `project` name is left empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The project it belongs to.
    pub project: ProjectId,
    /// The record.
    pub record: Record,
    /// Its embeddings. Empty until they are computed.
    pub vectors: Vectors,
    /// How capture made it, if it did.
    pub trace: Option<Box<Trace>>,
}

impl Row {
    /// Whether it is a prompt that capture kept. A choice or a refusal is the user's too, but it
    /// answers what the agent wrote, and is tagged.
    pub(crate) fn is_captured_prompt(&self) -> bool {
        let is_users_turn = self.record.kind == Kind::Turn && self.record.source == Source::User;
        is_users_turn && self.trace.is_some() && !self.is_reason()
    }

    /// Whether it is a plan, a choice, a refusal or a report that capture kept.
    pub(crate) fn is_reason(&self) -> bool {
        // Its key starts with its tag, and stays when the tags are edited.
        let key = self.record.key.as_deref().unwrap_or_default();
        let (prefix, _) = key.split_once(':').unwrap_or_default();
        self.trace.is_some() && REASON_TAGS.contains(&prefix)
    }
}

/// How capture made a record. It lets a late event amend the record, and a repeated one change
/// nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// A hash that the records of one turn share.
    pub(crate) turn: String,
    /// The host gave the turn an id.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) named: bool,
    /// It came from a transcript, not from a hook.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) imported: bool,
    /// It is the prompt of a headless run.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) scripted: bool,
    /// A slash command without arguments began its turn, which so has no prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) commanded: bool,
    /// Someone edited the record, so capture leaves it alone.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sealed: bool,
    /// Its title comes from the answer or the host, and was not built from its contents.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) titled: bool,
    /// A model has read it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) distilled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) steps: Vec<Step>,
}

/// One tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// A hash of the call's id, if it has one.
    pub id: Option<String>,
    pub at: Timestamp,
    pub what: What,
    /// A failure of the turn before, which this turn may yet fix.
    #[serde(default, skip_serializing_if = "is_default")]
    pub carried: bool,
}

impl Trace {
    /// Stops capture from changing the record, and drops the texts that it was made from.
    pub(crate) fn seal(&mut self) {
        self.sealed = true;
        self.steps = Vec::new();
    }

    /// Whether it is an episode that tool calls may still add to.
    pub(crate) fn is_growing(&self) -> bool {
        !self.steps.is_empty()
    }

    /// The texts that it holds beside the record's own.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = self.steps.iter().flat_map(|step| match &step.what {
            What::Command {
                command, output, ..
            } => [Some(command), Some(output)],
            What::Commit { subject, hash } => [Some(subject), hash.as_ref()],
            What::Read { path } | What::Edit { path } => [Some(path), None],
            _ => [None, None],
        });
        texts.flatten().map(String::as_str)
    }
}
