//! The everyday commands that read records: `recall`, `list`, `get`, `timeline` and `context`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stdout};

use clap::Args;
use itertools::Itertools;
use jiff::Timestamp;
use memcore::context::{Block, ContextRequest};
use memcore::internal::time;
use memcore::{Hit, Id, Listing, Memory, Query, Record, Result, Timeline};

use crate::arguments::{Filters, parse_id, read_text};
use crate::invocation::Invocation;
use crate::output;

const MAX_EXCERPT_BYTES: usize = 340;
/// `--explain` leaves out a signal that adds or takes away less than this.
const MIN_SHOWN_SIGNAL: f32 = 0.05;
/// How many sessions `context --explain` shows.
const MAX_SHOWN_SESSIONS: usize = 5;
/// How many records `list` shows on a terminal, unless it is given a limit.
const PAGE_SIZE: usize = 50;

#[derive(Args)]
pub struct RecallArgs {
    /// What to look for, in any language; `-` reads standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// The most hits
    #[arg(long, short = 'n', default_value_t = 10)]
    limit: usize,
    /// The moment that "last week" and ages count from; it filters nothing
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    now: Option<Timestamp>,
    /// Show each hit's signals, and why near misses were left out
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    filters: Filters,
}

impl RecallArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let query = Query {
            text: read_text(&self.query)?,
            limit: Some(self.limit),
            filter: self.filters.into(),
            now: self.now,
            explain: self.explain,
            ..Query::default()
        };
        let memory = invocation.memory()?;
        let hits = invocation.with_progress(memory.recall(query)).await?;
        let describe = |hit: &Hit| {
            let mut line =
                invocation.record_line_with(&hit.record, &hit.excerpt(MAX_EXCERPT_BYTES));
            if self.explain {
                line += &explanation(hit);
            }
            line
        };
        invocation
            .print_matches(&hits, "Nothing matches.", describe)
            .await
    }
}

/// The signals that count, the strongest first.
fn signals(parts: &BTreeMap<String, f32>) -> String {
    parts
        .iter()
        .filter(|(name, part)| !name.contains('.') && part.abs() >= MIN_SHOWN_SIGNAL)
        .sorted_by(|(_, a), (_, b)| b.abs().total_cmp(&a.abs()))
        .map(|(name, part)| format!("{} {part:+.1}", name.replace('_', " ")))
        .join(", ")
}

/// The lines that `--explain` adds below a hit.
fn explanation(hit: &Hit) -> String {
    let signals = signals(&hit.signals);
    let left_out = match &hit.left_out {
        Some(reason) => format!("\n    left out: {reason}"),
        None => String::new(),
    };
    format!(
        "{left_out}\n    score {:.1}, relevance {:.2}: {signals}",
        hit.score, hit.relevance
    )
}

#[derive(Args)]
pub struct ListArgs {
    /// The most records [default: 50 on a terminal, and otherwise all]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// How many to skip
    #[arg(long, default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    filters: Filters,
}

impl ListArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let is_paged = self.limit.is_none() && stdout().is_terminal() && !invocation.options.json;
        let listing = Listing {
            filter: self.filters.into(),
            limit: if is_paged {
                Some(PAGE_SIZE)
            } else {
                self.limit
            },
            offset: self.offset,
        };
        let records = invocation.memory()?.list(listing).await?;
        let describe = |record: &Record| invocation.record_line(record);
        invocation
            .print_matches(&records, "No records.", describe)
            .await?;
        if is_paged && records.len() == PAGE_SIZE {
            eprintln!("(see more with --offset {})", self.offset + PAGE_SIZE);
        }
        Ok(())
    }
}

pub async fn get(invocation: &Invocation, ids: Vec<Id>) -> Result<()> {
    let records = invocation.memory()?.get(ids).await?;
    invocation.print(&records, |records| {
        records.iter().map(output::record_in_full).join("\n\n")
    })
}

#[derive(Args)]
pub struct TimelineArgs {
    #[arg(value_parser = parse_id)]
    id: Id,
    /// How many earlier records [default: 5]
    #[arg(long)]
    before: Option<usize>,
    /// How many later records [default: 5]
    #[arg(long)]
    after: Option<usize>,
}

impl TimelineArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let Self { id, before, after } = self;
        let request = Timeline { id, before, after };
        let records = invocation.memory()?.timeline(request).await?;
        invocation.print_list(&records, "", |record| {
            let marker = if record.id == id { ">" } else { " " };
            format!("{marker} {}", invocation.record_line(record))
        })
    }
}

#[derive(Args)]
pub struct ContextArgs {
    /// Print what it is told for this prompt instead; `-` reads standard input
    #[arg(long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Show the earlier sessions that were considered for the prompt, with their signals
    #[arg(long, requires = "prompt")]
    explain: bool,
    /// Explain it as the next prompt of this session
    #[arg(long, value_name = "ID", requires = "explain")]
    session: Option<String>,
}

impl ContextArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let block = if invocation.is_excluded() {
            Block {
                reason: "this folder is excluded".into(),
                ..Block::default()
            }
        } else {
            let request = ContextRequest {
                text: read_text(self.prompt.as_slice())?,
                session: self.session,
                explain: self.explain,
                ..invocation.workspace.config.context.request()
            };
            let memory = invocation.memory()?;
            invocation.with_progress(memory.context(request)).await?
        };
        if block.text.is_empty() && !invocation.options.json {
            eprintln!("({})", block.reason);
        }
        invocation.print(&block, |block| {
            let considered = block
                .considered
                .iter()
                .take(MAX_SHOWN_SESSIONS)
                .map(|session| {
                    let signals = signals(&session.signals);
                    format!(
                        "\n{} {:.2}: {signals}",
                        session.session, session.probability
                    )
                });
            block.text.clone() + &considered.collect::<String>()
        })
    }
}
