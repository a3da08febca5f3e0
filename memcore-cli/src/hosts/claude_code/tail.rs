//! What a hook reads from the end of a transcript, because no payload has it.

use std::path::Path;

use itertools::Itertools;
use memcore::capture::{Event, What};
use memcore::internal::files;
use serde_json::Value;

use super::reasons::{REASON_LEADS, decode_refusal};
use super::transcript::{blocks_of_type, is_prompt, new_reader, title_in};
use crate::hosts::json::{parse_json, string, text_of};

/// How much of a transcript's end is read.
const TAIL_BYTES: u64 = 2 << 20;
/// A line of this length or more is not parsed in the search for the title.
const TITLE_LINE_LIMIT: usize = 600;

/// The end of a transcript. It is empty if the file cannot be read.
pub struct Tail(String);

impl Tail {
    /// Reads the transcript that a hook's payload names.
    pub fn read(payload: &Value) -> Self {
        let path = Path::new(payload["transcript_path"].as_str().unwrap_or_default());
        Self(files::read_tail(path, TAIL_BYTES).unwrap_or_default())
    }

    /// The session's title, which the client repeats often enough to be near the end.
    pub fn title(&self) -> Option<String> {
        let lines = self.0.lines().rev();
        lines
            .filter(|line| line.len() < TITLE_LINE_LIMIT)
            .find_map(|line| title_in(&serde_json::from_str(line).ok()?))
    }

    /// The rewinds that the last prompt shows, by following the same line as an earlier one.
    pub fn rewinds(&self, session: &str) -> Vec<Event> {
        let last_prompt = self.prompts().find(|line| !is_interruption(line));
        let parent = last_prompt.and_then(|line| string(&line["parentUuid"]));
        // The line itself has its id once, and each that follows it once more.
        if parent.is_none_or(|parent| self.0.matches(&parent).count() <= 2) {
            return Vec::new();
        }
        let mut reader = new_reader(Path::new(""));
        for prompt in self.prompts().collect_vec().iter().rev() {
            reader.read_line(prompt);
        }
        let events = reader.session().events.drain(..);
        events
            .filter(|located| located.event.what == What::Rewind)
            .map(|located| Event {
                turn: located.event.turn,
                ..Event::new(session, What::Rewind)
            })
            .filter(|rewind| rewind.turn.is_some())
            .collect()
    }

    /// The lines that start a turn, the last first.
    fn prompts(&self) -> impl Iterator<Item = Value> {
        let lines = self.0.lines().rev();
        lines
            .filter(|line| line.contains(r#""user""#) && !line.contains(r#""tool_result""#))
            .filter_map(|line| parse_json(line.as_bytes()))
            .filter(|line| line["type"] == "user" && is_prompt(line))
    }

    /// The refusals of the last turn that give a reason, oldest first.
    pub fn refusals(&self, session: &str) -> Vec<Event> {
        if !may_have_reason(&self.0) {
            return Vec::new();
        }
        let last_turn = self
            .0
            .lines()
            .rev()
            .filter(|line| line.contains(r#""user""#))
            .filter(|line| may_have_reason(line) || !line.contains(r#""tool_result""#))
            .filter_map(|line| parse_json(line.as_bytes()))
            .filter(|line| line["type"] == "user")
            .take_while(|line| !is_prompt(line) || is_interruption(line));
        let mut refusals = Vec::new();
        for line in last_turn {
            let at = line["timestamp"]
                .as_str()
                .and_then(|time| time.parse().ok());
            let results = blocks_of_type(&line["message"]["content"], "tool_result");
            let reasons = results.filter_map(decode_refusal);
            refusals.extend(reasons.map(|what| Event {
                turn: string(&line["promptId"]),
                at,
                ..Event::new(session, what)
            }));
        }
        refusals.reverse();
        refusals
    }
}

fn may_have_reason(json: &str) -> bool {
    REASON_LEADS.iter().any(|lead| json.contains(lead))
}

fn is_interruption(line: &Value) -> bool {
    text_of(&line["message"]["content"]).starts_with("[Request interrupted")
}
