//! What each operation takes. Every interface uses these same types.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::filter::Filter;
use super::kinds::{Kind, Source, Status};
use super::record::{Id, Metadata};
use super::reply::Forgotten;
use super::vectors::Floats;
use crate::base::time;

/// A search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    /// What to look for. It may be empty when there is a `vector`.
    pub text: String,
    /// The most hits to return: 10 unless given.
    pub limit: Option<usize>,
    /// Applied before ranking, so a narrow filter still fills the limit.
    pub filter: Filter,
    /// The moment that "last week" and ages count from. It filters nothing.
    #[serde(deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub now: Option<Timestamp>,
    /// Whether to give each hit's signals, and to add near misses with why they were left out.
    pub explain: bool,
    /// The query's embedding, if the caller has one.
    pub vector: Option<Floats>,
    /// Milliseconds to wait for the model to load before using keywords alone: no limit unless
    /// given.
    #[serde(rename = "patience")]
    pub timeout: Option<u64>,
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// A page of records, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Listing {
    /// Which records.
    pub filter: Filter,
    /// The most to return: all unless given.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: usize,
}

impl From<Filter> for Listing {
    fn from(filter: Filter) -> Self {
        Self {
            filter,
            ..Self::default()
        }
    }
}

/// The records around one, in its session if it has one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    /// The record in the middle.
    pub id: Id,
    /// How many earlier ones: 5 unless given.
    pub before: Option<usize>,
    /// How many later ones: 5 unless given.
    pub after: Option<usize>,
}

/// Changes to a record. What is not given stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Update {
    /// The record.
    pub id: Id,
    /// A new wording. The old one goes to its history.
    pub text: Option<String>,
    /// A new title; an empty one removes it.
    pub title: Option<String>,
    /// A new kind.
    pub kind: Option<Kind>,
    /// Whose word it is. An agent cannot set this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// All of its tags.
    pub tags: Option<Vec<String>>,
    /// All of its files.
    pub files: Option<Vec<String>>,
    /// Fields to set in its metadata; `null` removes one.
    pub metadata: Option<Metadata>,
    /// Whether it leads the brief and never fades.
    pub pinned: Option<bool>,
    /// A new status. `active` undoes superseding, archiving and an agent's forgetting.
    pub status: Option<Status>,
    /// When it stops holding.
    #[serde(deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// Whether to remove its expiry.
    pub never_expires: bool,
    /// Whether a person has looked at it and says that it holds.
    pub confirm: bool,
    /// For an agent that changes the user's record: the user's words that ask for it.
    pub quote: Option<String>,
}

/// One record taking the place of another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supersede {
    /// The record that no longer holds.
    pub id: Id,
    /// The record that replaces it.
    pub by: Id,
    /// For an agent that supersedes the user's record: the user's words that ask for it.
    pub quote: Option<String>,
}

/// What to erase: records by id, or those that a query and a filter choose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forget {
    /// The records.
    pub ids: Vec<Id>,
    /// In place of ids: whatever has every word of this, in any field or earlier wording.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// In place of ids: the records that pass this, of any status unless it names some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// Whether only to say what would go.
    pub dry_run: bool,
    /// What a dry run answered. If the erasure would now do anything else, it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Forgotten>,
    /// For an agent that forgets the user's record: the user's words that ask for it.
    pub quote: Option<String>,
}

impl From<Vec<Id>> for Forget {
    fn from(ids: Vec<Id>) -> Self {
        Self {
            ids,
            ..Self::default()
        }
    }
}

/// A text that a record had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    /// The text.
    pub text: String,
    /// When its record was created. Without this, it stands for any record of the project.
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
}

/// Records from elsewhere. They are written together or not at all, and none is merged or
/// superseded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    /// The records, as `export` gives them. Only `text` is required.
    pub records: Vec<Entry>,
    /// Whether a record goes to the project that it names, rather than to the handle's.
    pub keep_projects: bool,
}

/// A page of records of every status, by id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Export {
    /// The last id of the page before.
    pub after: Id,
    /// The most to return: all unless given.
    pub limit: Option<usize>,
}

/// A change to a whole project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum ProjectChange {
    /// Gives it another name.
    Rename {
        /// Its name now.
        name: String,
        /// Its new name.
        to: String,
    },
    /// Moves its records and folders into another project.
    Merge {
        /// The project that ends.
        name: String,
        /// The project that stays.
        into: String,
    },
    /// Erases it with all of its records.
    Forget {
        /// Its name.
        name: String,
    },
}
