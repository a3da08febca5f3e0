//! How much is stored, and whether the model and the distiller work.

use super::distil::Distillation;
use super::embedding::Embedding;
use crate::base::Result;
use crate::db::Db;
use crate::model::{Health, Scope};

pub async fn status(
    db: &Db,
    embedding: &Embedding,
    distillation: &Distillation,
    scope: &Scope,
) -> Result<Health> {
    let project = match db
        .projects(&Scope {
            all: false,
            ..scope.clone()
        })
        .await
    {
        Ok(mut own) => own.pop(),
        // A member who asks about all projects need not name one of the token's.
        Err(_) if scope.all => None,
        Err(denied) => return Err(denied),
    };
    let tallies = db.tallies(scope).await?;
    let is_local = scope.member.is_none();
    Ok(Health {
        project,
        records: tallies
            .iter()
            .map(|(_, tally)| tally.records as usize)
            .sum(),
        unembedded: tallies
            .iter()
            .map(|(_, tally)| tally.unembedded as usize)
            .sum(),
        unembeddable: embedding.unembeddable_in(db, scope).await?,
        model: embedding.embedder().map(|embedder| embedder.name().into()),
        embedder: embedding.model_state(),
        distiller: distillation.health(db).await?.filter(|_| is_local),
        fault: db.fault().filter(|_| is_local),
    })
}
