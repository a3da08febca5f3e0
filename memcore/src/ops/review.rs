//! What needs a person's eye.

use std::sync::Arc;

use super::embedding::Embedding;
use crate::base::{Result, time};
use crate::db::Db;
use crate::model::{Concern, Kind, Row, Scope};
use crate::policy::review::Review;
use crate::retrieve::Unit;

/// How many of the newest rules, decisions and notes are looked at.
const REACH: usize = 1500;

pub async fn review(db: &Db, embedding: &Embedding, scope: &Scope) -> Result<Vec<Concern>> {
    let view = db.view(scope).await?;
    let now = time::now();
    let dimensions = db.dimensions().await?;
    let rows: Vec<_> = db
        .catalog()
        .newest(
            &view.projects,
            &[Kind::Rule, Kind::Decision, Kind::Note],
            ..,
        )
        .filter(|row| row.record.is_current(now) && view.sees(row))
        .take(REACH)
        .cloned()
        .collect();
    let folder = scope.folder().cloned();
    let scale = embedding
        .embedder()
        .map(|embedder| embedder.scale())
        .unwrap_or_default();
    let find = move || {
        let direction = |row: &Arc<Row>| row.vectors.values().get(..dimensions?).map(Unit::new);
        let directions: Vec<_> = rows.iter().map(direction).collect();
        let closeness = |a: usize, b: usize| match (&directions[a], &directions[b]) {
            (Some(a), Some(b)) => scale.closeness(a.with(b)),
            _ => 0.0,
        };
        let names_missing_file = |row: &Row| {
            let folder = folder.as_ref().filter(|_| Some(row.project) == view.own);
            folder.is_some_and(|folder| row.record.files.iter().any(|file| folder.lacks(file)))
        };
        Review {
            rows: &rows,
            closeness: &closeness,
            names_missing_file: &names_missing_file,
            now,
        }
        .concerns()
    };
    let found = tokio::task::spawn_blocking(find).await?;
    let catalog = db.catalog();
    let mut concerns = Vec::new();
    for (reason, rows) in found {
        concerns.push(Concern {
            reason,
            records: rows.iter().map(|row| catalog.record(row)).collect(),
        });
    }
    Ok(concerns)
}
