//! `memcore sessions`: listing sessions, and reading one.

use clap::Args;
use itertools::Itertools;
use jiff::Timestamp;
use memcore::internal::time;
use memcore::{Memory, Record, Result, Session, SessionInfo, SessionListing};

use crate::arguments::parse_past_time;
use crate::invocation::Invocation;

#[derive(Args)]
pub struct SessionsArgs {
    /// The session to read: its id or the start of that, or one of its records, as '#342'
    id: Option<String>,
    /// Print every message of that session in full
    #[arg(long, requires = "id")]
    full: bool,
    /// The most sessions
    #[arg(long, short = 'n', default_value_t = 20, conflicts_with = "id")]
    limit: usize,
    /// How many to skip
    #[arg(long, default_value_t = 0, conflicts_with = "id")]
    offset: usize,
    /// Only those that were on this git branch
    #[arg(long, conflicts_with = "id")]
    branch: Option<String>,
    /// From this time on: a date, or an age such as 7d
    #[arg(long, value_name = "TIME", value_parser = parse_past_time, conflicts_with = "id")]
    since: Option<Timestamp>,
}

impl SessionsArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        if let Some(id) = self.id {
            let session = memory.session(id).await?;
            let describe = if self.full {
                in_full
            } else {
                Session::to_string
            };
            return invocation.print(&session, describe);
        }
        let listing = SessionListing {
            branch: self.branch,
            since: self.since,
            limit: Some(self.limit),
            offset: self.offset,
        };
        let sessions = memory.sessions(listing).await?;
        let describe = |session: &SessionInfo| match &session.project {
            Some(project) if memory.scope().all => format!("{session}\n  project: {project}"),
            _ => session.to_string(),
        };
        invocation
            .print_matches(&sessions, "No sessions.", describe)
            .await
    }
}

fn in_full(session: &Session) -> String {
    let now = time::now();
    let message = |record: &Record| format!("{}\n{}", record.label(now), record.text);
    format!(
        "{}\n\n{}",
        session.info,
        session.records.iter().map(message).join("\n\n")
    )
}
