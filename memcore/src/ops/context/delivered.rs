//! What each session has been told. It holds ids and times, and no text.

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::base::{Result, text};
use crate::db::{Db, Transaction};
use crate::model::{Block, ContextRequest, Delivery, Id, Moment, Scope, keys};
use crate::policy::context::block::tokens;

/// Two hooks that ask the same this close together were called for one event.
const TWICE: SignedDuration = SignedDuration::from_secs(3);
const MOST_DELIVERIES: usize = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DeliveryLog {
    touched: Timestamp,
    /// A hash of what the last delivery answered.
    last: String,
    pub session: String,
    pub member: Option<String>,
    pub project: Option<crate::model::ProjectId>,
    pub deliveries: Vec<Delivery>,
}

impl DeliveryLog {
    /// A session is the same one before and after its project is made, so the key has no project.
    fn key(scope: &Scope, session: &str) -> String {
        let name = if let crate::model::ProjectRef::Name(name) = &scope.project {
            name
        } else {
            ""
        };
        keys::of(
            keys::DELIVERED,
            text::digest(&[scope.owner().unwrap_or_default(), name, session]),
        )
    }

    pub(crate) async fn read(db: &Db, scope: &Scope, session: Option<&str>) -> Result<Self> {
        let Some(session) = session else {
            return Ok(Self::default());
        };
        Ok(db
            .state(&Self::key(scope, session))
            .await?
            .unwrap_or_default())
    }

    /// What the session's main agent still has in its context. The brief has only a line on an
    /// episode, so at a failure that does not count as knowing its fix.
    pub(super) fn ids(&self, now: Moment) -> FxHashSet<Id> {
        let since = self
            .deliveries
            .iter()
            .rposition(|delivery| delivery.moment == Moment::Compacted)
            .unwrap_or(0);
        let kept = self.deliveries[since..].iter().filter(|delivery| {
            if now == Moment::Failure {
                delivery.moment == now
            } else {
                delivery.moment != Moment::Subagent
            }
        });
        kept.flat_map(|delivery| delivery.ids.iter().copied())
            .collect()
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
        moment: Moment,
        block: Block,
    ) -> Result<Block> {
        let Some(session) = request
            .session
            .as_ref()
            .filter(|_| !block.text.is_empty() || moment == Moment::Compacted)
        else {
            return Ok(block);
        };
        let project = db.own_project(scope).await?;
        let (key, mut write) = (
            Self::key(scope, session),
            Transaction::begin_unchecked(db, scope).await?,
        );
        let mut delivered: Self = write.state(&key).await?.unwrap_or_default();
        let cause = text::digest(&[
            if request.text.is_empty() {
                &block.text
            } else {
                &request.text
            },
            if moment == Moment::Compacted {
                "again"
            } else {
                ""
            },
        ]);
        if moment != Moment::Subagent
            && delivered.last == cause
            && write.now().duration_since(delivered.touched).abs() < TWICE
        {
            return Ok(Block {
                reason: "nothing: this event was answered a moment ago".into(),
                ..Block::default()
            });
        }
        delivered.deliveries.push(Delivery {
            at: write.now(),
            moment,
            ids: block.ids.clone(),
            tokens: tokens(&block.text),
        });
        delivered
            .deliveries
            .drain(..delivered.deliveries.len().saturating_sub(MOST_DELIVERIES));
        write.set(
            key,
            &Self {
                touched: write.now(),
                last: cause,
                session: session.clone(),
                member: scope.owner().map(Into::into),
                project,
                ..delivered
            },
        )?;
        // With a full disk, saying it twice later is better than saying nothing now.
        db.report(write.commit().await);
        Ok(block)
    }
}
