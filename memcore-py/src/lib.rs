//! `memcore._native`: one call into the shared library, made without the GIL.

mod json;

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use memcore_loader::Outcome;
use pyo3::prelude::*;

/// How often a waiting call looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Makes a call, and returns whether it succeeded, with its reply or error as JSON.
///
/// `convert` turns a value that JSON lacks into one that it has. While the call runs,
/// `check_cancelled` is called now and then, and the wait ends if that raises.
#[pyfunction]
fn call(
    python: Python,
    folder: PathBuf,
    handle: u32,
    operation: &str,
    body: &Bound<PyAny>,
    convert: &Bound<PyAny>,
    check_cancelled: &Bound<PyAny>,
) -> PyResult<(bool, String)> {
    let body = json::encode(body, convert)?;
    let (sender, receiver) = mpsc::channel();
    let send_outcome = move |outcome: Outcome| {
        let (Ok(json) | Err(json)) = outcome;
        let _ = sender.send((outcome.is_ok(), json.to_owned()));
    };
    // What `detach` borrows must be `Sync`, and a receiver is not.
    let receiver = Mutex::new(receiver);
    let wait = || receiver.lock().ok()?.recv_timeout(SIGNAL_INTERVAL).ok();

    let mut outcome = python.detach(|| {
        let inline_ms = SIGNAL_INTERVAL.subsec_millis();
        memcore_loader::call(&folder, handle, operation, &body, inline_ms, send_outcome);
        wait()
    });
    loop {
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
        python.check_signals()?;
        check_cancelled.call0()?;
        outcome = python.detach(wait);
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<json::Vector>()?;
    module.add_function(wrap_pyfunction!(call, module)?)
}
