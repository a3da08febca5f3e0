//! `memcore import`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::Args;
use memcore::internal::text::counted;
use memcore::transfer::Entry;
use memcore::{ErrorKind, Memory, Result, transfer};

use crate::hosts::{HOSTS, Host};
use crate::output;
use crate::session::{Session, refuse_if_agent};
use crate::sources::transcripts::Transcript;
use crate::sources::{claude_mem, markdown, transcripts};

#[derive(Args)]
pub struct Import {
    /// A file or folder; `-` for records on standard input; a host, such as claude-code, for its
    /// transcripts; or claude-mem [default: the transcripts of every agent]
    source: Option<PathBuf>,
    /// After claude-mem: its database, folder or export file [default: ~/.claude-mem]
    path: Option<PathBuf>,
}

impl Import {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Some(source) = self.source else {
            return history(
                session,
                found(HOSTS.iter().flat_map(|host| host.history()))?,
            )
            .await;
        };
        let name = source.to_string_lossy();
        if name == "claude-mem" {
            return from_claude_mem(session, &self.path.unwrap_or_else(claude_mem::usual_folder))
                .await;
        }
        if self.path.is_some() {
            return Err(ErrorKind::Invalid
                .error("import takes one source")
                .hint("name the folder that holds the files"));
        }
        match Host::named(&name).ok().filter(|_| !source.exists()) {
            _ if name == "-" => piped(session).await,
            Some(host) => history(session, found(host.history())?).await,
            None => from_path(session, &source).await,
        }
    }
}

/// The transcripts in these folders.
pub fn found(folders: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Transcript>> {
    folders.into_iter().try_fold(Vec::new(), |all, folder| {
        Ok(all.into_iter().chain(transcripts::find(&folder)?).collect())
    })
}

async fn piped(session: &Session) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, std::io::stdin().lock());
    if !transcripts::starts_like_one(input.fill_buf()?) {
        return records(session, transfer::read(input)?).await;
    }
    Err(ErrorKind::Invalid
        .error("this is an agent's transcript, which is not read from a pipe")
        .hint("give the file's path instead"))
}

async fn from_path(session: &Session, path: &Path) -> Result<()> {
    if claude_mem::recognises(path) {
        from_claude_mem(session, path).await
    } else if path.is_dir() {
        match found([path.into()])? {
            transcripts if transcripts.is_empty() && !markdown::find(path).is_empty() => {
                notes(session, &markdown::find(path)).await
            }
            transcripts => history(session, transcripts).await,
        }
    } else if markdown::recognises(path) {
        notes(session, &[path.into()]).await
    } else if let Some(transcript) = path
        .is_file()
        .then(|| transcripts::recognise(path))
        .transpose()?
        .flatten()
    {
        history(session, vec![transcript]).await
    } else {
        records(session, transfer::read_file(path)?).await
    }
}

async fn notes(session: &Session, files: &[PathBuf]) -> Result<()> {
    let entries = files
        .iter()
        .map(|file| markdown::read(file, &session.workspace.folder))
        .collect::<Result<Vec<_>>>()?;
    records(session, entries.concat()).await
}

/// "3 new records; 2 were there already", from the counts that are not zero.
fn tally(first: String, more: &[(usize, &str)]) -> String {
    more.iter()
        .filter(|(count, _)| *count > 0)
        .fold(first, |all, (count, what)| format!("{all}; {count} {what}"))
        + "."
}

async fn records(session: &Session, records: Vec<Entry>) -> Result<()> {
    session.refuse_if_excluded()?;
    let imported = session
        .memory()?
        .import(memcore::Import {
            records,
            keep_projects: session.options.project.is_none(),
        })
        .await?;
    session.print(&imported, summary)
}

fn summary(done: &memcore::Imported) -> String {
    let more = [
        (done.updated, "updated"),
        (done.unchanged, "already there"),
        (done.forgotten, "left out as forgotten"),
        (done.redacted, "redacted"),
    ];
    tally(
        format!("Imported {}", counted(done.created, "new record")),
        &more,
    )
}

pub async fn history(session: &Session, transcripts: Vec<Transcript>) -> Result<()> {
    refuse_if_agent("import transcripts, since they speak as the user")?;
    if transcripts.is_empty() {
        return Err(ErrorKind::NotFound
            .error("no transcripts of Claude Code, Codex or Gemini CLI were found")
            .hint("name a file or a folder to import"));
    }
    let bar = output::progress(
        transcripts.iter().map(|transcript| transcript.bytes).sum(),
        "{bytes}/{total_bytes}",
    )
    .with_message("Importing");
    let report = transcripts::import(
        transcripts,
        &session.workspace,
        session.options.project.as_deref(),
        |bytes| bar.inc(bytes),
    )
    .await?;
    drop(bar);
    session.print(&report, |done| {
        let more = [
            (done.unchanged, "unchanged since the last import"),
            (done.excluded, "of excluded projects"),
            (done.known, "events already captured"),
            (done.unknown_lines, "lines of unknown kinds skipped"),
            (done.torn_lines, "torn lines skipped"),
        ];
        let [transcripts, records, projects] = [
            (done.transcripts, "transcript"),
            (done.records, "record"),
            (done.projects.len(), "project"),
        ]
        .map(|(count, noun)| counted(count, noun));
        tally(
            format!("Read {transcripts} into {records} in {projects}"),
            &more,
        )
    })
}

pub async fn from_claude_mem(session: &Session, path: &Path) -> Result<()> {
    refuse_if_agent("import claude-mem's data as the user's")?;
    let report =
        claude_mem::import(path, &session.workspace, session.options.project.as_deref()).await?;
    session.print(&report, |report| {
        let read = [
            (report.observations, "observation"),
            (report.summaries, "session summary"),
            (report.prompts, "prompt"),
        ];
        let mut lines = vec![
            format!(
                "Read {}.",
                read.map(|(count, noun)| counted(count, noun).replace("ys", "ies"))
                    .join(", ")
            ),
            summary(&report.imported),
        ];
        lines.extend(report.projects.iter().map(|project| format!("  {project}")));
        lines.extend(report.advice.iter().cloned());
        lines.join("\n")
    })
}
