//! Reading a backup into the store: all of it, or only what was forgotten since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::backup::Backup;
use crate::base::{ErrorKind, Result};
use crate::db::{Db, Transaction, tombstones};
use crate::model::{Id, Project, ProjectId, Record, Recover, Revision, Row, Scope, keys};
use crate::policy::erasure::FORGOTTEN;

impl Backup {
    fn projects(&self) -> Result<BTreeMap<ProjectId, Project>> {
        let mut projects = BTreeMap::new();
        for (_, value) in self
            .state
            .iter()
            .filter(|(key, _)| key.starts_with(keys::PROJECT))
        {
            let project: Project = serde_json::from_value(value.clone())?;
            projects.insert(project.id, project);
        }
        Ok(projects)
    }

    /// Whether the store has this tombstone, and did not when the backup was taken.
    async fn predates(&self, tombstone: &str, write: &Transaction<'_>) -> Result<bool> {
        let had_it = self
            .state
            .contains_key(&keys::of(keys::TOMBSTONE, tombstone));
        Ok(!had_it && write.has_tombstone(tombstone).await?)
    }

    /// Whether `project` was forgotten since. Where it has no tombstone, those of its events show
    /// that.
    async fn was_forgotten(&self, project: &Project, write: &Transaction<'_>) -> Result<bool> {
        if self
            .predates(&tombstones::of_project(project), write)
            .await?
        {
            return Ok(true);
        }
        let mut rows = self.rows.iter().filter(|row| row.project == project.id);
        let is_gone = write.projects().get(project.id).is_none()
            && rows
                .clone()
                .all(|row| current_version(write, row).is_none());
        match rows.find_map(|row| tombstones::of_event(row)) {
            Some(event) if is_gone && project.member.is_none() => self.predates(event, write).await,
            _ => Ok(false),
        }
    }

    /// The records that an erasure has removed or reworded since.
    async fn forgotten_since(&self, write: &Transaction<'_>) -> Result<BTreeSet<Id>> {
        let mut forgotten_projects = BTreeSet::new();
        for project in self.projects()?.values() {
            if self.was_forgotten(project, write).await? {
                forgotten_projects.insert(project.id);
            }
        }
        let mut ids = BTreeSet::new();
        for row in &self.rows {
            let mut is_forgotten = forgotten_projects.contains(&row.project);
            for tombstone in tombstones::of_row(row) {
                is_forgotten = is_forgotten || self.predates(&tombstone, write).await?;
            }
            if is_forgotten {
                ids.insert(row.record.id);
            }
        }
        Ok(ids)
    }

    /// Whether the store has a model, and the backup's vectors are not from it.
    async fn has_another_model(&self, write: &Transaction<'_>) -> Result<bool> {
        let own: Value = write.state(keys::EMBEDDER).await?.unwrap_or_default();
        let its = self.state.get(keys::EMBEDDER).unwrap_or(&Value::Null);
        Ok(!own["embedder"].is_null() && own["embedder"] != its["embedder"])
    }
}

/// What the store has now of a backup's row.
fn current_version(write: &Transaction, row: &Row) -> Option<Arc<Row>> {
    let is_same =
        |own: &Arc<Row>| tombstones::of_record(&own.record) == tombstones::of_record(&row.record);
    write.get(row.record.id).filter(is_same)
}

/// Whether `current` has changed since it was `old`, other than by an erasure.
fn is_edited_since(current: &Row, old: &Row) -> bool {
    let is_new_wording =
        !current.record.text.contains(FORGOTTEN) && current.record.text != old.record.text;
    is_new_wording || current.record.updated_at > old.record.updated_at
}

/// A row that was edited after an erasure reworded it, with the wordings that it lost put in its
/// history.
fn with_wordings_of(current: &Row, old: &Record) -> Row {
    let last = Revision {
        text: old.text.clone(),
        until: current.record.updated_at,
    };
    let lost = old.history.iter().cloned().chain([last]);
    let lost = lost.filter(|revision| current.record.wordings().all(|own| own != revision.text));
    let mut row = current.clone();
    row.record.history.splice(..0, lost);
    row
}

/// The keys of a project's entry, link and topics.
fn is_state_of(key: &str, project: ProjectId) -> bool {
    key == keys::of(keys::PROJECT, project)
        || key == keys::of(keys::REMOTE, project)
        || key.starts_with(&keys::of(keys::TOPIC, format!("{project}:")))
}

/// Replaces the store's state with the backup's, except for what must outlast a restore.
async fn restore_state(
    write: &mut Transaction<'_>,
    state: BTreeMap<String, Value>,
    keep_model: bool,
) -> Result<()> {
    let own = write.db().store().states("").await?;
    // A token that was revoked since must not come back.
    let keep_tokens = own.iter().any(|(key, _)| key.starts_with(keys::TOKEN));
    let stays = |key: &str| {
        key.starts_with(keys::TALLY)
            || key == keys::CLOCK
            || keep_tokens && key.starts_with(keys::TOKEN)
            || keep_model && key == keys::EMBEDDER
    };
    let own_last: Option<u64> = write.state(keys::LAST_PROJECT).await?;
    let last_project = own_last.max(state.get(keys::LAST_PROJECT).and_then(Value::as_u64));
    for (key, _) in own {
        if !stays(&key) && !key.starts_with(keys::TOMBSTONE) {
            write.unset(key);
        }
    }
    write.clear_projects();
    for (key, value) in state.into_iter().filter(|(key, _)| !stays(key)) {
        if key.starts_with(keys::PROJECT) {
            write.put_project(serde_json::from_value(value)?)?;
        } else {
            write.set(key, &value)?;
        }
    }
    write.set(keys::LAST_PROJECT.into(), &last_project.unwrap_or(0))
}

/// The store's project for the backup's `project`, which is made again if it was forgotten.
async fn recovered_project(write: &mut Transaction<'_>, project: &Project) -> Result<ProjectId> {
    if project.member.is_some() {
        return write.globals_of(project.member.as_deref()).await;
    }
    write.remove_tombstone(&tombstones::of_project(project));
    if let Some(own) = write
        .projects()
        .get(project.id)
        .or(write.projects().named(&project.name))
    {
        return Ok(own.id);
    }
    write.put_project(project.clone())?;
    Ok(project.id)
}

/// Makes the store what it was when the backup was taken, ids included, except that the records
/// and projects which were forgotten since stay forgotten. Returns the number of records.
pub async fn restore(db: &Db, path: &Path) -> Result<usize> {
    let mut backup = Backup::read(path).await?;
    let scope = Scope::default();
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    let before = write.stored(&db.load_everything().await?);
    let its_projects: BTreeSet<_> = backup.rows.iter().map(|row| row.project).collect();
    db.load(&Vec::from_iter(its_projects.clone())).await?;

    let forgotten = backup.forgotten_since(&write).await?;
    let another_model = backup.has_another_model(&write).await?;
    let mut restored = BTreeMap::new();
    for row in &backup.rows {
        let is_forgotten = forgotten.contains(&row.record.id);
        let version = if is_forgotten {
            current_version(&write, row)
        } else {
            Some(row.clone())
        };
        if let Some(version) = version {
            let vectors = if another_model {
                Default::default()
            } else {
                version.vectors.clone()
            };
            restored.insert(
                row.record.id,
                Row {
                    project: row.project,
                    vectors,
                    ..Row::clone(&version)
                },
            );
        }
    }
    let in_use: BTreeSet<_> = restored.values().map(|row| row.project).collect();
    for (id, project) in backup.projects()? {
        let was_emptied = its_projects.contains(&id) && write.projects().get(id).is_none();
        let is_gone = was_emptied
            || backup
                .predates(&tombstones::of_project(&project), &write)
                .await?;
        if is_gone && !in_use.contains(&id) {
            backup.state.retain(|key, _| !is_state_of(key, id));
        }
    }

    for row in before
        .iter()
        .filter(|row| !restored.contains_key(&row.record.id))
    {
        write.erase(row.record.id);
    }
    let count = restored.len();
    for row in restored.into_values() {
        write.put(row);
    }
    restore_state(&mut write, backup.state, another_model).await?;
    write.commit().await.map(|()| count)
}

/// Takes back from a backup records that were forgotten since, and the text that their erasure
/// cut from others. Nothing else changes. Returns the records.
pub async fn recover(db: &Db, request: Recover) -> Result<Vec<Record>> {
    let backup = Backup::read(&request.file).await?;
    let scope = Scope::default();
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    db.load_everything().await?;
    let forgotten = backup.forgotten_since(&write).await?;
    if let Some(id) = request.ids.iter().find(|id| !forgotten.contains(id)) {
        let error = ErrorKind::NotFound.error(format!(
            "the backup has no record #{id} that was forgotten since"
        ));
        return Err(error.hint("--forgotten without ids lists those that it has"));
    }
    let wanted = if request.ids.is_empty() {
        forgotten
    } else {
        request.ids.into_iter().collect()
    };
    let another_model = backup.has_another_model(&write).await?;
    let projects = backup.projects()?;
    let mut recovered = Vec::new();
    for old in backup
        .rows
        .iter()
        .filter(|row| wanted.contains(&row.record.id))
    {
        let current = current_version(&write, old);
        let project = match (&current, projects.get(&old.project)) {
            (Some(current), _) => current.project,
            (None, Some(project)) => recovered_project(&mut write, project).await?,
            (None, None) => old.project,
        };
        db.load(&[project]).await?;
        let mut row = Row {
            project,
            ..Row::clone(old)
        };
        write.remove_tombstones(&row);
        if another_model {
            row.vectors = Default::default();
        }
        if let Some(current) = current
            .as_ref()
            .filter(|current| is_edited_since(current, old))
        {
            row = with_wordings_of(current, &old.record);
        }
        if current.is_none() {
            // The user has said it again since.
            if row.record.is_current(write.now()) && write.said_before(&row).is_some() {
                continue;
            }
            row.record.team_id = None;
            row.record
                .key
                .take_if(|key| write.by_key(project, key).is_some());
        }
        // Another store's backup can have an id that means another record here.
        let is_taken = current.is_none() && write.get(row.record.id).is_some();
        let row = if is_taken {
            write.add(row)
        } else {
            write.put(row)
        };
        recovered.push(write.record(&row));
    }
    if !request.dry_run {
        write.commit().await?;
    }
    Ok(recovered)
}
