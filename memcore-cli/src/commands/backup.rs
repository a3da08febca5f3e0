//! `memcore backup` and `memcore restore`.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use memcore::internal::admin::{RecoverRecords, RestoreBackup, WriteBackup};
use memcore::internal::env::user_home;
use memcore::internal::text::{self, counted};
use memcore::internal::time;
use memcore::{Error, Id, Memory, Record, Recover, Result};
use serde_json::json;

use crate::invocation::Invocation;
use crate::output::{self, MAX_HEADLINE_BYTES, ProjectName};

pub async fn backup(invocation: &Invocation, file: Option<PathBuf>) -> Result<()> {
    let file = std::path::absolute(file.unwrap_or_else(default_file))?;
    let saved = invocation
        .memory()?
        .admin(WriteBackup(file.clone()))
        .await?;
    let message = format!("Saved {} to {}.", counted(saved, "record"), file.display());
    invocation.print(&json!({"file": file, "records": saved}), |_| message)
}

fn default_file() -> PathBuf {
    let now = TimeZone::system().to_datetime(time::now());
    let name = now.strftime("memcore-%Y-%m-%d-%H%M%S.backup").to_string();
    user_home().join(name)
}

/// Replaces the whole store with a backup.
pub async fn restore(invocation: &Invocation, file: &Path, yes: bool) -> Result<()> {
    let memory = invocation.memory()?;
    let file = dunce::canonicalize(file).map_err(Error::io(file))?;
    let stored = memory.status().await?.records;
    if stored > 0 {
        let records = counted(stored, "record");
        let question = format!("Replace the {records} of every project with the backup's?");
        output::confirm(&question, yes)?;
    }
    let restored = memory.admin(RestoreBackup(file)).await?;
    let message = format!("Restored {}.", counted(restored, "record"));
    invocation.print(&json!({"records": restored}), |_| message)
}

/// Takes back the records that were forgotten since a backup: those with these ids, or all of them
/// if there are no ids.
pub async fn recover(invocation: &Invocation, file: &Path, ids: Vec<Id>, yes: bool) -> Result<()> {
    let memory = invocation.memory()?;
    let file = dunce::canonicalize(file).map_err(Error::io(file))?;
    let preview = Recover {
        file,
        ids,
        dry_run: true,
    };
    let mut records = memory.admin(RecoverRecords(preview.clone())).await?;
    if !records.is_empty() {
        confirm_recovery(&records, yes)?;
        let request = Recover {
            ids: records.iter().map(|record| record.id).collect(),
            dry_run: false,
            ..preview
        };
        records = memory.admin(RecoverRecords(request)).await?;
    }
    let message = format!("Took back {}.", counted(records.len(), "record"));
    invocation.print(&records, |_| message)
}

fn confirm_recovery(records: &[Record], yes: bool) -> Result<()> {
    for record in records {
        let headline = record.headline(MAX_HEADLINE_BYTES);
        let line = output::record_line(record, &headline, ProjectName::Shown);
        eprintln!("{}", text::printable(&line));
    }
    let question = format!("Take back {}?", counted(records.len(), "record"));
    output::confirm(&question, yes)
}
