//! Listing sessions, and reading one.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::exchanges::ExchangeReader;
use crate::base::{ErrorKind, Result, time};
use crate::db::{Catalog, Db, SessionRows, View};
use crate::model::{Row, Scope, Session, SessionInfo, SessionListing};
use crate::policy::exchange::CONCLUSION_BYTES;
use crate::policy::exchange::conclusion::Reader;
use crate::policy::exchange::session::History;

const DEFAULT_SESSIONS: usize = 20;

pub async fn list(db: &Db, scope: &Scope, listing: SessionListing) -> Result<Vec<SessionInfo>> {
    let view = db.view(scope).await?;
    let now = time::now();
    let catalog = db.catalog();
    let is_visible = |row: &Row| view.sees(row) && row.record.is_current(now);
    let reader = ExchangeReader::new(&catalog, is_visible);
    let ended_at = |rows: &SessionRows| rows.last_key_value().map(|(&key, _)| key);
    let is_on_branch = |row: &Arc<Row>| row.record.branch() == listing.branch.as_deref();
    let sessions = all_sessions(&catalog, &view)
        .map(|(_, rows)| rows)
        .sorted_by_key(|rows| Reverse(ended_at(rows)))
        .take_while(|rows| ended_at(rows).map(|(time, _)| time) >= listing.since)
        .filter(|rows| rows.values().any(|row| is_visible(row)))
        .filter(|rows| listing.branch.is_none() || rows.values().any(is_on_branch))
        .skip(listing.offset)
        .take(listing.limit.unwrap_or(DEFAULT_SESSIONS))
        .filter_map(|rows| reader.history(rows))
        .map(|history| describe(&catalog, &history))
        .collect();
    Ok(sessions)
}

/// `wanted` is a session's id or the start of it, or `#` and the id of one of its records.
pub async fn read(db: &Db, scope: &Scope, wanted: &str) -> Result<Session> {
    let view = db.view(scope).await?;
    let now = time::now();
    let catalog = db.catalog();
    let rows = find(&catalog, &view, wanted.trim())?
        .into_iter()
        .flat_map(SessionRows::values)
        .filter(|row| view.sees(row) && row.record.is_current(now));
    let Some(history) = History::new(rows.cloned().collect()) else {
        return Err(ErrorKind::NotFound
            .error(format!("there is no session {wanted:?} in this project"))
            .hint("list the sessions to see their ids"));
    };
    let exchanges = history.exchanges.iter();
    Ok(Session {
        info: describe(&catalog, &history),
        exchanges: exchanges
            .map(|exchange| exchange.info(&Reader::default(), CONCLUSION_BYTES))
            .collect(),
        records: history
            .rows()
            .iter()
            .map(|row| catalog.record(row))
            .collect(),
    })
}

fn find<'a>(catalog: &'a Catalog, view: &'a View, wanted: &str) -> Result<Option<&'a SessionRows>> {
    if let Some((_, rows)) = all_sessions(catalog, view).find(|(id, _)| *id == wanted) {
        return Ok(Some(rows));
    }
    if let Some(Ok(id)) = wanted.strip_prefix('#').map(str::parse) {
        let row = view.require(id, catalog.rows.get(&id).cloned())?;
        return Ok(catalog.session_of(&row));
    }
    all_sessions(catalog, view)
        .filter(|(id, _)| id.starts_with(wanted))
        .map(|(_, rows)| rows)
        .at_most_one()
        .map_err(|_| {
            ErrorKind::Invalid
                .error(format!("the ids of several sessions start with {wanted:?}"))
                .hint("give more of the id")
        })
}

fn all_sessions<'a>(
    catalog: &'a Catalog,
    view: &'a View,
) -> impl Iterator<Item = (&'a String, &'a SessionRows)> {
    catalog
        .loaded_projects(&view.projects)
        .flat_map(|loaded| &loaded.sessions)
}

fn describe(catalog: &Catalog, history: &History) -> SessionInfo {
    let project = catalog.projects.get(history.last_row().project);
    SessionInfo {
        project: project.map(|project| project.name.clone()),
        ..history.info()
    }
}
