//! Starting the ONNX Runtime, and keeping the process from exiting while it works.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, mem, process};

use ort::environment::Environment;
use parking_lot::{RwLock, RwLockReadGuard};

use super::model_error;
use crate::base::Result;
use crate::embed::NO_TELEMETRY;

/// How long an exiting process waits for work in the runtime.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

/// Threads share it while they work in the runtime. An exiting process takes it for good, since the
/// runtime's own exit handlers would free what another thread is still using.
static IN_USE: RwLock<()> = RwLock::new(());

/// The process's one environment, with Microsoft's telemetry off.
pub fn start(library: &Path) -> Result<Environment> {
    static STARTED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut started = STARTED.lock().map_err(model_error)?;
    if let Some(environment) = &*started {
        return Ok(environment.clone());
    }
    // memcore's programs and packages set this as they start. A Rust program may not have.
    if env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: Rust's own access to the environment is locked. C code on another thread could
        // still read it meanwhile, which a program rules out by setting the variable itself.
        unsafe { env::set_var(NO_TELEMETRY, "1") };
    }
    register_exit_handler();
    let _in_use = enter();
    let environment = ort::init_from(library)
        .map_err(model_error)?
        .with_telemetry(false)
        .build()
        .map_err(model_error)?;
    register_exit_handler();
    Ok(started.insert(environment).clone())
}

/// Holds the process's exit back while the guard lives. Take it before calling the runtime.
pub fn enter() -> RwLockReadGuard<'static, ()> {
    IN_USE.read()
}

/// Makes the process wait at its exit for work in the runtime. Exit handlers run in reverse order,
/// so this is called again whenever the runtime may have added some.
pub fn register_exit_handler() {
    /// The process that registered the handler, or 0 once the handler has run.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    extern "C" fn wait_for_runtime() {
        // A forked child has none of the threads that could hold the lock.
        if OWNER.swap(0, Ordering::Relaxed) == process::id() {
            mem::forget(IN_USE.try_write_for(EXIT_TIMEOUT));
        }
    }
    OWNER.store(process::id(), Ordering::Relaxed);
    // SAFETY: the handler lives as long as the process, since this code is never unloaded.
    unsafe { libc::atexit(wait_for_runtime) };
}
