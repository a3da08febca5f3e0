//! Finding the records that a person should look at.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::embedding::Embedding;
use super::habits;
use crate::base::{Result, time};
use crate::db::Db;
use crate::embed::Scale;
use crate::git::Folder;
use crate::model::{Concern, GLOBAL, Id, Kind, ProjectId, Row, Scope};
use crate::policy::review::Review;
use crate::retrieve::UnitVector;

const REVIEWED_KINDS: [Kind; 3] = [Kind::Rule, Kind::Decision, Kind::Note];
/// How many of the newest records of those kinds are looked at.
const MAX_REVIEWED: usize = 1500;

pub async fn review(db: &Db, embedding: &Embedding, scope: &Scope) -> Result<Vec<Concern>> {
    let view = db.view(scope).await?.without_inherited();
    let now = time::now();
    let dimensions = db.dimensions().await?;
    let rows: Vec<_> = db
        .catalog()
        .newest(&view.projects, &REVIEWED_KINDS, ..)
        .filter(|row| row.record.is_current(now) && view.sees(row))
        .take(MAX_REVIEWED)
        .cloned()
        .collect();
    let recurring = recurring(db, scope, view.own, &rows).await?;
    let folder = scope.folder().cloned();
    let scale = embedding.scale();

    let task = spawn_blocking(move || {
        let meanings = Meanings::new(&rows, dimensions, scale);
        let review = Review {
            rows: &rows,
            closeness: &|a, b| meanings.closeness(a, b),
            names_missing_file: &|row| names_missing_file(row, view.own, folder.as_ref()),
            recurs: &|row| recurring.contains(&row.record.id),
            now,
        };
        review.concerns()
    });
    let concerns = task.await?;

    let catalog = db.catalog();
    let concerns = concerns.into_iter().map(|(reason, rows)| Concern {
        reason,
        records: rows.iter().map(|row| catalog.record(row)).collect(),
    });
    Ok(concerns.collect())
}

/// The conventions among `rows` that the scope's own project shares with another, and that are not
/// global yet. A team member learns nothing of other projects.
async fn recurring(
    db: &Db,
    scope: &Scope,
    own: Option<ProjectId>,
    rows: &[Arc<Row>],
) -> Result<Vec<Id>> {
    let Some(own) = own.filter(|_| scope.member.is_none()) else {
        return Ok(Vec::new());
    };
    let mut elsewhere = habits::conventions_elsewhere(db, own).await?;
    for global in rows.iter().filter(|row| row.project == GLOBAL) {
        if let Some(name) = habits::convention_name(&global.record) {
            elsewhere.remove(&name);
        }
    }
    let recurs = |row: &&Arc<Row>| {
        habits::convention_name(&row.record).is_some_and(|name| elsewhere.contains(&name))
    };
    let own_rows = rows.iter().filter(|row| row.project == own);
    Ok(own_rows.filter(recurs).map(|row| row.record.id).collect())
}

/// The first vector of each row that has one, for comparing rows by meaning.
struct Meanings {
    directions: Vec<Option<UnitVector>>,
    scale: Scale,
}

impl Meanings {
    fn new(rows: &[Arc<Row>], dimensions: Option<usize>, scale: Scale) -> Self {
        let direction = |row: &Arc<Row>| {
            let first_vector = row.vectors.values().get(..dimensions?)?;
            Some(UnitVector::new(first_vector))
        };
        Self {
            directions: rows.iter().map(direction).collect(),
            scale,
        }
    }

    /// How close the rows at two positions are. A row without a vector is close to none.
    fn closeness(&self, a: usize, b: usize) -> f32 {
        match (&self.directions[a], &self.directions[b]) {
            (Some(a), Some(b)) => self.scale.closeness(a.cosine_with(b)),
            _ => 0.0,
        }
    }
}

/// Whether `row` names a file that is gone. That is known only for the scope's own project, and
/// only if the scope has its folder.
fn names_missing_file(row: &Row, own_project: Option<ProjectId>, folder: Option<&Folder>) -> bool {
    let Some(folder) = folder else {
        return false;
    };
    Some(row.project) == own_project && row.record.files.iter().any(|file| folder.lacks(file))
}
