//! Working through the queue, one batch at a time.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::Mutex as AsyncMutex;

use super::batch::{self, Batch};
use super::findings::Findings;
use super::queue::{Job, needs_distilling};
use super::spending::{self, Ledger};
use crate::base::{Error, ErrorKind, Result, time};
use crate::config;
use crate::db::{Db, Transaction};
use crate::distil::Distilling;
use crate::model::{DistillerHealth, Id, Row, Scope, keys};
use crate::ops::embedding::Embedding;

/// How many of a live session's last records are held back, since the turn under way is still
/// growing.
const GROWING_RECORDS: usize = 2;

/// The distiller's model if there is one, and the work on the queue.
#[derive(Default)]
pub struct Distillation {
    model: RwLock<Option<Distilling>>,
    /// Held while the queue is worked through.
    running: AsyncMutex<()>,
}

impl Distillation {
    pub fn model(&self) -> Option<Distilling> {
        self.model.read().clone()
    }

    /// Starts or stops queueing what is captured for a model, and answering questions with it.
    pub async fn set(&self, db: &Db, distilling: Option<Distilling>) -> Result<()> {
        let had_model = mem::replace(&mut *self.model.write(), distilling).is_some();
        if !had_model {
            return Ok(());
        }
        Ledger::change(db, |ledger| {
            ledger.reset_backoff();
            Ok(())
        })
        .await
    }

    /// Distils the batches that are due, until a call fails or the cap is reached; `status` tells
    /// of both.
    pub async fn distil_due(&self, db: &Db, embedding: &Embedding) -> Result<()> {
        let _running = self.running.lock().await;
        while let Some(distilling) = self.model() {
            let ledger = Ledger::read(db).await?;
            let now = time::now();
            let is_cap_reached = ledger.today().calls >= distilling.settings.daily_calls;
            if ledger.is_backing_off(now) || is_cap_reached {
                break;
            }
            let jobs = db.states::<Job>(keys::JOB).await?;
            let due = jobs.into_iter().filter(|(_, job)| job.is_due(now));
            let Some((name, job)) = due.max_by_key(|(_, job)| job.touched) else {
                break;
            };
            let Some(_lease) = db.store().lease("distil").await? else {
                break;
            };
            let key = keys::of(keys::JOB, name);
            distil_next_batch(db, embedding, &distilling, key, job).await?;
        }
        Ok(())
    }

    pub async fn health(&self, db: &Db) -> Result<Option<DistillerHealth>> {
        let Some(Distilling { settings, .. }) = self.model() else {
            return Ok(None);
        };
        let ledger = Ledger::read(db).await?;
        let jobs: Vec<Job> = db.state_values(keys::JOB).await?;
        let set_aside = jobs.iter().filter(|job| job.is_set_aside());
        Ok(Some(DistillerHealth {
            provider: settings.provider,
            today: ledger.today(),
            daily_calls: settings.daily_calls,
            backlog: jobs.iter().map(|job| job.ids.len()).sum(),
            set_aside: set_aside.map(|job| job.ids.len()).sum(),
            last_success: ledger.last_success,
            last_error: ledger.last_error,
        }))
    }
}

/// How the call for a batch went.
enum Attempt {
    /// No record of the job could be sent, so there was no call.
    NothingToSend,
    Answered(Batch, Findings),
    Failed(Error),
}

/// Distils the first batch of the job under `key`. The findings are stored and the batch leaves the
/// queue in one commit.
async fn distil_next_batch(
    db: &Db,
    embedding: &Embedding,
    distilling: &Distilling,
    key: String,
    job: Job,
) -> Result<()> {
    let mut rows = load_rows(db, &job).await?;
    let later_rows = rows.split_off(batch_length(&job, &rows, &distilling.settings));
    let left_for_later: BTreeSet<Id> = later_rows.iter().map(|row| row.record.id).collect();
    let attempt = send(db, embedding, distilling, rows).await?;

    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    db.load(&[job.project]).await?;
    // The job is read again, since its session may have added to it during the call.
    let mut current: Job = tx.state(&key).await?.unwrap_or_default();
    let finished = &job.ids - &left_for_later;
    match attempt {
        Attempt::NothingToSend => current.finish(&finished),
        Attempt::Answered(batch, findings) => {
            if !is_intact(&tx, &batch) {
                return Ok(());
            }
            findings.store(&mut tx, &batch);
            mark_distilled(&mut tx, &batch);
            current.finish(&finished);
        }
        Attempt::Failed(error) => match error.kind {
            ErrorKind::Invalid => current.failures += 1,
            ErrorKind::Storage | ErrorKind::Damaged => return Err(error),
            // The job is not at fault, and the ledger says when to try again.
            _ => return Ok(()),
        },
    }
    if current.ids.is_empty() {
        tx.unset(key);
    } else {
        tx.set(key, &current)?;
    }
    tx.commit().await
}

/// The job's records that are still in its project and still need distilling.
async fn load_rows(db: &Db, job: &Job) -> Result<Vec<Arc<Row>>> {
    db.catch_up().await?;
    db.load(&[job.project]).await?;
    let catalog = db.catalog();
    let rows = job
        .ids
        .iter()
        .filter_map(|id| catalog.rows.get(id))
        .filter(|row| row.project == job.project && needs_distilling(row))
        .cloned()
        .collect();
    Ok(rows)
}

/// How many of the job's first `rows` make its next batch.
fn batch_length(job: &Job, rows: &[Arc<Row>], settings: &config::Distiller) -> usize {
    let fitting = batch::count_fitting(rows, settings);
    let may_be_mid_turn = job.is_full() && !job.ended;
    if may_be_mid_turn {
        fitting.min(rows.len().saturating_sub(GROWING_RECORDS))
    } else {
        fitting
    }
}

async fn send(
    db: &Db,
    embedding: &Embedding,
    distilling: &Distilling,
    rows: Vec<Arc<Row>>,
) -> Result<Attempt> {
    if rows.is_empty() {
        return Ok(Attempt::NothingToSend);
    }
    let batch = Batch::gather(db, embedding, rows).await?;
    let prompt = batch.prompt(&distilling.settings);
    match spending::call(db, distilling, prompt).await {
        Ok(findings) => Ok(Attempt::Answered(batch, findings)),
        Err(error) => Ok(Attempt::Failed(error)),
    }
}

/// Whether every record that the model saw is still there with its text, or is an episode that is
/// still growing. A record that was forgotten or cut meanwhile must not live on in what the model
/// wrote.
fn is_intact(tx: &Transaction, batch: &Batch) -> bool {
    batch.rows.iter().chain(&batch.known).all(|sent| {
        let Some(current) = tx.get(sent.record.id) else {
            return false;
        };
        let is_growing = current
            .trace
            .as_ref()
            .is_some_and(|trace| trace.is_growing());
        is_growing || current.record.text == sent.record.text
    })
}

fn mark_distilled(tx: &mut Transaction, batch: &Batch) {
    for sent in &batch.rows {
        let Some(mut row) = tx.get_copy(sent.record.id) else {
            continue;
        };
        if let Some(trace) = &mut row.trace {
            trace.distilled = true;
        }
        tx.put(row);
    }
}
