//! The list of transcripts that were imported whole, which a later import skips.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use memcore::internal::{files, text};
use memcore::{Home, Result, Workspace};

use super::Transcript;

const FILE_NAME: &str = "imported.json";
/// How often the ledger is saved during an import, which may be interrupted.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// A transcript in its present state, as hashes.
pub struct Fingerprint {
    /// Covers its path, and the project that was named for it.
    name: String,
    /// Covers its size and time, and the settings that choose its store.
    version: String,
}

impl Fingerprint {
    pub fn of(
        transcript: &Transcript,
        workspace: &Workspace,
        project: Option<&str>,
    ) -> Result<Self> {
        let path = std::path::absolute(&transcript.path)?;
        let state = format!(
            "{} {:?} {:?}",
            transcript.bytes, transcript.modified, workspace.config.stores
        );
        Ok(Self {
            name: text::digest(&[&path.to_string_lossy(), project.unwrap_or_default()]),
            version: text::digest(&[&state]),
        })
    }
}

pub struct Ledger {
    file: PathBuf,
    /// The version of each transcript, by its name.
    versions: BTreeMap<String, String>,
    saved_at: Instant,
}

impl Ledger {
    /// Loads the ledger. One that is missing or malformed counts as empty.
    pub fn load(home: &Home) -> Result<Self> {
        let file = home.prepare()?.join(FILE_NAME);
        let json = text::read_file(&file)?.unwrap_or_default();
        let versions = serde_json::from_str(&json).unwrap_or_default();
        Ok(Self {
            file,
            versions,
            saved_at: Instant::now(),
        })
    }

    pub fn contains(&self, fingerprint: &Fingerprint) -> bool {
        self.versions.get(&fingerprint.name) == Some(&fingerprint.version)
    }

    pub fn insert(&mut self, fingerprint: Fingerprint) {
        self.versions.insert(fingerprint.name, fingerprint.version);
    }

    pub fn save(&mut self) -> Result<()> {
        files::replace(&self.file, &serde_json::to_vec(&self.versions)?)?;
        self.saved_at = Instant::now();
        Ok(())
    }

    pub fn save_if_due(&mut self) -> Result<()> {
        if self.saved_at.elapsed() > SAVE_INTERVAL {
            self.save()?;
        }
        Ok(())
    }
}
