//! The options that choose records, which several commands share.

use clap::Args;
use jiff::Timestamp;
use memcore::{Filter, Kind, Source, Status};
use serde_json::Value;

use super::values::{parse_field, parse_past_time};

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Any of: rule, decision, note, todo, turn, episode, summary
    #[arg(long, value_name = "K,K", value_delimiter = ',')]
    kind: Vec<Kind>,
    /// All of these tags
    #[arg(long, value_name = "T,T", value_delimiter = ',')]
    tag: Vec<String>,
    /// Whose word: user, assistant or tool
    #[arg(long)]
    source: Option<Source>,
    /// The person who said it
    #[arg(long, value_name = "NAME")]
    speaker: Option<String>,
    /// The session it comes from
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A file or folder that it is about
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// From this time on: a date, or an age such as 7d
    #[arg(long, value_name = "TIME", value_parser = parse_past_time)]
    since: Option<Timestamp>,
    /// Before this time: a date, or an age such as 90d
    #[arg(long, visible_alias = "older-than", value_name = "TIME", value_parser = parse_past_time)]
    until: Option<Timestamp>,
    /// A field of its metadata
    #[arg(long, visible_alias = "metadata", value_name = "NAME=VALUE", value_parser = parse_field)]
    meta: Vec<(String, Value)>,
    /// Any of: active, superseded, archived, done [default: active, and not expired]
    #[arg(long, value_name = "S,S", value_delimiter = ',')]
    status: Vec<Status>,
}

impl From<Filters> for Filter {
    fn from(filters: Filters) -> Self {
        Self {
            kinds: filters.kind,
            tags: filters.tag,
            source: filters.source,
            speaker: filters.speaker,
            session: filters.session,
            file: filters.file,
            since: filters.since,
            until: filters.until,
            metadata: filters.meta.into_iter().collect(),
            statuses: filters.status,
            key: None,
        }
    }
}
