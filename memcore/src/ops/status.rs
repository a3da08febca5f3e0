//! How much is stored, and whether the model and the distiller work.

use super::distil::Distillation;
use super::embedding::Embedding;
use crate::base::Result;
use crate::db::Db;
use crate::model::{Health, ProjectInfo, Scope};

pub async fn status(
    db: &Db,
    embedding: &Embedding,
    distillation: &Distillation,
    scope: &Scope,
) -> Result<Health> {
    let project = describe_own_project(db, scope).await?;
    let mut records = 0;
    let mut unembedded = 0;
    for (_, tally) in db.tallies(scope).await? {
        records += tally.records as usize;
        unembedded += tally.unembedded as usize;
    }
    let mut health = Health {
        project,
        records,
        unembedded,
        unembeddable: embedding.unembeddable_in(db, scope).await?,
        model: embedding.embedder().map(|embedder| embedder.name().into()),
        embedder: embedding.model_state(),
        distiller: distillation.health(db).await?,
        fault: db.fault(),
    };
    // A team member is not told about the server's own background work.
    if scope.member.is_some() {
        health.distiller = None;
        health.fault = None;
    }
    Ok(health)
}

async fn describe_own_project(db: &Db, scope: &Scope) -> Result<Option<ProjectInfo>> {
    let only_own = Scope {
        all: false,
        ..scope.clone()
    };
    match db.projects(&only_own).await {
        Ok(mut projects) => Ok(projects.pop()),
        // A member who asks about all projects need not name one of the token's.
        Err(_) if scope.all => Ok(None),
        Err(error) => Err(error),
    }
}
