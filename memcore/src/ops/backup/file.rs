//! A backup's file: a JSON line for its format, then one for each value of state and each row.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, IntoInnerError, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use crate::api::transfer;
use crate::base::{Error, ErrorKind, Result, files, headroom};
use crate::model::{Project, ProjectId, Row, keys};

const FORMAT: u32 = 1;
/// How every backup starts.
const SIGNATURE: &[u8] = br#"{"memcore_backup":"#;
/// About how many times larger a backup is than what it takes in memory. Most of its bytes are
/// vectors and the names of fields.
const FILE_TO_MEMORY_RATIO: usize = 4;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// The first line. It counts the others, so that a file that was cut short is noticed.
    MemcoreBackup {
        format: u32,
        lines: usize,
    },
    State(String, Value),
    Row(Arc<Row>),
}

/// What a backup holds.
#[derive(Default)]
pub struct Backup {
    pub state: BTreeMap<String, Value>,
    /// Sorted by id.
    pub rows: Vec<Arc<Row>>,
}

impl Backup {
    pub async fn read(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        let lines = spawn_blocking(move || read_lines(&path)).await??;
        let mut backup = Self::default();
        for line in lines {
            match line {
                Line::State(key, value) => {
                    backup.state.insert(key, value);
                }
                Line::Row(row) => backup.rows.push(row),
                Line::MemcoreBackup { .. } => {}
            }
        }
        backup.rows.sort_by_key(|row| row.record.id);
        Ok(backup)
    }

    pub fn projects(&self) -> Result<BTreeMap<ProjectId, Project>> {
        let mut projects = BTreeMap::new();
        for (key, value) in &self.state {
            if key.starts_with(keys::PROJECT) {
                let project: Project = serde_json::from_value(value.clone())?;
                projects.insert(project.id, project);
            }
        }
        Ok(projects)
    }
}

/// Checks the first line of a backup, and returns the lines after it.
fn read_lines(path: &Path) -> Result<Vec<Line>> {
    let invalid = |why: &str| ErrorKind::Invalid.error(format!("{} {why}", path.display()));
    let file = File::open(path).map_err(Error::io(path))?;
    let file_bytes = file.metadata()?.len() as usize;
    let mut lines = transfer::lines(BufReader::new(file)).map(|(number, line)| {
        serde_json::from_slice(&line?).map_err(|_| invalid(&format!("is damaged at line {number}")))
    });

    let Some(Ok(Line::MemcoreBackup {
        format,
        lines: count,
    })) = lines.next()
    else {
        return Err(invalid("is not a backup").hint("`memcore import` reads exported records"));
    };
    if format != FORMAT {
        let message = format!("{} is from a newer release", path.display());
        return Err(ErrorKind::Incompatible
            .error(message)
            .hint("upgrade memcore"));
    }
    headroom::check(count.min(file_bytes), file_bytes / FILE_TO_MEMORY_RATIO)?;
    let lines = lines.collect::<Result<Vec<_>>>()?;
    if lines.len() != count {
        return Err(invalid("is cut short"));
    }
    Ok(lines)
}

/// Writes a backup to a private file beside `path`, and then renames it to `path`.
pub fn write(path: &Path, state: Vec<(String, Value)>, rows: Vec<Arc<Row>>) -> Result<()> {
    let header = Line::MemcoreBackup {
        format: FORMAT,
        lines: state.len() + rows.len(),
    };
    let state_lines = state
        .into_iter()
        .map(|(key, value)| Line::State(key, value));
    let row_lines = rows.into_iter().map(Line::Row);

    let folder = path.parent().unwrap_or(path);
    let file = NamedTempFile::new_in(folder).map_err(Error::io(folder))?;
    let mut writer = BufWriter::new(file);
    for line in [header].into_iter().chain(state_lines).chain(row_lines) {
        writeln!(writer, "{}", serde_json::to_string(&line)?)?;
    }
    let file = writer.into_inner().map_err(IntoInnerError::into_error)?;
    file.as_file().sync_all()?;
    file.persist(path)
        .map_err(|failed| Error::io(path)(failed.error))?;
    files::sync(folder)
}

/// Refuses to write over anything but an empty file or a backup.
pub fn check_target(path: &Path) -> Result<()> {
    let may_write = match path.metadata() {
        Ok(metadata) => metadata.is_file() && is_empty_or_backup(path)?,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    if may_write {
        return Ok(());
    }
    let message = format!("{} is there already, and is not a backup", path.display());
    let error = ErrorKind::Invalid.error(message);
    Err(error.hint("name a new file, or an earlier backup to replace"))
}

fn is_empty_or_backup(path: &Path) -> Result<bool> {
    let file = File::open(path).map_err(Error::io(path))?;
    let mut start = Vec::new();
    file.take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == SIGNATURE)
}
