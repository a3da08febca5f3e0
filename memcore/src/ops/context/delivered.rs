//! What each session has been shown. The log holds ids and times, and no text.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::base::{Result, text};
use crate::db::{Db, Transaction};
use crate::model::{
    Block, ContextRequest, Delivery, Id, Moment, ProjectId, ProjectRef, Scope, keys,
};
use crate::policy::context::block::tokens;

/// Two hooks that ask the same this close together were called for one event.
const DUPLICATE_WINDOW: SignedDuration = SignedDuration::from_secs(3);
const MAX_DELIVERIES: usize = 500;

/// The latest deliveries to one session, oldest first.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DeliveryLog {
    touched: Timestamp,
    /// A hash of the event that the last delivery answered.
    last: String,
    pub session: String,
    pub member: Option<String>,
    pub project: Option<ProjectId>,
    pub deliveries: Vec<Delivery>,
    /// The earlier sessions that were brought up at a prompt, since the last compaction.
    pub brought_up: Vec<String>,
    /// The rules and decisions that it was told since its last brief began.
    pub rules: BTreeSet<Id>,
    /// The rules that have held a command, by subagent. The main agent's name is empty.
    held: BTreeMap<String, BTreeSet<Id>>,
}

/// What the log keeps of a block, beside its records.
pub(super) struct Contents {
    pub moment: Moment,
    pub rules: Vec<Id>,
    /// The rules that hold a command with it.
    pub held: Vec<Id>,
    /// The earlier sessions that it brings up.
    pub sessions: Vec<String>,
}

impl DeliveryLog {
    /// A session is the same one before and after its project is made, so the key has no project
    /// number.
    fn key(scope: &Scope, session: &str) -> String {
        let owner = scope.owner().unwrap_or_default();
        let project_name = match &scope.project {
            ProjectRef::Name(name) => name,
            _ => "",
        };
        keys::of(
            keys::DELIVERED,
            text::digest(&[owner, project_name, session]),
        )
    }

    /// The log of `session`. Without a session it is empty.
    pub(crate) async fn read(db: &Db, scope: &Scope, session: Option<&str>) -> Result<Self> {
        let Some(session) = session else {
            return Ok(Self::default());
        };
        let stored = db.state(&Self::key(scope, session)).await?;
        Ok(stored.unwrap_or_default())
    }

    /// What a subagent, or else the session's main agent, still has in its context. The brief has
    /// only a line on an episode, so at a failure that does not count as knowing its fix.
    pub(super) fn known_at(&self, moment: Moment, agent: Option<&str>) -> FxHashSet<Id> {
        let last_compaction = self
            .deliveries
            .iter()
            .rposition(|delivery| delivery.moment == Moment::Compacted)
            .unwrap_or(0);
        let counts = |delivery: &&Delivery| match moment {
            Moment::Failure => delivery.moment == Moment::Failure,
            _ => delivery.moment != Moment::Subagent || agent.is_some(),
        };
        self.deliveries[last_compaction..]
            .iter()
            .filter(|delivery| delivery.agent.as_deref() == agent)
            .filter(counts)
            .flat_map(|delivery| delivery.ids.iter().copied())
            .collect()
    }

    /// Whether `rule` has held a command of this subagent, or else of the main agent.
    pub(super) fn has_held(&self, rule: Id, agent: Option<&str>) -> bool {
        let rules = self.held.get(agent.unwrap_or_default());
        rules.is_some_and(|rules| rules.contains(&rule))
    }

    pub(super) fn was_briefed(&self) -> bool {
        self.deliveries.iter().any(|delivery| {
            matches!(
                delivery.moment,
                Moment::Start | Moment::Compacted | Moment::BriefAndPrompt
            )
        })
    }

    /// Notes that `block` goes to the session, or withholds it if another hook just brought it.
    pub(super) async fn deliver(
        db: &Db,
        scope: &Scope,
        request: &ContextRequest,
        told: Contents,
        block: Block,
    ) -> Result<Block> {
        let moment = told.moment;
        let Some(session) = &request.session else {
            return Ok(block);
        };
        // A compaction is logged even with an empty block, since it clears what the session knows.
        if block.text.is_empty() && moment != Moment::Compacted {
            return Ok(block);
        }
        let project = db.own_project(scope).await?;
        let key = Self::key(scope, session);
        let mut tx = Transaction::begin_unchecked(db, scope).await?;
        let mut log: Self = tx.state(&key).await?.unwrap_or_default();
        let event = event_hash(request, moment, &block);
        // Subagents that start together each need their own copy.
        if moment != Moment::Subagent && log.has_just_answered(&event, tx.now()) {
            return Ok(Block {
                reason: "nothing: this event was answered a moment ago".into(),
                ..Block::default()
            });
        }
        log.push(Delivery {
            at: tx.now(),
            moment,
            ids: block.ids.clone(),
            tokens: tokens(&block.text),
            agent: request.agent.clone(),
        });
        log.note(told, request.agent.as_deref());
        log.touched = tx.now();
        log.last = event;
        log.session = session.clone();
        log.member = scope.owner().map(Into::into);
        log.project = project;
        tx.set(key, &log)?;
        if moment == Moment::Command {
            // A hold that is not noted would stop every repeat too.
            tx.commit().await?;
        } else {
            // With a full disk, saying it twice later is better than saying nothing now.
            db.report(tx.commit().await);
        }
        Ok(block)
    }

    fn note(&mut self, told: Contents, agent: Option<&str>) {
        if !told.held.is_empty() {
            let agent = agent.unwrap_or_default().to_owned();
            self.held.entry(agent).or_default().extend(told.held);
        }
        if told.moment == Moment::Compacted {
            self.brought_up.clear();
        }
        // A brief names the rules that have gone, which is needed only once.
        if matches!(told.moment, Moment::Start | Moment::Compacted) {
            self.rules.clear();
        }
        self.rules.extend(told.rules);
        self.brought_up.extend(told.sessions);
    }

    fn has_just_answered(&self, event_hash: &str, now: Timestamp) -> bool {
        self.last == event_hash && now.duration_since(self.touched).abs() < DUPLICATE_WINDOW
    }

    fn push(&mut self, delivery: Delivery) {
        self.deliveries.push(delivery);
        let excess = self.deliveries.len().saturating_sub(MAX_DELIVERIES);
        self.deliveries.drain(..excess);
    }
}

/// A hash that two hooks share if they were called for one event. A request without a text is told
/// by its block, as is a command, of which not even a hash is kept. The brief after a compaction
/// differs from the one at the start.
fn event_hash(request: &ContextRequest, moment: Moment, block: &Block) -> String {
    let text = if request.text.is_empty() || moment == Moment::Command {
        &block.text
    } else {
        &request.text
    };
    let marker = if moment == Moment::Compacted {
        "again"
    } else {
        ""
    };
    text::digest(&[text, marker, request.agent.as_deref().unwrap_or_default()])
}
