//! Topics: saved queries and filters, which belong to a project.

use super::projects;
use crate::base::{Error, ErrorKind, Result, limits, text};
use crate::db::{Db, Transaction};
use crate::model::{ProjectId, Scope, Topic, TopicChange, keys};
use crate::privacy::{self, Removed, Unclosed};

/// How the keys of a project's topics start.
pub fn key_prefix(project: ProjectId) -> String {
    keys::of(keys::TOPIC, format!("{project}:"))
}

fn key_of(project: ProjectId, name: &str) -> String {
    key_prefix(project) + &text::digest(&[&name.to_lowercase()])
}

fn no_such_topic(name: &str) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no topic {name:?}"))
        .hint("see `memcore topic list`")
}

/// The topics of the scope's own project.
pub async fn topics(db: &Db, scope: &Scope) -> Result<Vec<Topic>> {
    match db.own_project(scope).await? {
        Some(project) => db.state_values(&key_prefix(project)).await,
        None => Ok(Vec::new()),
    }
}

/// The topic of this name, in any letter case.
pub async fn find(db: &Db, scope: &Scope, name: &str) -> Result<Topic> {
    topics(db, scope)
        .await?
        .into_iter()
        .find(|topic| text::eq_ignore_case(&topic.name, name))
        .ok_or_else(|| no_such_topic(name))
}

pub async fn change_topic(tx: &mut Transaction<'_>, change: TopicChange) -> Result<()> {
    let project = projects::resolve_own(tx).await?;
    match change {
        TopicChange::Save(topic) => save(tx, project, *topic),
        TopicChange::Remove(name) => remove(tx, project, &name).await,
    }
}

fn save(tx: &mut Transaction, project: ProjectId, mut topic: Topic) -> Result<()> {
    if topic.name.trim().is_empty() {
        return Err(ErrorKind::Invalid.error("a topic needs a name"));
    }
    let bytes = serde_json::to_vec(&topic)?.len();
    limits::check("bytes in a topic", bytes, limits::MAX_LABEL_BYTES)?;
    privacy::clean(&mut topic.query, Unclosed::IsText, &mut Removed::new());
    tx.set(key_of(project, &topic.name), &topic)
}

async fn remove(tx: &mut Transaction<'_>, project: ProjectId, name: &str) -> Result<()> {
    let key = key_of(project, name);
    if tx.state::<Topic>(&key).await?.is_none() {
        return Err(no_such_topic(name));
    }
    tx.unset(key);
    Ok(())
}

/// Takes a project's topics from it, and gives `successor` those whose names it does not have.
pub async fn move_topics(
    tx: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    for (name_hash, topic) in tx.db().states::<Topic>(&key_prefix(project)).await? {
        tx.unset(key_prefix(project) + &name_hash);
        let Some(successor) = successor else {
            continue;
        };
        let key = key_prefix(successor) + &name_hash;
        if tx.state::<Topic>(&key).await?.is_none() {
            tx.set(key, &topic)?;
        }
    }
    Ok(())
}
