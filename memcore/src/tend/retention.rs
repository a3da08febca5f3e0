//! Letting old history go.

use crate::engine::Transaction;
use crate::{Engine, Result, Scope, config, time};

impl Engine {
    /// Erases the turns, episodes and summaries that are past the limits, the oldest first, and returns
    /// how many. Rules, decisions, notes, todos, and pinned or shared records stay, even those drawn from what goes.
    pub async fn retain(&self, limits: &config::Retention) -> Result<usize> {
        if *limits == config::Retention::default() {
            return Ok(0);
        }
        let everything = Scope { all: true, ..Scope::default() };
        let mut write = Transaction::begin(&self.core, &everything).await?;
        let oldest = (limits.days > 0).then(|| write.now.checked_sub(time::days(limits.days.into())).ok()).flatten();
        let (mut room, mut erased) =
            (if limits.megabytes > 0 { i64::from(limits.megabytes) << 20 } else { i64::MAX }, 0);
        for row in write.stored(&write.view().await?.projects) {
            let record = &row.record;
            room -= (record.text.len() + row.vectors.values().len() + 300) as i64;
            // Erasing a shared record would erase it for the whole team.
            let may_go = record.kind.is_history() && !record.pinned && record.team_id.is_none();
            if may_go && (room < 0 || Some(record.created_at) < oldest) {
                write.bury_event(&row)?;
                write.erase(record.id);
                erased += 1;
            }
        }
        write.commit().await.map(|()| erased)
    }
}
