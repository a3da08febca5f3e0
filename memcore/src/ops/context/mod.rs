//! What an agent is told, and when.

mod brief;
mod moments;
mod surroundings;
mod told;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use self::surroundings::Surroundings;
pub(crate) use self::told::Told;
use super::embedding::Embedding;
use crate::base::{Result, time};
use crate::db::{Db, View};
use crate::model::{Block, ContextRequest, DEFAULT_BUDGET, Id, Kind, Moment, Row, Scope};
use crate::policy::context::block::Page;

/// What decides whether a record may be told.
struct Occasion<'a> {
    db: &'a Db,
    embedding: &'a Embedding,
    view: View,
    request: &'a ContextRequest,
    now: Timestamp,
    surroundings: Surroundings<'a>,
    /// What the session has been told since its last compaction.
    told: FxHashSet<Id>,
    /// The turns in which a rule was stated that does not hold, and their prompts' ids.
    stale_turns: FxHashSet<String>,
    stale_prompts: FxHashSet<Id>,
}

impl Occasion<'_> {
    fn may_tell(&self, row: &Row) -> bool {
        let record = &row.record;
        let stale = || {
            record.kind == Kind::Turn && row.trace.as_ref().is_some_and(|trace| self.stale_turns.contains(&trace.turn))
                || record.derived_from.iter().chain([&record.id]).any(|id| self.stale_prompts.contains(id))
        };
        record.holds(self.now) && !record.candidate && !(record.kind.is_history() && stale())
    }

    fn is_own(&self, row: &Row) -> bool {
        self.request.session.is_some() && row.record.session == self.request.session
    }

    /// Whether it is news to this session.
    fn is_news(&self, row: &Row) -> bool {
        self.may_tell(row)
            && !self.is_own(row)
            && !self.told.contains(&row.record.id)
            && !self.surroundings.already_says(&row.record)
    }
}

pub(crate) async fn build(db: &Db, embedding: &Embedding, scope: &Scope, request: ContextRequest) -> Result<Block> {
    let (view, now) = (db.view(scope).await?, time::now());
    let moment = request.moment.unwrap_or(if request.text.is_empty() { Moment::Start } else { Moment::Prompt });
    let told = Told::read(db, scope, request.session.as_deref()).await?;
    let (mut stale_turns, mut stale_prompts) = (FxHashSet::default(), FxHashSet::default());
    {
        let catalog = db.catalog();
        let rules = catalog.newest(&view.projects, &[Kind::Rule, Kind::Decision, Kind::Todo], ..);
        let sources = rules
            .filter(|rule| !rule.record.holds(now) || rule.record.candidate || !rule.record.history.is_empty())
            .flat_map(|rule| &rule.record.derived_from);
        for source in sources.filter_map(|id| catalog.rows.get(id)).filter(|source| source.record.kind == Kind::Turn) {
            stale_prompts.insert(source.record.id);
            stale_turns.extend(source.trace.as_ref().map(|trace| trace.turn.clone()));
        }
    }
    let surroundings = Surroundings::new(scope.folder(), request.instructions.as_deref());
    let mut occasion = Occasion {
        db,
        embedding,
        view,
        request: &request,
        now,
        surroundings,
        told: told.ids(moment),
        stale_turns,
        stale_prompts,
    };
    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let mut page = Page::new(request.budget.unwrap_or(DEFAULT_BUDGET), now, &is_gone);
    let reason = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => brief::write(&occasion, moment, &mut page),
        Moment::BriefAndPrompt if !told.was_briefed() => {
            brief::write(&occasion, Moment::Start, &mut page);
            occasion.told.extend(page.ids());
            format!("the brief; {}", moments::prompt(&occasion, &mut page).await?)
        }
        Moment::Prompt | Moment::BriefAndPrompt => moments::prompt(&occasion, &mut page).await?,
        Moment::File => moments::file(&occasion, &mut page),
        Moment::Failure => moments::failure(&occasion, &mut page).await?,
    };
    Told::deliver(db, scope, &request, moment, page.finish(reason)).await
}
