//! Which history is past the limits on its age and size.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Cascade, Selection};
use crate::base::time;
use crate::model::{Retention, Row};

/// About what a record takes beside its text and vectors.
const OVERHEAD_BYTES: usize = 300;
const MEGABYTE: u64 = 1 << 20;

/// The turns, episodes and summaries that are past `limits`, where 0 is no limit. `rows` are newest
/// first.
pub fn expired(rows: &[Arc<Row>], limits: &Retention, now: Timestamp) -> Selection {
    let cutoff = match limits.days {
        0 => None,
        days => now.checked_sub(time::days(days.into())).ok(),
    };
    let max_bytes = match limits.megabytes {
        0 => u64::MAX,
        megabytes => u64::from(megabytes) * MEGABYTE,
    };
    let mut used_bytes = 0;
    let mut ids = Vec::new();
    for row in rows {
        let record = &row.record;
        used_bytes += (record.text.len() + row.vectors.values().len() + OVERHEAD_BYTES) as u64;
        let may_expire = record.kind.is_history() && !record.pinned && record.team_id.is_none();
        let is_too_old = cutoff.is_some_and(|cutoff| record.created_at < cutoff);
        if may_expire && (used_bytes > max_bytes || is_too_old) {
            ids.push(record.id);
        }
    }
    Selection::new(ids, Cascade::Nothing)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Kind, Record};

    /// Whether a record of a megabyte that is ten days old is past these limits.
    fn expires(kind: Kind, days: u32, megabytes: u32) -> bool {
        let record = Record {
            kind,
            text: "x".repeat(MEGABYTE as usize),
            created_at: Timestamp::UNIX_EPOCH,
            ..Record::default()
        };
        let rows = [Arc::new(Row {
            record,
            ..Row::default()
        })];
        let now = Timestamp::UNIX_EPOCH + time::days(10);
        !expired(&rows, &Retention { days, megabytes }, now)
            .ids
            .is_empty()
    }

    #[test]
    fn history_expires_by_age_or_by_size() {
        assert!(expires(Kind::Turn, 9, 0));
        assert!(expires(Kind::Turn, 0, 1));
        assert!(!expires(Kind::Turn, 11, 2));
        assert!(!expires(Kind::Turn, 0, 0));
    }

    #[test]
    fn a_rule_never_expires() {
        assert!(!expires(Kind::Rule, 9, 1));
    }
}
