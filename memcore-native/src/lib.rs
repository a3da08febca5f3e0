//! memcore as one shared library. `memcore-loader` is the other side of its functions.

mod embedder;
mod handles;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Duration;

use memcore::Result;
use memcore_loader::{Responder, Text};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::time::timeout;

/// The calling thread works only on a request up to this size. Parsing a larger one would keep the
/// caller from noticing Ctrl-C.
const MAX_INLINE_BYTES: usize = 1 << 20;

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

/// Starts an operation, whose outcome goes to `responder`, and works on it on the calling thread
/// for up to `inline_ms` milliseconds. A panic ends the operation, and nothing more.
///
/// # Safety
///
/// The texts must be valid until it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_call(
    handle: u32,
    operation: Text,
    body: Text,
    inline_ms: u32,
    responder: Responder,
) {
    // SAFETY: the caller promises that the text is valid.
    let operation = unsafe { operation.as_str() }.to_owned();
    // SAFETY: the same promise.
    let body = unsafe { body.as_str() }.to_owned();
    let runtime = match &*RUNTIME {
        Ok(runtime) => runtime,
        Err(error) => return respond(responder, Err(error.clone())),
    };
    let starts_inline = inline_ms > 0 && body.len() <= MAX_INLINE_BYTES;
    let mut task = Box::pin(async move {
        let result = handles::call(handle, &operation, body).await;
        respond(responder, result);
    });
    let _ = catch_unwind(AssertUnwindSafe(move || {
        if starts_inline {
            let limit = Duration::from_millis(inline_ms.into());
            let attempt = runtime.block_on(async { timeout(limit, &mut task).await });
            if attempt.is_ok() {
                return;
            }
        }
        runtime.spawn(task);
    }));
}

fn respond(responder: Responder, result: Result<String>) {
    match result {
        Ok(reply) => responder.respond(Ok(&reply)),
        Err(error) => responder.respond(Err(&json!(error).to_string())),
    }
}
