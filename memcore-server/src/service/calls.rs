//! Answering a call: first the events and the team's changes that came before it, then the call.

use std::sync::Arc;
use std::time::Duration;

use memcore::context::{ContextRequest, Moment};
use memcore::internal::client::{StrandedErasure, screen_agent_write};
use memcore::{Call, Engine, Flag, Operation, Reply, Result, Scope};
use tokio::time::timeout;

use super::Service;

/// How long a hook's request waits for the inbox or a team server before it is answered from what
/// is stored.
const HOOK_TIMEOUT: Duration = Duration::from_millis(200);
/// How long any other request waits for a team server.
const SYNC_TIMEOUT: Duration = Duration::from_millis(1500);

/// The request, if a hook sent it. Only a hook sets a deadline.
fn hook_request(call: &Call) -> Option<&ContextRequest> {
    match call {
        Call::context(request) if request.timeout.is_some() => Some(request),
        _ => None,
    }
}

impl Service {
    /// Makes a call, after the events that came before it.
    pub async fn answer(self: &Arc<Self>, scope: Scope, mut call: Call) -> Result<Reply> {
        screen_agent_write(&self.main_home, &scope, &mut call)?;
        let memory = self.engine.with_scope(scope);
        let needs_sync = Operation::has_flag(call.name(), Flag::Syncs);
        let hook = hook_request(&call);
        let is_from_hook = hook.is_some();
        if let Some(request) = hook
            && request.moment == Some(Moment::Prompt)
        {
            // The prompt's vector is computed while its event is captured.
            memory.prefetch_query(&request.text);
        }

        // On a full disk this fails, and reading must still work.
        let _ = memory.follow_remote().await;
        match hook {
            Some(request) => self.catch_up_for_hook(request).await,
            None => self.catch_up_for(&call).await?,
        }
        let stranded = self.plan_stranded_erasure(&call, &memory).await?;

        // A task of its own finishes a load that a hook gives up on, so that the next hook finds
        // it done.
        let task = tokio::spawn(async move {
            let reply = call.run_on(&memory).await;
            if is_from_hook {
                tokio::spawn(async move { memory.warm().await });
            }
            reply
        });
        let mut reply = task.await??;

        stranded.apply()?;
        if let Reply::status(health) = &mut reply {
            let distiller_fault = self.check_distiller().await;
            if health.fault.is_none() {
                health.fault = distiller_fault.map(|fault| fault.explained());
            }
        }
        if needs_sync {
            self.sync_after_write(SYNC_TIMEOUT).await;
        }
        Ok(reply)
    }

    /// A hook holds up a prompt, so it waits only briefly for the inbox. It waits for a team server
    /// only at the start of a session.
    async fn catch_up_for_hook(self: &Arc<Self>, request: &ContextRequest) {
        let sync_timeout = match request.moment {
            Some(Moment::Start | Moment::BriefAndPrompt) => HOOK_TIMEOUT,
            _ => Duration::ZERO,
        };
        let _ = tokio::join!(
            timeout(HOOK_TIMEOUT, self.capture()),
            self.sync_before_read(sync_timeout)
        );
    }

    /// Does the pending work that `call` must see the result of.
    async fn catch_up_for(self: &Arc<Self>, call: &Call) -> Result<()> {
        match call {
            Call::flush() => {
                self.capture().await?;
                self.reload_distiller().await;
                self.clone().distil().await;
                self.clone().sync(None).await?;
            }
            _ if may_erase(call) => self.capture().await?,
            Call::status() | Call::ask(_) | Call::distil(_) => {
                let _ = tokio::join!(self.capture(), self.reload_distiller());
            }
            _ => {
                let _ = tokio::join!(self.capture(), self.sync_before_read(SYNC_TIMEOUT));
            }
        }
        Ok(())
    }

    /// Finds what `call` must also erase from the events that could not be captured.
    async fn plan_stranded_erasure(&self, call: &Call, memory: &Engine) -> Result<StrandedErasure> {
        if may_erase(call) {
            StrandedErasure::before(call, &self.home, memory).await
        } else {
            Ok(StrandedErasure::default())
        }
    }
}

fn may_erase(call: &Call) -> bool {
    matches!(call, Call::forget(_) | Call::change_project(_))
}
