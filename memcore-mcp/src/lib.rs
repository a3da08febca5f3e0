//! memcore's server program: MCP on stdio, and the service that every client shares.

mod http;
mod logging;
mod salvage;
mod startup;
mod stdio;
mod tools;

use std::env;
use std::io::{self, Write};
use std::net::SocketAddr;

use clap::{Parser, Subcommand};
use memcore::embed::NO_TELEMETRY;
use memcore::{Home, Result};
use memcore_server::team;
use tokio::runtime;

/// memcore's MCP server and background service.
#[derive(Parser)]
#[command(name = "memcore-mcp", version)]
struct Arguments {
    /// Speak MCP on standard input and output (the default)
    #[arg(long)]
    stdio: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service of the data directory; clients start it when they need it
    Serve {
        /// Also be a team server at this address, such as 127.0.0.1:7420
        #[arg(long, value_name = "ADDR")]
        http: Option<SocketAddr>,
    },
    /// Drop the store's vectors and adopt the model that config.toml names; `memcore reindex` runs
    /// this
    #[command(hide = true)]
    Reindex,
    /// Print the OpenAPI description of the HTTP API
    Openapi,
    /// Say what can be saved from a damaged store
    Salvage {
        /// Print those records, for `memcore import`
        #[arg(long)]
        export: bool,
    },
}

/// Runs the program with this process's arguments, and returns its exit code.
/// It must be called before any other thread is started.
pub fn main() -> u8 {
    // SAFETY: the process has one thread.
    unsafe { env::set_var(NO_TELEMETRY, "1") };
    match run(Arguments::parse()) {
        Ok(()) => 0,
        Err(error) => {
            eprintln!("memcore-mcp: {}", error.explained());
            1
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    let runtime = match arguments.command {
        // MCP on stdio only passes calls on to the service, so one thread is enough.
        None => runtime::Builder::new_current_thread()
            .enable_all()
            .build()?,
        Some(_) => memcore::runtime()?,
    };
    let result = runtime.block_on(dispatch(arguments.command));
    // A read of standard input, or a batch of embedding, must not hold the exit up.
    runtime.shutdown_background();
    result
}

async fn dispatch(command: Option<Command>) -> Result<()> {
    match command {
        None => stdio::serve().await,
        Some(Command::Serve { http }) => startup::serve(&Home::main()?, http).await,
        Some(Command::Reindex) => startup::reindex(&Home::main()?).await,
        Some(Command::Openapi) => Ok(writeln!(io::stdout(), "{:#}", team::openapi())?),
        Some(Command::Salvage { export: true }) => salvage::export(&Home::main()?).await,
        Some(Command::Salvage { export: false }) => salvage::report(&Home::main()?).await,
    }
}
