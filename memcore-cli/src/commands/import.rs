//! `memcore import`.

use std::io::{BufRead, BufReader, stdin};
use std::path::{Path, PathBuf};

use clap::Args;
use memcore::internal::text::counted;
use memcore::transfer::Entry;
use memcore::{ErrorKind, Import, Imported, Memory, Result, transfer};

use crate::hosts::{HOSTS, Host};
use crate::invocation::{Invocation, refuse_if_agent};
use crate::progress::{self, UnitVector};
use crate::sources::transcripts::Transcript;
use crate::sources::{claude_mem, markdown, transcripts};

/// The buffer of standard input. What is piped in is recognised by its first filling.
const STDIN_BUFFER_BYTES: usize = 64 << 10;

#[derive(Args)]
pub struct ImportArgs {
    /// A file or folder; `-` for records on standard input; a host, such as claude-code, for its
    /// transcripts; or claude-mem [default: the transcripts of every agent]
    source: Option<PathBuf>,
    /// After claude-mem: its database, folder or export file [default: ~/.claude-mem]
    path: Option<PathBuf>,
}

impl ImportArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let Some(source) = self.source else {
            return import_transcripts(invocation, find_transcripts(&HOSTS)?).await;
        };
        let name = source.to_string_lossy();
        if name == "claude-mem" {
            let path = self.path.unwrap_or_else(claude_mem::default_folder);
            return import_claude_mem(invocation, &path).await;
        }
        if self.path.is_some() {
            return Err(ErrorKind::Invalid
                .error("import takes one source")
                .hint("name the folder that holds the files"));
        }
        if name == "-" {
            return import_stdin(invocation).await;
        }
        if let Ok(host) = Host::named(&name)
            && !source.exists()
        {
            return import_transcripts(invocation, find_transcripts(&[host])?).await;
        }
        import_path(invocation, &source).await
    }
}

/// The transcripts in the usual folders of these hosts.
pub fn find_transcripts(hosts: &[&Host]) -> Result<Vec<Transcript>> {
    transcripts::find(hosts.iter().flat_map(|host| host.transcript_folders()))
}

async fn import_stdin(invocation: &Invocation) -> Result<()> {
    let mut input = BufReader::with_capacity(STDIN_BUFFER_BYTES, stdin().lock());
    if transcripts::starts_like_one(input.fill_buf()?) {
        return Err(ErrorKind::Invalid
            .error("this is an agent's transcript, which is not read from a pipe")
            .hint("give the file's path instead"));
    }
    import_records(invocation, transfer::read(input)?).await
}

async fn import_path(invocation: &Invocation, path: &Path) -> Result<()> {
    if claude_mem::recognises(path) {
        return import_claude_mem(invocation, path).await;
    }
    if path.is_dir() {
        return import_folder(invocation, path).await;
    }
    if markdown::recognises(path) {
        return import_markdown(invocation, &[path.into()]).await;
    }
    if path.is_file()
        && let Some(transcript) = Transcript::recognise(path)?
    {
        return import_transcripts(invocation, vec![transcript]).await;
    }
    import_records(invocation, transfer::read_file(path)?).await
}

/// Imports a folder's transcripts, or if it has none, its Markdown files.
async fn import_folder(invocation: &Invocation, folder: &Path) -> Result<()> {
    let transcripts = transcripts::find([folder.into()])?;
    if transcripts.is_empty() {
        let files = markdown::find(folder);
        if !files.is_empty() {
            return import_markdown(invocation, &files).await;
        }
    }
    import_transcripts(invocation, transcripts).await
}

async fn import_markdown(invocation: &Invocation, files: &[PathBuf]) -> Result<()> {
    let mut entries = Vec::new();
    for file in files {
        entries.extend(markdown::read(file, &invocation.workspace.folder)?);
    }
    import_records(invocation, entries).await
}

async fn import_records(invocation: &Invocation, records: Vec<Entry>) -> Result<()> {
    invocation.refuse_if_excluded()?;
    let request = Import {
        records,
        keep_projects: invocation.options.project.is_none(),
    };
    let imported = invocation.memory()?.import(request).await?;
    invocation.print(&imported, describe_imported)
}

pub async fn import_transcripts(
    invocation: &Invocation,
    transcripts: Vec<Transcript>,
) -> Result<()> {
    refuse_if_agent("import transcripts, since they speak as the user")?;
    if transcripts.is_empty() {
        return Err(ErrorKind::NotFound
            .error("no transcripts of Claude Code, Codex or Gemini CLI were found")
            .hint("name a file or a folder to import"));
    }
    let project = invocation.options.project.as_deref();
    let total_bytes = transcripts.iter().map(|transcript| transcript.bytes).sum();
    let bar = progress::bar("Importing", total_bytes, UnitVector::Bytes);
    let advance = |bytes| bar.inc(bytes);
    let report = transcripts::import(transcripts, &invocation.workspace, project, advance).await?;
    // This clears the bar from the terminal.
    drop(bar);
    invocation.print(&report, describe_transcripts_report)
}

pub async fn import_claude_mem(invocation: &Invocation, path: &Path) -> Result<()> {
    refuse_if_agent("import claude-mem's data as the user's")?;
    let project = invocation.options.project.as_deref();
    let report = claude_mem::import(path, &invocation.workspace, project).await?;
    invocation.print(&report, describe_claude_mem_report)
}

fn describe_imported(imported: &Imported) -> String {
    let start = format!("Imported {}", counted(imported.created, "new record"));
    let counts = [
        (imported.updated, "updated"),
        (imported.unchanged, "already there"),
        (imported.forgotten, "left out as forgotten"),
        (imported.redacted, "redacted"),
    ];
    sentence_with_counts(start, &counts)
}

fn describe_transcripts_report(report: &transcripts::Report) -> String {
    let transcripts = counted(report.transcripts, "transcript");
    let records = counted(report.records, "record");
    let projects = counted(report.projects.len(), "project");
    let start = format!("Read {transcripts} into {records} in {projects}");
    let counts = [
        (report.unchanged, "unchanged since the last import"),
        (report.excluded, "of excluded projects"),
        (report.known, "events already captured"),
        (report.unknown_lines, "lines of unknown kinds skipped"),
        (report.torn_lines, "torn lines skipped"),
    ];
    sentence_with_counts(start, &counts)
}

fn describe_claude_mem_report(report: &claude_mem::Report) -> String {
    let observations = counted(report.observations, "observation");
    let summaries = counted(report.summaries, "session summary").replace("summarys", "summaries");
    let prompts = counted(report.prompts, "prompt");
    let mut lines = vec![
        format!("Read {observations}, {summaries}, {prompts}."),
        describe_imported(&report.imported),
    ];
    lines.extend(report.projects.iter().map(|project| format!("  {project}")));
    lines.extend(report.advice.iter().cloned());
    lines.join("\n")
}

/// Ends a sentence with the counts that are not zero: "Imported 3 new records; 2 updated."
fn sentence_with_counts(start: String, counts: &[(usize, &str)]) -> String {
    let mut sentence = start;
    for &(count, label) in counts {
        if count > 0 {
            sentence += &format!("; {count} {label}");
        }
    }
    sentence + "."
}
