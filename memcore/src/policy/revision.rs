//! What becomes of a record when it is reworded, written again or updated.

use jiff::Timestamp;

use crate::base::limits;
use crate::model::{Record, Revision, Update};

/// Earlier wordings that a record keeps, if together they are no longer than one text may be.
const REVISIONS: usize = 20;

/// Gives `record` a new text, and keeps the old one in its history.
pub fn reword(record: &mut Record, text: String, now: Timestamp) {
    if record.text != text {
        record.history.push(Revision {
            text: std::mem::replace(&mut record.text, text),
            until: now,
        });
        let sizes = record
            .history
            .iter()
            .rev()
            .take(REVISIONS)
            .map(|revision| revision.text.len());
        let fitting = sizes
            .scan(limits::TEXT, |room, size| {
                room.checked_sub(size).map(|rest| *room = rest)
            })
            .count();
        record.history.drain(..record.history.len() - fitting);
    }
}

/// The record `was` with `new` written over it under its key. It keeps its id and its past, and
/// unless `new` has a date of its own, its age.
pub fn rewritten(was: &Record, new: Record, dated: bool, by_agent: bool, now: Timestamp) -> Record {
    let mut record = Record {
        id: was.id,
        text: was.text.clone(),
        owner: was.owner.clone(),
        created_at: if dated {
            new.created_at
        } else {
            was.created_at
        },
        updated_at: was.updated_at,
        status: was.status,
        superseded_by: was.superseded_by,
        pinned: was.pinned || new.pinned,
        repeats: was.repeats,
        candidate: was.candidate,
        confirmed_at: was.confirmed_at,
        edited_at: was.edited_at,
        erase_at: was.erase_at,
        team_id: was.team_id,
        checkout: was.checkout,
        history: was.history.clone(),
        ..new
    };
    if record.derived_from.is_empty() {
        record.derived_from.clone_from(&was.derived_from);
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
    record.expires_at = update
        .expires_at
        .or(record.expires_at)
        .filter(|_| !update.never_expires);
    for (name, value) in update.metadata.iter().flatten() {
        if value.is_null() {
            record.metadata.shift_remove(name);
        } else {
            record.metadata.insert(name.clone(), value.clone());
        }
    }
}

/// Gives `record` the status and the confirmation that `update` names.
pub fn apply_standing(record: &mut Record, update: &Update, now: Timestamp) {
    if let Some(status) = update.status.filter(|&status| status != record.status) {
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
        assert_eq!(note.history.len(), REVISIONS);
        assert_eq!(note.history[0].text, "10");
    }

    #[test]
    fn a_new_text_under_an_old_key_holds_again_and_is_not_confirmed_if_an_agent_wrote_it() {
        let was = Record {
            status: Status::Archived,
            confirmed_at: Some(NOW),
            ..record("8000")
        };
        assert_eq!(rewritten(&was, record("8000"), false, true, NOW), was);
        let new = rewritten(&was, record("8080"), false, true, NOW);
        assert_eq!((new.status, new.confirmed_at), (Status::Active, None));
    }
}
