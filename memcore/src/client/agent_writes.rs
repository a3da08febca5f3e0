//! Keeping what is private out of what an agent saves by itself.
//!
//! A call from an agent does not say which session it is from, so every live session of its
//! repository counts.

use std::time::Duration;

use serde_json::Value;

use super::event_filter;
use super::event_filter::{PENDING, PrivateState};
use crate::api::Call;
use crate::base::{Error, ErrorKind, Result};
use crate::config::Home;
use crate::model::{Draft, Metadata, Scope};
use crate::policy::capture::screen::PrivateTurns;

/// A session that no hook has heard from for this long was killed.
const ALIVE: Duration = Duration::from_secs(3600);

fn refusal(why: &str) -> Error {
    ErrorKind::Denied
        .error(format!("nothing was saved: {why}"))
        .hint("this is the user's choice; go on without saving")
}

/// What the live sessions that `scope` may be one of have made private. An error if any is in a
/// private turn.
fn secrecies(main: &Home, scope: &Scope) -> Result<Vec<PrivateTurns>> {
    const IN_PRIVATE_TURN: &str = "a private turn is under way";
    if main.is_paused() {
        return Err(refusal("memcore is paused"));
    }
    let mut secrecies = Vec::new();
    for file in event_filter::folder(main)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        let age = file
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|at| at.elapsed().ok());
        let is_being_written = file.file_name().to_string_lossy().starts_with('.');
        if age.is_some_and(|age| age > ALIVE) || is_being_written {
            continue;
        }
        if file
            .path()
            .extension()
            .is_some_and(|extension| extension == PENDING)
        {
            return Err(refusal(IN_PRIVATE_TURN));
        }
        let PrivateState {
            private_turns,
            guarded,
        } = PrivateState::read(&file.path())?;
        if guarded.is_some_and(|anchor| scope.folder().is_none_or(|folder| folder.anchor == anchor))
        {
            if private_turns.is_working_in_private() {
                return Err(refusal(IN_PRIVATE_TURN));
            }
            secrecies.push(private_turns);
        }
    }
    Ok(secrecies)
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
    strings.extend(
        draft
            .title
            .iter_mut()
            .chain(&mut draft.tags)
            .chain(&mut draft.files),
    );
    strings.extend(strings_of_metadata(&mut draft.metadata));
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
        Call::update(update) => {
            let mut strings: Vec<_> = update.text.iter_mut().chain(&mut update.title).collect();
            strings.extend(update.tags.iter_mut().chain(&mut update.files).flatten());
            strings.extend(update.metadata.iter_mut().flat_map(strings_of_metadata));
            strings
        }
        Call::change_topic(crate::model::TopicChange::Save(topic)) => {
            vec![&mut topic.name, &mut topic.query]
        }
        _ => Vec::new(),
    }
}

/// Refuses an agent's write during a pause or a private turn, and masks the private words in any
/// other.
pub fn screen_agent_write(main: &Home, scope: &Scope, call: &mut Call) -> Result<()> {
    let mut strings = if scope.agent {
        strings_of_call(call)
    } else {
        Vec::new()
    };
    if strings.is_empty() {
        return Ok(());
    }
    for private_turns in secrecies(main, scope)? {
        strings.iter_mut().for_each(|text| private_turns.mask(text));
    }
    Ok(())
}
