//! Saved filters, and packing what they or a question find into a budget.

use super::embedding::Embedding;
use super::{projects, search};
use crate::base::{ErrorKind, Result, limits, time};
use crate::db::{Db, Transaction};
use crate::model::{Block, Pack, ProjectId, Query, Scope, Topic, TopicChange, keys};
use crate::policy::context::block::{BlockWriter, Section};
use crate::privacy;

const DEFAULT_BUDGET: usize = 3000;
const MOST_BYTES: usize = 80_000;
const MOST_RECORDS: usize = 200;

fn prefix(project: ProjectId) -> String {
    keys::of(keys::TOPIC, format!("{project}:"))
}

fn unknown(name: &str) -> crate::base::Error {
    ErrorKind::NotFound
        .error(format!("there is no topic {name:?}"))
        .hint("see `memcore topic list`")
}

pub async fn topics(db: &Db, scope: &Scope) -> Result<Vec<Topic>> {
    let Some(project) = db.own_project(scope).await? else {
        return Ok(Vec::new());
    };
    Ok(db
        .states(&prefix(project))
        .await?
        .into_iter()
        .map(|(_, topic)| topic)
        .collect())
}

pub async fn change_topic(write: &mut Transaction<'_>, change: TopicChange) -> Result<()> {
    let project = projects::resolve(write, &write.scope().project).await?;
    let key = |name: &str| prefix(project) + &crate::base::text::digest(&[&name.to_lowercase()]);
    match change {
        TopicChange::Save(topic) if topic.name.trim().is_empty() => {
            Err(ErrorKind::Invalid.error("a topic needs a name"))
        }
        TopicChange::Save(mut topic) => {
            limits::check(
                "bytes in a topic",
                serde_json::to_vec(&topic)?.len(),
                limits::LABEL,
            )?;
            privacy::clean(
                &mut topic.query,
                privacy::Unclosed::IsText,
                &mut Default::default(),
            );
            write.set(key(&topic.name), &topic)
        }
        TopicChange::Remove(name) => {
            write
                .state::<Topic>(&key(&name))
                .await?
                .ok_or_else(|| unknown(&name))?;
            write.unset(key(&name));
            Ok(())
        }
    }
}

/// Takes a project's topics from it, and gives `successor` those whose names it does not have.
pub async fn move_topics(
    write: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    for (name, topic) in write.db().states::<Topic>(&prefix(project)).await? {
        write.unset(prefix(project) + &name);
        if let Some(key) = successor.map(|successor| prefix(successor) + &name)
            && write.state::<Topic>(&key).await?.is_none()
        {
            write.set(key, &topic)?;
        }
    }
    Ok(())
}

pub async fn pack(
    db: &Db,
    embedding: &Embedding,
    scope: &Scope,
    Pack {
        topic,
        question,
        budget,
    }: Pack,
) -> Result<Block> {
    let (view, now) = (db.view(scope).await?, time::now());
    let Topic { query, filter, .. } = match topic {
        Some(name) => topics(db, scope)
            .await?
            .into_iter()
            .find(|topic| crate::base::text::same_letters(&topic.name, &name))
            .ok_or_else(|| unknown(&name))?,
        None => Topic::default(),
    };
    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let mut writer =
        BlockWriter::of_size(budget.unwrap_or(DEFAULT_BUDGET), MOST_BYTES, now, &is_gone);
    let text = if question.trim().is_empty() {
        query
    } else {
        question
    };
    let lines: Vec<_> = if text.trim().is_empty() {
        let catalog = db.catalog();
        let rows = catalog
            .newest(&view.projects, &filter.kinds, ..)
            .filter(|row| view.sees(row) && filter.matches(&row.record, now));
        rows.take(MOST_RECORDS)
            .map(|row| writer.line(&row.record, &row.record.shown(), 900))
            .collect()
    } else {
        let found = search::search(
            db,
            embedding,
            &view,
            Query {
                text,
                filter,
                limit: Some(MOST_RECORDS / 4),
                timeout: Some(5000),
                ..Query::default()
            },
            None,
        )
        .await?;
        let shown = |found: &crate::retrieve::Match| {
            let content = found.row.record.shown();
            writer.line(
                &found.row.record,
                found
                    .passage
                    .as_deref()
                    .filter(|_| content.len() > 900)
                    .unwrap_or(&content),
                900,
            )
        };
        found.iter().map(shown).collect()
    };
    writer.fill(&[Section::whole("", lines)], None);
    Ok(writer.finish("the best records that fit the budget".into()))
}
