//! Setting aside what a prompt stated, once the user has taken the prompt back.

use super::recorder::Recorder;
use super::session::Session;
use super::statements::is_untouched;
use crate::base::Result;
use crate::model::{Event, Id, Observed, Row, Status, format_ids};

impl Recorder<'_, '_> {
    /// Makes candidates of the statements that rest on the rewound prompt alone. They are not
    /// erased, since people also rewind just to free the agent's context.
    pub async fn record_rewind(
        &mut self,
        session: &Session,
        event: &Event,
        turn: &str,
    ) -> Result<Observed> {
        let is_rewound = |prompt: &Row| match (&event.turn, &prompt.trace) {
            (Some(_), Some(trace)) => trace.turn == turn,
            _ => Some(prompt.record.created_at) == event.at,
        };
        let prompts: Vec<Id> = session
            .prompts
            .iter()
            .copied()
            .filter(|&id| self.tx.get(id).is_some_and(|prompt| is_rewound(&prompt)))
            .collect();
        let projects = [self.project, self.tx.globals().await?];
        let mut withdrawn = Vec::new();
        for row in self.tx.current_statements(&projects) {
            let record = &row.record;
            let rests_on_them = record.rests_only_on(|id| prompts.contains(id));
            if rests_on_them && record.is_stated() && is_untouched(record) {
                self.tx.edit(&row, |row| row.record.candidate = true);
                withdrawn.push(record.id);
            }
        }
        if withdrawn.is_empty() {
            return Ok(Observed::new([], "noted"));
        }
        for row in self.tx.current_rows(&projects) {
            let successor = row.record.superseded_by;
            if successor.is_some_and(|id| withdrawn.contains(&id)) {
                self.tx.edit(&row, |row| {
                    row.record.status = Status::Active;
                    row.record.superseded_by = None;
                });
            }
        }
        let reason = format!("set aside as unconfirmed: {}", format_ids(&withdrawn));
        Ok(Observed::new(withdrawn, reason))
    }
}
