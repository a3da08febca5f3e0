//! What is shown when a file is read or edited.

use std::path::{Path, PathBuf};

use super::ContextBuilder;
use crate::model::{Kind, ProjectId, Record, Row};
use crate::policy::context::block::{BlockWriter, Section};

/// How many of the newest notes, and of the newest episodes, are looked through.
const MAX_SCANNED: usize = 20_000;
const MAX_FILE_LINES: usize = 2;
/// How much of a record is shown.
const FILE_LINE_BYTES: usize = 500;

/// Writes the rules, decisions, notes and gotchas that are tied to the file.
pub fn write(builder: &ContextBuilder, writer: &mut BlockWriter) -> String {
    let names = FileNames::of(builder);

    let catalog = builder.db.catalog();
    let newest = |kinds| catalog.newest(&builder.view.projects, kinds, ..);
    let notes = newest(&[Kind::Note]).take(MAX_SCANNED);
    let gotchas = newest(&[Kind::Episode])
        .take(MAX_SCANNED)
        .filter(|row| row.trace.is_none() && row.record.has_tag("gotcha"));
    let lines: Vec<_> = newest(&[Kind::Rule, Kind::Decision])
        .chain(notes)
        .chain(gotchas)
        .filter(|row| names.are_in(row) && builder.is_news(row))
        .take(MAX_FILE_LINES)
        .map(|row| writer.line(&row.record, &row.record.content(), FILE_LINE_BYTES))
        .collect();
    let reason = if lines.is_empty() {
        "nothing: no new gotcha or decision is tied to the file"
    } else {
        "tied to the file"
    };
    writer.fill(&[Section::whole("About this file", lines)], None);
    reason.into()
}

/// The paths by which records may know a file.
struct FileNames {
    /// Its path, and those that it had before it was moved.
    own: Vec<PathBuf>,
    /// Its path from the root of each inherited project.
    inherited: Vec<(ProjectId, PathBuf)>,
}

impl FileNames {
    fn of(builder: &ContextBuilder) -> Self {
        let file = &builder.request.text;
        let mut own = vec![PathBuf::from(file)];
        if let Some(folder) = builder.working_tree.folder() {
            own.extend(folder.former_paths(file).into_iter().map(PathBuf::from));
        }
        let outer_projects = builder.view.inherited.iter();
        let inherited = outer_projects
            .map(|outer| (outer.project, outer.inner_path.join(file)))
            .collect();
        Self { own, inherited }
    }

    fn are_in(&self, row: &Row) -> bool {
        match self
            .inherited
            .iter()
            .find(|(project, _)| *project == row.project)
        {
            Some((_, path)) => is_tied(&row.record, path),
            None => self.own.iter().any(|path| is_tied(&row.record, path)),
        }
    }
}

fn is_tied(record: &Record, path: &Path) -> bool {
    // A name without a dot could be an ordinary word, so it is not looked for in texts.
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| name.contains('.'));
    lists_file(record, path) || name.is_some_and(|name| mentions_file(&record.text, path, name))
}

/// Whether the files of `record` include `path`, or a folder that it is in.
fn lists_file(record: &Record, path: &Path) -> bool {
    record.files.iter().any(|file| {
        let is_folder = file.ends_with('/');
        Path::new(file) == path || (is_folder && path.starts_with(file))
    })
}

/// Whether `text` has `path`, whose last part is `name`, with or without its leading folders.
fn mentions_file(text: &str, path: &Path, name: &str) -> bool {
    if !text.contains(name) {
        return false;
    }
    let is_path_character = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    text.split(|c| !is_path_character(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
        .any(|word| !word.is_empty() && path.ends_with(word))
}
