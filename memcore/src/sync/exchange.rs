//! The part of one project's sync that talks to the server. It writes nothing to the local store.

use super::link::{Rows, ServerRecords};
use super::pull::Pull;
use super::push::Push;
use crate::api::Memory;
use crate::base::Result;
use crate::db::Db;
use crate::model::{Filter, Kind, Link, ProjectId, ProjectInfo, Scope};

/// Pushes the scope's project, and fetches the server's. Returns `None` if neither side has
/// anything new. `link` keeps what was pushed even if this fails midway.
pub async fn exchange(
    db: &Db,
    scope: &Scope,
    project: ProjectId,
    link: &mut Link,
    server: &dyn Memory,
) -> Result<Option<Pull>> {
    let our_revision = revision_of(db.projects(scope).await?);
    // This comes first so that a revoked token is an error, and not a refusal of each record.
    let their_revision = revision_of(server.projects().await?);
    let (our_last_revision, their_last_revision) = &link.revisions;
    let server_has_changed = their_revision != *their_last_revision;
    if !server_has_changed && our_revision == *our_last_revision {
        return Ok(None);
    }
    let rows = load_rows(db, project).await?;
    if !server_has_changed && !link.has_changes_to_push(&rows) {
        link.revisions = (our_revision, their_revision);
        return Ok(None);
    }

    let mut listed = list_records(server, link).await?;
    let mut push = Push {
        db,
        project,
        link,
        server,
        rows: &rows,
    };
    let erased = push.run(&listed).await?;
    let their_revision_after_push = revision_of(server.projects().await?);
    if their_revision_after_push != their_revision {
        listed = list_records(server, push.link).await?;
        push.send_replacements(&listed).await;
    }
    link.revisions = (our_revision, their_revision_after_push);
    Ok(Some(Pull { listed, erased }))
}

async fn load_rows(db: &Db, project: ProjectId) -> Result<Rows> {
    let projects = [project];
    db.load(&projects).await?;
    let catalog = db.catalog();
    let rows = catalog.newest(&projects, &[], ..);
    Ok(rows.map(|row| (row.record.id, row.clone())).collect())
}

async fn list_records(server: &dyn Memory, link: &Link) -> Result<ServerRecords> {
    let kinds = Kind::ALL.iter().copied();
    let filter = Filter {
        kinds: kinds.filter(|&kind| link.lists_kind(kind)).collect(),
        ..Filter::everything()
    };
    let records = server.list(filter.into()).await?;
    Ok(ServerRecords::new(records))
}

/// The revision of the one project that a scope lists, which changes whenever one of its records
/// does. It is empty if the project does not exist.
fn revision_of(mut projects: Vec<ProjectInfo>) -> String {
    projects
        .pop()
        .map(|project| project.revision)
        .unwrap_or_default()
}
