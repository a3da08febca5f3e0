//! Reading the files at a project's root, among them the instructions that an agent reads anyway.

use std::fs::File;
use std::io::Read;
use std::sync::OnceLock;

use itertools::Itertools;

use crate::base::text;
use crate::git::Folder;
use crate::model::Record;
use crate::policy::capture::replacement::gist;

/// Bytes read of any one file.
const MAX_FILE_BYTES: u64 = 256 << 10;
const DEFAULT_INSTRUCTION_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

/// The files at the root of a project. No tree is walked.
pub struct WorkingTree<'a> {
    folder: Option<&'a Folder>,
    instruction_files: Vec<&'a str>,
    /// The gist of each line and sentence of those files, with a line break on either side.
    instruction_gists: OnceLock<String>,
}

impl<'a> WorkingTree<'a> {
    pub fn new(folder: Option<&'a Folder>, instruction_files: Option<&'a [String]>) -> Self {
        let instruction_files = match instruction_files {
            Some(files) => files.iter().map(String::as_str).collect(),
            None => DEFAULT_INSTRUCTION_FILES.into(),
        };
        Self {
            folder,
            instruction_files,
            instruction_gists: OnceLock::new(),
        }
    }

    pub fn folder(&self) -> Option<&'a Folder> {
        self.folder
    }

    /// The start of a regular file, without its byte order mark.
    pub fn read(&self, name: &str) -> Option<String> {
        let path = self.folder?.root.join(name);
        if !path.is_file() {
            return None;
        }
        let mut bytes = Vec::new();
        let file = File::open(path).ok()?;
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(text.trim_start_matches('\u{feff}').into())
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder
            .is_some_and(|folder| folder.root.join(name).exists())
    }

    /// Whether a file is still at this path. Without a working tree, it is taken to be.
    pub fn still_has(&self, file: &str) -> bool {
        self.folder.is_none() || self.has(file)
    }

    /// Whether an instruction file has this record as a sentence of its own, or as a line.
    pub fn already_says(&self, record: &Record) -> bool {
        let gists = self
            .instruction_gists
            .get_or_init(|| self.read_instruction_gists());
        let has_no_instructions = gists == "\n\n";
        if has_no_instructions || record.kind.is_history() {
            return false;
        }
        gists.contains(&format!("\n{}\n", gist(&record.text)))
    }

    fn read_instruction_gists(&self) -> String {
        let instructions = self
            .instruction_files
            .iter()
            .filter_map(|name| self.read(name))
            .join("\n");
        let gists = instructions
            .lines()
            .chain(text::sentences(&instructions))
            // The number of an item in a list is no part of its rule.
            .map(|line| gist(line.trim_start_matches(|c: char| c.is_ascii_digit())))
            .join("\n");
        format!("\n{gists}\n")
    }
}
