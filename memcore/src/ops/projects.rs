//! Finding or making the project to write to, and changing whole projects.

use super::{clones, topics};
use crate::base::{Error, ErrorKind, Result, limits};
use crate::db::{Transaction, tombstones};
use crate::model::{Link, Project, ProjectChange, ProjectId, ProjectRef, Remote, Row, keys};

/// The loaded project to write to, which is made if it is new.
pub async fn resolve(write: &mut Transaction<'_>, wanted: &ProjectRef) -> Result<ProjectId> {
    let id = match (write.find_project(wanted).await?, wanted) {
        (Some(id), _) => id,
        (None, ProjectRef::Name(name)) => {
            check_name(name)?;
            write
                .create(Project {
                    name: name.clone(),
                    ..Project::default()
                })
                .await?
        }
        (None, ProjectRef::Folder(folder)) => {
            write
                .create(Project {
                    name: write.projects().free_name(folder),
                    ..Project::default()
                })
                .await?
        }
    };
    write.db().load(&[id]).await?;
    match wanted {
        ProjectRef::Folder(folder) => clones::follow_folder(write, id, folder).await,
        ProjectRef::Name(_) => Ok(id),
    }
}

pub async fn merge(write: &mut Transaction<'_>, from: Project, into: ProjectId) -> Result<()> {
    write.db().load(&[from.id, into]).await?;
    for row in write.stored(&[from.id]) {
        let mut row = Row {
            project: into,
            ..Row::clone(&row)
        };
        // Both records stay, so the newcomer gives up a key that is taken.
        if let Some(key) = row
            .record
            .key
            .take_if(|key| write.by_key(into, key).is_some())
        {
            row.record.metadata.insert("former_key".into(), key.into());
        }
        write.put(row);
    }
    let mut project = write.projects().get(into).cloned().unwrap_or_default();
    project.remotes.extend(from.remotes);
    project.anchors.extend(from.anchors);
    project.clones.extend(from.clones);
    project.root_commit = project.root_commit.or(from.root_commit);
    remove_project_state(write, from.id, Some(into)).await?;
    write.put_project(project)
}

/// Removes a project. Its topics and its link to a team server go to its heir, or else with it.
async fn remove_project_state(
    write: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    write.remove_project(project);
    topics::move_topics(write, project, successor).await?;
    move_link(write, project, successor).await
}

pub async fn change_project(write: &mut Transaction<'_>, change: ProjectChange) -> Result<()> {
    if write.scope().agent || write.scope().member.is_some() {
        return Err(ErrorKind::Denied
            .error("only the store's own user can change a project")
            .hint("run it in a terminal of your own"));
    }
    let own = write.find_project(&write.scope().project).await?;
    let (registry, all) = (write.projects().clone(), write.scope().all);
    let existing = |name: &str| {
        let project = registry
            .named(name)
            .filter(|project| all || Some(project.id) == own)
            .cloned();
        project.ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("there is no project {name:?}"))
                .hint("see `memcore project list`")
        })
    };
    match change {
        ProjectChange::Rename { name, to } => {
            check_name(&to)?;
            if registry.named(&to).is_some() {
                return Err(taken(&to));
            }
            write.put_project(Project {
                name: to,
                ..existing(&name)?
            })
        }
        ProjectChange::Merge { name, into } if name == into => {
            Err(ErrorKind::Invalid.error("a project cannot be merged into itself"))
        }
        ProjectChange::Merge { name, into } => {
            merge(write, existing(&name)?, existing(&into)?.id).await
        }
        ProjectChange::Forget { name } => {
            let project = existing(&name)?;
            write.db().load(&[project.id]).await?;
            // Its wordings get no tombstones, so a team's members keep their copies.
            for row in write.stored(&[project.id]) {
                write.add_tombstone(&tombstones::of_record(&row.record))?;
                write.add_event_tombstone(&row)?;
                write.erase(row.record.id);
            }
            write.add_tombstone(&tombstones::of_project(&project))?;
            write.scrub();
            remove_project_state(write, project.id, None).await
        }
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(ErrorKind::Invalid.error(format!("{name:?} cannot be a project's name")));
    }
    limits::check("bytes in a project's name", name.len(), limits::LABEL)
}

fn taken(name: &str) -> Error {
    ErrorKind::Invalid
        .error(format!("there is already a project {name:?}"))
        .hint("`memcore project merge` joins two projects")
}

/// Takes a project's link from it, and gives it to `successor` unless that has one.
pub async fn move_link(
    write: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    let own = keys::of(keys::REMOTE, project);
    let Some(link) = write.state::<Link>(&own).await? else {
        return Ok(());
    };
    write.unset(own);
    match successor.map(|successor| keys::of(keys::REMOTE, successor)) {
        // What the heir already had was never meant for the team.
        Some(key) if write.state::<Link>(&key).await?.is_none() => write.set(
            key,
            &Link {
                since: write.now(),
                remote: Remote {
                    existing: false,
                    ..link.remote
                },
                ..link
            },
        ),
        _ => Ok(()),
    }
}
