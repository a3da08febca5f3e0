//! Recording what holds the reasons for a turn's work: plans, choices, refusals and reports.

use super::recorder::Recorder;
use crate::base::Result;
use crate::base::text::digest;
use crate::model::{CHOICE_TAG, Event, Kind, Observed, REFUSAL_TAG, Skipped, Source};
use crate::policy::capture::message::is_acknowledgement;

impl Recorder<'_, '_> {
    /// Stores `text` as a message of `turn` that is neither its prompt nor its answer.
    pub async fn record_reason(
        &mut self,
        event: &Event,
        text: &str,
        tag: &str,
        turn: String,
    ) -> Result<Observed> {
        if is_acknowledgement(text) {
            return Ok(Skipped::Acknowledgement.into());
        }
        let source = match tag {
            CHOICE_TAG | REFUSAL_TAG => Source::User,
            _ => Source::Assistant,
        };
        // A user may say the same again in another turn. A plan or a report is known by its text
        // alone, since a hook and a transcript can place a late one in different turns.
        let key = match source {
            Source::User => format!("{tag}:{}", digest(&[text, &turn])),
            _ => format!("{tag}:{}", digest(&[text])),
        };
        if self.tx.by_key(self.project, &key).is_some() {
            return Ok(Skipped::Known.into());
        }
        if self.tx.has_tombstone(&key).await? {
            return Ok(Skipped::Forgotten.into());
        }
        let mut row = self.blank_row(event, Kind::Turn, source, key, turn);
        row.record.text = text.into();
        row.record.tags = vec![tag.into()];
        let stored = self.tx.add(row);
        Ok(Observed::new([stored.record.id], "kept as a turn"))
    }
}
