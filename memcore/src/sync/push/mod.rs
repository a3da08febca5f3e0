//! Sending the server what changed here, and what it has lost.

mod erasures;
mod requests;

use self::requests::{batches, draft_of, entry_of, unless_refused, update_of};
use super::link::{Rows, ServerRecords, version};
use crate::api::Memory;
use crate::base::Result;
use crate::db::Db;
use crate::model::{Id, Import, Link, Pair, ProjectId, Record, Status, Supersede, Update};

/// One push. The link is updated after each call, so that a push which is cut short resumes.
pub struct Push<'a> {
    pub db: &'a Db,
    pub project: ProjectId,
    pub link: &'a mut Link,
    pub server: &'a dyn Memory,
    pub rows: &'a Rows,
}

impl<'a> Push<'a> {
    /// Brings the server up to date. Returns the local records that it has a tombstone for.
    pub async fn run(&mut self, listed: &ServerRecords) -> Result<Vec<Id>> {
        self.link.adopt_copies(self.rows, listed);
        let erased = self.find_erased_on_server(listed).await?;
        self.send_lost(listed, &erased).await?;
        for row in self.rows.values() {
            let record = &row.record;
            if self.link.should_share(record) {
                self.create(record, self.new_key(record)).await?;
            } else if let Some(pair) = self.link.pairs.get(&record.id)
                && !erased.contains(&record.id)
                && let Some(theirs) = listed.find(pair, Some(record))
            {
                self.send_changes(record, pair.clone(), theirs).await?;
            }
        }
        self.send_erasures(listed).await?;
        self.note_erased_on_server(listed, &erased);
        Ok(erased)
    }

    /// The paired records that still exist here.
    fn paired(&self) -> impl Iterator<Item = (&'a Record, &Pair)> {
        let rows = self.rows;
        self.link.pairs.iter().filter_map(move |(id, pair)| {
            let row = rows.get(id)?;
            Some((&row.record, pair))
        })
    }

    /// The key on the server for a record that is shared for the first time. It includes the time,
    /// since a store that was restored elsewhere can give an id again.
    fn new_key(&self, record: &Record) -> String {
        let created_at = record.created_at.as_millisecond();
        format!("{}:{}:{created_at}", self.link.device, record.id)
    }

    /// Writes `record` to the server under `key`, and pairs it.
    async fn create(&mut self, record: &Record, key: String) -> Result<()> {
        let result = self.server.remember(draft_of(record, key)).await;
        let Some(written) = unless_refused(result)? else {
            return Ok(());
        };
        let theirs = written.record;
        let pair = Pair::new(&theirs, record);
        self.link.pairs.insert(record.id, pair.clone());
        // A draft cannot carry a status.
        if record.status != Status::Active {
            self.update(record, pair, &theirs).await?;
        }
        self.send_confirmation(record, &theirs).await
    }

    async fn send_changes(&mut self, record: &Record, pair: Pair, theirs: &Record) -> Result<()> {
        // An update would leave the erased wording in the record's history there.
        if pair.has_changed(record) && self.has_erased_wording(theirs, Some(record)).await? {
            self.forget(theirs).await?;
            return self.create(record, pair.key_for(record)).await;
        }
        let our_version = version(record);
        let has_lost_our_version = pair.is_rolled_back(theirs) && version(theirs) != our_version;
        if our_version != pair.version || has_lost_our_version {
            let pair = Pair {
                id: theirs.id,
                ..pair
            };
            self.update(record, pair, theirs).await?;
        }
        self.send_confirmation(record, theirs).await
    }

    /// Makes the server's record what `record` is. The pair takes the local version even if the
    /// server refuses, so that the pull brings back the server's.
    async fn update(&mut self, record: &Record, mut pair: Pair, theirs: &Record) -> Result<()> {
        let result = self.server.update(update_of(record, theirs)).await;
        if let Some(written) = unless_refused(result)? {
            pair.updated_at = written.record.updated_at;
        }
        pair.version = version(record);
        self.link.pairs.insert(record.id, pair);
        Ok(())
    }

    /// Lets the other members' agents know that a person stands by an agent's record.
    async fn send_confirmation(&self, record: &Record, theirs: &Record) -> Result<()> {
        if record.is_users() && !theirs.is_users() && record.text == theirs.text {
            let confirmation = Update {
                id: theirs.id,
                confirm: true,
                ..Update::default()
            };
            unless_refused(self.server.update(confirmation).await)?;
        }
        Ok(())
    }

    /// Sends again what the server has lost. Each record keeps its key, so that the server ends up
    /// with one copy however many members send it.
    async fn send_lost(&self, listed: &ServerRecords, erased: &[Id]) -> Result<()> {
        let mut lost = Vec::new();
        for (record, pair) in self.paired() {
            let is_missing =
                self.link.lists_kind(record.kind) && listed.find(pair, Some(record)).is_none();
            if is_missing && !erased.contains(&record.id) {
                lost.push(entry_of(record, pair));
            }
        }
        for records in batches(lost, |entry| entry.draft.text.len()) {
            let import = Import {
                records,
                keep_projects: false,
            };
            unless_refused(self.server.import(import).await)?;
        }
        Ok(())
    }

    /// Tells the server which record replaced which. It must have been sent both.
    pub async fn send_replacements(&self, listed: &ServerRecords) {
        for (record, pair) in self.paired() {
            if let Some(successor) = self.successor_on_server(record, listed)
                && let Some(theirs) = listed.find(pair, Some(record))
                && theirs.status == Status::Superseded
                && theirs.superseded_by.is_none()
            {
                let request = Supersede {
                    id: theirs.id,
                    by: successor,
                    quote: None,
                };
                // It is refused if the successor has been replaced in turn.
                let _ = self.server.supersede(request).await;
            }
        }
    }

    /// The server's id for the record that replaced `record`.
    fn successor_on_server(&self, record: &Record, listed: &ServerRecords) -> Option<Id> {
        let local_id = record.superseded_by?;
        let pair = self.link.pairs.get(&local_id)?;
        let local = self.rows.get(&local_id)?;
        let theirs = listed.find(pair, Some(&local.record))?;
        Some(theirs.id)
    }
}
