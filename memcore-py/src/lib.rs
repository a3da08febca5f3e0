//! `memcore._native`: one call into the shared library, made without the GIL.

mod json;

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use pyo3::prelude::*;

/// How often a waiting call looks for Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Makes a call, and returns whether it succeeded, with its reply or error as JSON.
/// `plain` converts the values that JSON lacks. Meanwhile it calls `check` now and then, and stops
/// waiting if that raises.
#[pyfunction]
fn call(
    python: Python,
    folder: PathBuf,
    handle: u32,
    operation: &str,
    body: &Bound<PyAny>,
    plain: &Bound<PyAny>,
    check: &Bound<PyAny>,
) -> PyResult<(bool, String)> {
    let (body, (sender, receiver)) = (json::encode(body, plain)?, mpsc::channel());
    let receiver = Mutex::new(receiver);
    let wait = || receiver.lock().ok()?.recv_timeout(SIGNAL_CHECK).ok();
    let mut outcome = python.detach(|| {
        memcore_loader::call(
            &folder,
            handle,
            operation,
            &body,
            SIGNAL_CHECK.subsec_millis(),
            move |outcome| {
                drop(sender.send((
                    outcome.is_ok(),
                    outcome.unwrap_or_else(|json| json).to_owned(),
                )))
            },
        );
        wait()
    });
    loop {
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
        python.check_signals()?;
        check.call0()?;
        outcome = python.detach(wait);
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<json::Vector>()?;
    module.add_function(wrap_pyfunction!(call, module)?)
}
