//! The durable queue: one job a session, written with the records that it lists.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex as AsyncMutex;

use super::batch::Batch;
use super::findings::Findings;
use super::spending::Ledger;
use super::{batch, spending};
use crate::base::{Error, ErrorKind, Result, time};
use crate::db::{Db, Transaction};
use crate::distil::Distilling;
use crate::model::{Distil, DistillerHealth, Estimate, Id, Kind, ProjectId, Row, Scope, keys};
use crate::ops::embedding::Embedding;

/// A session that is silent this long has paused.
const PAUSE: SignedDuration = SignedDuration::from_mins(10);
/// Records that make a batch, however the session goes on.
const FULL: usize = 30;
/// Unusable answers after which a job is set aside.
const TRIES: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Job {
    project: ProjectId,
    ids: BTreeSet<Id>,
    touched: Timestamp,
    ended: bool,
    failures: u32,
}

impl Job {
    fn is_due(&self, now: Timestamp) -> bool {
        self.failures < TRIES
            && (self.ended || self.touched + PAUSE <= now || self.ids.len() > FULL)
    }
}

fn awaits(row: &Row) -> bool {
    matches!(row.record.kind, Kind::Turn | Kind::Episode)
        && row.record.erase_at.is_none()
        && row.trace.as_ref().is_some_and(|trace| !trace.distilled)
}

/// Adds a session's new records to its job. `ended` makes the job due.
pub async fn enqueue(
    write: &mut Transaction<'_>,
    project: ProjectId,
    session: &str,
    ids: &[Id],
    ended: bool,
) -> Result<()> {
    let key = keys::session(keys::JOB, project, session);
    let mut job: Job = write.state(&key).await?.unwrap_or_default();
    job.ids.extend(
        ids.iter()
            .filter(|&&id| write.get(id).is_some_and(|row| awaits(&row))),
    );
    if job.ids.is_empty() {
        Ok(())
    } else {
        write.set(
            key,
            &Job {
                project,
                ended,
                touched: write.now(),
                ..job
            },
        )
    }
}

pub(super) fn off() -> Error {
    ErrorKind::Invalid
        .error("no distiller is set up")
        .hint("see `memcore distil setup --help`")
}

/// Makes the jobs in scope due, with all undistilled history if that is asked for.
pub async fn request(
    write: &mut Transaction<'_>,
    distilling: Option<Distilling>,
    Distil { history, dry_run }: Distil,
) -> Result<Estimate> {
    if !dry_run && (write.scope().agent || write.scope().member.is_some()) {
        return Err(ErrorKind::Denied.error("only the user can spend calls to a model"));
    }
    if !dry_run && distilling.is_none() {
        return Err(off());
    }
    let settings = distilling.map(|own| own.settings).unwrap_or_default();
    let (projects, mut estimate) = (write.view().await?.projects, Estimate::default());
    let queued = write
        .db()
        .states::<Job>(keys::JOB)
        .await?
        .into_iter()
        .filter(|(_, job)| projects.contains(&job.project));
    let queued: BTreeSet<Id> = queued.flat_map(|(_, job)| job.ids).collect();
    let rows = write
        .stored(&projects)
        .into_iter()
        .rev()
        .filter(|row| awaits(row) && (history || queued.contains(&row.record.id)));
    for ((project, session), rows) in
        rows.into_group_map_by(|row| (row.project, row.record.session.clone().unwrap_or_default()))
    {
        let bytes: usize = rows.iter().map(|row| batch::size(row)).sum();
        let calls = bytes.div_ceil(batch::capacity(&settings));
        estimate = Estimate {
            records: estimate.records + rows.len(),
            calls: estimate.calls + calls,
            tokens: estimate.tokens + (bytes + calls * batch::OVERHEAD) / 3,
        };
        let job = Job {
            project,
            ids: rows.iter().map(|row| row.record.id).collect(),
            touched: rows[0].record.created_at,
            ended: true,
            failures: 0,
        };
        if !dry_run {
            write.set(keys::session(keys::JOB, project, &session), &job)?;
        }
    }
    let mut ledger: Ledger = write.state(keys::SPENDING).await?.unwrap_or_default();
    ledger.wake();
    if dry_run {
        Ok(estimate)
    } else {
        write.set(keys::SPENDING.into(), &ledger).map(|()| estimate)
    }
}

/// The distiller's model, if there is one.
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
        let replaced = std::mem::replace(&mut *self.model.write(), distilling).is_some();
        let wake = |ledger: &mut Ledger| {
            ledger.wake();
            Ok(())
        };
        if replaced {
            Ledger::change(db, wake).await
        } else {
            Ok(())
        }
    }

    /// Distils the batches that are due, until a call fails or the cap is reached; `status` tells
    /// of both.
    pub async fn distil_due(&self, db: &Db, embedding: &Embedding) -> Result<()> {
        let _running = self.running.lock().await;
        loop {
            let Some(distilling) = self.model() else {
                return Ok(());
            };
            let (ledger, now) = (Ledger::read(db).await?, time::now());
            if ledger.is_resting(now) || ledger.today().calls >= distilling.settings.daily_calls {
                return Ok(());
            }
            let due = db
                .states::<Job>(keys::JOB)
                .await?
                .into_iter()
                .filter(|(_, job)| job.is_due(now));
            let Some((name, job)) = due.max_by_key(|(_, job)| job.touched) else {
                return Ok(());
            };
            let Some(_lease) = db.store().lease("distil").await? else {
                return Ok(());
            };
            run(db, embedding, &distilling, keys::of(keys::JOB, name), job).await?;
        }
    }

    pub async fn health(&self, db: &Db) -> Result<Option<DistillerHealth>> {
        let Some(settings) = self
            .model
            .read()
            .as_ref()
            .map(|distilling| distilling.settings.clone())
        else {
            return Ok(None);
        };
        let (ledger, jobs) = (Ledger::read(db).await?, db.states::<Job>(keys::JOB).await?);
        let waiting = |least| {
            jobs.iter()
                .filter(|(_, job)| job.failures >= least)
                .map(|(_, job)| job.ids.len())
                .sum()
        };
        Ok(Some(DistillerHealth {
            provider: settings.provider,
            today: ledger.today(),
            daily_calls: settings.daily_calls,
            backlog: waiting(0),
            set_aside: waiting(TRIES),
            last_success: ledger.last_success,
            last_error: ledger.last_error,
        }))
    }
}

/// Distils the first batch of a job. What it found and its leaving the queue are one commit.
async fn run(
    db: &Db,
    embedding: &Embedding,
    distilling: &Distilling,
    key: String,
    job: Job,
) -> Result<()> {
    db.catch_up().await?;
    db.load(&[job.project]).await?;
    let live = |catalog: &crate::db::Catalog, id| {
        catalog
            .rows
            .get(id)
            .filter(|row| row.project == job.project && awaits(row))
            .cloned()
    };
    let mut rows: Vec<_> = job
        .ids
        .iter()
        .filter_map(|id| live(&db.catalog(), id))
        .collect();
    // The turn under way is still growing.
    let settled = if job.ended || job.ids.len() <= FULL {
        rows.len()
    } else {
        rows.len().saturating_sub(2)
    };
    let waiting: BTreeSet<Id> = rows
        .split_off(batch::fitting(&rows, &distilling.settings).min(settled))
        .iter()
        .map(|row| row.record.id)
        .collect();
    let answer = if rows.is_empty() {
        None
    } else {
        let batch = Batch::gather(db, embedding, rows).await?;
        Some((
            spending::call::<Findings>(db, distilling, batch.prompt(&distilling.settings)).await,
            batch,
        ))
    };

    let scope = Scope::default();
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    db.load(&[job.project]).await?;
    let mut now: Job = write.state(&key).await?.unwrap_or_default();
    // A record that was forgotten or cut meanwhile must not live on in what the model wrote.
    let is_intact = |old: &Arc<Row>| {
        write.get(old.record.id).is_some_and(|row| {
            row.record.text == old.record.text
                || row.trace.as_ref().is_some_and(|trace| trace.is_growing())
        })
    };
    match answer {
        Some((Err(error), _)) if error.kind == ErrorKind::Invalid => now.failures += 1,
        Some((Err(error), _)) if matches!(error.kind, ErrorKind::Storage | ErrorKind::Damaged) => {
            return Err(error);
        }
        Some((Err(_), _)) => return Ok(()),
        Some((Ok(_), batch)) if !batch.rows.iter().chain(&batch.known).all(is_intact) => {
            return Ok(());
        }
        done => {
            if let Some((Ok(findings), batch)) = done {
                findings.store(&mut write, &batch);
                for mut row in batch
                    .rows
                    .iter()
                    .filter_map(|row| write.get(row.record.id).as_deref().cloned())
                    .collect::<Vec<_>>()
                {
                    row.trace
                        .iter_mut()
                        .for_each(|trace| trace.distilled = true);
                    write.put(row);
                }
            }
            now.ids
                .retain(|id| waiting.contains(id) || !job.ids.contains(id));
            now.failures = 0;
        }
    }
    if now.ids.is_empty() {
        write.unset(key)
    } else {
        write.set(key, &now)?
    }
    write.commit().await
}
