//! What an agent may do in the user's name: only what it can quote the user for.

use std::sync::Arc;

use crate::base::{Error, ErrorKind, Result, text, time};
use crate::db::Transaction;
use crate::model::{Draft, Kind, Record, Row, Source};
use crate::policy::capture::rules::is_explicitly_standing;
use crate::policy::quote::Quoted;
use crate::policy::{quote, supersession};

/// How many of the latest turns a quote is looked for in.
const MAX_RECENT_TURNS: usize = 400;
/// How old a prompt may be and still be quoted.
const MAX_PROMPT_DAYS: i64 = 7;

/// A quote that was found in what the user typed.
struct Evidence {
    prompt: Arc<Row>,
    quoted: Quoted,
}

impl Evidence {
    /// Whether the user states what is quoted, rather than asks it or has a script order it for one
    /// run.
    fn is_statement(&self) -> bool {
        if self.quoted.is_question {
            return false;
        }
        let is_scripted = self
            .prompt
            .trace
            .as_ref()
            .is_some_and(|trace| trace.scripted);
        !is_scripted || is_explicitly_standing(&self.quoted.statement.to_lowercase())
    }
}

fn denied(why: &str) -> Error {
    ErrorKind::Denied.error(why).hint(
        "pass the user's whole sentence as `quote`, or ask the user to do it in their own terminal",
    )
}

fn letters_and_digits(text: &str) -> String {
    text::folded(text).replace(|c: char| !c.is_alphanumeric(), "")
}

/// Finds `quote` in the latest recent prompt that has it. Refuses a quote that is in none, or that
/// leaves out a negation.
async fn find_quote(tx: &Transaction<'_>, quote: &str) -> Result<Evidence> {
    let own_project = tx.view().await?.own;
    let wanted = letters_and_digits(quote);
    let since = tx.now() - time::days(MAX_PROMPT_DAYS);
    let catalog = tx.db().catalog();
    let turns = catalog.newest(own_project.as_slice(), &[Kind::Turn], (since, 0)..);
    for turn in turns.take(MAX_RECENT_TURNS) {
        if !turn.is_captured_prompt() || !letters_and_digits(&turn.record.text).contains(&wanted) {
            continue;
        }
        let Some(quoted) = quote::find(&turn.record.text, quote) else {
            continue;
        };
        if quoted.drops_negation {
            return Err(denied("the quote leaves out the user's negation"));
        }
        let prompt = turn.clone();
        return Ok(Evidence { prompt, quoted });
    }
    Err(denied(
        "the user typed the quote in none of their recent prompts",
    ))
}

/// Makes an agent's draft the assistant's word, unless it is in the words of the user that it
/// quotes. Then the user's whole statement is what is kept.
pub async fn attribute(tx: &Transaction<'_>, draft: &mut Draft) -> Result<()> {
    if !tx.scope().agent {
        return Ok(());
    }
    draft.speaker = None;
    draft.source = Some(Source::Assistant);
    if let Some(quote) = &draft.quote
        && !quote.trim().is_empty()
    {
        let evidence = find_quote(tx, quote).await?;
        draft.derived_from.push(evidence.prompt.record.id);
        if evidence.is_statement() && (draft.global || evidence.quoted.says(&draft.text)) {
            draft.text = evidence.quoted.statement;
            draft.source = Some(Source::User);
            draft.title = None;
        }
    }
    if draft.global && draft.source != Some(Source::User) {
        return Err(denied("only the user can make a record global"));
    }
    Ok(())
}

/// Returns the text that `record` gets when the caller rewords it to `text`. An agent's rewording
/// makes the record the assistant's, unless it is in the words of the user that it quotes.
pub async fn attribute_wording(
    tx: &Transaction<'_>,
    record: &mut Record,
    text: String,
    quote: Option<&str>,
) -> Result<String> {
    if !tx.scope().agent || text == record.text {
        return Ok(text);
    }
    if let Some(quote) = quote
        && record.is_users()
    {
        let evidence = find_quote(tx, quote).await?;
        if evidence.is_statement() && evidence.quoted.says(&text) {
            return Ok(evidence.quoted.statement);
        }
    }
    attribute_to_assistant(tx, record)?;
    Ok(text)
}

/// Makes `record` the assistant's word, since an agent has put words of its own in it.
pub fn attribute_to_assistant(tx: &Transaction<'_>, record: &mut Record) -> Result<()> {
    let is_global = tx
        .get(record.id)
        .is_some_and(|row| tx.is_global(row.project));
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
pub async fn check_may_change(tx: &Transaction<'_>, row: &Row, quote: Option<&str>) -> Result<()> {
    let record = &row.record;
    if !tx.scope().agent || !record.is_users() {
        return Ok(());
    }
    let why = format!("#{} is the user's record", record.id);
    let Some(quote) = quote else {
        return Err(denied(&why));
    };
    let Evidence { prompt, quoted } = find_quote(tx, quote).await?;
    let prompt = &prompt.record;
    let is_about_record =
        quote::asks_to_change(&prompt.text, &quoted, record.id, &record.content());
    // Neither the prompt that made a record nor an earlier one is a request to change it.
    let made_record = prompt.id == record.id || record.derived_from.contains(&prompt.id);
    let is_later = supersession::came_before(record, prompt, tx.now());
    if is_about_record && is_later && !made_record {
        return Ok(());
    }
    Err(denied(&format!(
        "{why}, and the quoted prompt does not ask to change it"
    )))
}
