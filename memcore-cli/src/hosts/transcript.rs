//! What the readers of all hosts' transcripts share.

use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memcore::capture::{Author, Event, What};
use serde_json::Value;

use super::json::string;

/// How to find and read a host's transcripts.
pub struct TranscriptFormat {
    /// Where they usually are.
    pub folders: fn() -> Vec<PathBuf>,
    /// Whether a line is from one of them.
    pub recognises: fn(&Value) -> bool,
    pub new_reader: fn(&Path) -> Box<dyn Reader>,
}

/// Turns the lines of one transcript into events.
pub trait Reader: Send {
    /// Reads a line, and returns whether it is of a known kind.
    fn read_line(&mut self, line: &Value) -> bool;

    /// Adds the events that the end of the file completes.
    fn finish(&mut self);

    fn session(&mut self) -> &mut Session;
}

/// What a [`Reader`] has found so far.
#[derive(Default)]
pub struct Session {
    pub id: String,
    /// The folder that it was started in.
    pub folder: Option<PathBuf>,
    /// That folder's git remote.
    pub remote: Option<String>,
    /// The events that the importer has not taken yet.
    pub events: Vec<LocatedEvent>,
    /// The folder that the agent is in, if the transcript follows that.
    pub(super) cwd: Option<PathBuf>,
    /// Who writes its prompts.
    pub(super) author: Author,
    /// The id of the current turn.
    pub(super) turn: Option<String>,
    /// The branch that is checked out.
    pub(super) branch: Option<String>,
    /// The time of the latest line that had one.
    pub(super) time: Option<Timestamp>,
    /// The assistant's latest words, which are its answer unless it goes on working.
    pub(super) pending_answer: Option<Event>,
    /// For each prompt that has not been taken back, the event that would do so.
    pub(super) rewinds: Vec<Event>,
}

pub struct LocatedEvent {
    pub event: Event,
    /// The folder that the agent was in, if it is known.
    pub cwd: Option<PathBuf>,
}

impl Session {
    pub(super) fn update_time(&mut self, timestamp: &Value) {
        if let Some(time) = timestamp.as_str().and_then(|time| time.parse().ok()) {
            self.time = Some(time);
        }
    }

    /// Takes the branch that a line names. A detached head is on none.
    pub(super) fn update_branch(&mut self, branch: &Value) {
        if branch.is_string() {
            self.branch = string(branch).filter(|name| name != "HEAD");
        }
    }

    pub(super) fn event(&self, what: What, id: Option<&str>) -> Event {
        Event {
            turn: self.turn.clone(),
            id: id.map(Into::into),
            at: self.time,
            branch: self.branch.clone(),
            imported: true,
            author: self.author,
            ..Event::new(&self.id, what)
        }
    }

    pub(super) fn push(&mut self, what: What, id: Option<&str>) {
        self.push_event(self.event(what, id));
    }

    /// Takes back the prompt at `position` among those that stand, and all after it.
    pub(super) fn rewind_to(&mut self, position: usize) {
        self.end_turn();
        for rewind in self.rewinds.split_off(position) {
            self.push_event(rewind);
        }
    }

    /// The position of the prompt that has this id, among those that stand.
    pub(super) fn position_of(&self, id: &str) -> Option<usize> {
        let mut ids = self.rewinds.iter().map(|rewind| rewind.id.as_deref());
        ids.position(|other| other == Some(id))
    }

    pub(super) fn push_event(&mut self, event: Event) {
        if matches!(event.what, What::Prompt { .. }) {
            self.rewinds.push(event.with(What::Rewind));
        }
        let cwd = self.cwd.clone();
        self.events.push(LocatedEvent { event, cwd });
    }

    pub(super) fn set_pending_answer(&mut self, text: String) {
        self.pending_answer = Some(self.event(What::Answer { text }, None));
    }

    pub(super) fn end_turn(&mut self) {
        if let Some(answer) = self.pending_answer.take() {
            self.push_event(answer);
        }
    }

    pub(super) fn end(&mut self, title: Option<String>) {
        self.end_turn();
        self.push(What::End { title }, None);
    }
}

/// Opens the transcript that a hook's payload names, if it is a regular file. Opening a pipe could
/// block the hook.
pub(super) fn open_regular_file(path: &Path) -> Option<File> {
    if !path.is_file() {
        return None;
    }
    File::open(path).ok()
}
