//! What the service does for its own user alone, beyond the operations of a memory.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use memcore::service::Envelope;
use memcore::team::Remote;
use memcore::{ErrorKind, Member, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::service::Service;

/// How long `status` and `doctor` wait to learn whether the model works.
const MODEL_PATIENCE: Duration = Duration::from_secs(6);

fn typed<T: DeserializeOwned>(request: Value) -> Result<T> {
    Ok(serde_json::from_value(request)?)
}

/// Answers `POST /admin/<operation>` on the private socket.
pub async fn answer(service: &Arc<Service>, operation: &str, body: &[u8]) -> Result<Value> {
    let Envelope { scope, request } = serde_json::from_slice::<Envelope<Value>>(body)?;
    if scope.agent && !["load-model", "remotes"].contains(&operation) {
        return Err(ErrorKind::Denied.error("an agent cannot do this").hint("run it in a terminal of your own"));
    }
    let (engine, home, request) = (service.engine.with_scope(scope), &service.home, request.unwrap_or_default());
    let _ = service.capture().await;
    Ok(match operation {
        "load-model" => json!(tokio::time::timeout(MODEL_PATIENCE, engine.load_model()).await.is_ok()),
        "viewer" => json!(service.viewer.get_or_try_init(|| crate::viewer::start(service.clone())).await?),
        "backup" => json!(engine.backup(&typed::<PathBuf>(request)?).await?),
        "restore" => json!(engine.restore(&typed::<PathBuf>(request)?).await?),
        "recover" => json!(engine.recover(typed(request)?).await?),
        "create-token" => json!(engine.create_token(typed::<Member>(request)?).await?),
        "tokens" => json!(engine.tokens().await?),
        "revoke-tokens" => json!(engine.revoke_tokens(&typed::<String>(request)?).await?),
        "add-remote" => {
            let (remote, token): (Remote, String) = typed(request)?;
            engine.add_remote(remote, &token, home).await?;
            json!(engine.sync(home).await?)
        }
        "remove-remote" => json!(engine.remove_remote(home).await?),
        "remotes" => json!(engine.remotes().await?),
        _ => return Err(ErrorKind::NotFound.error(format!("there is no operation {operation:?}"))),
    })
}
