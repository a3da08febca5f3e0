//! Which records a call is about.

use std::path::Path;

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
        self.matches_status(record, now)
            && self.matches_kind(record)
            && self.source.is_none_or(|source| source == record.source)
            && self.matches_time(record)
            && (self.session.is_none() || self.session == record.session)
            && (self.key.is_none() || self.key == record.key)
            && self.matches_speaker(record)
            && self.tags.iter().all(|tag| record.has_tag(tag))
            && self.matches_file(record)
            && self.matches_metadata(record)
    }

    fn matches_status(&self, record: &Record, now: Timestamp) -> bool {
        if self.statuses.is_empty() {
            record.is_current(now)
        } else {
            self.statuses.contains(&record.status)
        }
    }

    fn matches_kind(&self, record: &Record) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&record.kind)
    }

    fn matches_time(&self, record: &Record) -> bool {
        self.since.is_none_or(|since| record.created_at >= since)
            && self.until.is_none_or(|until| record.created_at < until)
    }

    fn matches_speaker(&self, record: &Record) -> bool {
        let Some(wanted) = &self.speaker else {
            return true;
        };
        let speaker = record.speaker.as_ref();
        speaker.is_some_and(|speaker| text::eq_ignore_case(speaker, wanted))
    }

    fn matches_file(&self, record: &Record) -> bool {
        let Some(wanted) = &self.file else {
            return true;
        };
        let wanted = wanted.trim_start_matches("./");
        let mut paths = record.files.iter().map(Path::new);
        paths.any(|path| path.ends_with(wanted) || path.starts_with(wanted))
    }

    fn matches_metadata(&self, record: &Record) -> bool {
        self.metadata
            .iter()
            .all(|(name, value)| record.metadata.get(name) == Some(value))
    }
}
