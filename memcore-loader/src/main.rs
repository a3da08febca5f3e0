//! `memcore-mcp` as the packages carry it: it runs the shared library beside it.

use std::process::ExitCode;

fn main() -> ExitCode {
    let program = std::env::current_exe()
        .and_then(std::fs::canonicalize)
        .unwrap_or_default();
    let code = memcore_loader::serve(program.parent().unwrap_or(&program));
    code.inspect_err(|why| eprintln!("memcore-mcp: {why}"))
        .map_or(ExitCode::FAILURE, ExitCode::from)
}
