//! Reading claude-mem's rows, from its database or its export file.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use memcore::internal::{limits, text};
use memcore::{Error, ErrorKind, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

/// How much of a file's start is read to tell what it is.
const HEADER_BYTES: u64 = 200;

/// Each row is a JSON object, so a column that an older schema lacks reads as null.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tables {
    pub sessions: Vec<Value>,
    pub observations: Vec<Value>,
    pub summaries: Vec<Value>,
    pub prompts: Vec<Value>,
    /// The folder of each session's first tool call.
    pub folders: Vec<Value>,
}

impl Tables {
    fn is_empty(&self) -> bool {
        self.sessions.is_empty()
            && self.observations.is_empty()
            && self.summaries.is_empty()
            && self.prompts.is_empty()
    }
}

/// Whether `path` is a database or an export file.
pub fn recognises(path: &Path) -> bool {
    is_database(path) || String::from_utf8_lossy(&read_header(path)).contains("\"exportedAt\"")
}

fn is_database(path: &Path) -> bool {
    read_header(path).starts_with(b"SQLite format 3")
}

/// The first bytes of a regular file, as far as they can be read.
fn read_header(path: &Path) -> Vec<u8> {
    let mut header = Vec::new();
    if path.is_file()
        && let Ok(file) = File::open(path)
    {
        let _ = file.take(HEADER_BYTES).read_to_end(&mut header);
    }
    header
}

pub fn read(path: &Path) -> Result<Tables> {
    let tables = if is_database(path) {
        read_database(&dunce::canonicalize(path)?).map_err(|error| not_its_data(path, error))?
    } else {
        read_export(path)?
    };
    if tables.is_empty() {
        return Err(not_its_data(
            path,
            "it has no sessions, observations or prompts",
        ));
    }
    Ok(tables)
}

fn not_its_data(path: &Path, cause: impl Display) -> Error {
    ErrorKind::Invalid.error(format!(
        "{} is not claude-mem's data: {cause}",
        path.display()
    ))
}

fn read_export(path: &Path) -> Result<Tables> {
    let Some(json) = text::read_within(path, limits::MAX_REQUEST_BYTES)? else {
        let missing = Error::io(path)(io::ErrorKind::NotFound.into());
        return Err(missing.hint("give the path of claude-mem.db, or of an export file"));
    };
    serde_json::from_str(&json).map_err(|error| not_its_data(path, error))
}

/// `path` must have no symlinks, since the write-ahead log is beside the real file.
fn read_database(path: &Path) -> rusqlite::Result<Tables> {
    // Even a reader would make a log beside a database that has none, unless it opens the database
    // as immutable. That keeps no writer out, so the result counts only if none came meanwhile.
    if let Some(modified) = modified_time_without_log(path) {
        let tables = read_tables(path, "immutable=1");
        if modified_time_without_log(path) == Some(modified) {
            return tables;
        }
    }
    read_tables(path, "mode=ro")
}

/// When the database was last changed, unless it has a write-ahead log.
fn modified_time_without_log(path: &Path) -> Option<SystemTime> {
    let modified = path.metadata().ok()?.modified().ok()?;
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    if Path::new(&log).exists() {
        return None;
    }
    Some(modified)
}

/// `parameter` is the query of the SQLite URI that the database is opened with.
fn read_tables(path: &Path, parameter: &str) -> rusqlite::Result<Tables> {
    let url = Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.into()))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let mut connection = Connection::open_with_flags(format!("{url}?{parameter}"), flags)?;
    let snapshot = connection.transaction()?;
    let first_folders = "SELECT content_session_id, cwd, min(id) FROM tool_uses \
        WHERE cwd IS NOT NULL GROUP BY 1";
    Ok(Tables {
        sessions: select_all(&snapshot, "sdk_sessions")?,
        observations: select_all(&snapshot, "observations")?,
        summaries: select_all(&snapshot, "session_summaries")?,
        prompts: select_all(&snapshot, "user_prompts")?,
        // A schema may lack this table or its columns.
        folders: select(&snapshot, first_folders).unwrap_or_default(),
    })
}

/// The rows of a table. One that does not exist has none.
fn select_all(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Value>> {
    if !connection.table_exists(None, table)? {
        return Ok(Vec::new());
    }
    select(connection, &format!("SELECT * FROM {table} ORDER BY id"))
}

fn select(connection: &Connection, query: &str) -> rusqlite::Result<Vec<Value>> {
    let mut statement = connection.prepare(query)?;
    let columns: Vec<String> = statement.column_names().map(Into::into).collect();
    statement
        .query_map([], |row| Ok(to_object(row, &columns)))?
        .collect()
}

fn to_object(row: &Row, columns: &[String]) -> Value {
    let mut object = Map::new();
    for (index, column) in columns.iter().enumerate() {
        let value = match row.get_ref_unwrap(index) {
            ValueRef::Integer(number) => number.into(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
            _ => Value::Null,
        };
        object.insert(column.clone(), value);
    }
    Value::Object(object)
}
