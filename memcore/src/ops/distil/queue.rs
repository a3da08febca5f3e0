//! The durable queue: one job for each session, committed with the records that it lists.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::spending::Ledger;
use super::{batch, no_distiller};
use crate::base::{ErrorKind, Result};
use crate::db::Transaction;
use crate::distil::Distilling;
use crate::model::{Distil, Estimate, Id, Kind, ProjectId, Row, keys};

/// A session that is silent this long has paused, and its job is due.
const SESSION_PAUSE: SignedDuration = SignedDuration::from_mins(10);
/// A job with more records than this is due, however its session goes on.
const MAX_WAITING_RECORDS: usize = 30;
/// A job is set aside after this many unusable answers.
const MAX_FAILURES: u32 = 2;
/// For estimates.
const BYTES_PER_TOKEN: usize = 3;

/// The records of one session that wait for the distiller.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub project: ProjectId,
    pub ids: BTreeSet<Id>,
    /// When its session was last active.
    pub touched: Timestamp,
    /// Whether its session is over.
    pub ended: bool,
    /// Unusable answers in a row.
    pub failures: u32,
}

impl Job {
    pub fn is_set_aside(&self) -> bool {
        self.failures >= MAX_FAILURES
    }

    pub fn is_full(&self) -> bool {
        self.ids.len() > MAX_WAITING_RECORDS
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        !self.is_set_aside()
            && (self.ended || self.touched + SESSION_PAUSE <= now || self.is_full())
    }

    /// Takes records that need no more work off the job.
    pub fn finish(&mut self, ids: &BTreeSet<Id>) {
        self.ids.retain(|id| !ids.contains(id));
        self.failures = 0;
    }
}

/// Whether `row` is a captured turn or episode that is not hidden, and that no model has read.
pub fn needs_distilling(row: &Row) -> bool {
    matches!(row.record.kind, Kind::Turn | Kind::Episode)
        && row.record.erase_at.is_none()
        && row.trace.as_ref().is_some_and(|trace| !trace.distilled)
}

/// Adds a session's new records to its job. `ended` makes the job due.
pub async fn enqueue(
    tx: &mut Transaction<'_>,
    project: ProjectId,
    session: &str,
    ids: &[Id],
    ended: bool,
) -> Result<()> {
    let key = keys::session(keys::JOB, project, session);
    let mut job: Job = tx.state(&key).await?.unwrap_or_default();
    for &id in ids {
        if tx.get(id).is_some_and(|row| needs_distilling(&row)) {
            job.ids.insert(id);
        }
    }
    if job.ids.is_empty() {
        return Ok(());
    }
    job.project = project;
    job.ended = ended;
    job.touched = tx.now();
    tx.set(key, &job)
}

/// Makes the jobs in scope due, with all undistilled history if that is asked for. A dry run only
/// estimates what that would take.
pub async fn request(
    tx: &mut Transaction<'_>,
    distilling: Option<Distilling>,
    request: Distil,
) -> Result<Estimate> {
    if !request.dry_run {
        if tx.scope().agent || tx.scope().member.is_some() {
            return Err(ErrorKind::Denied.error("only the user can spend calls to a model"));
        }
        if distilling.is_none() {
            return Err(no_distiller());
        }
    }
    let sessions = requested_rows(tx, &request).await?;
    let mut ledger: Ledger = tx.state(keys::SPENDING).await?.unwrap_or_default();

    let settings = distilling
        .map(|distilling| distilling.settings)
        .unwrap_or_default();
    let estimate = estimate(&sessions, batch::capacity(&settings));
    if request.dry_run {
        return Ok(estimate);
    }

    for ((project, session), rows) in sessions {
        let job = Job {
            project,
            ids: rows.iter().map(|row| row.record.id).collect(),
            touched: rows[0].record.created_at,
            ended: true,
            failures: 0,
        };
        tx.set(keys::session(keys::JOB, project, &session), &job)?;
    }
    ledger.reset_backoff();
    tx.set(keys::SPENDING.into(), &ledger)?;
    Ok(estimate)
}

/// The rows of each project and session, oldest first.
type RowsBySession = HashMap<(ProjectId, String), Vec<Arc<Row>>>;

/// The undistilled rows in scope that are queued, or all of them if `request` asks for history.
async fn requested_rows(tx: &Transaction<'_>, request: &Distil) -> Result<RowsBySession> {
    let projects = tx.view().await?.projects;
    let jobs: Vec<Job> = tx.db().state_values(keys::JOB).await?;
    let queued: BTreeSet<Id> = jobs
        .into_iter()
        .filter(|job| projects.contains(&job.project))
        .flat_map(|job| job.ids)
        .collect();
    let oldest_first = tx.stored_rows(&projects).into_iter().rev();
    let sessions = oldest_first
        .filter(|row| needs_distilling(row))
        .filter(|row| request.history || queued.contains(&row.record.id))
        .into_group_map_by(|row| (row.project, row.record.session.clone().unwrap_or_default()));
    Ok(sessions)
}

/// What distilling these rows would take, if one call takes `capacity` bytes of them.
fn estimate(sessions: &RowsBySession, capacity: usize) -> Estimate {
    let mut estimate = Estimate::default();
    for rows in sessions.values() {
        let bytes: usize = rows.iter().map(|row| batch::size(row)).sum();
        let calls = bytes.div_ceil(capacity);
        estimate.records += rows.len();
        estimate.calls += calls;
        estimate.tokens += (bytes + calls * batch::CALL_OVERHEAD_BYTES) / BYTES_PER_TOKEN;
    }
    estimate
}
