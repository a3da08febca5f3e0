//! Looking after the service: `log`, `pause`, `resume`, `flush`, `reindex` and `stop`.

use memcore::internal::client::{log, server_command};
use memcore::internal::text::counted;
use memcore::internal::{format_ids, time};
use memcore::{Client, ErrorKind, Home, Memory, Result};
use serde_json::{Value, json};

use super::status::describe_model;
use crate::arguments::Options;
use crate::invocation::{Invocation, refuse_if_agent};
use crate::output::print_line;

pub async fn log(invocation: &Invocation, limit: usize) -> Result<()> {
    // Any call makes the service capture the events that wait. If the call fails, the log still
    // says why.
    let _ = invocation.memory()?.status().await;
    let entries = log::read(&invocation.workspace.home, &invocation.scope, limit)?;
    let if_empty = "No events were seen here yet. `memcore doctor` checks the hooks.";
    invocation.print_list(&entries, if_empty, log_line)
}

fn log_line(entry: &log::Entry) -> String {
    let time = time::local(entry.at);
    let mut line = format!(
        "{time}  {:<8}  {}: {}",
        entry.session, entry.event, entry.outcome
    );
    if !entry.ids.is_empty() {
        line += &format!(" ({})", format_ids(&entry.ids));
    }
    line
}

pub fn pause(options: &Options) -> Result<()> {
    Home::main()?.set_paused(true)?;
    let message =
        "Paused: agents' sessions are neither recorded nor given context until `memcore resume`.";
    print_outcome(options, &json!({"paused": true}), message);
    Ok(())
}

pub fn resume(options: &Options) -> Result<()> {
    refuse_if_agent("end the user's pause")?;
    Home::main()?.set_paused(false)?;
    print_outcome(options, &json!({"paused": false}), "Recording again.");
    Ok(())
}

pub async fn flush(invocation: &Invocation) -> Result<()> {
    let memory = invocation.memory()?;
    invocation.with_progress(memory.flush()).await
}

pub async fn reindex(invocation: &Invocation) -> Result<()> {
    let home = invocation.workspace.home.prepare()?;
    Client::stop(home).await?;
    let exit_status = server_command(home, None).arg("reindex").status()?;
    if !exit_status.success() {
        return Err(ErrorKind::Storage.error("the vectors were left as they are"));
    }
    flush(invocation).await?;
    let health = invocation.memory()?.status().await?;
    invocation.print(&health, |health| {
        let records = counted(health.records, "record");
        format!("Reindexed {records}. Model: {}", describe_model(health))
    })
}

/// Stops the service of every data directory.
pub async fn stop(options: &Options) -> Result<()> {
    let mut stopped = false;
    for home in Home::main()?.all_homes()? {
        if Client::stop(&home).await? {
            stopped = true;
        }
    }
    let message = if stopped {
        "Stopped."
    } else {
        "The service is not running."
    };
    print_outcome(options, &json!({"stopped": stopped}), message);
    Ok(())
}

/// Prints the outcome of a command that runs without an [`Invocation`].
fn print_outcome(options: &Options, json: &Value, message: &str) {
    if options.json {
        print_line(json);
    } else {
        print_line(message);
    }
}
