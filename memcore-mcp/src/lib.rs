//! memcore's server program: MCP on stdio, and the service that every client shares.

mod http;
mod logging;
mod startup;
mod stdio;
mod tools;

use std::io::Write;

use clap::{Parser, Subcommand};
use memcore::{Home, Result};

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
        http: Option<std::net::SocketAddr>,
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
    unsafe { std::env::set_var(memcore::embed::NO_TELEMETRY, "1") };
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
        None => tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?,
        Some(_) => memcore::runtime()?,
    };
    let result = runtime.block_on(async {
        match arguments.command {
            None => stdio::serve().await,
            Some(Command::Serve { http }) => startup::serve(&Home::main()?, http).await,
            Some(Command::Reindex) => startup::reindex(&Home::main()?).await,
            Some(Command::Openapi) => Ok(writeln!(
                std::io::stdout(),
                "{:#}",
                memcore_server::team::openapi()
            )?),
            Some(Command::Salvage { export }) => salvage(&Home::main()?, export).await,
        }
    });
    // A read of standard input, or a batch of embedding, must not hold the exit up.
    runtime.shutdown_background();
    result
}

async fn salvage(home: &Home, export: bool) -> Result<()> {
    let (salvage, mut output) = (
        memcore::store::LanceStore::salvage(&home.store()).await?,
        std::io::stdout().lock(),
    );
    if export {
        return salvage
            .records
            .iter()
            .try_for_each(|record| Ok(writeln!(output, "{}", serde_json::to_string(record)?)?));
    }
    let lost = if salvage.lost.is_empty() {
        String::new()
    } else {
        format!(" Unreadable: {}.", salvage.lost.join("; "))
    };
    let (saved, store) = (
        memcore::internal::text::counted(salvage.records.len(), "record"),
        home.store(),
    );
    Ok(writeln!(
        output,
        "{saved} can be saved.{lost} Restore a backup if you have one. Otherwise run `memcore-mcp salvage --export > saved.jsonl` \
         and `memcore stop`, move {} aside, and run `memcore import saved.jsonl`",
        store.display()
    )?)
}
