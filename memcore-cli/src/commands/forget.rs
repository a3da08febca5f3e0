//! `memcore forget`.

use clap::Args;
use itertools::Itertools;
use memcore::internal::text::{self, counted};
use memcore::{Client, Forget, Forgotten, Id, Memory, Result, Scope};

use crate::arguments::{Filters, parse_id};
use crate::invocation::Invocation;
use crate::output;

/// The most records that are listed under one heading.
const MAX_SHOWN: usize = 40;

#[derive(Args)]
pub struct ForgetArgs {
    /// The records; or choose them with --query or the filters, and be asked first
    #[arg(value_name = "ID", value_parser = parse_id, conflicts_with_all = ["query", "Filters"])]
    ids: Vec<Id>,
    /// Whatever has every word of this, in any field or earlier wording
    #[arg(long)]
    query: Option<String>,
    /// Only show what would be erased and reworded
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
}

impl ForgetArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let by_id = !self.ids.is_empty();
        // A filter clears this project alone, while a word is looked for in global records too.
        let global = by_id || self.query.is_some();
        let memory = invocation.memory_in(Scope {
            global,
            ..invocation.scope.clone()
        })?;
        let mut request = Forget {
            ids: self.ids,
            query: self.query,
            filter: if by_id {
                None
            } else {
                Some(self.filters.into())
            },
            ..Forget::default()
        };
        if self.dry_run || !by_id {
            let plan = fetch_plan(&memory, &request).await?;
            show_plan(invocation, &plan).await?;
            let effect = describe_effect(&plan);
            if effect.is_empty() {
                return invocation.print(&plan, ToString::to_string);
            }
            if self.dry_run {
                return invocation.print(&plan, |_| format!("This would {effect}."));
            }
            output::confirm(
                &format!("This will {effect}, for good. Go ahead?"),
                self.yes,
            )?;
            // The user has agreed to this plan, and to no other.
            if !self.yes {
                request.expected = Some(plan);
            }
        }
        invocation.print(&memory.forget(request).await?, ToString::to_string)
    }
}

/// Asks what `request` would change, without changing anything.
pub async fn fetch_plan(memory: &Client, request: &Forget) -> Result<Forgotten> {
    memory
        .forget(Forget {
            dry_run: true,
            ..request.clone()
        })
        .await
}

/// Each thing that a plan does, as a verb, with the records that it does it to.
fn actions(plan: &Forgotten) -> impl Iterator<Item = (&str, &[Id])> {
    let actions: [(&str, &[Id]); 3] = [
        ("erase", &plan.erased),
        ("reword", &plan.scrubbed),
        ("hide", &plan.hidden),
    ];
    actions.into_iter().filter(|(_, ids)| !ids.is_empty())
}

/// Words such as "erase 2 records and reword 1 record", or none if the plan does nothing.
fn describe_effect(plan: &Forgotten) -> String {
    actions(plan)
        .map(|(verb, ids)| format!("{verb} {}", counted(ids.len(), "record")))
        .join(" and ")
}

/// Lists the records that a plan changes. Where the list is long, history is what is left out.
pub async fn show_plan(invocation: &Invocation, plan: &Forgotten) -> Result<()> {
    for (verb, ids) in actions(plan) {
        let mut records = invocation
            .memory_of_every_project()?
            .get(ids.into())
            .await?;
        records.sort_by_key(|record| record.kind.is_history());
        eprintln!("To {verb}:");
        for record in records.iter().take(MAX_SHOWN) {
            eprintln!("  {}", text::printable(&invocation.record_line(record)));
        }
        if ids.len() > MAX_SHOWN {
            let more = ids.len() - MAX_SHOWN;
            eprintln!("  and {more} more; --dry-run --json has every id");
        }
    }
    Ok(())
}
