//! The Node addon: one call into the shared library, answered on the event loop.

use std::thread;

use memcore_loader::Outcome;
use napi::Env;
use napi::bindgen_prelude::{FnArgs, Function};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;

/// The event loop never works on a call itself.
const INLINE_MS: u32 = 0;

/// Takes whether the call succeeded, and its reply or error as JSON.
type Callback<'a> = Function<'a, FnArgs<(bool, String)>, ()>;

/// Makes a call. One in the `background` does not keep the process alive.
#[napi(catch_unwind)]
pub fn call(
    folder: String,
    handle: u32,
    operation: String,
    body: String,
    background: bool,
    callback: Callback,
) -> napi::Result<()> {
    if background {
        start::<true>(folder, handle, operation, body, callback)
    } else {
        start::<false>(folder, handle, operation, body, callback)
    }
}

/// `BACKGROUND` is a constant because napi makes it part of the callback's type.
fn start<const BACKGROUND: bool>(
    folder: String,
    handle: u32,
    operation: String,
    body: String,
    callback: Callback,
) -> napi::Result<()> {
    let callback = callback
        .build_threadsafe_function()
        .weak::<BACKGROUND>()
        .build()?;
    let receiver = move |outcome: Outcome| {
        let (Ok(json) | Err(json)) = outcome;
        let arguments = FnArgs::from((outcome.is_ok(), json.to_owned()));
        callback.call(arguments, ThreadsafeFunctionCallMode::NonBlocking);
    };
    let call = move || {
        memcore_loader::call(
            folder.as_ref(),
            handle,
            &operation,
            &body,
            INLINE_MS,
            receiver,
        );
    };
    if memcore_loader::is_loaded() {
        call();
    } else {
        // Loading the library would hold the event loop up.
        thread::Builder::new().spawn(call)?;
    }
    Ok(())
}

/// Closes a memory when the calling thread ends, even by `Worker.terminate`. Left open, the memory
/// would wait for that thread's embedder for ever, and other callers would wait for the memory.
#[napi(catch_unwind)]
pub fn close_with_thread(env: Env, folder: String, handle: u32) -> napi::Result<()> {
    env.add_env_cleanup_hook(folder, move |folder: String| {
        memcore_loader::call(folder.as_ref(), handle, "close", "null", INLINE_MS, |_| ());
    })?;
    Ok(())
}
