//! Learning a project's habits from its latest sessions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;
use tokio::task::spawn_blocking;

use crate::base::{Result, time};
use crate::db::{Catalog, Db, Transaction, tombstones};
use crate::model::{Id, Kind, ProjectId, Record, Row, Scope, keys};
use crate::policy::habit::{self, Change, Evidence, MAX_SESSIONS, Subject};

const RULE_KINDS: [Kind; 2] = [Kind::Rule, Kind::Decision];
/// How many of the newest turns, and of the newest rules, are read.
const MAX_TURNS: usize = 6000;
const MAX_RULES: usize = 2000;

/// What a project's habits were last learned from. When it changes, they are learned again.
#[derive(Clone, Copy, PartialEq)]
struct Basis {
    /// How many turns, rules and decisions are active.
    count: usize,
    newest: Option<Id>,
}

#[derive(Default)]
pub struct Learning {
    learned: Mutex<HashMap<ProjectId, Basis>>,
    /// Held while a project is learned from, so that no habit is made twice.
    running: AsyncMutex<()>,
}

impl Learning {
    /// The loaded projects that have changed since their habits were learned.
    pub fn due(&self, db: &Db) -> Vec<ProjectId> {
        let catalog = db.catalog();
        let mut learned = self.learned.lock();
        learned.retain(|project, _| catalog.loaded_projects.contains_key(project));
        let projects = catalog.projects.all().map(|project| project.id);
        projects
            .filter(|project| catalog.loaded_projects.contains_key(project))
            .filter(|&project| learned.get(&project) != Some(&basis(&catalog, project)))
            .collect()
    }

    /// Brings the habits of every project that is due up to date.
    pub async fn learn_due(&self, db: &Db) -> Result<()> {
        let _running = self.running.lock().await;
        for project in self.due(db) {
            let basis = basis(&db.catalog(), project);
            learn(db, project).await?;
            self.learned.lock().insert(project, basis);
        }
        Ok(())
    }
}

/// The project and the holder of the global records.
fn with_globals(catalog: &Catalog, project: ProjectId) -> Vec<ProjectId> {
    let globals = catalog.projects.globals(None);
    [project].into_iter().chain(globals).collect()
}

fn basis(catalog: &Catalog, project: ProjectId) -> Basis {
    let kinds = [Kind::Turn, Kind::Rule, Kind::Decision];
    let projects = with_globals(catalog, project);
    let newest = catalog.newest(&projects, &kinds, ..).next();
    Basis {
        count: catalog.active(&projects, &kinds),
        newest: newest.map(|row| row.record.id),
    }
}

async fn learn(db: &Db, project: ProjectId) -> Result<()> {
    let now = time::now();
    let projects = with_globals(&db.catalog(), project);
    db.load(&projects).await?;
    let sessions = latest_sessions(&db.catalog(), project, now);
    let rules = newest_rules(&db.catalog(), &projects);
    let read_rules = rules.clone();
    let task = spawn_blocking(move || {
        if sessions.len() < 2 {
            return Vec::new();
        }
        habit::plan(&Evidence::gather(&sessions), &rules, now)
    });
    let mut changes = Vec::new();
    for change in task.await? {
        let dismissal = tombstones::of_habit(project, change.subject.name());
        if change.old.is_some() || !db.has_tombstone(&dismissal).await? {
            changes.push(change);
        }
    }
    if !changes.is_empty() {
        write(db, &projects, &read_rules, changes).await?;
    }
    note_conventions(db, project, now).await
}

/// The captured turns of the latest sessions. The latest of both come first.
fn latest_sessions(catalog: &Catalog, project: ProjectId, now: Timestamp) -> Vec<Vec<Arc<Row>>> {
    let mut sessions: Vec<Vec<Arc<Row>>> = Vec::new();
    let mut positions = HashMap::new();
    let projects = [project];
    for row in catalog.newest(&projects, &[Kind::Turn], ..).take(MAX_TURNS) {
        if row.trace.is_none() || !row.record.is_current(now) {
            continue;
        }
        let position = *positions.entry(&row.record.session).or_insert_with(|| {
            sessions.push(Vec::new());
            sessions.len() - 1
        });
        sessions[position].push(row.clone());
    }
    // Scripts can run by the hundred, and their sessions must not age a habit.
    sessions.retain(|rows| rows.iter().any(|row| habit::typed_in(row).is_some()));
    sessions.truncate(MAX_SESSIONS);
    sessions
}

fn newest_rules(catalog: &Catalog, projects: &[ProjectId]) -> Vec<Arc<Row>> {
    let rules = catalog.newest(projects, &RULE_KINDS, ..);
    rules.take(MAX_RULES).cloned().collect()
}

/// Writes `changes` to the first of `projects`, unless what they were planned from has changed.
async fn write(
    db: &Db,
    projects: &[ProjectId],
    read_rules: &[Arc<Row>],
    changes: Vec<Change>,
) -> Result<()> {
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    let rules = newest_rules(&db.catalog(), projects);
    let records = rules.iter().map(|row| &row.record);
    if !records.eq(read_rules.iter().map(|row| &row.record)) {
        return Ok(());
    }
    for change in changes {
        let is_unchanged = |read: &Arc<Row>| {
            let row = tx.get(read.record.id);
            row.is_some_and(|row| row.project == read.project && row.record == read.record)
        };
        if !change.sources.iter().all(is_unchanged) {
            continue;
        }
        match change.old.and_then(|old| tx.get(old.record.id)) {
            Some(old) => tx.edit(&old, |row| row.record = change.new),
            None => {
                let source = change.sources.first();
                tx.set_checkout(source.and_then(|source| source.record.checkout));
                tx.add(Row {
                    project: projects[0],
                    record: change.new,
                    ..Row::default()
                })
            }
        };
    }
    tx.commit().await
}

/// What a rule or a habit is recognised by in another project.
pub fn convention_name(rule: &Record) -> Option<String> {
    let subject = if rule.kind != Kind::Rule || rule.candidate || !rule.is_users() {
        return None;
    } else if rule.times_asked > 0 {
        Subject::of_habit(&rule.text)
    } else {
        Subject::of_wording(&rule.text)
    };
    Some(subject.name().into())
}

/// Stores the names of a project's conventions, so that others can be compared without loading it.
async fn note_conventions(db: &Db, project: ProjectId, now: Timestamp) -> Result<()> {
    let names: BTreeSet<String> = newest_rules(&db.catalog(), &[project])
        .iter()
        .filter(|row| row.record.is_current(now))
        .filter_map(|row| convention_name(&row.record))
        .collect();
    let key = keys::of(keys::CONVENTIONS, project);
    if db.state::<BTreeSet<_>>(&key).await?.unwrap_or_default() == names {
        return Ok(());
    }
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    if tx.projects().get(project).is_some() {
        tx.set(key, &names)?;
    }
    tx.commit().await
}

/// The names of the conventions of every project but `own`.
pub async fn conventions_elsewhere(db: &Db, own: ProjectId) -> Result<BTreeSet<String>> {
    let all = db.states::<BTreeSet<String>>(keys::CONVENTIONS).await?;
    let others = all.into_iter().filter(|(id, _)| *id != own.to_string());
    Ok(others.flat_map(|(_, names)| names).collect())
}
