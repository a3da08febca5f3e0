//! Which records a call is about.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kinds::{Kind, Source, Status};
use super::record::{Metadata, Record};
use crate::base::{is_default, text, time};

/// Conditions that a record must all meet. The default takes every record that still holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Any of these kinds.
    #[serde(skip_serializing_if = "is_default")]
    pub kinds: Vec<Kind>,
    /// All of these tags.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Whose word it is.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// The person who said it.
    #[serde(skip_serializing_if = "is_default")]
    pub speaker: Option<String>,
    /// The session it comes from.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// A file that it names: the path, its end, or a folder above it.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// The caller's own name for it.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// Created at or after this time.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// Created before this time.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
    /// Fields that its metadata has, with these values.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    /// Any of these statuses, expired or not. Without any: active and not expired.
    #[serde(skip_serializing_if = "is_default")]
    pub statuses: Vec<Status>,
}

impl Filter {
    /// Records of these kinds that still hold.
    pub fn kinds(kinds: &[Kind]) -> Self {
        Self {
            kinds: kinds.into(),
            ..Self::default()
        }
    }

    /// Every record, whatever its status.
    pub fn everything() -> Self {
        Self {
            statuses: Status::ALL.into(),
            ..Self::default()
        }
    }

    /// Whether `record` meets every condition at `now`.
    pub fn matches(&self, record: &Record, now: Timestamp) -> bool {
        let same =
            |wanted: &Option<String>, own: &Option<String>| wanted.is_none() || wanted == own;
        (if self.statuses.is_empty() {
            record.is_current(now)
        } else {
            self.statuses.contains(&record.status)
        }) && (self.kinds.is_empty() || self.kinds.contains(&record.kind))
            && self.source.is_none_or(|source| source == record.source)
            && self.since.is_none_or(|since| record.created_at >= since)
            && self.until.is_none_or(|until| record.created_at < until)
            && same(&self.session, &record.session)
            && same(&self.key, &record.key)
            && self.speaker.as_ref().is_none_or(|name| {
                record
                    .speaker
                    .as_ref()
                    .is_some_and(|own| text::same_letters(own, name))
            })
            && self.tags.iter().all(|tag| record.tagged(tag))
            && self
                .file
                .as_ref()
                .is_none_or(|file| record.files.iter().any(|own| names(own, file)))
            && self
                .metadata
                .iter()
                .all(|(name, value)| record.metadata.get(name) == Some(value))
    }
}

fn names(path: &str, wanted: &str) -> bool {
    let (path, wanted) = (std::path::Path::new(path), wanted.trim_start_matches("./"));
    path.ends_with(wanted) || path.starts_with(wanted)
}
