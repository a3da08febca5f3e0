//! One record to import, as people and other programs write it.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::draft::Draft;
use super::kinds::Status;
use super::record::{Id, Metadata, Record, Revision};
use super::vectors::Floats;
use crate::base::{Error, ErrorKind, Result, is_default, time};

/// The prefix of the key of a record from Markdown. Such a key only gives the record's position in
/// the file.
pub const MARKDOWN_KEY: &str = "markdown:";

/// One record to import. Field names are read in any letter case, and unknown ones go to its
/// metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Entry {
    /// What any write can give.
    #[serde(flatten)]
    pub draft: Draft,
    /// What only a record with a past has.
    #[serde(flatten)]
    pub past: Past,
}

/// The fields of a [`Record`] that a [`Draft`] lacks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Past {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub updated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Status,
    #[serde(skip_serializing_if = "is_default")]
    pub superseded_by: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub times_asked: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub candidate: bool,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub confirmed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub edited_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub erase_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub history: Vec<Revision>,
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Fields::deserialize(input)?
            .into_entry()
            .map_err(D::Error::custom)
    }
}

impl TryFrom<Metadata> for Entry {
    type Error = Error;

    fn try_from(fields: Metadata) -> Result<Self> {
        Fields::deserialize(Value::Object(fields))?.into_entry()
    }
}

/// The fields of an object, sorted by where they belong in an [`Entry`].
#[derive(Default)]
pub struct Fields {
    draft: Vec<(String, Value)>,
    past: Vec<(String, Value)>,
    unknown: Vec<(String, Value)>,
    /// Whether `project` was `null`, which is how a global record is exported.
    global: bool,
    vector: Option<Floats>,
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            let normalised_name = name.trim().to_ascii_lowercase();
            if normalised_name == "vector" {
                // This is the one large field, so it is not held as a `Value` first.
                self.vector = fields
                    .next_value()
                    .map_err(|error| A::Error::custom(format!("vector: {error}")))?;
                continue;
            }
            let value: Value = fields.next_value()?;
            if !value.is_null() {
                self.insert(name, normalised_name, value);
            } else if normalised_name == "project" {
                self.global = true;
            }
        }
        Ok(self)
    }
}

impl Fields {
    /// Adds a field. A known one takes the place of an earlier one of its name.
    fn insert(&mut self, name: String, normalised_name: String, value: Value) {
        let known_fields = match normalised_name.as_str() {
            "id" | "project" | "owner" | "updated_at" | "status" | "superseded_by" | "repeats"
            | "times_asked" | "candidate" | "confirmed_at" | "edited_at" | "erase_at"
            | "history" => &mut self.past,
            "text" | "kind" | "source" | "speaker" | "title" | "tags" | "files" | "session"
            | "metadata" | "key" | "created_at" | "expires_at" | "pinned" | "derived_from"
            | "global" => &mut self.draft,
            // These would be wrong in another store, which has its own links and clones.
            "team_id" | "checkout" => return,
            _ => {
                self.unknown.push((name, value));
                return;
            }
        };
        known_fields.retain(|(earlier, _)| *earlier != normalised_name);
        known_fields.push((normalised_name, value));
    }

    /// Checks the types of the fields, and makes the entry.
    pub fn into_entry(self) -> Result<Entry> {
        let mut draft: Draft = deserialize_fields(self.draft)?;
        let past = deserialize_fields(self.past)?;
        if draft.text.trim().is_empty() {
            return Err(ErrorKind::Invalid.error("a record needs a \"text\""));
        }
        draft.vector = self.vector;
        draft.global |= self.global;
        draft.metadata.extend(self.unknown);
        Ok(Entry { draft, past })
    }
}

/// Reads `fields` as a struct. An error names its field.
fn deserialize_fields<T: DeserializeOwned + Default>(fields: Vec<(String, Value)>) -> Result<T> {
    if fields.is_empty() {
        return Ok(T::default());
    }
    let fields = MapDeserializer::<_, serde_json::Error>::new(fields.into_iter());
    serde_path_to_error::deserialize(fields).map_err(|error| ErrorKind::Invalid.error(error))
}

impl From<Draft> for Entry {
    fn from(draft: Draft) -> Self {
        Self {
            draft,
            past: Past::default(),
        }
    }
}

impl Past {
    /// Gives these fields to `record`. The importer maps the references to other records.
    pub(crate) fn restore(self, record: &mut Record) {
        record.updated_at = self.updated_at.unwrap_or(record.updated_at);
        record.owner = self.owner;
        record.status = self.status;
        record.history = self.history;
        record.repeats = self.repeats;
        record.times_asked = self.times_asked;
        record.candidate = self.candidate;
        record.confirmed_at = self.confirmed_at;
        record.erase_at = self.erase_at;
        record.edited_at = self.edited_at;
    }
}
