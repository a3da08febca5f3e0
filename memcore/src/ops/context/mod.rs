//! What an agent is told, and when.

mod brief;
mod delivered;
mod moments;
mod working_tree;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub(crate) use self::delivered::DeliveryLog;
use self::working_tree::WorkingTree;
use super::embedding::Embedding;
use crate::base::{Result, time};
use crate::db::{Db, View};
use crate::model::{Block, ContextRequest, DEFAULT_BUDGET, Id, Kind, Moment, Row, Scope};
use crate::policy::context::block::BlockWriter;

/// What decides whether a record may be told.
struct ContextBuilder<'a> {
    db: &'a Db,
    embedding: &'a Embedding,
    view: View,
    request: &'a ContextRequest,
    now: Timestamp,
    working_tree: WorkingTree<'a>,
    /// What the session has been told since its last compaction.
    delivered: FxHashSet<Id>,
    /// The turns in which a rule was stated that does not hold, and their prompts' ids.
    stale_turns: FxHashSet<String>,
    stale_prompts: FxHashSet<Id>,
}

impl ContextBuilder<'_> {
    fn may_tell(&self, row: &Row) -> bool {
        let record = &row.record;
        let stale = || {
            record.kind == Kind::Turn
                && row
                    .trace
                    .as_ref()
                    .is_some_and(|trace| self.stale_turns.contains(&trace.turn))
                || record
                    .derived_from
                    .iter()
                    .chain([&record.id])
                    .any(|id| self.stale_prompts.contains(id))
        };
        record.is_current(self.now) && !record.candidate && !(record.kind.is_history() && stale())
    }

    fn is_own(&self, row: &Row) -> bool {
        self.request.session.is_some() && row.record.session == self.request.session
    }

    /// Whether it is news to this session.
    fn is_news(&self, row: &Row) -> bool {
        self.may_tell(row)
            && !self.is_own(row)
            && !self.delivered.contains(&row.record.id)
            && !self.working_tree.already_says(&row.record)
    }
}

pub(crate) async fn build(
    db: &Db,
    embedding: &Embedding,
    scope: &Scope,
    request: ContextRequest,
) -> Result<Block> {
    let (view, now) = (db.view(scope).await?, time::now());
    let moment = request.moment.unwrap_or(if request.text.is_empty() {
        Moment::Start
    } else {
        Moment::Prompt
    });
    let delivered = DeliveryLog::read(db, scope, request.session.as_deref()).await?;
    let (mut stale_turns, mut stale_prompts) = (FxHashSet::default(), FxHashSet::default());
    {
        let catalog = db.catalog();
        let rules = catalog.newest(
            &view.projects,
            &[Kind::Rule, Kind::Decision, Kind::Todo],
            ..,
        );
        let sources = rules
            .filter(|rule| {
                !rule.record.is_current(now)
                    || rule.record.candidate
                    || !rule.record.history.is_empty()
            })
            .flat_map(|rule| &rule.record.derived_from);
        for source in sources
            .filter_map(|id| catalog.rows.get(id))
            .filter(|source| source.record.kind == Kind::Turn)
        {
            stale_prompts.insert(source.record.id);
            stale_turns.extend(source.trace.as_ref().map(|trace| trace.turn.clone()));
        }
    }
    let working_tree = WorkingTree::new(scope.folder(), request.instructions.as_deref());
    let mut builder = ContextBuilder {
        db,
        embedding,
        view,
        request: &request,
        now,
        working_tree,
        delivered: delivered.ids(moment),
        stale_turns,
        stale_prompts,
    };
    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let mut writer = BlockWriter::new(request.budget.unwrap_or(DEFAULT_BUDGET), now, &is_gone);
    let reason = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => {
            brief::write(&builder, moment, &mut writer)
        }
        Moment::BriefAndPrompt if !delivered.was_briefed() => {
            brief::write(&builder, Moment::Start, &mut writer);
            builder.delivered.extend(writer.ids());
            format!(
                "the brief; {}",
                moments::prompt(&builder, &mut writer).await?
            )
        }
        Moment::Prompt | Moment::BriefAndPrompt => moments::prompt(&builder, &mut writer).await?,
        Moment::File => moments::file(&builder, &mut writer),
        Moment::Failure => moments::failure(&builder, &mut writer).await?,
    };
    DeliveryLog::deliver(db, scope, &request, moment, writer.finish(reason)).await
}
