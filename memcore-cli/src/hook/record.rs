//! Filtering a hook's events, and posting them to the service's inbox.

use std::path::PathBuf;

use memcore::Result;
use memcore::capture::{Event, What};
use memcore::internal::client::inbox::InboxEntry;
use memcore::internal::client::{EventFilter, inbox, log};

use super::location::Location;
use crate::hosts::Hook;

/// What became of a hook's events.
#[derive(Default)]
pub struct Recorded {
    /// The events that passed the filter, reduced to what may be kept.
    pub events: Vec<Event>,
    /// The file of the inbox that holds them, if they were posted.
    pub inbox_file: Option<PathBuf>,
}

/// Takes the events out of `hook`, filters them, and posts what is left to the service's inbox.
pub fn record_events(location: &Location, hook: &mut Hook) -> Result<Recorded> {
    let mut events = std::mem::take(&mut hook.events);
    if location.workspace.excluded {
        log_excluded(location, &events);
        return Ok(Recorded::default());
    }
    for event in &mut events {
        event.subfolder = location.subfolder();
    }
    let events = filter_events(location, &hook.session, events)?;
    if events.is_empty() || hook.is_preview {
        return Ok(Recorded {
            events,
            inbox_file: None,
        });
    }
    // Without settings, the service is left to check later whether the folder is excluded.
    let mut unchecked = None;
    if location.settings_error.is_some() {
        unchecked = Some(location.folder.clone());
    }
    let visit = location.visit.as_ref();
    if let Some(prompt) = visit.and_then(|visit| visit.prompt_before(&events[0])) {
        post(location, vec![prompt], unchecked.clone())?;
    }
    post(location, events, unchecked)
}

fn log_excluded(location: &Location, events: &[Event]) {
    let outcome = "dropped: the project is excluded";
    let entries: Vec<_> = events
        .iter()
        .map(|event| location.log_entry("", event.what.name(), outcome))
        .collect();
    log::append(&location.workspace.home, &entries);
}

/// Reduces the events to what may be kept, and logs those that are dropped.
fn filter_events(location: &Location, session: &str, events: Vec<Event>) -> Result<Vec<Event>> {
    let placeholders: Vec<_> = events.iter().filter_map(private_placeholder).collect();
    let mut filter = EventFilter::open(&location.workspace, session)?;
    let mut kept = Vec::new();
    let mut dropped = Vec::new();
    for event in events {
        let name = event.what.name();
        match filter.screen(event, &location.cwd) {
            Ok(events) => kept.extend(events),
            Err(reason) => dropped.push(location.log_entry(session, name, reason)),
        }
    }
    if let Err(error) = filter.save() {
        // Later hooks cannot learn from the session's file whether this turn is private, so the
        // service is told that it is.
        if !placeholders.is_empty() {
            post(location, placeholders, None)?;
        }
        return Err(error);
    }
    log::append(&location.workspace.home, &dropped);
    Ok(kept)
}

/// If `event` is a prompt: the same prompt, with an empty private span in place of its text.
fn private_placeholder(event: &Event) -> Option<Event> {
    if !matches!(event.what, What::Prompt { .. }) {
        return None;
    }
    let text = "<private></private>".into();
    Some(Event {
        branch: None,
        subfolder: None,
        ..event.with(What::Prompt { text })
    })
}

/// Puts events in the service's inbox.
fn post(location: &Location, events: Vec<Event>, unchecked: Option<PathBuf>) -> Result<Recorded> {
    let entry = InboxEntry {
        scope: location.scope.clone(),
        events,
        unchecked,
    };
    let inbox_file = inbox::post(&location.workspace.home, &entry)?;
    Ok(Recorded {
        events: entry.events,
        inbox_file: Some(inbox_file),
    })
}
