//! The `memcore-mcp` program.

fn main() -> std::process::ExitCode {
    memcore_mcp::main().into()
}
