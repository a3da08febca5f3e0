//! The requests that a push sends, and how it reads a refusal.

use crate::base::{ErrorKind, Result};
use crate::model::{Draft, Entry, Pair, Past, Record, Update};

/// Bytes of text in one request, well below what a server takes.
const MAX_BATCH_BYTES: usize = 512 << 10;
const MAX_BATCH_RECORDS: usize = 200;

/// `None` if the server refused. That is final: the pull then brings back its version.
pub fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Denied) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The draft that creates `record` on the server under `key`.
pub fn draft_of(record: &Record, key: String) -> Draft {
    Draft {
        source: Some(record.source),
        title: record.title.clone(),
        tags: record.tags.clone(),
        files: record.files.clone(),
        key: Some(key),
        created_at: Some(record.created_at),
        expires_at: record.expires_at,
        pinned: record.pinned,
        ..Draft::new(record.kind, &record.text)
    }
}

/// The update that makes `theirs` what `record` is.
pub fn update_of(record: &Record, theirs: &Record) -> Update {
    Update {
        id: theirs.id,
        text: Some(record.text.clone()),
        title: Some(record.title.clone().unwrap_or_default()),
        kind: Some(record.kind),
        source: (record.source != theirs.source).then_some(record.source),
        tags: Some(record.tags.clone()),
        files: Some(record.files.clone()),
        status: Some(record.status),
        pinned: Some(record.pinned),
        expires_at: record.expires_at,
        never_expires: record.expires_at.is_none(),
        ..Update::default()
    }
}

/// The entry that gives `record` back to a server that has lost it.
pub fn entry_of(record: &Record, pair: &Pair) -> Entry {
    let updated_at = if pair.has_changed(record) {
        record.updated_at
    } else {
        pair.updated_at
    };
    let past = Past {
        status: record.status,
        confirmed_at: record.confirmed_at,
        updated_at: Some(updated_at.max(record.created_at)),
        ..Past::default()
    };
    let draft = Draft {
        // The server names the sender as the owner, so the real owner is kept as the speaker.
        speaker: record.speaker.clone().or(record.owner.clone()),
        ..draft_of(record, pair.key_for(record))
    };
    Entry { draft, past }
}

/// Splits `items` into runs that each fit in a request. An item that is too large goes alone.
pub fn batches<T>(items: Vec<T>, bytes_of: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut batches: Vec<Vec<T>> = Vec::new();
    let mut batch_bytes = 0;
    for item in items {
        let bytes = bytes_of(&item);
        if let Some(batch) = batches.last_mut()
            && batch.len() < MAX_BATCH_RECORDS
            && batch_bytes + bytes <= MAX_BATCH_BYTES
        {
            batch.push(item);
            batch_bytes += bytes;
        } else {
            batches.push(vec![item]);
            batch_bytes = bytes;
        }
    }
    batches
}
