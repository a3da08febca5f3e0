//! Turning what happens in a session into records.

mod episodes;
mod prompts;
mod reasons;
mod recorder;
mod reread;
mod rewind;
mod session;
mod statements;
mod summary;

use self::recorder::Recorder;
pub use self::reread::reread_if_due;
use self::session::Sessions;
use super::distil::enqueue;
use super::projects;
use crate::base::{ErrorKind, Result};
use crate::db::Transaction;
use crate::model::{Event, Observed, What};

/// Captures `events`, in order. If `distils`, what they make is queued for the distiller.
pub async fn observe(
    tx: &mut Transaction<'_>,
    events: Vec<Event>,
    distils: bool,
) -> Result<Vec<Observed>> {
    let scope = tx.scope();
    // Importing is refused too, since the agent could have written the transcript itself.
    if scope.agent {
        let error = ErrorKind::Denied
            .error("an agent cannot report or import sessions, since they speak as the user");
        return Err(error.hint("run this in a terminal of your own"));
    }
    let project = projects::resolve(tx, &scope.project).await?;
    reread::reread_rules(tx, project).await?;
    let distils = distils && scope.member.is_none();
    let mut recorder = Recorder::new(tx, project);
    let mut sessions = Sessions::default();
    let mut outcomes = Vec::new();
    for mut event in events {
        let session_id = event.session.clone();
        let ends_session = matches!(event.what, What::End { .. });
        let may_queue = distils && !event.imported;

        let session = sessions.load(recorder.tx, project, &session_id).await?;
        let now = recorder.tx.now();
        let outcome = match session
            .private_turns
            .screen(&mut event, scope.folder(), now)
        {
            Ok(further_steps) => {
                let outcome = recorder.record(session, event).await?;
                for step in further_steps {
                    recorder.record(session, step).await?;
                }
                outcome
            }
            Err(reason) => Observed::new([], reason),
        };
        if may_queue && (ends_session || !outcome.ids.is_empty()) {
            enqueue(
                recorder.tx,
                project,
                &session_id,
                &outcome.ids,
                ends_session,
            )
            .await?;
        }
        outcomes.push(outcome);
    }
    recorder.write_episodes();
    sessions.save(tx)?;
    Ok(outcomes)
}
