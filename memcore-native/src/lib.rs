//! memcore as one shared library. `memcore-loader` is the other side of its functions.

mod embedder;
mod handles;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Duration;

use memcore::{Error, Result};
use memcore_loader::{Responder, Text};
use tokio::runtime::Runtime;

/// Bytes in a request that is read too quickly to keep its caller from noticing Ctrl-C.
const SMALL: usize = 1 << 20;

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(memcore::runtime);

/// The version of the interface that this library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_abi_version() -> u32 {
    memcore_loader::ABI_VERSION
}

/// Runs as `memcore-mcp`, and returns its exit code.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_main() -> u8 {
    catch_unwind(memcore_mcp::main).unwrap_or(1)
}

/// Starts an operation, whose outcome goes to `responder`, and works on it for up to `stay`
/// milliseconds. A panic ends the operation, and nothing more.
///
/// # Safety
///
/// The texts must be valid until it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_call(
    handle: u32,
    operation: Text,
    body: Text,
    stay: u32,
    responder: Responder,
) {
    // SAFETY: the caller's promise.
    let (operation, body) = unsafe { (operation.get().to_owned(), body.get().to_owned()) };
    let runtime = match &*RUNTIME {
        Ok(runtime) => runtime,
        Err(error) => return respond(responder, Err(error.clone())),
    };
    let stays = stay > 0 && body.len() <= SMALL;
    let mut call =
        Box::pin(async move { respond(responder, handles::call(handle, &operation, body).await) });
    let _ = catch_unwind(AssertUnwindSafe(move || {
        let stay = Duration::from_millis(stay.into());
        if !stays
            || runtime
                .block_on(async { tokio::time::timeout(stay, &mut call).await })
                .is_err()
        {
            runtime.spawn(call);
        }
    }));
}

fn respond(responder: Responder, result: Result<String>) {
    let described = |error: Error| serde_json::json!(error).to_string();
    responder.respond(result.map_err(described).as_deref().map_err(String::as_str));
}
