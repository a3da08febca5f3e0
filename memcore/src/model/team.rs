//! A team server's tokens, and a project's link to one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::Id;
use super::scope::Member;

/// What is known of a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// The start of its hash, by which it can be revoked.
    pub id: String,
    /// Whose it is, and what it allows.
    #[serde(flatten)]
    pub member: Member,
    /// When it was made.
    pub created_at: Timestamp,
}

/// A project's link to a team server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remote {
    /// The server.
    pub url: String,
    /// The project's name there: its local name unless given.
    pub name: Option<String>,
    /// Whether the token may cross the network unencrypted.
    pub insecure: bool,
    /// Whether captured history and rules are shared too, and not only what was saved on purpose
    /// or confirmed.
    pub everything: bool,
    /// Whether records from before the link are shared too.
    pub existing: bool,
}

/// A link, and how its last sync went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteInfo {
    /// The local project.
    pub project: String,
    /// The link.
    #[serde(flatten)]
    pub remote: Remote,
    /// Records that both sides have.
    pub shared: usize,
    /// Why the last sync failed, if it did.
    pub error: Option<String>,
}

/// What a local project and a team server's last agreed on.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub remote: Remote,
    pub since: Timestamp,
    /// Sets the keys that this store gives its records on the server apart from those of other
    /// stores. With those keys, a push that is repeated adds nothing.
    pub device: String,
    /// The shared records, by their local ids.
    pub pairs: BTreeMap<Id, Pair>,
    /// The ids and times of the server's records that were erased, in case the server is restored
    /// from a backup that has them.
    pub erased: BTreeSet<(Id, Timestamp)>,
    /// The revisions of the local project and the server's after the last whole sync.
    pub revisions: (String, String),
    pub error: Option<String>,
}

/// What is known of the server's side of a shared record. The first two fields may be stored as a
/// list.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pair {
    /// Its id on the server. After it is emptied or restored, a server can reuse the id.
    pub id: Id,
    /// A hash of what both sides last had.
    pub version: String,
    /// The key by which every member knows it, even after the server has lost it.
    pub key: Option<String>,
    /// When it last changed on the server. An earlier time shows that the server was rolled back.
    pub updated_at: Timestamp,
    /// How many earlier wordings the local copy had. Fewer show that one was erased.
    pub revisions: usize,
    /// Whether the server has it as a person's word, or as confirmed by one.
    pub is_users: bool,
}
