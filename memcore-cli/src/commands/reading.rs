//! The everyday commands that read records.

use clap::Args;
use jiff::Timestamp;
use memcore::context::{Block, ContextRequest};
use memcore::internal::time;
use memcore::{Hit, Id, Listing, Memory, Query, Result, Timeline};

use crate::arguments::{Filters, id, joined};
use crate::output;
use crate::session::Session;

#[derive(Args)]
pub struct Recall {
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

impl Recall {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self {
            query,
            limit,
            now,
            explain,
            filters,
        } = self;
        let query = Query {
            text: joined(&query)?,
            limit: Some(limit),
            filter: filters.into(),
            now,
            explain,
            ..Query::default()
        };
        let hits = session.patiently(session.memory()?.recall(query)).await?;
        let line = |hit: &Hit| {
            output::line(&hit.record, &hit.excerpt(340), session.scope.all)
                + &if explain {
                    explanation(hit)
                } else {
                    String::new()
                }
        };
        session.print_each(
            &hits,
            &session.nothing(&hits, "Nothing matches.").await?,
            line,
        )
    }
}

fn explanation(hit: &Hit) -> String {
    let mut signals: Vec<_> = hit
        .signals
        .iter()
        .filter(|(name, part)| !name.contains('.') && part.abs() >= 0.05)
        .collect();
    signals.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let signals: Vec<_> = signals
        .iter()
        .map(|(name, part)| format!("{} {part:+.1}", name.replace('_', " ")))
        .collect();
    let left_out = hit
        .left_out
        .as_ref()
        .map_or(String::new(), |why| format!("\n    left out: {why}"));
    format!(
        "{left_out}\n    score {:.1}, relevance {:.2}: {}",
        hit.score,
        hit.relevance,
        signals.join(", ")
    )
}

#[derive(Args)]
pub struct List {
    /// The most records [default: 50 on a terminal, and otherwise all]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// How many to skip
    #[arg(long, default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub async fn run(self, session: &Session) -> Result<()> {
        let page = (std::io::IsTerminal::is_terminal(&std::io::stdout()) && !session.options.json)
            .then_some(50);
        let records = session
            .memory()?
            .list(Listing {
                filter: self.filters.into(),
                limit: self.limit.or(page),
                offset: self.offset,
            })
            .await?;
        session.print_each(
            &records,
            &session.nothing(&records, "No records.").await?,
            |record| session.line(record),
        )?;
        if self.limit.is_none() && page == Some(records.len()) {
            eprintln!("(see more with --offset {})", self.offset + records.len());
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Around {
    #[arg(value_parser = id)]
    id: Id,
    /// How many earlier records [default: 5]
    #[arg(long)]
    before: Option<usize>,
    /// How many later records [default: 5]
    #[arg(long)]
    after: Option<usize>,
}

impl Around {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { id, before, after } = self;
        let records = session
            .memory()?
            .timeline(Timeline { id, before, after })
            .await?;
        session.print_each(&records, "", |record| {
            format!(
                "{} {}",
                if record.id == id { ">" } else { " " },
                session.line(record)
            )
        })
    }
}

pub async fn context(session: &Session, prompt: Option<String>) -> Result<()> {
    let request = ContextRequest {
        text: prompt.unwrap_or_default(),
        ..session.workspace.config.context.request()
    };
    let excluded = Block {
        reason: "this folder is excluded".into(),
        ..Block::default()
    };
    let block = if session.is_excluded() {
        excluded
    } else {
        session
            .patiently(session.memory()?.context(request))
            .await?
    };
    if block.text.is_empty() && !session.options.json {
        eprintln!("({})", block.reason);
    }
    session.print(&block, |block| block.text.clone())
}
