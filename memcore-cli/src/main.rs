//! The `memcore` command.

mod arguments;
mod commands;
mod documents;
#[cfg(test)]
mod fuzz;
mod hook;
mod hosts;
mod install;
mod output;
mod session;
mod sources;

use std::io::{Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use self::hosts::Host;

/// A hook is gone by now, whatever holds it up.
const HOOK_LIFETIME: Duration = Duration::from_millis(950);

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    // Before any parsing: to a host, a usage error's exit code means "block the user's prompt".
    if words.first().is_some_and(|word| word == "hook")
        && !words.iter().any(|word| word == "--help" || word == "-h")
    {
        hook(
            words
                .get(1)
                .and_then(|name| Host::named(name.to_str()?).ok()),
        );
        return ExitCode::SUCCESS;
    }
    let arguments = match arguments::Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(u8::from(
                usage.use_stderr() && !words.iter().take(3).any(|word| word == "hook"),
            ));
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let Err(error) = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(commands::run(arguments)))
    else {
        return ExitCode::SUCCESS;
    };
    eprintln!(
        "error: {}",
        memcore::internal::text::printable(&error.message)
    );
    error
        .hint
        .iter()
        .for_each(|hint| eprintln!("  hint: {hint}"));
    ExitCode::FAILURE
}

fn hook(host: Option<&Host>) {
    let Some(host) = host else { return };
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(|| {
        std::thread::sleep(HOOK_LIFETIME);
        // With the lock, so that no reply is cut in half.
        let _output = std::io::stdout().lock();
        std::process::exit(0)
    });
    let mut payload = Vec::new();
    let _ = std::io::stdin()
        .take(memcore::internal::limits::LINE as u64)
        .read_to_end(&mut payload);
    hook::run(host, &payload, |reply| {
        let _ = writeln!(std::io::stdout().lock(), "{reply}");
    });
}
