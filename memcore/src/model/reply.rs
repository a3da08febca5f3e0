//! What each operation gives back.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distil::DistillerHealth;
use super::embedding::ModelState;
use super::record::{Id, Record, format_ids};
use super::session::ExchangeInfo;
use crate::base::{is_default, text, time};

/// What a write did to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is new.
    Created,
    /// It was there, and changed.
    Updated,
    /// It was there just so.
    Unchanged,
    /// It was said before, and now counts for more.
    Strengthened,
}

/// A record as it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    /// The record.
    #[serde(flatten)]
    pub record: Record,
    /// What the write did.
    pub outcome: Outcome,
    /// The records that it superseded.
    pub superseded: Vec<Id>,
    /// The kinds of private text that were removed from it.
    pub redacted: Vec<String>,
}

/// What happened, in a line for the writer.
impl fmt::Display for Written {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const MAX_HEADLINE_BYTES: usize = 160;
        let record = &self.record;
        let verb = match self.outcome {
            Outcome::Created => "Remembered",
            Outcome::Updated => "Updated",
            Outcome::Unchanged => "Already known:",
            Outcome::Strengthened => "Said before, and now stronger:",
        };
        let global_note = if record.project.is_none() {
            " (global)"
        } else {
            ""
        };
        let label = record.label(record.updated_at.max(time::now()));
        let headline = record.headline(MAX_HEADLINE_BYTES);
        write!(out, "{verb} {label}{global_note}: {headline}")?;
        if !self.superseded.is_empty() {
            write!(out, "\nIt supersedes {}.", format_ids(&self.superseded))?;
        }
        if !self.redacted.is_empty() {
            let kinds = self.redacted.join(", ");
            write!(out, "\nRedacted before storing: {kinds}.")?;
        }
        Ok(())
    }
}

/// A record that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    /// The record.
    #[serde(flatten)]
    pub record: Record,
    /// Higher is better. Scores compare within one search only.
    pub score: f32,
    /// How clearly it bears on the query, from 0 to 1, whatever else was found.
    pub relevance: f32,
    /// The part of a long record that matched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub passage: Option<String>,
    /// If the record is a user's prompt: the reply to it. After a correction, it is the last word.
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Option<String>,
    /// If the record was captured in a session: the exchange that this hit stands for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exchange: Option<ExchangeInfo>,
    /// With `explain`: what each signal added to the score.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signals: BTreeMap<String, f32>,
    /// With `explain`: why this near miss is not among the hits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_out: Option<String>,
}

impl Hit {
    /// What matched, on one line of at most `bytes`. For an exchange, that follows what was asked
    /// and what came of it, and only if it adds to them.
    pub fn excerpt(&self, bytes: usize) -> String {
        let passage = self
            .passage
            .as_ref()
            .map(|passage| text::one_line(passage, bytes));
        let exchange = self
            .exchange
            .as_ref()
            .filter(|exchange| exchange.ids.len() > 1);
        match (exchange, passage) {
            (Some(exchange), Some(passage)) => format!("{} [matched: {passage}]", exchange.line()),
            (Some(exchange), None) => exchange.line(),
            (None, Some(passage)) => passage,
            (None, None) => text::one_line(&self.record.display_content(), bytes),
        }
    }
}

/// What `forget` did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Forgotten {
    /// Erased: the records that were named, and those that rest on them.
    pub erased: Vec<Id>,
    /// Reworded: they stay, without the forgotten text.
    pub scrubbed: Vec<Id>,
    /// Hidden now and erased in a week, because an agent asked.
    pub hidden: Vec<Id>,
    /// Left as they are, though they have the same words as an erased rule, decision, note or
    /// todo.
    pub mentions: Vec<Id>,
}

impl Forgotten {
    /// Whether the two change the same records in the same ways.
    pub fn changes_the_same(&self, other: &Self) -> bool {
        self.erased == other.erased
            && self.scrubbed == other.scrubbed
            && self.hidden == other.hidden
    }
}

impl fmt::Display for Forgotten {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut sentences = Vec::new();
        if !self.erased.is_empty() {
            sentences.push(format!("Erased {}.", format_ids(&self.erased)));
        }
        if !self.scrubbed.is_empty() {
            sentences.push(format!("Cut the text from {}.", format_ids(&self.scrubbed)));
        }
        if !self.hidden.is_empty() {
            let hidden = format_ids(&self.hidden);
            sentences.push(format!("Hid {hidden}, to be erased in a week."));
        }
        if !self.mentions.is_empty() {
            sentences.push(format!(
                "The same words are still in {}; `memcore forget --query` reaches every mention.",
                format_ids(&self.mentions)
            ));
        }
        if sentences.is_empty() {
            return out.write_str("Nothing to forget.");
        }
        out.write_str(&sentences.join(" "))
    }
}

/// What `import` did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    /// New records.
    pub created: usize,
    /// Records whose key was there with other contents.
    pub updated: usize,
    /// Records whose key was there just so.
    pub unchanged: usize,
    /// Records left out because they were forgotten before.
    pub forgotten: usize,
    /// Records that lost a secret or a private span.
    pub redacted: usize,
    /// The new id for each id in the input.
    pub ids: BTreeMap<Id, Id>,
}

/// A project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectInfo {
    /// Its name.
    pub name: String,
    /// How many records it has.
    pub records: usize,
    /// Changes whenever one of its records does.
    pub revision: String,
    /// The folders that it was seen in.
    pub folders: Vec<PathBuf>,
    /// Its remotes, as `host/path`.
    pub remotes: Vec<String>,
}

/// The state of a memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    /// The handle's project, if it exists yet.
    pub project: Option<ProjectInfo>,
    /// Records in every project.
    pub records: usize,
    /// Records that are found by keywords alone until their vectors are computed.
    pub unembedded: usize,
    /// The records in scope that the embedder fails on. They are found by keywords, and `flush`
    /// tries them again.
    #[serde(default)]
    pub unembeddable: Vec<Id>,
    /// The embedder's name.
    pub model: Option<String>,
    /// Whether it can answer, and why not.
    pub embedder: ModelState,
    /// How distillation is going, if it is on.
    pub distiller: Option<DistillerHealth>,
    /// The last failure of the work in the background, until that work succeeds.
    pub fault: Option<String>,
}

impl Health {
    /// Whether a model is set up and cannot be used.
    pub fn model_failed(&self) -> bool {
        matches!(self.embedder, ModelState::Unavailable { .. }) && self.model.is_some()
    }
}
