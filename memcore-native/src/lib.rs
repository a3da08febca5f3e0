//! memcore as one shared library. `memcore-bridge` is the other side of its two functions.

mod embedder;
mod handles;

use std::sync::LazyLock;

use memcore::{Error, Result};
use memcore_bridge::{Responder, Text};
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(memcore::runtime);

/// Runs as `memcore-mcp`, and returns its exit code.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_main() -> u8 {
    std::panic::catch_unwind(memcore_mcp::main).unwrap_or(1)
}

/// Starts an operation, whose outcome goes to `responder`. A panic ends its task, and nothing more.
///
/// # Safety
///
/// The texts must be valid until it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_call(handle: u32, operation: Text, body: Text, responder: Responder) {
    // SAFETY: the caller's promise.
    let (operation, body) = unsafe { (operation.get().to_owned(), body.get().to_owned()) };
    match &*RUNTIME {
        Ok(runtime) => {
            drop(runtime.spawn(async move { respond(responder, handles::call(handle, &operation, body).await) }))
        }
        Err(error) => respond(responder, Err(error.clone())),
    }
}

fn respond(responder: Responder, result: Result<String>) {
    let described = |error: Error| serde_json::json!(error).to_string();
    responder.respond(result.map_err(described).as_deref().map_err(String::as_str));
}
