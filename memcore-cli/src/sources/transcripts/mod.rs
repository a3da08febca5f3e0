//! Finding agents' transcripts, and telling which host wrote each.

mod import;
mod ledger;
mod routing;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use memcore::internal::limits;
use memcore::{Error, Result, transfer};
use serde_json::Value;
use walkdir::WalkDir;

pub use self::import::{Report, import};
use super::has_extension;
use crate::hosts::{self, HOSTS, Host};

/// How much of a file's start is read to tell whose transcript it is, and when it began.
const MAX_FIRST_LINES: usize = 20;
const MAX_FIRST_BYTES: u64 = 2 * limits::MAX_LINE_BYTES as u64;

const BUFFER_BYTES: usize = 64 << 10;

/// A transcript to import.
pub struct Transcript {
    path: PathBuf,
    host: &'static Host,
    /// The size of its file.
    pub bytes: u64,
    modified: SystemTime,
}

impl Transcript {
    /// The transcript at `path`, if the file is one.
    pub fn recognise(path: &Path) -> Result<Option<Self>> {
        let metadata = path.metadata().map_err(Error::io(path))?;
        let modified = metadata.modified()?;
        let Some(host) = host_of(open(path)?) else {
            return Ok(None);
        };
        Ok(Some(Self {
            path: path.into(),
            host,
            bytes: metadata.len(),
            modified,
        }))
    }

    /// The time at which its session began.
    fn began_at(&self) -> Option<Timestamp> {
        let input = open(&self.path).ok()?;
        first_lines(input).find_map(|line| line["timestamp"].as_str()?.parse().ok())
    }

    fn file_created_at(&self) -> SystemTime {
        self.path
            .metadata()
            .and_then(|metadata| metadata.created())
            .unwrap_or(self.modified)
    }
}

/// The transcripts in these folders and below them.
pub fn find(folders: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Transcript>> {
    let mut transcripts = Vec::new();
    for folder in folders {
        for entry in WalkDir::new(&folder).sort_by_file_name() {
            let entry = entry.map_err(io::Error::from).map_err(Error::io(&folder))?;
            let path = entry.path();
            if is_json_lines(path)
                && path.is_file()
                && let Some(transcript) = Transcript::recognise(path)?
            {
                transcripts.push(transcript);
            }
        }
    }
    Ok(transcripts)
}

/// Whether these first bytes of some input are a transcript's.
pub fn starts_like_one(start: &[u8]) -> bool {
    host_of(start).is_some()
}

/// Codex compresses its older transcripts.
fn is_compressed(path: &Path) -> bool {
    has_extension(path, "zst")
}

fn is_json_lines(path: &Path) -> bool {
    if is_compressed(path) {
        has_extension(&path.with_extension(""), "jsonl")
    } else {
        has_extension(path, "jsonl")
    }
}

/// Opens a transcript's text.
fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let file = File::open(path).map_err(Error::io(path))?;
    let input: Box<dyn Read + Send> = if is_compressed(path) {
        let decoder = zstd::Decoder::new(file)?;
        Box::new(MaybeTruncated { decoder })
    } else {
        Box::new(file)
    };
    Ok(BufReader::with_capacity(BUFFER_BYTES, input))
}

/// Compressed input whose last frame may be cut short, as the last line of a plain file may.
struct MaybeTruncated<R> {
    decoder: R,
}

impl<R: Read> Read for MaybeTruncated<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            result => result,
        }
    }
}

fn first_lines(input: impl BufRead) -> impl Iterator<Item = Value> {
    transfer::lines(input.take(MAX_FIRST_BYTES))
        .take(MAX_FIRST_LINES)
        .filter_map(|(_, line)| hosts::parse_json(&line.ok()?))
}

fn host_of(input: impl BufRead) -> Option<&'static Host> {
    // A line with a text is an exported record of memcore's, whatever else it has.
    first_lines(input)
        .filter(|line| line["text"].is_null())
        .find_map(|line| HOSTS.into_iter().find(|host| is_line_of(host, &line)))
}

fn is_line_of(host: &Host, line: &Value) -> bool {
    host.transcripts
        .as_ref()
        .is_some_and(|format| (format.recognises)(line))
}
