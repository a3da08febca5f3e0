//! Reading: get, list, timeline and export.

use std::sync::Arc;

use jiff::Timestamp;

use crate::base::{Result, time};
use crate::db::{Catalog, Db, time_key};
use crate::model::{Export, Filter, Id, Listing, ProjectId, Record, Row, Scope, Timeline};

/// How many records a timeline shows on each side, unless it is told.
const DEFAULT_NEIGHBOURS: usize = 5;
/// How many records a timeline looks through on each side for more of a session.
const MAX_TIMELINE_SCAN: usize = 5000;

pub async fn get(db: &Db, scope: &Scope, ids: &[Id]) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let catalog = db.catalog();
    let mut records = Vec::new();
    for &id in ids {
        let row = view.require(id, catalog.rows.get(&id).cloned())?;
        records.push(catalog.record(&row));
    }
    Ok(records)
}

pub async fn list(db: &Db, scope: &Scope, listing: Listing) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let now = time::now();
    let catalog = db.catalog();
    let records = candidates(&catalog, &view.projects, &listing.filter)
        .filter(|row| listing.filter.matches(&row.record, now) && view.sees(row))
        .skip(listing.offset)
        .take(listing.limit.unwrap_or(usize::MAX))
        .map(|row| catalog.record(row))
        .collect();
    Ok(records)
}

/// The rows that may match `filter`: those with its key if it names one, or else those of its
/// kinds, newest first.
fn candidates<'a>(
    catalog: &'a Catalog,
    projects: &'a [ProjectId],
    filter: &'a Filter,
) -> Box<dyn Iterator<Item = &'a Arc<Row>> + 'a> {
    if let Some(key) = &filter.key {
        let ids = catalog
            .loaded_projects(projects)
            .filter_map(move |loaded| loaded.keys.get(key));
        return Box::new(ids.filter_map(|id| catalog.rows.get(id)));
    }
    let until = filter.until.unwrap_or(Timestamp::MAX);
    Box::new(catalog.newest(projects, &filter.kinds, ..(until, 0)))
}

/// A record with its neighbours in time, oldest first. If it is from a session, so are they.
pub async fn timeline(db: &Db, scope: &Scope, request: Timeline) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let catalog = db.catalog();
    let middle = view.require(request.id, catalog.rows.get(&request.id).cloned())?;
    let projects = [middle.project];
    let session = &middle.record.session;
    let belongs =
        |row: &&Arc<Row>| view.sees(row) && (session.is_none() || row.record.session == *session);
    let before = request.before.unwrap_or(DEFAULT_NEIGHBOURS);
    let after = request.after.unwrap_or(DEFAULT_NEIGHBOURS);

    let earlier = catalog
        .newest(&projects, &[], ..time_key(&middle))
        .take(MAX_TIMELINE_SCAN)
        .filter(belongs)
        .take(before);
    let middle_and_later = catalog
        .oldest(&projects, time_key(&middle))
        .take(MAX_TIMELINE_SCAN)
        .filter(belongs)
        .take(after.saturating_add(1));
    let mut rows: Vec<_> = earlier.collect();
    rows.reverse();
    rows.extend(middle_and_later);
    Ok(rows.into_iter().map(|row| catalog.record(row)).collect())
}

/// One page of the scope's records, in the order of their ids.
pub async fn export(db: &Db, scope: &Scope, request: Export) -> Result<Vec<Record>> {
    let view = db.view(scope).await?.without_inherited();
    let catalog = db.catalog();
    let records = catalog
        .rows
        .range(request.after.saturating_add(1)..)
        .map(|(_, row)| row)
        .filter(|row| view.sees(row))
        .take(request.limit.unwrap_or(usize::MAX))
        .map(|row| catalog.record(row))
        .collect();
    Ok(records)
}
