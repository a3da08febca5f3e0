//! Changing the fields of one record.

use super::Stored;
use crate::base::{ErrorKind, Result};
use crate::db::Transaction;
use crate::model::{Kind, Record, Row, Status, Update, Written};
use crate::ops::authority;
use crate::policy::{check, revision};

pub async fn update(tx: &mut Transaction<'_>, update: Update) -> Result<Written> {
    let old = tx.require(update.id).await?;

    check_may_update(tx, &old, &update).await?;
    let mut record = updated_record(tx, &old.record, &update).await?;
    let removed = check::admit(&mut record, tx.scope())?;

    let row = tx.edit(&old, |row| {
        if let Some(trace) = &mut row.trace
            && changes_what_capture_writes(&old.record, &record)
        {
            trace.seal();
        }
        row.record = record;
    });
    Ok(Stored::edited(&old, row).into_reply(tx, removed))
}

async fn check_may_update(tx: &Transaction<'_>, old: &Row, update: &Update) -> Result<()> {
    // An agent needs no quote to tick off the user's todo.
    let only_marks_done = Update {
        id: update.id,
        status: Some(Status::Done),
        quote: update.quote.clone(),
        ..Update::default()
    };
    let ticks_off_todo = old.record.kind == Kind::Todo && *update == only_marks_done;
    if !ticks_off_todo {
        authority::check_may_change(tx, old, update.quote.as_deref()).await?;
    }
    if tx.scope().agent && (update.confirm || update.source.is_some()) {
        let message = "only the user can confirm a record, or say whose word it is";
        return Err(ErrorKind::Denied.error(message));
    }
    Ok(())
}

/// `old` with `update` applied, and attributed to whoever its words are from after that.
async fn updated_record(tx: &Transaction<'_>, old: &Record, update: &Update) -> Result<Record> {
    let scope = tx.scope();
    let mut record = old.clone();
    if let Some(source) = update.source
        && source != record.source
    {
        record.source = source;
        record.confirmed_at = None;
    }
    if let Some(text) = update.text.clone() {
        let quote = update.quote.as_deref();
        let text = authority::attribute_wording(tx, &mut record, text, quote).await?;
        revision::reword(&mut record, text, tx.now());
    }
    let sets_title = update.title.as_ref().is_some_and(|title| !title.is_empty());
    if scope.agent && sets_title {
        authority::attribute_to_assistant(tx, &mut record)?;
    }
    revision::apply_fields(&mut record, update);
    // A team member's change does not count as a person's edit, since a member's sync also brings
    // what that member's agent has changed.
    let is_by_person = !scope.agent && scope.member.is_none();
    if is_by_person && record != *old {
        record.edited_at = Some(tx.now());
    }
    revision::apply_status(&mut record, update, tx.now());
    Ok(record)
}

/// Whether a field has changed that a later event of the same turn could write over.
fn changes_what_capture_writes(old: &Record, new: &Record) -> bool {
    new.content() != old.content() || new.tags != old.tags || new.files != old.files
}
