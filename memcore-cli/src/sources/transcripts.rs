//! Importing agents' transcripts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use memcore::capture::Event;
use memcore::internal::client::EventFilter;
use memcore::internal::{files, limits, text};
use memcore::{
    Client, Error, Folder, Home, Memory, ProjectRef, Result, Scope, Workspace, transfer,
};
use serde::Serialize;

use super::has_extension;
use crate::hosts;
use crate::hosts::{HOSTS, Host, Session};

/// Events that are captured in one commit.
const BATCH: usize = 2000;
/// Lines that are looked at to tell whose transcript a file is.
const FIRST_LINES: usize = 20;
/// Lists the files that were imported whole, by a hash of their path, size and time.
const LEDGER: &str = "imported.json";

/// A transcript to import.
pub struct Transcript {
    path: PathBuf,
    host: &'static Host,
    /// Its size.
    pub bytes: u64,
    modified: SystemTime,
}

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

/// A transcript's text. Codex compresses its older ones.
fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let file = File::open(path).map_err(Error::io(path))?;
    let input: Box<dyn Read + Send> = if has_extension(path, "zst") {
        Box::new(Torn(zstd::Decoder::new(file)?))
    } else {
        Box::new(file)
    };
    Ok(BufReader::with_capacity(1 << 16, input))
}

/// Compressed input whose last frame may be cut short, as the last line of a plain file may.
struct Torn<R>(R);

impl<R: Read> Read for Torn<R> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(bytes).or_else(|error| {
            if error.kind() == std::io::ErrorKind::UnexpectedEof {
                Ok(0)
            } else {
                Err(error)
            }
        })
    }
}

fn first_lines(input: impl BufRead) -> impl Iterator<Item = serde_json::Value> {
    transfer::lines(input.take(2 * limits::LINE as u64))
        .take(FIRST_LINES)
        .filter_map(|(_, line)| hosts::parse(&line.ok()?))
}

fn host_of(input: impl BufRead) -> Option<&'static Host> {
    let mut lines = first_lines(input);
    // A record of memcore's own has a text, whatever else it has.
    lines.find_map(|line| {
        HOSTS.into_iter().find(|host| {
            line["text"].is_null()
                && host
                    .transcripts
                    .as_ref()
                    .is_some_and(|its| (its.recognises)(&line))
        })
    })
}

/// Whether these first bytes of some input are a transcript's.
pub fn starts_like_one(start: &[u8]) -> bool {
    host_of(start).is_some()
}

/// The transcript at `path`, if it is one.
pub fn recognise(path: &Path) -> Result<Option<Transcript>> {
    let metadata = path.metadata().map_err(Error::io(path))?;
    let (bytes, modified) = (metadata.len(), metadata.modified()?);
    Ok(host_of(open(path)?).map(|host| Transcript {
        path: path.into(),
        host,
        bytes,
        modified,
    }))
}

/// The transcripts in a folder and below it.
pub fn find(folder: &Path) -> Result<Vec<Transcript>> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry
            .map_err(std::io::Error::from)
            .map_err(Error::io(folder))?;
        let inner = if has_extension(entry.path(), "zst") {
            entry.path().with_extension("")
        } else {
            entry.path().into()
        };
        if has_extension(&inner, "jsonl") && entry.path().is_file() {
            found.extend(recognise(entry.path())?);
        }
    }
    Ok(found)
}

impl Transcript {
    /// The order of import: sessions by when they began, so that later rules replace earlier ones
    /// and a subagent follows its parent. A fork begins when its original did, and is the
    /// younger file.
    fn order(&self) -> (Option<jiff::Timestamp>, SystemTime) {
        let began = open(&self.path)
            .into_iter()
            .flat_map(first_lines)
            .find_map(|line| line["timestamp"].as_str()?.parse().ok());
        (
            began,
            self.path
                .metadata()
                .and_then(|file| file.created())
                .unwrap_or(self.modified),
        )
    }
}

/// One run over many transcripts.
struct Importer<'a> {
    here: &'a Workspace,
    project: Option<&'a str>,
    clients: HashMap<Home, Client>,
    /// Where each session began. A subagent's transcript names the folder that its parent had
    /// moved to.
    folders: HashMap<String, PathBuf>,
    report: Report,
}

/// Captures `transcripts`, each in the project that it ran in, or all in `project`. `progress`
/// hears of the bytes that are read. Running it again, even after an interruption, adds only what
/// is new.
pub async fn import(
    transcripts: Vec<Transcript>,
    here: &Workspace,
    project: Option<&str>,
    progress: impl Fn(u64),
) -> Result<Report> {
    let file = here.main.prepare()?.join(LEDGER);
    let mut ledger: BTreeMap<String, String> = text::read_file(&file)?
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_default();
    let (mut importer, mut saved) = (
        Importer {
            here,
            project,
            clients: HashMap::new(),
            folders: HashMap::new(),
            report: Report::default(),
        },
        Instant::now(),
    );
    let mut result = Ok(());
    for transcript in transcripts
        .into_iter()
        .sorted_by_cached_key(Transcript::order)
    {
        let name = text::digest(&[
            &std::path::absolute(&transcript.path)?.to_string_lossy(),
            project.unwrap_or_default(),
        ]);
        let version = text::digest(&[&format!(
            "{} {:?} {:?}",
            transcript.bytes, transcript.modified, here.config.stores
        )]);
        if ledger.get(&name) == Some(&version) && here.main.store().exists() {
            importer.report.unchanged += 1;
            progress(transcript.bytes);
            continue;
        }
        match importer.read(&transcript, &progress).await {
            Ok(true) => drop(ledger.insert(name, version)),
            Ok(false) => importer.report.excluded += 1,
            Err(error) => {
                result = Err(error.at(transcript.path.display()));
                break;
            }
        }
        if saved.elapsed() > Duration::from_secs(1) {
            files::replace(&file, &serde_json::to_vec(&ledger)?)?;
            saved = Instant::now();
        }
    }
    files::replace(&file, &serde_json::to_vec(&ledger)?)?;
    result.map(|()| importer.report)
}

impl Importer<'_> {
    /// False if the transcript's project is excluded.
    async fn read(&mut self, transcript: &Transcript, progress: &impl Fn(u64)) -> Result<bool> {
        let Some(format) = &transcript.host.transcripts else {
            return Ok(true);
        };
        let (mut reader, mut touched, mut bytes) =
            ((format.reader)(&transcript.path), BTreeSet::new(), 0);
        let mut lines = transfer::lines(open(&transcript.path)?).peekable();
        while let Some((_, line)) = lines.next() {
            let line = line.or_else(|error| {
                if error.kind == memcore::ErrorKind::Limit {
                    Ok(Vec::new())
                } else {
                    Err(error)
                }
            })?;
            match hosts::parse(&line) {
                Some(line) => self.report.unknown_lines += usize::from(!reader.line(&line)),
                None => self.report.torn_lines += 1,
            }
            bytes += line.len() as u64;
            let ended = lines.peek().is_none();
            if ended {
                reader.finish();
            }
            if ended || reader.session().events.len() >= BATCH || bytes > 32 << 20 {
                progress(std::mem::take(&mut bytes));
                let Some(ids) = self.send(transcript.host, reader.session()).await? else {
                    return Ok(false);
                };
                touched.extend(ids);
            }
        }
        self.report.transcripts += 1;
        self.report.records += touched.len();
        Ok(true)
    }

    /// Captures the events that `session` has gathered, and returns the records that they touched.
    async fn send(
        &mut self,
        host: &Host,
        session: &mut Session,
    ) -> Result<Option<Vec<memcore::Id>>> {
        let own = session
            .folder
            .clone()
            .unwrap_or(self.here.folder.root.clone());
        let began = self
            .folders
            .entry(session.id.clone())
            .or_insert(own.clone());
        // A folder that is still there finds its own repository.
        let root = if !own.exists() && own.starts_with(&*began) {
            &*began
        } else {
            &own
        };
        let workspace = Workspace::new(
            self.here.main.clone(),
            self.here.config.clone(),
            Folder::of(root).or_remote(session.remote.as_deref()),
            &own,
        )?;
        if workspace.excluded {
            return Ok(None);
        }
        let (mut event_filter, mut events): (_, Vec<Event>) = (
            EventFilter::open(&workspace, &session.id)?,
            std::mem::take(&mut session.events),
        );
        events.retain_mut(|event| event_filter.pass(event).is_ok());
        events
            .iter_mut()
            .for_each(|event| event.host = Some(host.name.into()));
        event_filter.close()?;
        if events.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let home = if self.project.is_some() {
            &self.here.home
        } else {
            &workspace.home
        };
        if !self.clients.contains_key(home) {
            self.clients.insert(home.clone(), Client::local(home)?);
        }
        let project = self
            .project
            .map_or(ProjectRef::Folder(workspace.folder.clone()), |name| {
                ProjectRef::Name(name.into())
            });
        let scope = Scope {
            project,
            agent: hosts::in_agent_shell(),
            ..Scope::default()
        };
        let outcomes = self.clients[home].with_scope(scope).observe(events).await?;
        self.report.known += outcomes.iter().filter(|outcome| outcome.known).count();
        self.report.projects.insert(
            self.project
                .map_or(workspace.folder.main_tree().into(), Into::into),
        );
        Ok(Some(
            outcomes
                .into_iter()
                .flat_map(|outcome| outcome.ids)
                .collect(),
        ))
    }
}
