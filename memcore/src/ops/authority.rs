//! What an agent may do in the user's name: only what it can quote the user for.

use std::sync::Arc;

use crate::base::{Error, ErrorKind, Result, text, time};
use crate::db::Transaction;
use crate::model::{Draft, Kind, Record, Row, Source};
use crate::policy::capture::rules::is_explicit;
use crate::policy::quote::Quoted;
use crate::policy::{quote, supersession};

/// How many of the latest turns a quote is looked for in.
const RECENT_TURNS: usize = 400;

fn denied(why: &str) -> Error {
    ErrorKind::Denied.error(why).hint(
        "pass the user's whole sentence as `quote`, or ask the user to do it in their own terminal",
    )
}

/// Whether the user states what is quoted, rather than asks it or has a script order it for one
/// run.
fn is_stated(prompt: &Row, quoted: &Quoted) -> bool {
    let is_scripted = prompt.trace.as_ref().is_some_and(|trace| trace.scripted);
    !quoted.is_question && (!is_scripted || is_explicit(&quoted.statement.to_lowercase()))
}

/// The latest captured prompt of the last week in which the user typed `quote`, and the statement
/// there.
async fn find_quote(write: &Transaction<'_>, quote: &str) -> Result<(Arc<Row>, Quoted)> {
    let own = Vec::from_iter(write.view().await?.own);
    let letters = |text: &str| text::folded(text).replace(|c: char| !c.is_alphanumeric(), "");
    let wanted = letters(quote);
    let catalog = write.db().catalog();
    let found = catalog
        .newest(&own, &[Kind::Turn], (write.now() - time::days(7), 0)..)
        .take(RECENT_TURNS)
        .filter(|row| row.record.source == Source::User && row.trace.is_some())
        .filter(|row| letters(&row.record.text).contains(&wanted))
        .find_map(|row| Some((row.clone(), quote::find(&row.record.text, quote)?)));
    match found {
        None => Err(denied(
            "the user typed the quote in none of their recent prompts",
        )),
        Some((_, quoted)) if quoted.drops_negation => {
            Err(denied("the quote leaves out the user's negation"))
        }
        Some(found) => Ok(found),
    }
}

/// Makes an agent's draft the assistant's word, unless it is in the words of the user that it
/// quotes. Then the user's whole statement is what is kept.
pub async fn attribute(write: &Transaction<'_>, draft: &mut Draft) -> Result<()> {
    if !write.scope().agent {
        return Ok(());
    }
    draft.speaker = None;
    draft.source = Some(Source::Assistant);
    if let Some(quote) = draft
        .quote
        .as_deref()
        .filter(|quote| !quote.trim().is_empty())
    {
        let (prompt, quoted) = find_quote(write, quote).await?;
        draft.derived_from.push(prompt.record.id);
        if is_stated(&prompt, &quoted) && (draft.global || quoted.says(&draft.text)) {
            draft.text = quoted.statement;
            draft.source = Some(Source::User);
            draft.title = None;
        }
    }
    if draft.global && draft.source != Some(Source::User) {
        return Err(denied("only the user can make a record global"));
    }
    Ok(())
}

/// The text that an agent's rewording gives `record`, which becomes the assistant's unless that is
/// the user's words.
pub async fn attribute_wording(
    write: &Transaction<'_>,
    record: &mut Record,
    text: String,
    quote: Option<&str>,
) -> Result<String> {
    if !write.scope().agent || text == record.text {
        return Ok(text);
    }
    if let Some(quote) = quote.filter(|_| record.is_users()) {
        let (prompt, quoted) = find_quote(write, quote).await?;
        if is_stated(&prompt, &quoted) && quoted.says(&text) {
            return Ok(quoted.statement);
        }
    }
    disown(write, record)?;
    Ok(text)
}

/// Makes `record` the assistant's word, since an agent has put words of its own in it.
pub fn disown(write: &Transaction<'_>, record: &mut Record) -> Result<()> {
    let is_global = write
        .get(record.id)
        .is_some_and(|row| write.projects().get(row.project).is_none());
    if is_global && record.is_users() {
        return Err(denied("a global record holds the user's own words"));
    }
    record.source = Source::Assistant;
    record.speaker = None;
    record.confirmed_at = None;
    record.edited_at = None;
    Ok(())
}

/// Refuses an agent's change to the user's record, unless the user's quoted prompt is about it.
pub async fn may_change(write: &Transaction<'_>, row: &Row, quote: Option<&str>) -> Result<()> {
    let record = &row.record;
    if !write.scope().agent || !record.is_users() {
        return Ok(());
    }
    let why = format!("#{} is the user's record", record.id);
    let (prompt, quoted) = find_quote(write, quote.ok_or_else(|| denied(&why))?).await?;
    let is_about_it =
        quote::asks_to_change(&prompt.record.text, &quoted, record.id, &record.content());
    // Neither the prompt that made a record nor an earlier one is a request to change it.
    let made_it = record.derived_from.contains(&prompt.record.id) || prompt.record.id == record.id;
    if is_about_it && !made_it && supersession::came_before(record, &prompt.record, write.now()) {
        Ok(())
    } else {
        Err(denied(&format!(
            "{why}, and the quoted prompt does not ask to change it"
        )))
    }
}
