//! The Node addon: one call into the shared library, answered on the event loop.

use napi::Env;
use napi::bindgen_prelude::{FnArgs, Function};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;

/// Takes whether the call succeeded, and its reply or error as JSON.
type Callback<'a> = Function<'a, FnArgs<(bool, String)>, ()>;

fn start<const WEAK: bool>(
    folder: String,
    handle: u32,
    operation: String,
    body: String,
    callback: Callback,
) -> napi::Result<()> {
    let callback = callback
        .build_threadsafe_function()
        .weak::<WEAK>()
        .build()?;
    let call = move || {
        memcore_loader::call(
            folder.as_ref(),
            handle,
            &operation,
            &body,
            0,
            move |outcome| {
                callback.call(
                    (
                        outcome.is_ok(),
                        outcome.unwrap_or_else(|json| json).to_owned(),
                    )
                        .into(),
                    ThreadsafeFunctionCallMode::NonBlocking,
                );
            },
        );
    };
    // Loading the library would hold the event loop up.
    if memcore_loader::is_loaded() {
        call()
    } else {
        drop(std::thread::Builder::new().spawn(call)?)
    }
    Ok(())
}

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
    (if background {
        start::<true>
    } else {
        start::<false>
    })(folder, handle, operation, body, callback)
}

/// Closes a memory when the calling thread ends, even by `Worker.terminate`. Left open, it would
/// wait for that thread's embedder for ever, and others for it.
#[napi(catch_unwind)]
pub fn close_with_thread(env: Env, folder: String, handle: u32) -> napi::Result<()> {
    let close = move |folder: String| {
        memcore_loader::call(folder.as_ref(), handle, "close", "null", 0, |_| ())
    };
    env.add_env_cleanup_hook(folder, close).map(drop)
}
