//! Keeping what is private out of what an agent saves by itself.
//!
//! A call from an agent does not say which session it is from, so every live session of its
//! repository counts.

use std::fs::DirEntry;
use std::time::Duration;

use serde_json::Value;

use super::private_state::{self, PENDING, PrivateState};
use crate::api::Call;
use crate::base::{Error, ErrorKind, Result};
use crate::config::Home;
use crate::model::{Draft, Metadata, Scope, TopicChange, Update};
use crate::policy::capture::screen::PrivateTurns;

/// A session that no hook has run in for this long counts as killed.
const MAX_SILENCE: Duration = Duration::from_secs(3600);

/// Refuses an agent's write during a pause or a private turn, and masks the private words in any
/// other.
pub fn screen_agent_write(main: &Home, scope: &Scope, call: &mut Call) -> Result<()> {
    if !scope.agent {
        return Ok(());
    }
    let mut strings = strings_of_call(call);
    if strings.is_empty() {
        return Ok(());
    }
    if main.is_paused() {
        return Err(refusal("memcore is paused"));
    }
    for private_turns in live_private_turns(main, scope)? {
        for text in &mut strings {
            private_turns.mask(text);
        }
    }
    Ok(())
}

fn refusal(reason: &str) -> Error {
    ErrorKind::Denied
        .error(format!("nothing was saved: {reason}"))
        .hint("this is the user's choice; go on without saving")
}

/// What was made private in each live session that a call with `scope` could come from. It is an
/// error if any of them is in a private turn.
fn live_private_turns(main: &Home, scope: &Scope) -> Result<Vec<PrivateTurns>> {
    const IN_PRIVATE_TURN: &str = "a private turn is under way";
    let mut sessions = Vec::new();
    for file in private_state::list(main) {
        let is_being_written = file.file_name().to_string_lossy().starts_with('.');
        if is_stale(&file) || is_being_written {
            continue;
        }
        let path = file.path();
        if path.extension() == Some(PENDING.as_ref()) {
            return Err(refusal(IN_PRIVATE_TURN));
        }
        let state = PrivateState::read(&path)?;
        let Some(anchor) = state.guarded else {
            continue;
        };
        // A session that was started above a repository calls from either folder.
        let is_other_repository = scope.folder().is_some_and(|folder| {
            !folder.anchor.starts_with(&anchor) && !anchor.starts_with(&folder.anchor)
        });
        if is_other_repository {
            continue;
        }
        if state.private_turns.is_working_in_private() {
            return Err(refusal(IN_PRIVATE_TURN));
        }
        sessions.push(state.private_turns);
    }
    Ok(sessions)
}

fn is_stale(file: &DirEntry) -> bool {
    let Ok(modified) = file.metadata().and_then(|metadata| metadata.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|age| age > MAX_SILENCE)
}

fn strings_of_value(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings_of_value).collect(),
        Value::Object(fields) => strings_of_metadata(fields),
        _ => Vec::new(),
    }
}

fn strings_of_metadata(metadata: &mut Metadata) -> Vec<&mut String> {
    metadata.values_mut().flat_map(strings_of_value).collect()
}

fn strings_of_draft(draft: &mut Draft) -> Vec<&mut String> {
    let mut strings = vec![&mut draft.text];
    strings.extend(&mut draft.title);
    strings.extend(&mut draft.tags);
    strings.extend(&mut draft.files);
    strings.extend(strings_of_metadata(&mut draft.metadata));
    strings
}

fn strings_of_update(update: &mut Update) -> Vec<&mut String> {
    let mut strings = Vec::new();
    strings.extend(&mut update.text);
    strings.extend(&mut update.title);
    strings.extend(update.tags.iter_mut().flatten());
    strings.extend(update.files.iter_mut().flatten());
    strings.extend(update.metadata.iter_mut().flat_map(strings_of_metadata));
    strings
}

/// The texts that a call would store.
fn strings_of_call(call: &mut Call) -> Vec<&mut String> {
    match call {
        Call::remember(draft) => strings_of_draft(draft),
        Call::remember_many(drafts) => drafts.iter_mut().flat_map(strings_of_draft).collect(),
        Call::import(import) => import
            .records
            .iter_mut()
            .flat_map(|entry| strings_of_draft(&mut entry.draft))
            .collect(),
        Call::update(update) => strings_of_update(update),
        Call::change_topic(TopicChange::Save(topic)) => {
            vec![&mut topic.name, &mut topic.query]
        }
        _ => Vec::new(),
    }
}
