//! The part that a row plays in its turn, and where one turn ends and the next begins.

use super::captured::{CHOICE_TAG, HOST_FIELD, PLAN_TAG, REFUSAL_TAG, REPORT_TAG};
use super::kinds::{Kind, Source};
use super::row::Row;

/// What a row is to its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Prompt,
    Answer,
    /// The tool calls.
    Work,
    /// A plan that the user approved.
    Plan,
    /// The user's answer to the agent's question, or reason for a refusal.
    Choice,
    /// A subagent's report.
    Report,
}

impl Row {
    /// Whether capture made it. An export keeps the host's name, and drops the trace.
    pub(crate) fn is_captured(&self) -> bool {
        self.trace.is_some() || self.record.metadata.contains_key(HOST_FIELD)
    }

    /// `None` if it is no part of a turn, as a note or a summary is not.
    pub(crate) fn role(&self) -> Option<Role> {
        let record = &self.record;
        match record.kind {
            Kind::Episode if self.is_captured() => Some(Role::Work),
            Kind::Turn if record.has_tag(PLAN_TAG) => Some(Role::Plan),
            Kind::Turn if record.has_tag(REPORT_TAG) => Some(Role::Report),
            Kind::Turn if record.has_tag(CHOICE_TAG) => Some(Role::Choice),
            Kind::Turn if record.has_tag(REFUSAL_TAG) => Some(Role::Choice),
            Kind::Turn if record.source == Source::User => Some(Role::Prompt),
            Kind::Turn => Some(Role::Answer),
            _ => None,
        }
    }

    /// Whether it is in the same turn as `previous`, the last row with a role before it.
    pub(crate) fn continues_turn_of(&self, previous: &Row) -> bool {
        match (&self.trace, &previous.trace) {
            (Some(own), Some(other)) => own.turn == other.turn,
            _ => self.role() != Some(Role::Prompt),
        }
    }

    /// Whether it is the summary that capture put together from its session's other records.
    pub(crate) fn is_assembled_summary(&self) -> bool {
        let record = &self.record;
        record.kind == Kind::Summary && record.source == Source::Tool && self.is_captured()
    }
}
