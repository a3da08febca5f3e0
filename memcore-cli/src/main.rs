//! The `memcore` command.

mod arguments;
mod commands;
mod documents;
#[cfg(test)]
mod fuzz;
mod hook;
mod hosts;
mod install;
mod invocation;
mod notice;
mod output;
mod progress;
mod route;
mod sources;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use memcore::Result;
use memcore::internal::text;
use tokio::runtime::Builder;

use self::arguments::Arguments;
use self::hosts::Host;

/// How many words at the start of a malformed command line are searched for `hook`.
const MAX_WORDS_TO_HOOK: usize = 3;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    // Hooks come before any parsing, because a host takes the exit code of a usage error to mean
    // "block the user's prompt".
    if is_hook_call(&words) {
        if let Some(host) = hook_host(&words) {
            hook::run(host);
        }
        return ExitCode::SUCCESS;
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => return print_usage(&usage, &words),
    };
    let Err(error) = run_command(arguments) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {}", text::printable(&error.message));
    if let Some(hint) = &error.hint {
        eprintln!("  hint: {hint}");
    }
    ExitCode::FAILURE
}

fn is_hook_call(words: &[OsString]) -> bool {
    let starts_with_hook = words.first().is_some_and(|word| word == "hook");
    let wants_help = words.iter().any(|word| word == "--help" || word == "-h");
    starts_with_hook && !wants_help
}

/// The host that `memcore hook HOST` names.
fn hook_host(words: &[OsString]) -> Option<&'static Host> {
    let name = words.get(1)?.to_str()?;
    Host::named(name).ok()
}

/// Prints help, the version or a usage error. What may be a host's call of a hook never fails.
fn print_usage(usage: &clap::Error, words: &[OsString]) -> ExitCode {
    let _ = usage.print();
    let is_error = usage.use_stderr();
    let may_be_hook = words
        .iter()
        .take(MAX_WORDS_TO_HOOK)
        .any(|word| word == "hook");
    if is_error && !may_be_hook {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

fn run_command(arguments: Arguments) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(commands::run(arguments))
}
