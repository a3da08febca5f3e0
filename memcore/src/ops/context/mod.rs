//! What an agent is told, and when.

mod brief;
mod delivered;
mod file;
mod moments;
mod stack;
mod stale;
mod working_tree;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub(crate) use self::delivered::DeliveryLog;
use self::stale::StaleHistory;
use self::working_tree::WorkingTree;
use super::embedding::Embedding;
use crate::base::{Result, time};
use crate::db::{Db, View};
use crate::model::{Block, ContextRequest, DEFAULT_BUDGET, Id, Moment, Row, Scope};
use crate::policy::context::block::BlockWriter;

/// One request for context, with what decides whether a record may be shown.
struct ContextBuilder<'a> {
    db: &'a Db,
    embedding: &'a Embedding,
    view: View,
    request: &'a ContextRequest,
    now: Timestamp,
    working_tree: WorkingTree<'a>,
    /// What the session has been shown since its last compaction.
    delivered: FxHashSet<Id>,
    stale: StaleHistory,
}

impl ContextBuilder<'_> {
    fn may_show(&self, row: &Row) -> bool {
        row.record.is_current(self.now) && !row.record.candidate && !self.stale.contains(row)
    }

    fn is_from_this_session(&self, row: &Row) -> bool {
        self.request.session.is_some() && row.record.session == self.request.session
    }

    /// Whether it may be shown, and this session does not know it yet.
    fn is_news(&self, row: &Row) -> bool {
        self.may_show(row)
            && !self.is_from_this_session(row)
            && !self.delivered.contains(&row.record.id)
            && !self.working_tree.already_says(&row.record)
    }
}

/// Builds the block that answers `request`, and logs it as delivered to the request's session.
pub(crate) async fn build(
    db: &Db,
    embedding: &Embedding,
    scope: &Scope,
    request: ContextRequest,
) -> Result<Block> {
    let view = db.view(scope).await?;
    let now = time::now();
    let moment = match request.moment {
        Some(moment) => moment,
        None if request.text.is_empty() => Moment::Start,
        None => Moment::Prompt,
    };
    let log = DeliveryLog::read(db, scope, request.session.as_deref()).await?;
    let stale = StaleHistory::find(&db.catalog(), &view, now);
    let mut builder = ContextBuilder {
        db,
        embedding,
        view,
        request: &request,
        now,
        working_tree: WorkingTree::new(scope.folder(), request.instructions.as_deref()),
        delivered: log.known_at(moment),
        stale,
    };
    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let mut writer = BlockWriter::new(request.budget.unwrap_or(DEFAULT_BUDGET), now, &is_gone);
    let reason = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => {
            brief::write(&builder, moment, &mut writer)
        }
        Moment::BriefAndPrompt if !log.was_briefed() => {
            brief::write(&builder, Moment::Start, &mut writer);
            builder.delivered.extend(writer.ids());
            let prompt_reason = moments::write_for_prompt(&builder, &mut writer).await?;
            format!("the brief; {prompt_reason}")
        }
        Moment::Prompt | Moment::BriefAndPrompt => {
            moments::write_for_prompt(&builder, &mut writer).await?
        }
        Moment::File => file::write(&builder, &mut writer),
        Moment::Failure => moments::write_for_failure(&builder, &mut writer).await?,
    };
    DeliveryLog::deliver(db, scope, &request, moment, writer.finish(reason)).await
}
