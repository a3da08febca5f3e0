//! `memcore conventions`.

use std::cmp::Reverse;

use clap::Args;
use itertools::Itertools;
use memcore::internal::{text, time};
use memcore::{
    Client, Draft, ErrorKind, Filter, Id, Kind, Listing, Memory, Record, Result, Status, Update,
};
use serde::Serialize;

use crate::arguments::parse_id;
use crate::invocation::Invocation;
use crate::output::MAX_WORDING_BYTES;

/// How many of the newest rules, decisions and notes are read.
const MAX_LISTED: usize = 1000;
/// How many of the latest prompts behind a convention are shown.
const MAX_EVIDENCE: usize = 30;

#[derive(Args)]
pub struct ConventionsArgs {
    /// Show the prompts that this one was learned from
    #[arg(value_parser = parse_id)]
    id: Option<Id>,
    /// Make it your stated word
    #[arg(long, requires = "id", group = "action")]
    confirm: bool,
    /// Put it aside, so that it is neither told nor learned again
    #[arg(long, requires = "id", group = "action")]
    dismiss: bool,
    /// Make it hold in every project
    #[arg(long, requires = "id", group = "action")]
    global: bool,
}

#[derive(Default, Serialize)]
struct Tiers {
    stated: Vec<Record>,
    habits: Vec<Record>,
    candidates: Vec<Record>,
}

#[derive(Serialize)]
struct Convention {
    record: Record,
    /// The latest first.
    evidence: Vec<Record>,
}

impl ConventionsArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        let Some(id) = self.id else {
            return list(invocation, &memory).await;
        };
        let record = memory.get(vec![id]).await?.remove(0);
        if record.kind.is_history() || record.kind == Kind::Todo {
            let message = format!("#{id} is no rule, decision or note");
            return Err(ErrorKind::Invalid
                .error(message)
                .hint("see `memcore conventions`"));
        }
        let changed = if self.confirm {
            confirm(&memory, id).await?
        } else if self.dismiss {
            archive(&memory, id).await?
        } else if self.global {
            make_global(&memory, &record).await?
        } else {
            return show_evidence(invocation, &memory, record).await;
        };
        invocation.print(&changed, |record| invocation.wording_line(record))
    }
}

async fn list(invocation: &Invocation, memory: &Client) -> Result<()> {
    let mut tiers = Tiers::default();
    // Each kind is listed by itself, so that many notes cannot crowd out a rule.
    for kind in [Kind::Rule, Kind::Decision, Kind::Note] {
        let listing = Listing {
            filter: Filter::kinds(&[kind]),
            limit: Some(MAX_LISTED),
            ..Listing::default()
        };
        for record in memory.list(listing).await? {
            if record.candidate {
                tiers.candidates.push(record);
            } else if record.is_habit() {
                tiers.habits.push(record);
            } else if record.is_stated() && kind.is_standing() {
                tiers.stated.push(record);
            }
        }
    }
    tiers.habits.sort_by_key(|habit| Reverse(habit.times_asked));
    invocation.print(&tiers, |tiers| describe_tiers(invocation, tiers))
}

fn describe_tiers(invocation: &Invocation, tiers: &Tiers) -> String {
    let sections = [
        ("Stated, and told as your rules", &tiers.stated),
        ("Habits, told as what you often ask for", &tiers.habits),
        ("Candidates, kept out of the brief", &tiers.candidates),
    ];
    let description = sections
        .iter()
        .filter(|(_, records)| !records.is_empty())
        .map(|(heading, records)| {
            let mut lines = records.iter().map(|record| invocation.wording_line(record));
            format!("{heading}:\n  {}", lines.join("\n  "))
        })
        .join("\n\n");
    if description.is_empty() {
        "No conventions yet.".into()
    } else {
        description
    }
}

async fn show_evidence(invocation: &Invocation, memory: &Client, record: Record) -> Result<()> {
    let mut evidence = Vec::new();
    for &id in record.derived_from.iter().rev().take(MAX_EVIDENCE) {
        match memory.get(vec![id]).await {
            Ok(found) => evidence.extend(found),
            Err(error) if error.kind == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    evidence.sort_by_key(|source| Reverse(source.created_at));
    invocation.print(&Convention { record, evidence }, |convention| {
        let mut lines = vec![invocation.wording_line(&convention.record)];
        for source in &convention.evidence {
            let words = text::one_line(words_on(&convention.record, source), MAX_WORDING_BYTES);
            let time = time::local(source.created_at);
            lines.push(format!("  #{} {time}: {words}", source.id));
        }
        if convention.evidence.is_empty() {
            lines.push("  No stored prompt lies behind it.".into());
        }
        lines.join("\n")
    })
}

/// The sentence of `source` that is most like `convention`, or the command that it answers.
fn words_on<'a>(convention: &Record, source: &'a Record) -> &'a str {
    let terms = text::terms(&convention.text);
    let shared = |sentence: &&str| {
        let own_terms = text::terms(sentence);
        own_terms.iter().filter(|term| terms.contains(term)).count()
    };
    let sentence = || text::sentences(&source.text).max_by_key(shared);
    source.command().or_else(sentence).unwrap_or_default()
}

pub async fn confirm(memory: &Client, id: Id) -> Result<Record> {
    let update = Update {
        id,
        confirm: true,
        ..Update::default()
    };
    Ok(memory.update(update).await?.record)
}

pub async fn archive(memory: &Client, id: Id) -> Result<Record> {
    let update = Update {
        id,
        status: Some(Status::Archived),
        ..Update::default()
    };
    Ok(memory.update(update).await?.record)
}

/// Replaces a project's record with a global one that has its words.
pub async fn make_global(memory: &Client, record: &Record) -> Result<Record> {
    if record.project.is_none() {
        return Ok(record.clone());
    }
    let draft = Draft {
        global: true,
        replaces: Some(record.id),
        ..Draft::new(record.kind, &record.text)
    };
    Ok(memory.remember(draft).await?.record)
}
