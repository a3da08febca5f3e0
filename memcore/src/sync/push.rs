//! Sending the server what changed here, and what it has lost.

use super::link::{Listed, Rows, version};
use crate::api::Memory;
use crate::base::{ErrorKind, Result};
use crate::db::{Db, tombstones};
use crate::model::{
    Draft, Entry, Id, Import, Link, Pair, Past, ProjectId, Record, Status, Supersede, Update,
    Wording,
};

/// Bytes of text in one request, well below what a server takes.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_RECORDS: usize = 200;

/// One push. The link follows each call, so that a push which is cut short resumes.
pub struct Push<'a> {
    pub db: &'a Db,
    pub project: ProjectId,
    pub link: &'a mut Link,
    pub server: &'a dyn Memory,
    pub rows: &'a Rows,
}

/// `None` if the server refused. That is final: the pull then brings back its version.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Denied) => Ok(None),
        result => result.map(Some),
    }
}

fn draft(record: &Record, key: String) -> Draft {
    Draft {
        source: Some(record.source),
        title: record.title.clone(),
        tags: record.tags.clone(),
        files: record.files.clone(),
        key: Some(key),
        created_at: Some(record.created_at),
        expires_at: record.expires_at,
        pinned: record.pinned,
        ..Draft::new(record.kind, &record.text)
    }
}

fn has_wording(record: &Record, text: &str) -> bool {
    record.wordings().any(|own| own == text)
}

/// `items` in runs that each fit in a request.
fn batches<T>(items: Vec<T>, bytes: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut batches = Vec::<Vec<T>>::new();
    let mut size = 0;
    for item in items {
        size += bytes(&item);
        match batches
            .last_mut()
            .filter(|batch| size <= BATCH_BYTES && batch.len() < BATCH_RECORDS)
        {
            Some(batch) => batch.push(item),
            None => {
                size = bytes(&item);
                batches.push(vec![item]);
            }
        }
    }
    batches
}

impl<'a> Push<'a> {
    /// Brings the server up to date. Returns the local records that it has a tombstone for.
    pub async fn run(&mut self, listed: &Listed) -> Result<Vec<Id>> {
        self.link.adopt_copies(self.rows, listed);
        let erased = self.erased_there(listed).await?;
        self.send_lost(listed, &erased).await?;
        for row in self.rows.values() {
            let record = &row.record;
            if self.link.is_to_share(record) {
                // A store that was restored elsewhere can give an id again.
                let key = format!(
                    "{}:{}:{}",
                    self.link.device,
                    record.id,
                    record.created_at.as_millisecond()
                );
                self.create(record, key).await?;
            } else if let Some(pair) = self
                .link
                .pairs
                .get(&record.id)
                .filter(|_| !erased.contains(&record.id))
                && let Some(theirs) = listed.find(pair, Some(record))
            {
                self.send_changes(record, pair.clone(), theirs).await?;
            }
        }
        self.send_erasures(listed).await?;
        for id in &erased {
            let record = &self.rows[id].record;
            let pair = &self.link.pairs[id];
            if listed.find(pair, Some(record)).is_none() {
                self.link.erased.insert((pair.id, record.created_at));
            }
        }
        Ok(erased)
    }

    /// The paired records that are here.
    fn paired(&self) -> impl Iterator<Item = (&'a Record, &Pair)> {
        let rows = self.rows;
        self.link
            .pairs
            .iter()
            .filter_map(move |(id, pair)| Some((&rows.get(id)?.record, pair)))
    }

    /// Whether the server would list `record` if it had it.
    fn is_listed(&self, record: &Record) -> bool {
        self.link.remote.everything || !record.kind.is_history()
    }

    /// Asks the server about each wording that it lacks, and returns the records that have one
    /// which it has erased.
    async fn erased_there(&self, listed: &Listed) -> Result<Vec<Id>> {
        let mut questions = Vec::new();
        for (record, pair) in self.paired().filter(|(record, _)| self.is_listed(record)) {
            let theirs = listed.find(pair, Some(record));
            // An edit that is still to be pushed is missing there for that reason.
            if theirs.is_some_and(|theirs| theirs.id == pair.id) && pair.has_changed(record) {
                continue;
            }
            let since_link = record
                .history
                .iter()
                .filter(|revision| revision.until >= self.link.since);
            for text in since_link
                .map(|revision| &revision.text)
                .chain([&record.text])
            {
                if !theirs.is_some_and(|theirs| has_wording(theirs, text)) {
                    questions.push((
                        record.id,
                        Wording {
                            text: text.clone(),
                            created_at: Some(record.created_at),
                        },
                    ));
                }
            }
        }
        let mut erased = Vec::new();
        for batch in batches(questions, |(_, wording)| wording.text.len()) {
            let (ids, wordings): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let answers = self
                .server
                .was_forgotten(wordings)
                .await
                .map_err(|error| match error.kind {
                    ErrorKind::NotFound => error.hint("upgrade memcore on the team server"),
                    _ => error,
                })?;
            erased.extend(
                ids.into_iter()
                    .zip(answers)
                    .filter(|(_, is_erased)| *is_erased)
                    .map(|(id, _)| id),
            );
        }
        erased.dedup();
        Ok(erased)
    }

    /// Whether the server's record has a wording that was erased here.
    async fn has_erased_wording(&self, theirs: &Record, local: Option<&Record>) -> Result<bool> {
        for text in theirs
            .wordings()
            .filter(|text| !local.is_some_and(|local| has_wording(local, text)))
        {
            if self
                .db
                .has_tombstone(&tombstones::of_wording(
                    self.project,
                    text,
                    Some(theirs.created_at),
                ))
                .await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn create(&mut self, record: &Record, key: String) -> Result<()> {
        let Some(written) = unless_refused(self.server.remember(draft(record, key)).await)? else {
            return Ok(());
        };
        let pair = Pair::new(&written.record, record);
        self.link.pairs.insert(record.id, pair.clone());
        if record.status != Status::Active {
            self.update(record, pair, &written.record).await?;
        }
        self.send_confirmation(record, &written.record).await
    }

    /// Lets the other members' agents know that a person stands by an agent's record.
    async fn send_confirmation(&self, record: &Record, theirs: &Record) -> Result<()> {
        if record.is_users() && !theirs.is_users() && record.text == theirs.text {
            unless_refused(
                self.server
                    .update(Update {
                        id: theirs.id,
                        confirm: true,
                        ..Update::default()
                    })
                    .await,
            )?;
        }
        Ok(())
    }

    async fn send_changes(&mut self, record: &Record, pair: Pair, theirs: &Record) -> Result<()> {
        // An update would leave the erased wording in the record's history there.
        if pair.has_changed(record) && self.has_erased_wording(theirs, Some(record)).await? {
            unless_refused(self.server.forget(vec![theirs.id].into()).await)?;
            return self.create(record, pair.key_for(record)).await;
        }
        let has_gone_back =
            theirs.updated_at < pair.updated_at && version(theirs) != version(record);
        if version(record) != pair.version || has_gone_back {
            self.update(
                record,
                Pair {
                    id: theirs.id,
                    ..pair
                },
                theirs,
            )
            .await?;
        }
        self.send_confirmation(record, theirs).await
    }

    async fn update(&mut self, record: &Record, mut pair: Pair, theirs: &Record) -> Result<()> {
        let update = Update {
            id: pair.id,
            text: Some(record.text.clone()),
            title: Some(record.title.clone().unwrap_or_default()),
            kind: Some(record.kind),
            source: Some(record.source).filter(|&source| source != theirs.source),
            tags: Some(record.tags.clone()),
            files: Some(record.files.clone()),
            status: Some(record.status),
            pinned: Some(record.pinned),
            expires_at: record.expires_at,
            never_expires: record.expires_at.is_none(),
            ..Update::default()
        };
        if let Some(written) = unless_refused(self.server.update(update).await)? {
            pair.updated_at = written.record.updated_at;
        }
        pair.version = version(record);
        self.link.pairs.insert(record.id, pair);
        Ok(())
    }

    /// Tells the server which record replaced which, now that it has both.
    pub async fn send_replacements(&self, listed: &Listed) {
        for (record, pair) in self.paired() {
            let by = record
                .superseded_by
                .and_then(|by| Some((self.link.pairs.get(&by)?, self.rows.get(&by)?)));
            let by = by.and_then(|(pair, row)| listed.find(pair, Some(&row.record)));
            let lacks_it = |theirs: &&Record| {
                theirs.status == Status::Superseded && theirs.superseded_by.is_none()
            };
            if let Some((theirs, by)) = listed.find(pair, Some(record)).filter(lacks_it).zip(by) {
                // It is refused if the successor has been replaced in turn.
                let _ = self
                    .server
                    .supersede(Supersede {
                        id: theirs.id,
                        by: by.id,
                        quote: None,
                    })
                    .await;
            }
        }
    }

    /// Erases there what was erased here, or is back after an erasure. A record that is gone for
    /// any other reason is pulled again.
    async fn send_erasures(&mut self, listed: &Listed) -> Result<()> {
        let erased_before = self.link.erased.clone();
        let gone: Vec<_> = self
            .link
            .pairs
            .keys()
            .copied()
            .filter(|id| !self.rows.contains_key(id))
            .collect();
        for id in gone {
            let pair = &self.link.pairs[&id];
            // History is not listed unless everything is shared.
            let theirs = match listed.find(pair, None) {
                None => unless_refused(self.server.get(vec![pair.id]).await)?
                    .and_then(|mut found| found.pop()),
                Some(theirs) => Some(theirs.clone()),
            };
            if let Some(theirs) = theirs
                && self.has_erased_wording(&theirs, None).await?
            {
                self.erase(&theirs).await?;
            }
            self.link.pairs.remove(&id);
        }
        for theirs in listed.by_id.values() {
            if erased_before.contains(&(theirs.id, theirs.created_at))
                && self.has_erased_wording(theirs, None).await?
            {
                self.erase(theirs).await?;
            }
        }
        Ok(())
    }

    async fn erase(&mut self, theirs: &Record) -> Result<()> {
        if unless_refused(self.server.forget(vec![theirs.id].into()).await)?.is_some() {
            self.link.erased.insert((theirs.id, theirs.created_at));
        }
        Ok(())
    }

    /// Sends again what the server has lost. It keeps its key, so that several members send one
    /// record.
    async fn send_lost(&self, listed: &Listed, erased: &[Id]) -> Result<()> {
        let mut lost = Vec::new();
        for (record, pair) in self.paired() {
            let is_lost = listed.find(pair, Some(record)).is_none();
            if is_lost && self.is_listed(record) && !erased.contains(&record.id) {
                let updated_at = if pair.has_changed(record) {
                    record.updated_at
                } else {
                    pair.updated_at
                };
                let past = Past {
                    status: record.status,
                    confirmed_at: record.confirmed_at,
                    updated_at: Some(updated_at.max(record.created_at)),
                    ..Past::default()
                };
                // The server names the sender as the owner.
                let speaker = record.speaker.clone().or(record.owner.clone());
                lost.push(Entry {
                    draft: Draft {
                        speaker,
                        ..draft(record, pair.key_for(record))
                    },
                    past,
                });
            }
        }
        for records in batches(lost, |entry| entry.draft.text.len()) {
            unless_refused(
                self.server
                    .import(Import {
                        records,
                        keep_projects: false,
                    })
                    .await,
            )?;
        }
        Ok(())
    }
}
