//! Reading: get, list, timeline and export.

use std::sync::Arc;

use jiff::Timestamp;

use crate::base::{Result, time};
use crate::db::{Db, time_key};
use crate::model::{Export, Id, Listing, Record, Row, Scope, Timeline};

/// How far a timeline looks for more of a session.
const TIMELINE_REACH: usize = 5000;

pub async fn get(db: &Db, scope: &Scope, ids: &[Id]) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let catalog = db.catalog();
    ids.iter()
        .map(|&id| {
            view.find(id, catalog.rows.get(&id).cloned())
                .map(|row| catalog.record(&row))
        })
        .collect()
}

pub async fn list(
    db: &Db,
    scope: &Scope,
    Listing {
        filter,
        limit,
        offset,
    }: Listing,
) -> Result<Vec<Record>> {
    let (view, now) = (db.view(scope).await?, time::now());
    let catalog = db.catalog();
    let rows: Box<dyn Iterator<Item = &Arc<Row>>> = match &filter.key {
        Some(key) => Box::new(
            catalog
                .loaded_projects(&view.projects)
                .filter_map(|loaded| catalog.rows.get(loaded.keys.get(key)?)),
        ),
        None => Box::new(catalog.newest(
            &view.projects,
            &filter.kinds,
            ..(filter.until.unwrap_or(Timestamp::MAX), 0),
        )),
    };
    let rows = rows.filter(|row| filter.matches(&row.record, now) && view.sees(row));
    Ok(rows
        .skip(offset)
        .take(limit.unwrap_or(usize::MAX))
        .map(|row| catalog.record(row))
        .collect())
}

pub async fn timeline(
    db: &Db,
    scope: &Scope,
    Timeline { id, before, after }: Timeline,
) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let catalog = db.catalog();
    let middle = view.find(id, catalog.rows.get(&id).cloned())?;
    let (project, session) = ([middle.project], &middle.record.session);
    let belongs =
        |row: &&Arc<Row>| view.sees(row) && (session.is_none() || row.record.session == *session);
    let earlier = catalog
        .newest(&project, &[], ..time_key(&middle))
        .take(TIMELINE_REACH)
        .filter(belongs);
    let later = catalog
        .oldest(&project, time_key(&middle))
        .take(TIMELINE_REACH)
        .filter(belongs);
    let mut rows: Vec<_> = earlier.take(before.unwrap_or(5)).collect();
    rows.reverse();
    rows.extend(later.take(after.unwrap_or(5).saturating_add(1)));
    Ok(rows.into_iter().map(|row| catalog.record(row)).collect())
}

pub async fn export(
    db: &Db,
    scope: &Scope,
    Export { after, limit }: Export,
) -> Result<Vec<Record>> {
    let view = db.view(scope).await?;
    let catalog = db.catalog();
    let rows = catalog
        .rows
        .range(after.saturating_add(1)..)
        .map(|(_, row)| row)
        .filter(|row| view.sees(row));
    Ok(rows
        .take(limit.unwrap_or(usize::MAX))
        .map(|row| catalog.record(row))
        .collect())
}
