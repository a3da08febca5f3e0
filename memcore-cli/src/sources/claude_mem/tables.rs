//! claude-mem's rows, from its database or its export file.

use std::io::Read;
use std::path::Path;

use memcore::internal::text;
use memcore::{Error, ErrorKind, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;
use serde_json::Value;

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

fn start(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = path
        .is_file()
        .then(|| std::fs::File::open(path)?.take(200).read_to_end(&mut start));
    start
}

fn is_database(path: &Path) -> bool {
    start(path).starts_with(b"SQLite format 3")
}

pub fn recognises(path: &Path) -> bool {
    is_database(path) || String::from_utf8_lossy(&start(path)).contains("\"exportedAt\"")
}

pub fn read(path: &Path) -> Result<Tables> {
    let invalid = |why: &dyn std::fmt::Display| {
        ErrorKind::Invalid.error(format!(
            "{} is not claude-mem's data: {why}",
            path.display()
        ))
    };
    let tables = if is_database(path) {
        database(&dunce::canonicalize(path)?).map_err(|error| invalid(&error))?
    } else {
        let missing = || {
            Error::io(path)(std::io::ErrorKind::NotFound.into())
                .hint("give the path of claude-mem.db, or of an export file")
        };
        serde_json::from_str(
            &text::read_within(path, memcore::internal::limits::REQUEST)?.ok_or_else(missing)?,
        )
        .map_err(|error| invalid(&error))?
    };
    let rows = [
        &tables.sessions,
        &tables.observations,
        &tables.summaries,
        &tables.prompts,
    ];
    if rows.iter().all(|rows| rows.is_empty()) {
        Err(invalid(&"it has no sessions, observations or prompts"))
    } else {
        Ok(tables)
    }
}

/// `path` has no symlinks, since the log is beside the real file.
fn database(path: &Path) -> rusqlite::Result<Tables> {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let at_rest = || {
        path.metadata()
            .and_then(|file| file.modified())
            .ok()
            .filter(|_| !Path::new(&log).exists())
    };
    // Even a reader would make a log file beside a database that has none. Without one, nothing
    // keeps a writer out.
    let unlocked = at_rest().map(|since| (tables(path, "immutable=1"), since));
    unlocked
        .filter(|(_, since)| at_rest() == Some(*since))
        .map_or_else(|| tables(path, "mode=ro"), |(tables, _)| tables)
}

fn tables(path: &Path, mode: &str) -> rusqlite::Result<Tables> {
    let url =
        url::Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.into()))?;
    let mut connection = Connection::open_with_flags(
        format!("{url}?{mode}"),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    let snapshot = connection.transaction()?;
    let select = |table: &str, query: &str| -> rusqlite::Result<Vec<Value>> {
        if !snapshot.table_exists(None, table)? {
            return Ok(Vec::new());
        }
        let mut statement = snapshot.prepare(&query.replace("{}", table))?;
        let names: Vec<String> = statement.column_names().map(Into::into).collect();
        let value = |cell: ValueRef| match cell {
            ValueRef::Integer(number) => number.into(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
            _ => Value::Null,
        };
        statement
            .query_map([], |row| {
                Ok(names
                    .iter()
                    .enumerate()
                    .map(|(at, name)| (name, value(row.get_ref_unwrap(at))))
                    .collect())
            })?
            .collect()
    };
    let all = |table| select(table, "SELECT * FROM {} ORDER BY id");
    Ok(Tables {
        sessions: all("sdk_sessions")?,
        observations: all("observations")?,
        summaries: all("session_summaries")?,
        prompts: all("user_prompts")?,
        folders: select(
            "tool_uses",
            "SELECT content_session_id, cwd, min(id) FROM {} WHERE cwd IS NOT NULL GROUP BY 1",
        )
        .unwrap_or_default(),
    })
}
