//! What the service does for its own user alone, beyond the operations of a memory.

use std::sync::Arc;
use std::time::Duration;

use memcore::internal::Envelope;
use memcore::internal::admin::{
    AddRemote, AdminCall, CreateToken, ListRemotes, ListTokens, LoadModel, OpenViewer,
    RecoverRecords, RemoveRemote, RestoreBackup, RevokeTokens, WriteBackup,
};
use memcore::{ErrorKind, Result};
use serde_json::Value;
use tokio::time::timeout;

use crate::service::Service;
use crate::viewer;

/// How long `status` and `doctor` wait to learn whether the model works.
const MODEL_TIMEOUT: Duration = Duration::from_secs(6);

/// The calls that an agent may make. They change nothing.
const OPEN_TO_AGENTS: [&str; 2] = [LoadModel::NAME, ListRemotes::NAME];

/// Answers `POST /admin/<name>` on the private socket.
pub async fn answer(service: &Arc<Service>, name: &str, body: &[u8]) -> Result<Value> {
    let Envelope { scope, request } = serde_json::from_slice::<Envelope<Value>>(body)?;
    if scope.agent && !OPEN_TO_AGENTS.contains(&name) {
        return Err(ErrorKind::Denied
            .error("an agent cannot do this")
            .hint("run it in a terminal of your own"));
    }
    let engine = service.engine.with_scope(scope);
    let home = &service.home;
    let request = request.unwrap_or_default();
    let _ = service.capture().await;
    match name {
        LoadModel::NAME => {
            let load = async |LoadModel| {
                let is_finished = timeout(MODEL_TIMEOUT, engine.load_model()).await.is_ok();
                Ok(is_finished)
            };
            run(request, load).await
        }
        OpenViewer::NAME => {
            let start = || viewer::start(service.clone());
            let open = async |OpenViewer| service.viewer.get_or_try_init(start).await.cloned();
            run(request, open).await
        }
        WriteBackup::NAME => {
            let back_up = async |WriteBackup(file)| engine.backup(&file).await;
            run(request, back_up).await
        }
        RestoreBackup::NAME => {
            let restore = async |RestoreBackup(file)| engine.restore(&file).await;
            run(request, restore).await
        }
        RecoverRecords::NAME => {
            let recover = async |RecoverRecords(wanted)| engine.recover(wanted).await;
            run(request, recover).await
        }
        CreateToken::NAME => {
            let create = async |CreateToken(member)| engine.create_token(member).await;
            run(request, create).await
        }
        ListTokens::NAME => run(request, async |ListTokens| engine.tokens().await).await,
        RevokeTokens::NAME => {
            let revoke = async |RevokeTokens(name)| engine.revoke_tokens(&name).await;
            run(request, revoke).await
        }
        AddRemote::NAME => {
            let add = async |AddRemote(remote, token)| {
                engine.add_remote(remote, &token, home).await?;
                engine.sync(home).await
            };
            run(request, add).await
        }
        RemoveRemote::NAME => {
            let remove = async |RemoveRemote| engine.remove_remote(home).await;
            run(request, remove).await
        }
        ListRemotes::NAME => run(request, async |ListRemotes| engine.remotes().await).await,
        _ => Err(ErrorKind::NotFound.error(format!("there is no operation {name:?}"))),
    }
}

/// Reads the request as the call that `handler` takes, and writes its reply as JSON.
async fn run<C: AdminCall>(
    request: Value,
    handler: impl AsyncFnOnce(C) -> Result<C::Reply>,
) -> Result<Value> {
    let call = serde_json::from_value(request)?;
    Ok(serde_json::to_value(handler(call).await?)?)
}
