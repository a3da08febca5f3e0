//! Turning claude-mem's rows into drafts.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use memcore::internal::privacy::{self, Removed, Unclosed};
use memcore::internal::{limits, text, time};
use memcore::{Draft, Kind, Source};
use serde_json::Value;

use super::tables::Tables;

/// The field of metadata that marks every imported record, and its value.
pub const MARKER_FIELD: &str = "imported_from";
pub const MARKER_VALUE: &str = "claude-mem";

const MAX_TITLE_BYTES: usize = 400;

/// The label and the column of each part of a session's summary.
const SUMMARY_PARTS: [(&str, &str); 6] = [
    ("Asked", "request"),
    ("Investigated", "investigated"),
    ("Learned", "learned"),
    ("Completed", "completed"),
    ("Next", "next_steps"),
    ("Notes", "notes"),
];

/// What claude-mem says of a record's project.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// The project's name there.
    pub project: String,
    /// The folder that the record's session ran in.
    pub folder: Option<PathBuf>,
}

/// Every observation, summary and prompt that has a text. Each group is sorted oldest first.
pub fn drafts_by_origin(tables: &Tables) -> BTreeMap<Origin, Vec<Draft>> {
    let mut rows = read_rows(tables);
    let folders = session_folders(tables, &rows);
    rows.retain(|row| !row.draft.text.is_empty());
    rows.sort_by_key(|row| row.draft.created_at);

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for Row {
        mut draft,
        project,
        merged_into,
    } in rows
    {
        let folder = draft
            .session
            .as_ref()
            .and_then(|session| folders.get(session));
        draft.files = draft
            .files
            .iter()
            .map(|file| relative_path(file, folder).to_owned())
            .unique()
            .collect();
        let origin = match merged_into {
            Some(project) => Origin {
                project: project.into(),
                folder: None,
            },
            None => Origin {
                project: project.into(),
                folder: folder.cloned(),
            },
        };
        groups.entry(origin).or_default().push(draft);
    }
    groups
}

/// An observation, a summary or a prompt.
struct Row<'a> {
    draft: Draft,
    project: &'a str,
    /// The project that claude-mem has merged it into.
    merged_into: Option<&'a str>,
}

/// The rows of the table of sessions, by either of their ids.
type Sessions<'a> = HashMap<&'a str, &'a Value>;

fn read_rows(tables: &Tables) -> Vec<Row<'_>> {
    let mut sessions = Sessions::new();
    for session in &tables.sessions {
        for id in [host_session_id(session), memory_session_id(session)]
            .into_iter()
            .flatten()
        {
            sessions.insert(id, session);
        }
    }
    let mut rows = Vec::new();
    for row in &tables.observations {
        rows.push(complete(observation_draft(row), row, &sessions));
    }
    for row in &tables.summaries {
        rows.push(complete(summary_draft(row), row, &sessions));
    }
    for row in &tables.prompts {
        rows.push(complete(prompt_draft(row), row, &sessions));
    }
    rows
}

/// Adds what rows of every kind have: a time, a session, a key and a project.
fn complete<'a>(mut draft: Draft, row: &'a Value, sessions: &Sessions<'a>) -> Row<'a> {
    let session_id = host_session_id(row).or(memory_session_id(row));
    let session = session_id
        .and_then(|id| sessions.get(id).copied())
        .unwrap_or(&Value::Null);
    draft.session = host_session_id(session).or(session_id).map(Into::into);
    draft.created_at = created_at(row);

    draft
        .text
        .truncate(draft.text.floor_char_boundary(limits::MAX_TEXT_BYTES));
    privacy::drop_private(
        &mut draft.text,
        Unclosed::HidesTheRest,
        &mut Removed::default(),
    );

    let kind = draft.kind.unwrap_or_default();
    let identity = format!("{} {:?}", row["id"], draft.created_at);
    draft.key = Some(format!("claude-mem:{kind}:{}", text::digest(&[&identity])));
    draft
        .metadata
        .insert(MARKER_FIELD.into(), MARKER_VALUE.into());

    let project = string(&row["project"]).or(string(&session["project"]));
    Row {
        draft,
        project: project.unwrap_or("claude-mem"),
        merged_into: string(&row["merged_into_project"]),
    }
}

/// The host's id for a row's session. Older schemas name the column differently.
fn host_session_id(row: &Value) -> Option<&str> {
    string(&row["content_session_id"]).or(string(&row["claude_session_id"]))
}

/// claude-mem's own id for a row's session. Older schemas name the column differently.
fn memory_session_id(row: &Value) -> Option<&str> {
    string(&row["memory_session_id"]).or(string(&row["sdk_session_id"]))
}

fn created_at(row: &Value) -> Option<Timestamp> {
    if let Some(milliseconds) = row["created_at_epoch"].as_i64()
        && let Ok(timestamp) = Timestamp::from_millisecond(milliseconds)
    {
        return Some(timestamp);
    }
    time::parse(string(&row["created_at"])?).ok()
}

fn observation_draft(row: &Value) -> Draft {
    let is_manual =
        string(&row["memory_session_id"]).is_some_and(|session| session.starts_with("manual-"));
    let title = string(&row["title"]);
    let observation_type = string(&row["type"]);

    let mut lines = Vec::new();
    if !is_manual {
        lines.extend(string(&row["subtitle"]).map(String::from));
    }
    lines.extend(string(&row["narrative"]).map(String::from));
    lines.extend(string(&row["text"]).map(String::from));
    lines.extend(list(&row["facts"]).iter().map(|fact| format!("- {fact}")));
    let text = if lines.is_empty() {
        title.unwrap_or_default().into()
    } else {
        lines.join("\n")
    };

    let kind = if is_manual {
        Kind::Note
    } else if observation_type == Some("decision") {
        Kind::Decision
    } else {
        Kind::Episode
    };
    let source = if is_manual {
        Source::User
    } else {
        Source::Assistant
    };
    let mut tags = list(&row["concepts"]);
    if let Some(observation_type) = observation_type {
        tags.insert(0, observation_type.into());
    }
    Draft {
        source: Some(source),
        title: title.map(|title| text::one_line(title, MAX_TITLE_BYTES)),
        tags: tags.into_iter().unique().collect(),
        files: files(row),
        ..Draft::new(kind, text)
    }
}

fn summary_draft(row: &Value) -> Draft {
    let text = SUMMARY_PARTS
        .iter()
        .filter_map(|(label, column)| Some(format!("{label}: {}", string(&row[column])?)))
        .join("\n");
    Draft {
        source: Some(Source::Assistant),
        title: string(&row["request"]).map(|request| text::one_line(request, MAX_TITLE_BYTES)),
        files: files(row),
        ..Draft::new(Kind::Summary, text)
    }
}

fn prompt_draft(row: &Value) -> Draft {
    Draft::new(Kind::Turn, string(&row["prompt_text"]).unwrap_or_default())
}

/// The folder that each session ran in, by its id. Where claude-mem recorded none, the paths of the
/// session's files may show it.
fn session_folders(tables: &Tables, rows: &[Row]) -> HashMap<String, PathBuf> {
    let mut folders = HashMap::new();
    for row in &tables.folders {
        if let Some(session) = host_session_id(row)
            && let Some(folder) = string(&row["cwd"])
        {
            folders.insert(session.to_owned(), PathBuf::from(folder));
        }
    }
    for Row { draft, project, .. } in rows {
        if let Some(session) = &draft.session
            && let Some(folder) = draft
                .files
                .iter()
                .find_map(|file| project_folder(file, project))
        {
            folders.entry(session.clone()).or_insert(folder);
        }
    }
    folders
}

/// The outermost folder above `file` that has the project's name.
fn project_folder(file: &str, project: &str) -> Option<PathBuf> {
    let name = project.rsplit('/').next()?;
    Path::new(file)
        .ancestors()
        .skip(1)
        .filter(|folder| folder.is_absolute() && folder.ends_with(name))
        .last()
        .map(Into::into)
}

/// `file` relative to `folder` if it lies there, and otherwise as it is.
fn relative_path<'a>(file: &'a str, folder: Option<&PathBuf>) -> &'a str {
    let relative = folder.and_then(|folder| Path::new(file).strip_prefix(folder).ok());
    relative.and_then(Path::to_str).unwrap_or(file)
}

/// The text of a column, trimmed, unless it is empty.
fn string(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// The strings of a list, which a database keeps as JSON in a text column. A text that is not JSON
/// counts as a list of one.
fn list(value: &Value) -> Vec<String> {
    let Some(json) = string(value) else {
        return strings_in(value);
    };
    match serde_json::from_str(json) {
        Ok(parsed) => strings_in(&parsed),
        Err(_) => vec![json.into()],
    }
}

fn strings_in(list: &Value) -> Vec<String> {
    let Value::Array(items) = list else {
        return Vec::new();
    };
    items.iter().filter_map(string).map(Into::into).collect()
}

fn files(row: &Value) -> Vec<String> {
    ["files_modified", "files_edited", "files_read"]
        .iter()
        .flat_map(|column| list(&row[column]))
        .take(limits::MAX_LABELS)
        .collect()
}
