//! What becomes of a record when it is reworded, written again or updated.

use std::mem;

use jiff::Timestamp;

use crate::base::limits;
use crate::model::{Record, Revision, Update};

/// Earlier wordings that a record keeps, if together they are no longer than one text may be.
const MAX_REVISIONS: usize = 20;

/// Gives `record` a new text, and keeps the old one in its history.
pub fn reword(record: &mut Record, text: String, now: Timestamp) {
    if record.text == text {
        return;
    }
    let earlier = mem::replace(&mut record.text, text);
    record.history.push(Revision {
        text: earlier,
        until: now,
    });
    trim_history(&mut record.history);
}

/// Drops the oldest wordings that are past the limits on their number and size.
fn trim_history(history: &mut Vec<Revision>) {
    let mut bytes = 0;
    let mut kept = 0;
    for revision in history.iter().rev().take(MAX_REVISIONS) {
        bytes += revision.text.len();
        if bytes > limits::MAX_TEXT_BYTES {
            break;
        }
        kept += 1;
    }
    history.drain(..history.len() - kept);
}

/// The record `old` with `new` written over it under its key. It keeps its id and its past, and
/// unless `new` is `dated` by its writer, its age. A new text `by_agent` is not the one that the
/// user confirmed or edited.
pub fn rewritten(old: &Record, new: Record, dated: bool, by_agent: bool, now: Timestamp) -> Record {
    let created_at = if dated {
        new.created_at
    } else {
        old.created_at
    };
    let mut record = Record {
        id: old.id,
        text: old.text.clone(),
        owner: old.owner.clone(),
        created_at,
        updated_at: old.updated_at,
        status: old.status,
        superseded_by: old.superseded_by,
        pinned: old.pinned || new.pinned,
        repeats: old.repeats,
        times_asked: old.times_asked,
        candidate: old.candidate,
        confirmed_at: old.confirmed_at,
        edited_at: old.edited_at,
        erase_at: old.erase_at,
        team_id: old.team_id,
        checkout: old.checkout,
        history: old.history.clone(),
        ..new
    };
    if record.derived_from.is_empty() {
        record.derived_from.clone_from(&old.derived_from);
    }
    if record.text != new.text {
        record.status = new.status;
        record.superseded_by = None;
        record.erase_at = None;
        if by_agent {
            record.confirmed_at = None;
            record.edited_at = None;
        }
    }
    reword(&mut record, new.text, now);
    record
}

/// Gives `record` the labels, pin, expiry and metadata that `update` names.
pub fn apply_fields(record: &mut Record, update: &Update) {
    if let Some(title) = &update.title {
        record.title = Some(title.clone());
    }
    record.title.take_if(|title| title.is_empty());
    if let Some(tags) = &update.tags {
        record.tags.clone_from(tags);
    }
    if let Some(files) = &update.files {
        record.files.clone_from(files);
    }
    record.kind = update.kind.unwrap_or(record.kind);
    record.pinned = update.pinned.unwrap_or(record.pinned);
    if update.never_expires {
        record.expires_at = None;
    } else if update.expires_at.is_some() {
        record.expires_at = update.expires_at;
    }
    for (name, value) in update.metadata.iter().flatten() {
        if value.is_null() {
            record.metadata.shift_remove(name);
        } else {
            record.metadata.insert(name.clone(), value.clone());
        }
    }
}

/// Gives `record` the status and the confirmation that `update` names.
pub fn apply_status(record: &mut Record, update: &Update, now: Timestamp) {
    if let Some(status) = update.status
        && status != record.status
    {
        record.status = status;
        record.superseded_by = None;
        record.erase_at = None;
    }
    if update.confirm {
        record.candidate = false;
        record.confirmed_at = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn record(text: &str) -> Record {
        Record {
            text: text.into(),
            ..Record::default()
        }
    }

    #[test]
    fn only_the_latest_wordings_are_kept() {
        let mut note = record("0");
        for number in 1..=30 {
            reword(&mut note, number.to_string(), NOW);
        }
        assert_eq!(note.history.len(), MAX_REVISIONS);
        assert_eq!(note.history[0].text, "10");
    }

    #[test]
    fn a_new_text_under_an_old_key_holds_again_and_is_not_confirmed_if_an_agent_wrote_it() {
        let old = Record {
            status: Status::Archived,
            confirmed_at: Some(NOW),
            ..record("8000")
        };
        assert_eq!(rewritten(&old, record("8000"), false, true, NOW), old);
        let new = rewritten(&old, record("8080"), false, true, NOW);
        assert_eq!(new.status, Status::Active);
        assert_eq!(new.confirmed_at, None);
    }
}
