//! Putting exchanges and sessions together from the catalog's rows.

use std::sync::Arc;

use crate::db::{Catalog, SessionRows, time_key};
use crate::model::{Role, Row};
use crate::policy::exchange::session::History;
use crate::policy::exchange::{Exchange, exchanges};

/// How many rows on each side of a row are read for its exchange.
const WINDOW_ROWS: usize = 48;
/// How many rows after an exchange are searched for a session that corrects it.
const LATER_ROWS: usize = 200;
/// How many such corrections are followed, one after the other.
const MAX_LATER_CORRECTIONS: usize = 3;
/// Of a very long session, only this many of the first and of the last rows are read.
const FIRST_ROWS: usize = 50;
const LAST_ROWS: usize = 1000;

/// Reads exchanges, from the rows that the caller may see.
pub struct ExchangeReader<'a, F> {
    catalog: &'a Catalog,
    is_visible: F,
}

impl<'a, F: Fn(&Row) -> bool> ExchangeReader<'a, F> {
    pub fn new(catalog: &'a Catalog, is_visible: F) -> Self {
        Self {
            catalog,
            is_visible,
        }
    }

    /// The exchange that `row` is part of, with the corrections that later sessions made to it.
    pub fn exchange_of(&self, row: &Row) -> Option<Exchange> {
        let mut exchange = self.within_session(row)?;
        for _ in 0..MAX_LATER_CORRECTIONS {
            match self.later_correction(&exchange) {
                Some(later) => exchange.append_correction(later),
                None => break,
            }
        }
        Some(exchange)
    }

    fn within_session(&self, row: &Row) -> Option<Exchange> {
        row.role()?;
        let session = self.catalog.session_of(row)?;
        let before = session.range(..time_key(row)).rev().take(WINDOW_ROWS);
        let start = before.last().map_or(time_key(row), |(&key, _)| key);
        let window = session
            .range(start..)
            .map(|(_, row)| row)
            .take(2 * WINDOW_ROWS)
            .filter(|row| (self.is_visible)(row));
        exchanges(window)
            .into_iter()
            .find(|exchange| exchange.contains(row.record.id))
    }

    /// The exchange that opens a later session by saying that this one's cure did not help.
    fn later_correction(&self, exchange: &Exchange) -> Option<Exchange> {
        let last = exchange.last_row();
        let projects = [last.project];
        let correction = self
            .catalog
            .oldest(&projects, time_key(last))
            .take(LATER_ROWS)
            .filter(|row| row.role() == Some(Role::Prompt) && (self.is_visible)(row))
            .filter(|row| row.record.session != last.record.session && self.opens_its_session(row))
            .find(|row| exchange.is_corrected_by(row))?;
        self.within_session(correction)
    }

    fn opens_its_session(&self, row: &Row) -> bool {
        let first = self
            .catalog
            .session_of(row)
            .and_then(SessionRows::first_key_value);
        first.is_some_and(|(_, first)| first.record.id == row.record.id)
    }

    /// The reply to a prompt of a conversation that was not captured: the next row, if that is one.
    pub fn reply_to(&self, prompt: &Row) -> Option<&'a Arc<Row>> {
        let (_, next) = self
            .catalog
            .session_of(prompt)?
            .range(time_key(prompt)..)
            .nth(1)?;
        (next.role() == Some(Role::Answer) && (self.is_visible)(next)).then_some(next)
    }

    /// The history of a session. `None` if none of it is visible.
    pub fn history(&self, session: &SessionRows) -> Option<History> {
        let skipped = session.len().saturating_sub(FIRST_ROWS + LAST_ROWS);
        let first = session.values().take(FIRST_ROWS);
        let last_count = session.len().saturating_sub(FIRST_ROWS + skipped);
        let mut last: Vec<_> = session.values().rev().take(last_count).collect();
        last.reverse();
        let rows = first.chain(last).filter(|row| (self.is_visible)(row));
        History::new(rows.cloned().collect())
    }
}
