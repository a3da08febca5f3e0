//! What an agent may do in the user's name: only what it can quote the user for.

use std::sync::Arc;

use super::Transaction;
use crate::store::Row;
use crate::{Draft, Error, ErrorKind, Kind, Result, Source, text, time};

/// The least that a quote must hold, in bytes of letters and digits.
const SHORTEST_QUOTE: usize = 6;
/// How many of the latest turns a quote is looked for in.
const RECENT_TURNS: usize = 400;

fn denied(why: &str) -> Error {
    ErrorKind::Denied
        .error(why)
        .hint("pass the user's exact words as `quote`, or ask the user to do it in their own terminal")
}

/// Whether the user's `words` say what `claim` does: most of its terms, and its sense of yes or no.
pub fn backs(words: &str, claim: &str) -> bool {
    let (said, claimed) = (text::terms(words), text::terms(claim));
    let shared = claimed.iter().filter(|term| said.contains(term)).count();
    shared * 5 >= claimed.len() * 3
        && (crate::capture::negates(words) == crate::capture::negates(claim) || words.contains(claim))
}

impl Transaction<'_> {
    /// The captured prompt of the last week that holds `quote`.
    async fn prompt_with(&self, quote: &str) -> Result<Arc<Row>> {
        let (quote, own) = (text::folded(quote), Vec::from_iter(self.view().await?.own));
        let catalog = self.core.catalog.read();
        let mut turns = catalog.newest(&own, &[Kind::Turn], (self.now - time::days(7), 0)..).take(RECENT_TURNS);
        let said = |row: &&Arc<Row>| {
            row.record.source == Source::User && row.trace.is_some() && text::folded(&row.record.text).contains(&quote)
        };
        let found = turns.find(said).filter(|_| quote.len() >= SHORTEST_QUOTE);
        found.cloned().ok_or_else(|| denied("the quote is in none of the user's recent prompts"))
    }

    /// Makes an agent's draft the assistant's word, or the user's if its quote backs it.
    pub async fn attribute(&self, draft: &mut Draft) -> Result<()> {
        if !self.scope.agent {
            return Ok(());
        }
        draft.speaker = None;
        let Some(quote) = draft.quote.as_deref().filter(|quote| !quote.trim().is_empty()) else {
            draft.source = Some(Source::Assistant);
            return if draft.global { Err(denied("only the user can make a record global")) } else { Ok(()) };
        };
        let prompt = self.prompt_with(quote).await?;
        if !backs(quote, &draft.text) {
            // The agent's wording may say anything, so the user's own words are kept instead.
            draft.text = quote.trim().into();
        }
        (draft.source, draft.title) = (Some(Source::User), None);
        draft.derived_from.push(prompt.record.id);
        Ok(())
    }

    /// Refuses an agent's change to the user's record, unless the user's quoted prompt is about it.
    pub async fn may_change(&self, row: &Row, quote: Option<&str>) -> Result<()> {
        let record = &row.record;
        if !self.scope.agent || record.source != Source::User && record.confirmed_at.is_none() {
            return Ok(());
        }
        let why = format!("#{} is the user's record", record.id);
        let prompt = self.prompt_with(quote.ok_or_else(|| denied(&why))?).await?;
        let (said, id) = (text::terms(&prompt.record.text), record.id.to_string());
        let about_it = text::terms(&format!("{id} {}", record.content())).iter().any(|term| said.contains(term));
        // The prompt that made a record is no request to change it.
        let made_it = record.derived_from.contains(&prompt.record.id) || prompt.record.id == record.id;
        if about_it && !made_it {
            Ok(())
        } else {
            Err(denied(&format!("{why}, and the quoted prompt does not ask to change it")))
        }
    }
}
