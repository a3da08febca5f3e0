//! Deliberate writes: remember, update and supersede.

use std::sync::Arc;

use super::{Transaction, check, tombstones};
use crate::capture::Replacement;
use crate::embed::{Floats, Vectors};
use crate::privacy::Removed;
use crate::store::{ProjectId, Row};
use crate::{Draft, ErrorKind, Id, Kind, Outcome, Record, Result, Source, Status, Supersede, Update, Written};

/// A row as a write left it.
pub struct Stored {
    pub row: Arc<Row>,
    pub outcome: Outcome,
    pub superseded: Vec<Id>,
}

impl Stored {
    pub fn new(row: Arc<Row>) -> Self {
        Self { row, outcome: Outcome::Created, superseded: Vec::new() }
    }

    fn edited(old: &Arc<Row>, row: Arc<Row>) -> Self {
        Self { outcome: if Arc::ptr_eq(old, &row) { Outcome::Unchanged } else { Outcome::Updated }, ..Self::new(row) }
    }
}

fn has_same_sources(new: &Record, old: &Record) -> bool {
    let is_known = |source: &Id| old.derived_from.contains(source);
    new.source == old.source && !new.derived_from.is_empty() && new.derived_from.iter().all(is_known)
}

fn add_missing(own: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !own.contains(item) && own.len() < crate::limits::LABELS {
            own.push(item.clone());
        }
    }
}

impl Transaction<'_> {
    pub async fn remember_many(&mut self, drafts: Vec<Draft>) -> Result<Vec<Written>> {
        let (several, mut own, mut written) = (drafts.len() > 1, None, Vec::with_capacity(drafts.len()));
        for (number, draft) in (1..).zip(drafts) {
            let project = match own {
                _ if draft.global => self.globals().await?,
                Some(own) => own,
                None => *own.insert(self.project(&self.scope.project).await?),
            };
            let result = self.remember(project, draft).await;
            written.push(result.map_err(|error| if several { error.at(format!("record {number}")) } else { error })?);
        }
        Ok(written)
    }

    async fn remember(&mut self, project: ProjectId, mut draft: Draft) -> Result<Written> {
        let (replaces, quote, dated) = (draft.replaces, draft.quote.clone(), draft.created_at.is_some());
        let vectors = self.own_vectors(draft.vector.take()).await?;
        let mut replaced = None;
        if let Some(id) = replaces {
            let old = self.view().await?.find(id, self.get(id))?;
            self.may_change(&old, quote.as_deref()).await?;
            self.check_reach(&old, project)?;
            draft.kind = draft.kind.or(Some(old.record.kind).filter(|kind| !kind.is_history()));
            replaced = Some(old);
        }
        for &id in &draft.derived_from {
            self.view().await?.find(id, self.get(id))?;
        }
        self.attribute(&mut draft).await?;
        let mut record = draft.into_record(self.now);
        let removed = check::admit(&mut record, self.scope)?;
        if dated && !self.scope.agent && self.has_tombstones().await? {
            // It is written on purpose, so a team's members must not take it for erased.
            self.remove_tombstone(&tombstones::of_wording(project, &record.text, Some(record.created_at)));
        }
        let row = Row { project, record, vectors, trace: None };
        let mut stored = match row.record.key.as_deref().and_then(|key| self.by_key(project, key)) {
            Some(old) => {
                self.may_change(&old, quote.as_deref()).await?;
                self.rewrite(&old, row, dated)
            }
            None if row.record.key.is_none() && (row.record.kind.stands() || row.record.kind == Kind::Todo) => {
                self.declare(row)
            }
            None => Stored::new(self.add(row)),
        };
        if let Some(old) =
            replaced.filter(|old| old.record.id != stored.row.record.id && !stored.superseded.contains(&old.record.id))
        {
            self.retire(&old, stored.row.record.id);
            stored.superseded.push(old.record.id);
        }
        Ok(self.written(stored, removed))
    }

    fn written(&self, Stored { row, outcome, superseded }: Stored, removed: Removed) -> Written {
        // It may have taken over a pin, tags and files since.
        let row = self.get(row.record.id).unwrap_or(row);
        Written {
            record: self.record(&row),
            outcome,
            superseded,
            redacted: removed.into_iter().map(Into::into).collect(),
        }
    }

    /// Writes `new` over the row that has its key. It keeps its id, its past and, unless `dated`, its age.
    pub fn rewrite(&mut self, old: &Arc<Row>, new: Row, dated: bool) -> Stored {
        let (now, was) = (self.now, &old.record);
        let text = new.record.text;
        let mut record = Record {
            id: was.id,
            text: was.text.clone(),
            owner: was.owner.clone(),
            created_at: if dated { new.record.created_at } else { was.created_at },
            updated_at: was.updated_at,
            status: was.status,
            superseded_by: was.superseded_by,
            pinned: was.pinned || new.record.pinned,
            repeats: was.repeats,
            candidate: was.candidate,
            confirmed_at: was.confirmed_at,
            edited_at: was.edited_at,
            erase_at: was.erase_at,
            team_id: was.team_id,
            checkout: was.checkout,
            history: was.history.clone(),
            ..new.record
        };
        if record.derived_from.is_empty() {
            record.derived_from.clone_from(&was.derived_from);
        }
        if record.text != text {
            (record.status, record.superseded_by, record.erase_at) = (new.record.status, None, None);
            if self.scope.agent {
                record.confirmed_at = None;
                record.edited_at = None;
            }
        }
        Self::reword(&mut record, text, now);
        let vectors = if new.vectors.is_empty() { old.vectors.clone() } else { new.vectors };
        let row = self.edit(old, |row| (row.record, row.vectors) = (record, vectors));
        Stored::edited(old, row)
    }

    /// Adds a rule, decision or todo. One that was said before is strengthened instead, and one that
    /// says what it replaces supersedes that.
    pub fn declare(&mut self, row: Row) -> Stored {
        let (new, by_user) = (&row.record, row.record.source == Source::User);
        let mut stored = match &self.said_before(&row) {
            // An agent that repeats the user adds no weight, nor does quoting one prompt twice.
            Some(old) if !by_user && old.record.is_users() || has_same_sources(new, &old.record) => {
                Stored::edited(old, old.clone())
            }
            Some(old) => Stored { outcome: Outcome::Strengthened, ..Stored::new(self.strengthen(old, new)) },
            None => Stored::new(self.add(row.clone())),
        };
        if let Some(replacement) = Replacement::read(&new.text).filter(|_| new.kind.stands()) {
            let mut lasting = self.lasting(&[row.project]);
            lasting.retain(|old| {
                old.record.id != stored.row.record.id
                    && old.record.kind.stands()
                    && self.came_before(&old.record, new)
                    && (by_user || !old.record.is_users() && !old.record.pinned)
                    && (old.record.candidate || !new.candidate)
                    && replacement.replaces(&old.record.text)
            });
            // With several that it might mean, all are shown.
            if let [old] = &lasting[..] {
                self.retire(old, stored.row.record.id);
                stored.superseded.push(old.record.id);
            }
        }
        stored
    }

    fn strengthen(&mut self, old: &Arc<Row>, again: &Record) -> Arc<Row> {
        let now = self.now;
        self.edit(old, |Row { record, .. }| {
            record.repeats += 1;
            record.candidate &= again.candidate;
            record.pinned |= again.pinned;
            if again.source < record.source {
                // It becomes the user's, so it gets the user's words.
                record.source = again.source;
                record.title = None;
                Self::reword(record, again.text.clone(), now);
            }
            record.expires_at = again.expires_at;
            add_missing(&mut record.tags, &again.tags);
            add_missing(&mut record.files, &again.files);
            record.metadata.extend(again.metadata.clone());
            record.derived_from.extend(&again.derived_from);
            record.derived_from.truncate(crate::limits::LABELS);
        })
    }

    /// Marks `old` as replaced by the record `by`, which takes over its pin, tags and files.
    pub fn retire(&mut self, old: &Arc<Row>, by: Id) -> Arc<Row> {
        // An agent's record must not change the user's by being replaced.
        let may_inherit = |new: &Arc<Row>| !self.scope.agent || old.record.is_users() || !new.record.is_users();
        if let Some(new) = self.get(by).filter(may_inherit) {
            self.edit(&new, |new| {
                new.record.pinned |= old.record.pinned;
                add_missing(&mut new.record.tags, &old.record.tags);
                if new.project == old.project {
                    add_missing(&mut new.record.files, &old.record.files);
                }
            });
        }
        self.edit(old, |row| {
            row.record.status = Status::Superseded;
            row.record.superseded_by = Some(by);
        })
    }

    /// Refuses to let a record of `project` replace `old` where that holds and the new one would not.
    fn check_reach(&self, old: &Row, project: ProjectId) -> Result<()> {
        let is_global = |project| self.projects.get(project).is_none();
        if old.project == project || is_global(project) {
            return Ok(());
        }
        let id = old.record.id;
        Err(if is_global(old.project) {
            ErrorKind::Invalid
                .error(format!("#{id} holds in every project, so one project's record cannot replace it"))
                .hint("keep both, or make the new one global")
        } else {
            ErrorKind::Invalid.error(format!("#{id} is of another project, so this record cannot replace it"))
        })
    }

    pub async fn supersede(&mut self, Supersede { id, by, quote }: Supersede) -> Result<Record> {
        let view = self.view().await?;
        let (old, new) = (view.find(id, self.get(id))?, view.find(by, self.get(by))?);
        self.may_change(&old, quote.as_deref()).await?;
        self.check_reach(&old, new.project)?;
        if id == by || new.record.status == Status::Superseded {
            let error = ErrorKind::Invalid.error(format!("#{by} cannot replace #{id}: it would not hold itself"));
            return Err(error.hint("name another record that is active"));
        }
        let row = self.retire(&old, by);
        Ok(self.record(&row))
    }

    pub async fn update(&mut self, update: Update) -> Result<Written> {
        let old = self.view().await?.find(update.id, self.get(update.id))?;
        let only_status =
            Update { id: update.id, status: update.status, quote: update.quote.clone(), ..Update::default() };
        let ticks_off = old.record.kind == Kind::Todo && update == only_status && update.status == Some(Status::Done);
        if !ticks_off {
            self.may_change(&old, update.quote.as_deref()).await?;
        }
        if self.scope.agent && (update.confirm || update.source.is_some()) {
            return Err(ErrorKind::Denied.error("only the user can confirm a record, or say whose word it is"));
        }
        let mut record = old.record.clone();
        if let Some(source) = update.source.filter(|&source| source != record.source) {
            record.source = source;
            record.confirmed_at = None;
        }
        if let Some(text) = update.text {
            let text = self.attribute_wording(&mut record, text, update.quote.as_deref()).await?;
            Self::reword(&mut record, text, self.now);
        }
        if self.scope.agent && update.title.as_ref().is_some_and(|title| !title.is_empty()) {
            self.disown(&mut record)?;
        }
        record.title = update.title.or(record.title).filter(|title| !title.is_empty());
        record.kind = update.kind.unwrap_or(record.kind);
        record.tags = update.tags.unwrap_or(record.tags);
        record.files = update.files.unwrap_or(record.files);
        record.pinned = update.pinned.unwrap_or(record.pinned);
        record.expires_at = update.expires_at.or(record.expires_at).filter(|_| !update.never_expires);
        for (name, value) in update.metadata.into_iter().flatten() {
            if value.is_null() {
                record.metadata.shift_remove(&name)
            } else {
                record.metadata.insert(name, value)
            };
        }
        // A member's sync also brings what that member's agent has changed.
        if !self.scope.agent && self.scope.member.is_none() && record != old.record {
            record.edited_at = Some(self.now);
        }
        if let Some(status) = update.status.filter(|&status| status != record.status) {
            (record.status, record.superseded_by, record.erase_at) = (status, None, None);
        }
        if update.confirm {
            (record.candidate, record.confirmed_at) = (false, Some(self.now));
        }
        let removed = check::admit(&mut record, self.scope)?;
        let row = self.edit(&old, |row| {
            if let Some(trace) = row.trace.as_mut().filter(|_| {
                record.content() != old.record.content()
                    || record.tags != old.record.tags
                    || record.files != old.record.files
            }) {
                trace.seal();
            }
            row.record = record;
        });
        Ok(self.written(Stored::edited(&old, row), removed))
    }

    /// A caller's own vector, checked against the store's.
    pub async fn own_vectors(&mut self, vector: Option<Floats>) -> Result<Vectors> {
        let Some(Floats(vector)) = vector else { return Ok(Vectors::default()) };
        let vectors = Vectors::quantise(std::slice::from_ref(&vector))?;
        self.claim_space(vector.len()).await?;
        Ok(vectors)
    }
}
