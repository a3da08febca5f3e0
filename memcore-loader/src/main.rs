//! `memcore-mcp` as the packages carry it: it runs the shared library beside it.

use std::process::ExitCode;
use std::{env, fs};

fn main() -> ExitCode {
    let program = env::current_exe()
        .and_then(fs::canonicalize)
        .unwrap_or_default();
    let folder = program.parent().unwrap_or(&program);
    match memcore_loader::serve(folder) {
        Ok(code) => ExitCode::from(code),
        Err(reason) => {
            eprintln!("memcore-mcp: {reason}");
            ExitCode::FAILURE
        }
    }
}
