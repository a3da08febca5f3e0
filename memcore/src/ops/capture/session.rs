//! Where the capture of each session stands between its events.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::text::digest;
use crate::base::{Result, is_default};
use crate::db::Transaction;
use crate::model::{Event, Id, ProjectId, keys};
use crate::policy::capture::screen::PrivateTurns;

/// Where the capture of a session stands.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    touched: Timestamp,
    #[serde(rename = "secrecy")]
    pub private_turns: PrivateTurns,
    pub turn: LatestTurn,
    /// Whether a slash command without arguments began that turn, other than one such as `/commit`.
    #[serde(skip_serializing_if = "is_default")]
    pub is_commanded: bool,
    /// That command, until it is answered or the session ends.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    pub prompts: Vec<Id>,
    pub episodes: Vec<Id>,
    /// The latest answer.
    pub answer: Option<Id>,
}

impl Session {
    /// The hash of the turn that `event` belongs to.
    pub fn turn_of(&self, event: &Event) -> String {
        match &event.turn {
            Some(id) if self.turn.host_id.as_ref() != Some(id) => digest(&[&event.session, id]),
            _ if self.turn.hash.is_empty() => digest(&[&event.session]),
            _ => self.turn.hash.clone(),
        }
    }
}

/// The turn that a session's latest prompt began or went on with.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTurn", into = "StoredTurn")]
pub struct LatestTurn {
    /// The host's id for it.
    pub host_id: Option<String>,
    /// The hash that its records share, which is another turn's if it copies or continues that one.
    /// Empty before the first prompt.
    pub hash: String,
}

/// A [`LatestTurn`] as it is stored: a JSON array of two.
type StoredTurn = (Option<String>, String);

impl From<StoredTurn> for LatestTurn {
    fn from((host_id, hash): StoredTurn) -> Self {
        Self { host_id, hash }
    }
}

impl From<LatestTurn> for StoredTurn {
    fn from(turn: LatestTurn) -> Self {
        (turn.host_id, turn.hash)
    }
}

/// The sessions that a batch of events belongs to, by their keys in the store.
#[derive(Default)]
pub struct Sessions {
    by_key: HashMap<String, Loaded>,
}

struct Loaded {
    stored: Session,
    current: Session,
}

impl Sessions {
    /// The session with this id, which is read from the store the first time.
    pub async fn load(
        &mut self,
        tx: &Transaction<'_>,
        project: ProjectId,
        id: &str,
    ) -> Result<&mut Session> {
        let key = keys::session(keys::SESSION, project, id);
        let loaded = match self.by_key.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let stored: Session = tx.state(entry.key()).await?.unwrap_or_default();
                let current = stored.clone();
                entry.insert(Loaded { stored, current })
            }
        };
        Ok(&mut loaded.current)
    }

    /// Writes the sessions that changed.
    pub fn save(self, tx: &mut Transaction) -> Result<()> {
        for (key, mut loaded) in self.by_key {
            if loaded.current != loaded.stored {
                loaded.current.touched = tx.now();
                tx.set(key, &loaded.current)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_turn_is_stored_as_a_pair() {
        let stored = r#"["t1","3fa9"]"#;
        let turn: LatestTurn = serde_json::from_str(stored).unwrap();
        assert_eq!(turn.host_id.as_deref(), Some("t1"));
        assert_eq!(serde_json::to_string(&turn).unwrap(), stored);
    }
}
