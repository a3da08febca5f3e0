//! Learning what the server has erased, and erasing there what was erased here.

use super::Push;
use super::requests::{batches, unless_refused};
use crate::base::{ErrorKind, Result};
use crate::db::tombstones;
use crate::model::{Id, Pair, Record, Wording};
use crate::sync::link::ServerRecords;

fn has_wording(record: Option<&Record>, text: &str) -> bool {
    record.is_some_and(|record| record.wordings().any(|wording| wording == text))
}

impl Push<'_> {
    /// Asks the server about each wording that it lacks, and returns the local records that have
    /// one which it has erased.
    pub(super) async fn find_erased_on_server(&self, listed: &ServerRecords) -> Result<Vec<Id>> {
        let missing = self.wordings_missing_on_server(listed);
        let mut erased = Vec::new();
        for batch in batches(missing, |(_, wording)| wording.text.len()) {
            let (ids, wordings): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let answers = match self.server.was_forgotten(wordings).await {
                Err(error) if error.kind == ErrorKind::NotFound => {
                    return Err(error.hint("upgrade memcore on the team server"));
                }
                result => result?,
            };
            for (id, is_erased) in ids.into_iter().zip(answers) {
                if is_erased {
                    erased.push(id);
                }
            }
        }
        erased.dedup();
        Ok(erased)
    }

    /// The wordings that paired records have had since the link was made and that the server
    /// lacks, each with the id of its local record.
    fn wordings_missing_on_server(&self, listed: &ServerRecords) -> Vec<(Id, Wording)> {
        let mut missing = Vec::new();
        for (record, pair) in self.paired() {
            if !self.link.lists_kind(record.kind) {
                continue;
            }
            let theirs = listed.find(pair, Some(record));
            // An edit that is still to be pushed is missing there for that reason.
            if theirs.is_some_and(|theirs| theirs.id == pair.id) && pair.has_changed(record) {
                continue;
            }
            let earlier_texts = record
                .history
                .iter()
                .filter(|revision| revision.until >= self.link.since)
                .map(|revision| &revision.text);
            for text in earlier_texts.chain([&record.text]) {
                if !has_wording(theirs, text) {
                    let wording = Wording {
                        text: text.clone(),
                        created_at: Some(record.created_at),
                    };
                    missing.push((record.id, wording));
                }
            }
        }
        missing
    }

    /// Notes in the link those of the `erased` records that the server no longer has, in case it is
    /// restored with them.
    pub(super) fn note_erased_on_server(&mut self, listed: &ServerRecords, erased: &[Id]) {
        for id in erased {
            let record = &self.rows[id].record;
            let pair = &self.link.pairs[id];
            if listed.find(pair, Some(record)).is_none() {
                self.link.erased.insert((pair.id, record.created_at));
            }
        }
    }

    /// Erases there what was erased here, or is back after an erasure. A record that is gone for
    /// any other reason is only unpaired, and so is pulled again.
    pub(super) async fn send_erasures(&mut self, listed: &ServerRecords) -> Result<()> {
        let erased_before = self.link.erased.clone();
        let paired_ids = self.link.pairs.keys().copied();
        let gone_here: Vec<_> = paired_ids
            .filter(|id| !self.rows.contains_key(id))
            .collect();
        for id in gone_here {
            if let Some(theirs) = self.fetch(&self.link.pairs[&id], listed).await? {
                self.erase_if_erased_here(&theirs).await?;
            }
            self.link.pairs.remove(&id);
        }
        for theirs in listed.by_id.values() {
            if erased_before.contains(&(theirs.id, theirs.created_at)) {
                self.erase_if_erased_here(theirs).await?;
            }
        }
        Ok(())
    }

    /// The server's record of `pair`. It may exist without being in `listed`, which has no history
    /// unless everything is shared.
    async fn fetch(&self, pair: &Pair, listed: &ServerRecords) -> Result<Option<Record>> {
        if let Some(theirs) = listed.find(pair, None) {
            return Ok(Some(theirs.clone()));
        }
        let records = unless_refused(self.server.get(vec![pair.id]).await)?;
        Ok(records.unwrap_or_default().pop())
    }

    async fn erase_if_erased_here(&mut self, theirs: &Record) -> Result<()> {
        if !self.has_erased_wording(theirs, None).await? {
            return Ok(());
        }
        let is_erased = self.forget(theirs).await?;
        if is_erased {
            self.link.erased.insert((theirs.id, theirs.created_at));
        }
        Ok(())
    }

    /// Asks the server to erase its record. Returns false if it refuses.
    pub(super) async fn forget(&self, theirs: &Record) -> Result<bool> {
        let result = self.server.forget(vec![theirs.id].into()).await;
        Ok(unless_refused(result)?.is_some())
    }

    /// Whether the server's record has a wording that `local` lacks because it was erased here.
    pub(super) async fn has_erased_wording(
        &self,
        theirs: &Record,
        local: Option<&Record>,
    ) -> Result<bool> {
        for text in theirs.wordings() {
            if has_wording(local, text) {
                continue;
            }
            let tombstone = tombstones::of_wording(self.project, text, Some(theirs.created_at));
            if self.db.has_tombstone(&tombstone).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
