//! A whole store in one file: a line for its format, then one for each value of its state and each
//! row.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::transfer;
use crate::base::{Error, ErrorKind, Result};
use crate::db::{Db, Transaction};
use crate::model::{Row, Scope};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// The first line. With the count, a file that was cut short is noticed.
    MemcoreBackup {
        format: u32,
        lines: usize,
    },
    State(String, Value),
    Row(Arc<Row>),
}

fn write(path: &Path, lines: &[Line]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file =
        BufWriter::new(tempfile::NamedTempFile::new_in(folder).map_err(Error::io(folder))?);
    for line in [Line::MemcoreBackup {
        format: FORMAT,
        lines: lines.len(),
    }]
    .iter()
    .chain(lines)
    {
        writeln!(file, "{}", serde_json::to_string(line)?)?;
    }
    let file = file
        .into_inner()
        .map_err(std::io::IntoInnerError::into_error)?;
    file.as_file().sync_all()?;
    file.persist(path)
        .map_err(|failed| Error::io(path)(failed.error))?;
    crate::base::files::sync(folder)
}

/// Refuses to write over a file that is neither empty nor a backup.
fn check_target(path: &Path) -> Result<()> {
    const START: &[u8] = br#"{"memcore_backup":"#;
    let mut start = Vec::new();
    match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        Ok(file) if file.is_file() => {
            let file = File::open(path).map_err(Error::io(path))?;
            file.take(START.len() as u64).read_to_end(&mut start)?;
            if start.is_empty() || start == START {
                return Ok(());
            }
        }
        _ => {}
    }
    let error = ErrorKind::Invalid.error(format!(
        "{} is there already, and is not a backup",
        path.display()
    ));
    Err(error.hint("name a new file, or an earlier backup to replace"))
}

/// What a backup holds.
#[derive(Default)]
pub(super) struct Backup {
    pub state: BTreeMap<String, Value>,
    pub rows: Vec<Arc<Row>>,
}

impl Backup {
    pub async fn read(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        let mut backup = Self::default();
        for line in tokio::task::spawn_blocking(move || read(&path)).await?? {
            match line {
                Line::State(key, value) => drop(backup.state.insert(key, value)),
                Line::Row(row) => backup.rows.push(row),
                Line::MemcoreBackup { .. } => {}
            }
        }
        backup.rows.sort_by_key(|row| row.record.id);
        Ok(backup)
    }
}

fn read(path: &Path) -> Result<Vec<Line>> {
    let invalid = |why: &str| ErrorKind::Invalid.error(format!("{} {why}", path.display()));
    let file = File::open(path).map_err(Error::io(path))?;
    let bytes = file.metadata()?.len() as usize;
    let lines = transfer::lines(BufReader::new(file));
    let mut lines = lines.map(|(number, line)| {
        serde_json::from_slice(&line?).map_err(|_| invalid(&format!("is damaged at line {number}")))
    });
    match lines.next() {
        Some(Ok(Line::MemcoreBackup {
            format: FORMAT,
            lines: count,
        })) => {
            // Most of a backup's bytes are vectors and the names of fields, which take less in
            // memory.
            crate::base::headroom::check(count.min(bytes), bytes / 4)?;
            let lines = lines.collect::<Result<Vec<_>>>()?;
            if lines.len() == count {
                Ok(lines)
            } else {
                Err(invalid("is cut short"))
            }
        }
        Some(Ok(Line::MemcoreBackup { .. })) => Err(Error {
            kind: ErrorKind::Incompatible,
            ..invalid("is from a newer release").hint("upgrade memcore")
        }),
        _ => Err(invalid("is not a backup").hint("`memcore import` reads exported records")),
    }
}

/// Writes the whole store, as it is at one moment, to a private file. Returns the number of
/// records.
pub async fn backup(db: &Db, path: &Path) -> Result<usize> {
    check_target(path)?;
    db.load_everything().await?;
    let (scope, path) = (Scope::default(), std::path::absolute(path)?);
    let still = Transaction::begin_unchecked(db, &scope).await?;
    let (rows, state) = (
        still.stored(&db.load_everything().await?),
        db.states::<Value>("").await?,
    );
    drop(still);
    let count = rows.len();
    let lines: Vec<_> = state
        .into_iter()
        .map(|(key, value)| Line::State(key, value))
        .chain(rows.into_iter().map(Line::Row))
        .collect();
    tokio::task::spawn_blocking(move || write(&path, &lines))
        .await?
        .map(|()| count)
}
