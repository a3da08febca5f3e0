//! What an agent is told, and when.

mod brief;
mod delivered;
mod failure;
mod file;
mod hold;
mod prompt;
mod stack;
mod stale;
mod working_tree;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use self::delivered::Contents;
pub(crate) use self::delivered::DeliveryLog;
use self::prompt::Outcome;
use self::stale::StaleHistory;
use self::working_tree::WorkingTree;
use super::embedding::Embedding;
use crate::base::{Result, time};
use crate::db::{Catalog, Db, SessionRows, View};
use crate::git::Folder;
use crate::model::{Block, ContextRequest, DEFAULT_BUDGET, Id, Moment, Record, Row, Scope};
use crate::policy::context::block::BlockWriter;
use crate::policy::context::receipt::receipt;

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
    /// The earlier sessions that were brought up at a prompt since then.
    brought_up: &'a [String],
    /// The git branch that is checked out.
    branch: Option<String>,
    stale: StaleHistory,
}

impl ContextBuilder<'_> {
    fn may_show(&self, row: &Row) -> bool {
        let record = &row.record;
        record.is_current(self.now) && !record.candidate && !self.stale.contains(row)
    }

    /// The history of the session that asks, if it has any.
    fn own_session<'c>(&self, catalog: &'c Catalog) -> Option<&'c SessionRows> {
        catalog.session(self.view.own?, self.request.session.as_ref()?)
    }

    /// The rules, decisions and todos that capture has just drawn from the prompt.
    fn learned<'c>(&'c self, catalog: &'c Catalog) -> Vec<&'c Record> {
        let last_row = self
            .own_session(catalog)
            .and_then(SessionRows::last_key_value);
        let Some((_, prompt)) = last_row.filter(|(_, row)| row.record.text == self.request.text)
        else {
            return Vec::new();
        };
        let later_rows = catalog.rows.range(prompt.record.id..).map(|(_, row)| row);
        later_rows
            .filter(|row| self.view.sees(row) && !row.record.kind.is_history())
            .map(|row| &row.record)
            .filter(|record| record.is_stated() && record.derived_from.contains(&prompt.record.id))
            .collect()
    }

    fn is_from_this_session(&self, row: &Row) -> bool {
        self.request.session.is_some() && row.record.session == self.request.session
    }

    /// Whether it may be shown, and this session does not know it yet.
    fn is_news(&self, row: &Row) -> bool {
        self.may_show(row) && self.is_unknown(row)
    }

    fn is_unknown(&self, row: &Row) -> bool {
        !self.is_from_this_session(row)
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
    let stale = match moment {
        // No history is shown there, and the agent waits at every command.
        Moment::Command => StaleHistory::default(),
        _ => StaleHistory::find(&db.catalog(), &view, now),
    };
    let mut builder = ContextBuilder {
        db,
        embedding,
        view,
        request: &request,
        now,
        working_tree: WorkingTree::new(scope.folder(), request.instructions.as_deref()),
        delivered: log.known_at(moment, request.agent.as_deref()),
        brought_up: &log.brought_up,
        branch: scope.folder().and_then(Folder::branch),
        stale,
    };
    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let mut writer = BlockWriter::new(request.budget.unwrap_or(DEFAULT_BUDGET), now, &is_gone);
    let mut held = Vec::new();
    let outcome: Outcome = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => {
            brief::write(&builder, moment, &log, &mut writer).into()
        }
        Moment::BriefAndPrompt if !log.was_briefed() => {
            brief::write(&builder, Moment::Start, &log, &mut writer);
            builder.delivered.extend(writer.ids());
            let mut outcome = prompt::write(&builder, &mut writer).await?;
            outcome.reason.insert_str(0, "the brief; ");
            outcome
        }
        Moment::Prompt | Moment::BriefAndPrompt => prompt::write(&builder, &mut writer).await?,
        Moment::File => file::write(&builder, &mut writer).into(),
        Moment::Failure => failure::write(&builder, &mut writer).await?.into(),
        Moment::Command => {
            held = hold::write(&builder, &log, &mut writer);
            hold::reason(&held).into()
        }
    };
    let mut block = writer.finish(outcome.reason);
    let rules = add_receipt(&builder, moment, &mut block);
    if request.explain {
        block.considered = outcome.considered;
        return Ok(block);
    }
    let told = Contents {
        moment,
        rules,
        held,
        sessions: outcome.sessions,
    };
    DeliveryLog::deliver(db, scope, &request, told, block).await
}

/// Gives `block` its receipt. Returns the rules and decisions in it that hold.
fn add_receipt(builder: &ContextBuilder, moment: Moment, block: &mut Block) -> Vec<Id> {
    let catalog = builder.db.catalog();
    let told: Vec<&Record> = block
        .ids
        .iter()
        .filter_map(|id| Some(&catalog.rows.get(id)?.record))
        .filter(|record| record.is_current(builder.now))
        .collect();
    block.receipt = receipt(moment, &told, &builder.learned(&catalog));
    let rules = told
        .iter()
        .filter(|record| record.kind.is_standing() && !record.is_habit());
    rules.map(|record| record.id).collect()
}
