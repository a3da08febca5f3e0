//! What a hook reads from the end of a transcript, because no payload has it.

use std::path::Path;

use memcore::capture::Event;
use memcore::internal::files;
use serde_json::Value;

use super::reasons::{REASON_LEADS, decode_refusal};
use super::transcript::{blocks_of_type, is_prompt, title_in};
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
