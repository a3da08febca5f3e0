//! Reducing an event to what may be kept. A hook does this before the event touches the disk, and
//! the engine does it again for events that reach it directly.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::message::is_machine_written;
use super::{command, host_text};
use crate::base::{is_default, limits, text};
use crate::git::Folder;
use crate::model::{Author, Event, What};
use crate::privacy;
use crate::privacy::{Echoes, PRIVATE_SPAN, Removed, Unclosed};

/// Bytes of a message that are kept.
const MESSAGE: usize = 256 << 10;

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
    #[serde(skip_serializing_if = "Echoes::is_empty")]
    echoes: Echoes,
    /// What was private in earlier prompts, which the agent still knows.
    #[serde(skip_serializing_if = "Echoes::is_empty")]
    earlier: Echoes,
    /// The agent is at work on a private turn.
    #[serde(skip_serializing_if = "is_default")]
    working: bool,
}

/// Whether a prompt has words, other than the marks that a host puts for attached images.
fn has_words(prompt: &str) -> bool {
    let mut pieces = prompt.split("[Image #");
    let first = pieces.next().into_iter();
    let rest = pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, after)| after));
    first
        .chain(rest)
        .any(|piece| piece.contains(char::is_alphanumeric))
}

impl PrivateTurns {
    /// Removes from `event` all that is private or not worth keeping. An error says why the whole
    /// event is dropped.
    pub fn screen(
        &mut self,
        event: &mut Event,
        folder: Option<&Folder>,
        now: Timestamp,
    ) -> Result<(), &'static str> {
        const IN_PRIVATE_TURN: &str = "dropped: its turn is private";
        event
            .session
            .truncate(event.session.floor_char_boundary(limits::LABEL));
        let at = event.at.unwrap_or(now);
        // A live event follows the last prompt, even if the clock has been set back since.
        let is_hidden = self.hides(at, event.turn.as_ref()) || !event.imported && self.working;
        match &mut event.what {
            What::Start => {}
            What::End { title } => {
                self.echoes = Echoes::default();
                // A live session may be resumed, and its agent then still knows these.
                if event.imported {
                    self.forget_words();
                }
                self.working = false;
                *title = title.take().filter(|_| !self.ever).map(|mut title| {
                    self.clean(&mut title);
                    text::line(&title, 160)
                });
            }
            What::Prompt { .. } => self.screen_prompt(event, at)?,
            what if is_hidden => {
                self.working = !matches!(what, What::Answer { .. }) && self.is_in_private_turn();
                return Err(IN_PRIVATE_TURN);
            }
            What::Compaction { .. } if self.ever => {
                return Err("dropped: it may repeat the session's private text");
            }
            What::Answer { text } | What::Compaction { text } => {
                self.clean(text);
                self.mask(text);
            }
            What::Read { path } | What::Edit { path } => {
                let inside = folder.map(|folder| folder.relative(Path::new(path)));
                *path = inside
                    .map_or(Some(std::mem::take(path)), |inside| inside)
                    .ok_or("dropped: the file is outside the project")?;
                self.clean(path);
                self.mask(path);
                *path = text::head(path, limits::LABEL).into();
            }
            What::Command {
                command,
                output,
                failed,
            } => {
                // A secret is recognised whole, so this comes before anything is cut.
                self.clean(command);
                privacy::drop_private(output, Unclosed::HidesTheRest, &mut Removed::new());
                *output = command::telling_part(output);
                self.clean(output);
                event.what = command::reduce(command, output, *failed, folder)
                    .ok_or("dropped: it is memcore's own command")?;
                match &mut event.what {
                    What::Command {
                        command, output, ..
                    } => [command, output]
                        .into_iter()
                        .for_each(|text| self.mask(text)),
                    What::Commit { subject, .. } => self.mask(subject),
                    _ => {}
                }
            }
            What::Commit { subject, hash } => {
                self.clean(subject);
                self.mask(subject);
                *subject = text::line(subject, 200);
                hash.take_if(|hash| {
                    hash.len() > 64 || !hash.bytes().all(|byte| byte.is_ascii_hexdigit())
                });
            }
        }
        Ok(())
    }

    fn screen_prompt(&mut self, event: &mut Event, at: Timestamp) -> Result<(), &'static str> {
        let What::Prompt { text } = &mut event.what else {
            return Ok(());
        };
        if let Some(typed) = host_text::without_host_text(text) {
            *text = typed;
            if text.is_empty() {
                event.author = Author::Host;
            }
        }
        let echoes = Echoes::of(text::head(text, MESSAGE));
        let lasting = if echoes.is_empty() {
            Echoes::default()
        } else {
            Echoes::lasting(text::head(text, MESSAGE))
        };
        let had_private = self.clean(text);
        let wholly = had_private && !has_words(text);
        // What the host sends by itself continues the turn before it.
        if !wholly && event.author != Author::Host && !is_machine_written(text) {
            for (start, end) in &mut self.spans {
                let has_begun = *start <= at || !event.imported && end.is_none();
                if has_begun && end.is_none_or(|end| at < end) {
                    *end = Some(at.max(*start));
                }
            }
            self.working = false;
            self.echoes = echoes;
            self.earlier.remove_words_of(text);
        }
        self.earlier.extend(lasting);
        if wholly || self.hides(at, event.turn.as_ref()) {
            self.hide(at, event.turn.as_ref());
            return Err("dropped with its whole turn: the prompt is private");
        }
        Ok(())
    }

    /// Makes the turn that goes on at this time, or has this id, private.
    pub(crate) fn hide(&mut self, at: Timestamp, turn: Option<&String>) {
        self.spans
            .extend((!self.hides(at, None)).then_some((at, None)));
        self.turns
            .extend(turn.filter(|turn| !self.turns.contains(turn)).cloned());
        self.ever = true;
        self.working = self.is_in_private_turn();
    }

    /// Leaves out a turn that begins in a pause. Unlike a private one, it does not stop agents from
    /// saving.
    pub(crate) fn hide_paused(&mut self, at: Timestamp, turn: Option<&String>) {
        self.hide(at, turn);
        self.working = false;
    }

    /// Drops the hashes of private words.
    pub(crate) fn forget_words(&mut self) {
        self.echoes = Echoes::default();
        self.earlier = Echoes::default();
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
    pub(crate) fn is_on_guard(&self) -> bool {
        self.working || !self.echoes.is_empty() || !self.earlier.is_empty()
    }

    /// Puts `[private]` where `text` repeats words that the session has had only in private.
    pub(crate) fn mask(&self, text: &mut String) {
        self.echoes.mask(text);
        self.earlier.mask(text);
    }

    fn hides(&self, at: Timestamp, turn: Option<&String>) -> bool {
        turn.is_some_and(|turn| self.turns.contains(turn))
            || self
                .spans
                .iter()
                .any(|&(start, end)| start <= at && end.is_none_or(|end| at < end))
    }

    /// Removes private spans, secrets and memcore's own blocks. True if there was a private span.
    fn clean(&mut self, text: &mut String) -> bool {
        let mut removed = Removed::new();
        privacy::drop_private(text, Unclosed::HidesTheRest, &mut removed);
        crate::privacy::blocks::strip_blocks(text);
        // A secret that the first cut splits falls to the second.
        text.truncate(text.floor_char_boundary(MESSAGE + 8192));
        let whole = text.len() <= MESSAGE;
        privacy::redact(text, &mut removed);
        let end = if whole {
            MESSAGE
        } else {
            text.len().saturating_sub(8192).min(MESSAGE)
        };
        *text = text::head(text, end).trim().into();
        self.ever |= removed.contains(PRIVATE_SPAN);
        removed.contains(PRIVATE_SPAN)
    }
}
