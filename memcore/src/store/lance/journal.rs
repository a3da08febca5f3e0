//! The journal: SQLite in WAL mode, where a write becomes durable before it reaches the table.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use super::marks::{Checkpoint, Marks};
use crate::base::{Error, ErrorKind, Result, files};
use crate::model::{Id, ProjectId, Row};
use crate::store::encoding::{Columns, FORMAT, check_format, damaged, encode_fields, encode_trace};
use crate::store::{Batch, Changes, Head};

const SCHEMA: &str = "
    CREATE TABLE marks (
        sequence INTEGER NOT NULL, last_id INTEGER NOT NULL, trimmed INTEGER NOT NULL,
        scrub_due INTEGER NOT NULL, scrubbed INTEGER NOT NULL,
        version INTEGER NOT NULL, table_sequence INTEGER NOT NULL, table_last_id INTEGER NOT NULL,
        table_rows INTEGER NOT NULL);
    INSERT INTO marks VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0);
    -- The newest version of each row that changed lately. An erased row has no project.
    CREATE TABLE rows (
        id INTEGER PRIMARY KEY, sequence INTEGER NOT NULL, project INTEGER,
        text TEXT, fields TEXT, trace TEXT, vectors BLOB);
    CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;";

/// `fullfsync` is on because a plain sync on a Mac leaves the data in the drive's own cache.
const CONNECTION_SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
    PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304;";

/// Changes that are kept after a checkpoint, so that a process slightly behind need not reload.
const KEPT_CHANGES: u64 = 128;
/// How long to wait for another process.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one attempt to truncate the log waits for readers. Every writer waits meanwhile.
const TRUNCATE_TIMEOUT: Duration = Duration::from_millis(20);
const TRUNCATE_RETRY_DELAY: Duration = Duration::from_millis(40);

/// The newest version of each row that changed, or `None` for one that was erased.
pub type ChangedRows = BTreeMap<Id, Option<Arc<Row>>>;

pub struct Journal {
    /// Quick reads have a connection of their own, so that they never wait for a write to sync, nor
    /// for a long read.
    reader: Mutex<Connection>,
    /// The connection for long reads.
    scanner: Mutex<Connection>,
    writer: Mutex<Connection>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let failed = ErrorKind::Storage.error(format!("the journal failed: {error}"));
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                damaged(format!("the journal: {error}"))
            }
            Some(ErrorCode::DiskFull) => failed.hint("free some disk space, then try again"),
            Some(ErrorCode::DatabaseBusy) => Self {
                kind: ErrorKind::Unavailable,
                ..failed
            },
            _ => failed.hint("check that the data directory is writable and its disk is not full"),
        }
    }
}

impl Journal {
    /// Makes an empty journal. It appears whole or not at all.
    pub fn create(path: &Path) -> Result<()> {
        let temporary = path.with_extension("new");
        // SQLite would create the file with wider permissions.
        files::private_file_options()
            .write(true)
            .truncate(true)
            .open(&temporary)
            .map_err(Error::io(&temporary))?;
        let statements = format!(
            "PRAGMA fullfsync = ON; PRAGMA auto_vacuum = INCREMENTAL; \
             BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;
             PRAGMA journal_mode = WAL;"
        );
        Connection::open(&temporary)?.execute_batch(&statements)?;
        fs::rename(temporary, path).map_err(Error::io(path))
    }

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            reader: Mutex::new(connect(path)?),
            scanner: Mutex::new(connect(path)?),
            writer: Mutex::new(connect(path)?),
        })
    }

    pub fn marks(&self) -> Result<Marks> {
        Marks::read(&self.reader.lock())
    }

    /// The changes that the table lacks, and the marks of the same moment. With `project`, the rows
    /// of other projects read as erased.
    pub fn pending(&self, project: Option<ProjectId>) -> Result<(Marks, ChangedRows)> {
        let mut scanner = self.scanner.lock();
        let snapshot = scanner.transaction()?;
        let marks = Marks::read(&snapshot)?;
        let rows = rows_after(&snapshot, marks.checkpoint.head.sequence, project)?;
        Ok((marks, rows))
    }

    pub fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        let mut reader = self.reader.lock();
        let snapshot = reader.transaction()?;
        let Marks { head, trimmed, .. } = Marks::read(&snapshot)?;
        if !(trimmed..=head.sequence).contains(&sequence) {
            return Ok(None);
        }
        let rows = rows_after(&snapshot, sequence, None)?;
        Ok(Some(Changes { head, rows }))
    }

    pub fn state(&self, key: &str) -> Result<Option<String>> {
        let reader = self.reader.lock();
        let mut select = reader.prepare_cached("SELECT value FROM state WHERE key = ?")?;
        Ok(select.query_row([key], |row| row.get(0)).optional()?)
    }

    pub fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let reader = self.reader.lock();
        let mut select = reader.prepare_cached(
            "SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key",
        )?;
        let end = format!("{prefix}{}", char::MAX);
        let entries = select.query_map([prefix, &end], |row| row.try_into())?;
        Ok(entries.collect::<Result<_, _>>()?)
    }

    pub fn commit(&self, batch: &Batch) -> Result<Head> {
        let mut writer = self.writer.lock();
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let old_head = Marks::read(&transaction)?.head;
        write_rows(&transaction, &batch.rows, old_head.sequence as i64 + 1)?;
        write_state(&transaction, &batch.state)?;
        let head = old_head.after(batch);
        let update =
            "UPDATE marks SET sequence = ?1, last_id = ?2, scrub_due = iif(?3, ?1, scrub_due)";
        let values = params![head.sequence as i64, head.last_id as i64, batch.scrub];
        transaction.prepare_cached(update)?.execute(values)?;
        transaction.commit()?;
        Ok(head)
    }

    /// Records a checkpoint whose files are synced, and drops the changes that it holds.
    pub fn record_checkpoint(&self, checkpoint: Checkpoint) -> Result<()> {
        let Checkpoint {
            version,
            head,
            rows,
        } = checkpoint;
        let trimmed = head.sequence.saturating_sub(KEPT_CHANGES);
        let mut writer = self.writer.lock();
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(
            "UPDATE marks SET version = ?, table_sequence = ?, table_last_id = ?, \
             table_rows = ?, trimmed = ?",
            [version, head.sequence, head.last_id, rows, trimmed].map(|number| number as i64),
        )?;
        transaction.execute("DELETE FROM rows WHERE sequence <= ?", [trimmed as i64])?;
        Ok(transaction.commit()?)
    }

    /// Gives the free pages and the log back to the file system.
    pub fn release_space(&self) -> Result<()> {
        // The pragma frees pages only as its result is read.
        self.writer
            .lock()
            .prepare("PRAGMA incremental_vacuum")?
            .query_map([], |_| Ok(()))?
            .collect::<Result<(), _>>()?;
        self.try_truncate_log()?;
        Ok(())
    }

    /// Rewrites the file, so that no free page or log frame keeps what changed up to `sequence`.
    pub fn scrub(&self, sequence: u64) -> Result<()> {
        self.writer.lock().execute_batch("VACUUM")?;
        let start = Instant::now();
        while start.elapsed() < BUSY_TIMEOUT {
            if self.try_truncate_log()? {
                self.writer
                    .lock()
                    .execute("UPDATE marks SET scrubbed = ?", [sequence as i64])?;
                return Ok(());
            }
            thread::sleep(TRUNCATE_RETRY_DELAY);
        }
        Err(ErrorKind::Unavailable
            .error("another process keeps the journal's log open")
            .hint("try again"))
    }

    /// Moves the write-ahead log into the file and empties it. False if a reader is in the way.
    fn try_truncate_log(&self) -> Result<bool> {
        let writer = self.writer.lock();
        writer.busy_timeout(TRUNCATE_TIMEOUT)?;
        let is_busy: Result<bool, _> =
            writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        writer.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!is_busy?)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format == 0 {
        return Err(damaged("the journal is empty"));
    }
    check_format(format)?;
    connection.execute_batch(CONNECTION_SETTINGS)?;
    Ok(connection)
}

fn write_rows(connection: &Connection, rows: &ChangedRows, first_sequence: i64) -> Result<()> {
    let mut put =
        connection.prepare_cached("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let mut erase =
        connection.prepare_cached("INSERT OR REPLACE INTO rows (id, sequence) VALUES (?, ?)")?;
    for ((&id, row), sequence) in rows.iter().zip(first_sequence..) {
        match row {
            Some(row) => put.execute(params![
                id as i64,
                sequence,
                row.project,
                row.record.text,
                encode_fields(&row.record)?,
                encode_trace(row)?,
                row.vectors.as_bytes(),
            ])?,
            None => erase.execute([id as i64, sequence])?,
        };
    }
    Ok(())
}

fn write_state(connection: &Connection, state: &BTreeMap<String, Option<String>>) -> Result<()> {
    for (key, value) in state {
        match value {
            Some(value) => connection
                .prepare_cached("INSERT OR REPLACE INTO state VALUES (?, ?)")?
                .execute([key, value])?,
            None => connection
                .prepare_cached("DELETE FROM state WHERE key = ?")?
                .execute([key])?,
        };
    }
    Ok(())
}

/// The changes after `sequence`. With `only_project`, the rows of other projects read as erased.
fn rows_after(
    connection: &Connection,
    sequence: u64,
    only_project: Option<ProjectId>,
) -> Result<ChangedRows> {
    let mut select = connection.prepare_cached(
        "SELECT id, project, text, fields, trace, vectors FROM rows WHERE sequence > ?",
    )?;
    select
        .query_and_then([sequence as i64], |row| decode(row, only_project))?
        .collect()
}

fn decode(row: &rusqlite::Row, only_project: Option<ProjectId>) -> Result<(Id, Option<Arc<Row>>)> {
    let id = row.get::<_, i64>(0)? as Id;
    let Some(project) = row.get::<_, Option<ProjectId>>(1)? else {
        return Ok((id, None));
    };
    if only_project.is_some_and(|only| only != project) {
        return Ok((id, None));
    }
    let text = |column| row.get_ref(column)?.as_str().map_err(damaged);
    let vectors = row.get_ref(5)?.as_blob().map_err(damaged)?;
    let columns = Columns {
        id,
        project,
        text: text(2)?,
        fields: text(3)?,
        trace: text(4)?,
        vectors,
    };
    Ok((id, Some(columns.decode()?)))
}
