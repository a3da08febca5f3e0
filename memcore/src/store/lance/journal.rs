//! The journal: SQLite in WAL mode, where a write becomes durable before it reaches the table.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use crate::base::{Error, ErrorKind, Result};
use crate::model::{Id, ProjectId, Row};
use crate::store::encoding::{Columns, FORMAT, damaged};
use crate::store::{Batch, Changes, Head, encoding};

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

/// Changes kept after a checkpoint, so that a process slightly behind need not reload.
const TAIL: u64 = 128;
/// How long to wait for another process.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The version of the table that is known to be whole on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// Lance's version number; 0 before there is a table.
    pub version: u64,
    /// It holds every change up to here.
    pub head: Head,
    pub rows: u64,
}

/// Where the journal and the table stand.
#[derive(Clone, Copy, Debug)]
pub struct Marks {
    pub head: Head,
    /// Changes up to this sequence number are in the table alone.
    pub trimmed: u64,
    /// The last commit that asked for scrubbing, and the last that has had it.
    pub scrub_due: u64,
    pub scrubbed: u64,
    pub checkpoint: Checkpoint,
}

impl Marks {
    /// The changes that the table lacks.
    pub fn behind(&self) -> u64 {
        self.head.sequence - self.checkpoint.head.sequence
    }
}

pub type Rows = BTreeMap<Id, Option<Arc<Row>>>;

/// Quick reads have a connection of their own, so that they never wait for a write to sync, nor for
/// a long read.
pub struct Journal {
    reader: Mutex<Connection>,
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
        let draft = path.with_extension("new");
        crate::base::files::private_file()
            .write(true)
            .truncate(true)
            .open(&draft)
            .map_err(Error::io(&draft))?;
        Connection::open(&draft)?.execute_batch(&format!(
            "PRAGMA fullfsync = ON; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;
             PRAGMA journal_mode = WAL;"
        ))?;
        std::fs::rename(draft, path).map_err(Error::io(path))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let connect = || -> Result<_> {
            let connection = Connection::open(path)?;
            connection.busy_timeout(TIMEOUT)?;
            match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
                0 => return Err(damaged("the journal is empty")),
                format => encoding::check_format(format)?,
            }
            // On a Mac, a plain sync leaves the data in the drive's own cache.
            connection.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304;",
            )?;
            Ok(Mutex::new(connection))
        };
        Ok(Self {
            reader: connect()?,
            scanner: connect()?,
            writer: connect()?,
        })
    }

    pub fn marks(&self) -> Result<Marks> {
        marks(&self.reader.lock())
    }

    /// What the table lacks: with `project`, rows of other projects read as erased.
    pub fn pending(&self, project: Option<ProjectId>) -> Result<(Marks, Rows)> {
        let mut scanner = self.scanner.lock();
        let snapshot = scanner.transaction()?;
        let marks = marks(&snapshot)?;
        Ok((
            marks,
            rows_after(&snapshot, marks.checkpoint.head.sequence, project)?,
        ))
    }

    pub fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        let mut reader = self.reader.lock();
        let snapshot = reader.transaction()?;
        let Marks { head, trimmed, .. } = marks(&snapshot)?;
        let rows = (trimmed..=head.sequence)
            .contains(&sequence)
            .then(|| rows_after(&snapshot, sequence, None));
        Ok(rows.transpose()?.map(|rows| Changes { head, rows }))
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
        let found = select.query_map([prefix, &format!("{prefix}{}", char::MAX)], |row| {
            row.try_into()
        })?;
        Ok(found.collect::<Result<_, _>>()?)
    }

    pub fn commit(&self, batch: &Batch) -> Result<Head> {
        let mut writer = self.writer.lock();
        let commit = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let before = marks(&commit)?.head;
        let mut put =
            commit.prepare_cached("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        let mut erase =
            commit.prepare_cached("INSERT OR REPLACE INTO rows (id, sequence) VALUES (?, ?)")?;
        for ((&id, row), sequence) in batch.rows.iter().zip(before.sequence as i64 + 1..) {
            match row {
                Some(row) => {
                    let (fields, trace) = (encoding::fields(&row.record)?, encoding::trace(row)?);
                    put.execute(params![
                        id as i64,
                        sequence,
                        row.project,
                        row.record.text,
                        fields,
                        trace,
                        row.vectors.as_bytes()
                    ])?
                }
                None => erase.execute([id as i64, sequence])?,
            };
        }
        drop((put, erase));
        for (key, value) in &batch.state {
            match value {
                Some(value) => commit
                    .prepare_cached("INSERT OR REPLACE INTO state VALUES (?, ?)")?
                    .execute([key, value])?,
                None => commit
                    .prepare_cached("DELETE FROM state WHERE key = ?")?
                    .execute([key])?,
            };
        }
        let head = before.after(batch);
        commit
            .prepare_cached(
                "UPDATE marks SET sequence = ?1, last_id = ?2, scrub_due = iif(?3, ?1, scrub_due)",
            )?
            .execute(params![
                head.sequence as i64,
                head.last_id as i64,
                batch.scrub
            ])?;
        commit.commit()?;
        Ok(head)
    }

    /// Records a checkpoint whose files are synced, and drops the changes that it holds.
    pub fn record(&self, checkpoint: Checkpoint) -> Result<()> {
        let Checkpoint {
            version,
            head,
            rows,
        } = checkpoint;
        let trimmed = head.sequence.saturating_sub(TAIL);
        let mut writer = self.writer.lock();
        let commit = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        commit.execute(
            "UPDATE marks SET version = ?, table_sequence = ?, table_last_id = ?, table_rows = ?, trimmed = ?",
            [version, head.sequence, head.last_id, rows, trimmed].map(|number| number as i64),
        )?;
        commit.execute("DELETE FROM rows WHERE sequence <= ?", [trimmed as i64])?;
        Ok(commit.commit()?)
    }

    /// Gives the free pages and the log back to the file system.
    pub fn tidy(&self) -> Result<()> {
        self.writer
            .lock()
            .prepare("PRAGMA incremental_vacuum")?
            .query_map([], |_| Ok(()))?
            .collect::<Result<(), _>>()?;
        self.shrink().map(drop)
    }

    /// Moves the write-ahead log into the file and empties it. False if a reader is in the way.
    fn shrink(&self) -> Result<bool> {
        let writer = self.writer.lock();
        // Every writer waits while this waits for a reader.
        writer.busy_timeout(Duration::from_millis(20))?;
        let busy = writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
            row.get::<_, bool>(0)
        });
        writer.busy_timeout(TIMEOUT)?;
        Ok(!busy?)
    }

    /// Rewrites the file, so that no free page or log frame keeps what changed up to `sequence`.
    pub fn scrub(&self, sequence: u64) -> Result<()> {
        self.writer.lock().execute_batch("VACUUM")?;
        let start = Instant::now();
        while start.elapsed() < TIMEOUT {
            if self.shrink()? {
                self.writer
                    .lock()
                    .execute("UPDATE marks SET scrubbed = ?", [sequence as i64])?;
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(40));
        }
        Err(ErrorKind::Unavailable
            .error("another process keeps the journal's log open")
            .hint("try again"))
    }
}

fn marks(connection: &Connection) -> Result<Marks> {
    Ok(connection
        .prepare_cached("SELECT * FROM marks")?
        .query_row([], |row| {
            let at = |column: usize| row.get::<_, i64>(column).map(|number| number as u64);
            Ok(Marks {
                head: Head {
                    sequence: at(0)?,
                    last_id: at(1)?,
                },
                trimmed: at(2)?,
                scrub_due: at(3)?,
                scrubbed: at(4)?,
                checkpoint: Checkpoint {
                    version: at(5)?,
                    head: Head {
                        sequence: at(6)?,
                        last_id: at(7)?,
                    },
                    rows: at(8)?,
                },
            })
        })?)
}

fn rows_after(connection: &Connection, sequence: u64, only: Option<ProjectId>) -> Result<Rows> {
    let mut select = connection.prepare_cached(
        "SELECT id, project, text, fields, trace, vectors FROM rows WHERE sequence > ?",
    )?;
    let found = select.query_and_then([sequence as i64], |row| {
        let id = row.get::<_, i64>(0)? as Id;
        let Some(project) = row
            .get::<_, Option<ProjectId>>(1)?
            .filter(|&own| only.is_none_or(|only| only == own))
        else {
            return Ok((id, None));
        };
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
    })?;
    found.collect()
}
