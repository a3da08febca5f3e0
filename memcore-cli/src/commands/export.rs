//! `memcore export`.

use std::io::BufWriter;

use clap::{Args, ValueEnum};
use memcore::{Client, Filter, Kind, Memory, Result, transfer};

use crate::documents::decision_log;
use crate::invocation::Invocation;
use crate::output;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One record a line, as `import` takes them
    #[value(alias = "json")]
    Jsonl,
    /// A log of decisions, rules, notes and todos, to read
    #[value(alias = "md")]
    Markdown,
}

#[derive(Args)]
pub struct ExportArgs {
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
}

impl ExportArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        if let Err(error) = invocation.refuse_if_project_missing().await {
            eprintln!("({error})");
        }
        let memory = invocation.memory_without_globals()?;
        match self.format {
            Format::Jsonl => {
                transfer::write(&memory, &mut BufWriter::new(output::Stdout)).await?;
            }
            Format::Markdown => print_decision_log(&memory).await?,
        }
        Ok(())
    }
}

async fn print_decision_log(memory: &Client) -> Result<()> {
    let kinds = Kind::ALL
        .iter()
        .copied()
        .filter(|kind| !kind.is_history())
        .collect();
    let filter = Filter {
        kinds,
        ..Filter::everything()
    };
    let records = memory.list(filter.into()).await?;
    output::print_line(decision_log::render(records).trim_end());
    Ok(())
}
