//! claude-mem's rows as drafts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use memcore::internal::privacy::Unclosed;
use memcore::internal::{limits, privacy, text};
use memcore::{Draft, Kind, Source};
use serde_json::Value;

use super::tables::Tables;

/// The metadata field and value of every imported record.
pub const ORIGIN: (&str, &str) = ("imported_from", "claude-mem");

/// A draft, with what claude-mem says of its project.
pub struct Found {
    pub draft: Draft,
    pub project: String,
    /// The folder that its session ran in.
    pub folder: Option<PathBuf>,
}

fn string(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// A list that is kept as JSON in a text column.
fn list(value: &Value) -> Vec<String> {
    let parsed = string(value).map_or(value.clone(), |json| {
        serde_json::from_str(json).unwrap_or_else(|_| vec![json].into())
    });
    parsed
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(string)
        .map(Into::into)
        .collect()
}

fn files(row: &Value) -> Vec<String> {
    ["files_modified", "files_edited", "files_read"]
        .iter()
        .flat_map(|column| list(&row[column]))
        .take(limits::LABELS)
        .collect()
}

fn observation(row: &Value) -> Draft {
    let is_manual =
        string(&row["memory_session_id"]).is_some_and(|session| session.starts_with("manual-"));
    let columns = if is_manual {
        &["narrative", "text"][..]
    } else {
        &["subtitle", "narrative", "text"]
    };
    let lines = columns
        .iter()
        .filter_map(|column| string(&row[column]))
        .map(String::from);
    let text = lines
        .chain(
            list(&row["facts"])
                .into_iter()
                .map(|fact| format!("- {fact}")),
        )
        .join("\n");
    let (title, kind) = (string(&row["title"]), string(&row["type"]));
    Draft {
        kind: Some(if is_manual {
            Kind::Note
        } else if kind == Some("decision") {
            Kind::Decision
        } else {
            Kind::Episode
        }),
        source: Some(if is_manual {
            Source::User
        } else {
            Source::Assistant
        }),
        text: if text.is_empty() {
            title.unwrap_or_default().into()
        } else {
            text
        },
        title: title.map(|title| text::line(title, 400)),
        tags: kind
            .map(String::from)
            .into_iter()
            .chain(list(&row["concepts"]))
            .unique()
            .collect(),
        files: files(row),
        ..Draft::default()
    }
}

fn summary(row: &Value) -> Draft {
    let parts = [
        ("Asked", "request"),
        ("Investigated", "investigated"),
        ("Learned", "learned"),
        ("Completed", "completed"),
        ("Next", "next_steps"),
        ("Notes", "notes"),
    ];
    let text = parts
        .iter()
        .filter_map(|(label, column)| Some(format!("{label}: {}", string(&row[column])?)))
        .join("\n");
    let title = string(&row["request"]).map(|request| text::line(request, 400));
    Draft {
        source: Some(Source::Assistant),
        title,
        files: files(row),
        ..Draft::new(Kind::Summary, text)
    }
}

fn prompt(row: &Value) -> Draft {
    Draft::new(Kind::Turn, string(&row["prompt_text"]).unwrap_or_default())
}

/// The folder of a file that lies in a project of this name.
fn folder_of(file: &str, project: &str) -> Option<PathBuf> {
    let name = project.rsplit('/').next()?;
    Path::new(file)
        .ancestors()
        .skip(1)
        .filter(|folder| folder.is_absolute() && folder.ends_with(name))
        .last()
        .map(Into::into)
}

/// Every observation, summary and prompt, oldest first.
pub fn drafts(tables: &Tables) -> Vec<Found> {
    // Older schemas name the two ids of a session differently.
    let host_id = |row: &Value| {
        string(&row["content_session_id"])
            .or(string(&row["claude_session_id"]))
            .map(String::from)
    };
    let own_id = |row: &Value| {
        string(&row["memory_session_id"])
            .or(string(&row["sdk_session_id"]))
            .map(String::from)
    };
    let sessions: HashMap<_, _> = tables
        .sessions
        .iter()
        .flat_map(|session| {
            [host_id(session), own_id(session)]
                .into_iter()
                .flatten()
                .map(move |id| (id, session))
        })
        .collect();
    let mut folders: HashMap<_, PathBuf> = tables
        .folders
        .iter()
        .filter_map(|row| Some((host_id(row)?, string(&row["cwd"])?.into())))
        .collect();
    let kinds = [
        (&tables.observations, observation as fn(&Value) -> Draft),
        (&tables.summaries, summary),
        (&tables.prompts, prompt),
    ];
    let mut found = Vec::new();
    for (row, mut draft) in kinds
        .iter()
        .flat_map(|(rows, read)| rows.iter().map(move |row| (row, read(row))))
    {
        let session = host_id(row)
            .or(own_id(row))
            .and_then(|id| sessions.get(&id))
            .copied()
            .unwrap_or(&Value::Null);
        let project = string(&row["project"])
            .or(string(&session["project"]))
            .unwrap_or("claude-mem");
        let at = row["created_at_epoch"]
            .as_i64()
            .and_then(|epoch| Timestamp::from_millisecond(epoch).ok());
        draft.created_at =
            at.or_else(|| memcore::internal::time::parse(string(&row["created_at"])?).ok());
        draft.session = host_id(session).or(host_id(row)).or(own_id(row));
        draft
            .text
            .truncate(draft.text.floor_char_boundary(limits::TEXT));
        privacy::drop_private(
            &mut draft.text,
            Unclosed::HidesTheRest,
            &mut Default::default(),
        );
        let identity = format!("{} {:?}", row["id"], draft.created_at);
        draft.key = Some(format!(
            "claude-mem:{}:{}",
            draft.kind.unwrap_or_default(),
            text::digest(&[&identity])
        ));
        draft.metadata.insert(ORIGIN.0.into(), ORIGIN.1.into());
        if let Some((session, folder)) = draft
            .session
            .clone()
            .zip(draft.files.iter().find_map(|file| folder_of(file, project)))
        {
            folders.entry(session).or_insert(folder);
        }
        found.push((draft, project, string(&row["merged_into_project"])));
    }
    let found = found
        .into_iter()
        .filter(|(draft, ..)| !draft.text.is_empty())
        .map(|(mut draft, project, merged)| {
            let folder = draft
                .session
                .as_ref()
                .and_then(|session| folders.get(session))
                .cloned();
            let relative = |file: &String| {
                folder
                    .as_ref()
                    .and_then(|folder| Path::new(file).strip_prefix(folder).ok()?.to_str())
                    .unwrap_or(file)
                    .to_owned()
            };
            draft.files = draft.files.iter().map(relative).unique().collect();
            Found {
                draft,
                project: merged.unwrap_or(project).into(),
                folder: folder.filter(|_| merged.is_none()),
            }
        });
    found
        .sorted_by_key(|found| found.draft.created_at)
        .collect()
}
