//! Reading transcripts, and sending their events to the service in batches.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use memcore::capture::Event;
use memcore::{
    Client, ErrorKind, Folder, Home, Id, Memory, ProjectRef, Result, Scope, Workspace, transfer,
};
use serde::Serialize;

use super::ledger::{Fingerprint, Ledger};
use super::routing::Router;
use super::{Transcript, open};
use crate::hosts::{self, Reader, Session};

/// A batch, which is captured in one commit, ends at this many events or bytes of transcript.
const MAX_BATCH_EVENTS: usize = 2000;
const MAX_BATCH_BYTES: u64 = 32 << 20;

/// What an import did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Transcripts that were read.
    pub transcripts: usize,
    /// Transcripts that were not read, because they have not changed since an earlier import.
    pub unchanged: usize,
    /// Transcripts of excluded projects.
    pub excluded: usize,
    /// Records that were made or amended.
    pub records: usize,
    /// Events that were captured before.
    pub known: usize,
    /// Lines of a kind that this release does not know.
    pub unknown_lines: usize,
    /// Lines that are not JSON, such as a torn last one.
    pub torn_lines: usize,
    /// The folders of the projects.
    pub projects: BTreeSet<PathBuf>,
}

/// Captures `transcripts`, each in the project that it ran in, or all in `project`. `progress` is
/// called with the number of bytes read since its last call. Running it again, even after an
/// interruption, adds only what is new.
pub async fn import(
    mut transcripts: Vec<Transcript>,
    workspace: &Workspace,
    project: Option<&str>,
    progress: impl Fn(u64),
) -> Result<Report> {
    let mut ledger = Ledger::load(&workspace.main)?;
    let mut importer = Importer {
        current_workspace: workspace,
        project,
        clients: HashMap::new(),
        start_folders: HashMap::new(),
        routers: HashMap::new(),
        report: Report::default(),
    };
    // Sessions go in the order in which they began, so that later rules replace earlier ones and a
    // subagent follows its parent. A fork begins when its original did, and is the younger file.
    transcripts
        .sort_by_cached_key(|transcript| (transcript.began_at(), transcript.file_created_at()));
    for transcript in &transcripts {
        let fingerprint = Fingerprint::of(transcript, workspace, project)?;
        if ledger.contains(&fingerprint) && workspace.main.store().exists() {
            importer.report.unchanged += 1;
            progress(transcript.bytes);
            continue;
        }
        match importer.import(transcript, &progress).await {
            Ok(Outcome::Imported) => ledger.insert(fingerprint),
            Ok(Outcome::Excluded) => importer.report.excluded += 1,
            Err(error) => {
                ledger.save()?;
                return Err(error.at(transcript.path.display()));
            }
        }
        ledger.save_if_due()?;
    }
    ledger.save()?;
    Ok(importer.report)
}

/// What became of one transcript.
enum Outcome {
    Imported,
    /// Its project is excluded.
    Excluded,
}

/// One run over many transcripts.
struct Importer<'a> {
    /// The workspace that the command runs in.
    current_workspace: &'a Workspace,
    /// The project that was named for all of the transcripts.
    project: Option<&'a str>,
    clients: HashMap<Home, Client>,
    /// The folder that each session began in, by its id. A subagent's transcript names the folder
    /// that its parent had moved to.
    start_folders: HashMap<String, PathBuf>,
    /// By the id of each session. A subagent's transcript goes on from where its parent's ended.
    routers: HashMap<String, Router>,
    report: Report,
}

impl Importer<'_> {
    async fn import(
        &mut self,
        transcript: &Transcript,
        progress: &impl Fn(u64),
    ) -> Result<Outcome> {
        let Some(format) = &transcript.host.transcripts else {
            return Ok(Outcome::Imported);
        };
        let mut reader = (format.new_reader)(&transcript.path);
        let mut touched_ids = BTreeSet::new();
        let mut batch_bytes = 0;
        let mut lines = transfer::lines(open(&transcript.path)?).peekable();
        while let Some((_, line)) = lines.next() {
            match line {
                Ok(line) => {
                    self.read_line(reader.as_mut(), &line);
                    batch_bytes += line.len() as u64;
                }
                Err(error) if error.kind == ErrorKind::Limit => self.report.torn_lines += 1,
                Err(error) => return Err(error),
            }
            let is_last_line = lines.peek().is_none();
            if is_last_line {
                reader.finish();
            }
            let session = reader.session();
            let is_batch_full =
                session.events.len() >= MAX_BATCH_EVENTS || batch_bytes > MAX_BATCH_BYTES;
            if is_last_line || is_batch_full {
                progress(batch_bytes);
                batch_bytes = 0;
                let workspace = self.workspace_of(session)?;
                if workspace.excluded {
                    return Ok(Outcome::Excluded);
                }
                let router = self.routers.entry(session.id.clone()).or_default();
                let runs = router.take_runs(session, &workspace, transcript.host)?;
                if is_last_line {
                    router.prompt = None;
                }
                for run in runs {
                    touched_ids.extend(self.capture(run.events, &run.workspace).await?);
                }
            }
        }
        self.report.transcripts += 1;
        self.report.records += touched_ids.len();
        Ok(Outcome::Imported)
    }

    fn read_line(&mut self, reader: &mut dyn Reader, line: &[u8]) {
        let Some(line) = hosts::parse_json(line) else {
            self.report.torn_lines += 1;
            return;
        };
        let is_known = reader.read_line(&line);
        if !is_known {
            self.report.unknown_lines += 1;
        }
    }

    /// The workspace that a session ran in.
    fn workspace_of(&mut self, session: &Session) -> Result<Workspace> {
        let current = self.current_workspace;
        let folder = session.folder.as_ref().unwrap_or(&current.folder.root);
        let start_folder: &PathBuf = self
            .start_folders
            .entry(session.id.clone())
            .or_insert_with(|| folder.clone());
        // A folder that is still there finds its own repository. One that is gone belongs to the
        // folder that its session began in, if it lay inside that.
        let root = if !folder.exists() && folder.starts_with(start_folder) {
            start_folder
        } else {
            folder
        };
        let tree = Folder::of(root).or_remote(session.remote.as_deref());
        Workspace::new(current.main.clone(), current.config.clone(), tree, folder)
    }

    /// Captures events that happened in `workspace`, and returns the records that they touched.
    async fn capture(&mut self, events: Vec<Event>, workspace: &Workspace) -> Result<Vec<Id>> {
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let (home, project) = match self.project {
            Some(name) => (&self.current_workspace.home, ProjectRef::Name(name.into())),
            None => (
                &workspace.home,
                ProjectRef::Folder(workspace.folder.clone()),
            ),
        };
        if !self.clients.contains_key(home) {
            self.clients.insert(home.clone(), Client::local(home)?);
        }
        let scope = Scope {
            project,
            agent: hosts::in_agent_shell(),
            ..Scope::default()
        };
        let outcomes = self.clients[home].with_scope(scope).observe(events).await?;

        self.report.known += outcomes.iter().filter(|outcome| outcome.known).count();
        self.report.projects.insert(match self.project {
            Some(name) => name.into(),
            None => workspace.folder.main_tree().into(),
        });
        Ok(outcomes
            .into_iter()
            .flat_map(|outcome| outcome.ids)
            .collect())
    }
}
