//! What a caller gives to make a record.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kinds::{Kind, Source};
use super::record::{Id, Metadata, Record};
use super::vectors::Floats;
use crate::base::{is_default, time};

/// A record to write. Only `text` is required; the fields mean what they do in [`Record`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Draft {
    /// What it says.
    pub text: String,
    /// What sort of thing it is: a note unless given.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<Kind>,
    /// Whose word it is: the user's unless given.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// The person who said it.
    #[serde(skip_serializing_if = "is_default")]
    pub speaker: Option<String>,
    /// One line that stands for it.
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// Types and concepts.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// The files it is about.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    /// The session it comes from.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// The caller's own fields.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    /// Writing a key again updates that record; writing it unchanged does nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// When it was said or done: now unless given.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    /// When it stops holding.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// Whether it leads the brief and never fades.
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// The records it was drawn from.
    #[serde(skip_serializing_if = "is_default")]
    pub derived_from: Vec<Id>,
    /// Whether it holds in every project.
    #[serde(skip_serializing_if = "is_default")]
    pub global: bool,
    /// The record that it supersedes.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: Option<Id>,
    /// For an agent: the user's own words, which make this the user's record.
    #[serde(skip_serializing_if = "is_default")]
    pub quote: Option<String>,
    /// Its embedding, if the caller has one.
    #[serde(skip_serializing_if = "is_default")]
    pub vector: Option<Floats>,
}

impl Draft {
    /// A draft of this kind.
    pub fn new(kind: Kind, text: impl Into<String>) -> Self {
        Self {
            kind: Some(kind),
            text: text.into(),
            ..Self::default()
        }
    }

    /// The record that it describes, without an id.
    pub(crate) fn into_record(self, now: Timestamp) -> Record {
        let created_at = self.created_at.unwrap_or(now);
        Record {
            kind: self.kind.unwrap_or_default(),
            source: self.source.unwrap_or_default(),
            speaker: self.speaker,
            text: self.text,
            title: self.title,
            tags: self.tags,
            files: self.files,
            session: self.session,
            metadata: self.metadata,
            key: self.key,
            created_at,
            updated_at: created_at,
            expires_at: self.expires_at,
            pinned: self.pinned,
            derived_from: self.derived_from,
            ..Record::default()
        }
    }
}

impl From<&str> for Draft {
    fn from(text: &str) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}
