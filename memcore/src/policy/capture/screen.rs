//! Reducing an event to what may be kept. A hook does this before the event touches the disk, and
//! the engine does it again for events that reach it directly.

use std::mem;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::message::is_machine_written;
use super::{command, host_text};
use crate::base::{is_default, limits, text};
use crate::git::Folder;
use crate::model::{Author, Event, What};
use crate::privacy;
use crate::privacy::blocks::strip_blocks;
use crate::privacy::{PRIVATE_SPAN, PrivateWords, Removed, Unclosed};

/// Bytes of a message that are kept.
const MESSAGE_BYTES: usize = 256 << 10;
/// This much more of a longer message is redacted before it is cut, so no cut splits a secret.
const REDACTION_MARGIN_BYTES: usize = 8192;
const TITLE_BYTES: usize = 160;
const COMMIT_SUBJECT_BYTES: usize = 200;
/// The length of a SHA-256 hash, which is the longest that git makes.
const MAX_HASH_DIGITS: usize = 64;

/// What a session has marked as private so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivateTurns {
    /// When each turn with a wholly private prompt began, and when the next turn did.
    spans: Vec<(Timestamp, Option<Timestamp>)>,
    /// The ids of such turns.
    turns: Vec<String>,
    /// Something was private, so the host's own summaries of the session may repeat it.
    ever: bool,
    /// What was private in the prompt of the turn under way.
    #[serde(skip_serializing_if = "PrivateWords::is_empty")]
    echoes: PrivateWords,
    /// What was private in earlier prompts, which the agent still knows.
    #[serde(skip_serializing_if = "PrivateWords::is_empty")]
    earlier: PrivateWords,
    /// The agent is at work on a private turn.
    #[serde(skip_serializing_if = "is_default")]
    working: bool,
}

/// Whether a prompt has words, other than the marks that a host puts for attached images.
fn has_words(prompt: &str) -> bool {
    let mut pieces = prompt.split("[Image #");
    let before_marks = pieces.next().unwrap_or_default();
    let mut after_marks =
        pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, after)| after));
    before_marks.contains(char::is_alphanumeric)
        || after_marks.any(|piece| piece.contains(char::is_alphanumeric))
}

fn is_commit_hash(hash: &str) -> bool {
    hash.len() <= MAX_HASH_DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl PrivateTurns {
    /// Removes from `event` all that is private or not worth keeping. An error says why the whole
    /// event is dropped. A command line that did several things, such as a commit and a pull
    /// request, becomes the first of them, and the others are returned.
    pub fn screen(
        &mut self,
        event: &mut Event,
        folder: Option<&Folder>,
        now: Timestamp,
    ) -> Result<Vec<Event>, &'static str> {
        let session_length = event.session.floor_char_boundary(limits::MAX_LABEL_BYTES);
        event.session.truncate(session_length);
        let time = event.at.unwrap_or(now);
        // A live event follows the last prompt, even if the clock has been set back since.
        // A refusal may be reported after the answer of its turn.
        let is_late = matches!(event.what, What::Refusal { .. }) && self.is_in_private_turn();
        let follows_private_prompt = !event.imported && (self.working || is_late);
        let is_hidden = follows_private_prompt || self.hides(time, event.turn.as_ref());
        let mut further_steps = Vec::new();
        match &mut event.what {
            What::Start | What::Rewind => {}
            What::End { title } => self.end_session(title, event.imported),
            What::Prompt { .. } => self.screen_prompt(event, time)?,
            what if is_hidden => {
                let ends_turn = matches!(what, What::Answer { .. });
                self.working = !ends_turn && self.is_in_private_turn();
                return Err("dropped: its turn is private");
            }
            What::Compaction { .. } if self.ever => {
                return Err("dropped: it may repeat the session's private text");
            }
            // Without a call's id it comes from the background, and any turn may have started it.
            What::Report { .. } if event.id.is_none() && self.has_hidden_turn_before(time) => {
                return Err("dropped: a private turn may have asked for it");
            }
            What::Answer { text }
            | What::Plan { text }
            | What::Report { text }
            | What::Compaction { text } => self.clean_and_mask(text),
            What::Choice { text } | What::Refusal { text } => self.screen_reply(text),
            What::Read { path } | What::Edit { path } => self.screen_path(path, folder)?,
            What::Command {
                command,
                output,
                failed,
            } => {
                let mut steps = self
                    .screen_command(command, output, *failed, folder)
                    .into_iter();
                event.what = steps.next().ok_or("dropped: it is memcore's own command")?;
                further_steps.extend(steps);
            }
            What::Commit { subject, hash } => {
                self.clean_and_mask(subject);
                *subject = text::one_line(subject, COMMIT_SUBJECT_BYTES);
                hash.take_if(|hash| !is_commit_hash(hash));
            }
        }
        for label in [&mut event.branch, &mut event.subfolder] {
            if let Some(text) = label {
                self.screen_label(text);
            }
            label.take_if(|text| text.is_empty());
        }
        Ok(further_steps
            .into_iter()
            .map(|what| event.with(what))
            .collect())
    }

    /// Screens what the user says within a turn, which can have private spans as a prompt can.
    fn screen_reply(&mut self, text: &mut String) {
        let start = text::head(text, MESSAGE_BYTES);
        let turn_echoes = PrivateWords::of(start);
        let session_echoes = PrivateWords::lasting(start);
        self.clean_and_mask(text);
        self.echoes.extend(turn_echoes);
        self.earlier.extend(session_echoes);
    }

    fn screen_label(&mut self, label: &mut String) {
        self.clean_and_mask(label);
        label.truncate(label.floor_char_boundary(limits::MAX_LABEL_BYTES));
    }

    /// Ends the turn under way, and screens the host's title for the session.
    fn end_session(&mut self, title: &mut Option<String>, imported: bool) {
        self.echoes = PrivateWords::default();
        // A live session may be resumed, and its agent then still knows the private words.
        if imported {
            self.forget_words();
        }
        self.working = false;
        if self.ever {
            *title = None;
        } else if let Some(title) = title {
            self.clean(title);
            *title = text::one_line(title, TITLE_BYTES);
        }
    }

    fn screen_path(
        &mut self,
        path: &mut String,
        folder: Option<&Folder>,
    ) -> Result<(), &'static str> {
        if let Some(folder) = folder {
            let given = mem::take(path);
            let relative = folder.relative(Path::new(&given));
            *path = relative.ok_or("dropped: the file is outside the project")?;
        }
        self.screen_label(path);
        Ok(())
    }

    /// The steps that are kept of a command.
    fn screen_command(
        &mut self,
        command: &mut String,
        output: &mut String,
        failed: Option<bool>,
        folder: Option<&Folder>,
    ) -> Vec<What> {
        // A secret is recognised whole, so this comes before anything is cut.
        self.clean(command);
        privacy::drop_private(output, Unclosed::HidesTheRest, &mut Removed::new());
        *output = command::head_and_tail(output);
        self.clean(output);
        let mut steps = command::reduce(command, output, failed, folder);
        for step in &mut steps {
            match step {
                What::Command {
                    command, output, ..
                } => {
                    self.mask(command);
                    self.mask(output);
                }
                What::Commit { subject, .. } => self.mask(subject),
                _ => {}
            }
        }
        steps
    }

    fn screen_prompt(&mut self, event: &mut Event, time: Timestamp) -> Result<(), &'static str> {
        let What::Prompt { text } = &mut event.what else {
            return Ok(());
        };
        if let Some(typed) = host_text::without_host_text(text) {
            *text = typed;
            if text.is_empty() {
                event.author = Author::Host;
            }
        }
        let turn_echoes = PrivateWords::of(text::head(text, MESSAGE_BYTES));
        let session_echoes = if turn_echoes.is_empty() {
            PrivateWords::default()
        } else {
            PrivateWords::lasting(text::head(text, MESSAGE_BYTES))
        };
        let had_private_span = self.clean(text);
        let is_wholly_private = had_private_span && !has_words(text);
        // What the host sends by itself continues the turn before it.
        let is_from_host = event.author == Author::Host || is_machine_written(text);
        if !is_wholly_private && !is_from_host {
            self.end_private_spans(time, event.imported);
            self.working = false;
            self.echoes = turn_echoes;
            self.earlier.remove_words_of(text);
        }
        self.earlier.extend(session_echoes);
        if is_wholly_private || self.hides(time, event.turn.as_ref()) {
            self.hide(time, event.turn.as_ref());
            return Err("dropped with its whole turn: the prompt is private");
        }
        Ok(())
    }

    /// Ends the private turns that are under way at `time`, when the next turn begins.
    fn end_private_spans(&mut self, time: Timestamp, imported: bool) {
        for (start, end) in &mut self.spans {
            // A live prompt follows the open turn, even if the clock has been set back since.
            let has_begun = *start <= time || (!imported && end.is_none());
            let has_ended = end.is_some_and(|end| end <= time);
            if has_begun && !has_ended {
                *end = Some(time.max(*start));
            }
        }
    }

    /// Makes the turn that goes on at this time, or has this id, private.
    pub(crate) fn hide(&mut self, time: Timestamp, turn: Option<&String>) {
        if !self.hides(time, None) {
            self.spans.push((time, None));
        }
        if let Some(turn) = turn
            && !self.turns.contains(turn)
        {
            self.turns.push(turn.clone());
        }
        self.ever = true;
        self.working = self.is_in_private_turn();
    }

    /// Leaves out a turn that begins in a pause. Unlike a private one, it does not stop agents from
    /// saving.
    pub(crate) fn hide_paused(&mut self, time: Timestamp, turn: Option<&String>) {
        self.hide(time, turn);
        self.working = false;
    }

    /// Drops the hashes of private words.
    pub(crate) fn forget_words(&mut self) {
        self.echoes = PrivateWords::default();
        self.earlier = PrivateWords::default();
    }

    fn has_hidden_turn_before(&self, time: Timestamp) -> bool {
        self.spans.iter().any(|&(start, _)| start <= time)
    }

    /// Whether the last prompt was private.
    fn is_in_private_turn(&self) -> bool {
        self.spans.iter().any(|(_, end)| end.is_none())
    }

    /// Whether the agent is at work on a private turn.
    pub(crate) fn is_working_in_private(&self) -> bool {
        self.working
    }

    /// Whether anything that the agent writes now may be private.
    pub(crate) fn may_write_private_text(&self) -> bool {
        self.working || !self.echoes.is_empty() || !self.earlier.is_empty()
    }

    /// Puts `[private]` where `text` repeats words that the session has had only in private.
    pub(crate) fn mask(&self, text: &mut String) {
        self.echoes.mask(text);
        self.earlier.mask(text);
    }

    /// Whether the turn that goes on at this time, or has this id, is private.
    fn hides(&self, time: Timestamp, turn: Option<&String>) -> bool {
        if turn.is_some_and(|turn| self.turns.contains(turn)) {
            return true;
        }
        self.spans
            .iter()
            .any(|&(start, end)| start <= time && end.is_none_or(|end| time < end))
    }

    fn clean_and_mask(&mut self, text: &mut String) {
        self.clean(text);
        self.mask(text);
    }

    /// Removes private spans, secrets and memcore's own blocks, and cuts `text` to the size of a
    /// message. True if there was a private span.
    fn clean(&mut self, text: &mut String) -> bool {
        let mut removed = Removed::new();
        privacy::drop_private(text, Unclosed::HidesTheRest, &mut removed);
        strip_blocks(text);
        // This first cut may split a secret, which is then not recognised. It lies in the margin,
        // which the second cut removes.
        text.truncate(text.floor_char_boundary(MESSAGE_BYTES + REDACTION_MARGIN_BYTES));
        let is_too_long = text.len() > MESSAGE_BYTES;
        privacy::redact(text, &mut removed);
        let end = if is_too_long {
            let before_margin = text.len().saturating_sub(REDACTION_MARGIN_BYTES);
            before_margin.min(MESSAGE_BYTES)
        } else {
            MESSAGE_BYTES
        };
        *text = text::head(text, end).trim().into();
        let had_private_span = removed.contains(PRIVATE_SPAN);
        self.ever |= had_private_span;
        had_private_span
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Screens the events of one session, a second apart. `None` stands for one that is dropped.
    fn screened<const N: usize>(events: [What; N]) -> Vec<Option<What>> {
        let mut private_turns = PrivateTurns::default();
        let mut kept = Vec::new();
        for (second, what) in (0..).zip(events) {
            let mut event = Event::new("session", what);
            let now = Timestamp::from_second(second).unwrap();
            kept.push(match private_turns.screen(&mut event, None, now) {
                Ok(_) => Some(event.what),
                Err(_) => None,
            });
        }
        kept
    }

    fn prompt(text: &str) -> What {
        What::Prompt { text: text.into() }
    }

    #[test]
    fn a_wholly_private_prompt_hides_its_turn_and_no_more() {
        let edit = || What::Edit {
            path: "a.rs".into(),
        };
        let private = prompt("<private>my salary</private>");
        assert_eq!(
            screened([private, edit(), prompt("Fix it"), edit()]),
            [None, None, Some(prompt("Fix it")), Some(edit())]
        );
    }

    #[test]
    fn the_hosts_summaries_are_dropped_once_anything_was_private() {
        let kept = screened([
            prompt("Fix it <private>for Dana</private>"),
            What::Compaction {
                text: "A fix".into(),
            },
            What::End {
                title: Some("A fix".into()),
            },
        ]);
        assert_eq!(kept[1..], [None, Some(What::End { title: None })]);
    }
}
