//! `memcore forget`.

use clap::Args;
use memcore::internal::text;
use memcore::internal::text::counted;
use memcore::{Forget, Forgotten, Id, Memory, Result, Scope};

use crate::arguments::{Filters, id};
use crate::output;
use crate::session::Session;

/// The most records that are listed under one heading.
const MOST_SHOWN: usize = 40;

#[derive(Args)]
pub struct Erase {
    /// The records; or choose them with --query or the filters, and be asked first
    #[arg(value_name = "ID", value_parser = id, conflicts_with_all = ["query", "Filters"])]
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

impl Erase {
    pub async fn run(self, session: &Session) -> Result<()> {
        let by_id = !self.ids.is_empty();
        // A filter clears this project alone, while a word is looked for in global records too.
        let global = by_id || self.query.is_some();
        let memory = session.memory()?.with_scope(Scope {
            global,
            ..session.scope.clone()
        });
        let filter = (!by_id).then(|| self.filters.into());
        let mut request = Forget {
            ids: self.ids,
            query: self.query,
            filter,
            ..Forget::default()
        };
        if self.dry_run || !by_id {
            let plan = memory
                .forget(Forget {
                    dry_run: true,
                    ..request.clone()
                })
                .await?;
            show(session, &plan).await?;
            let Some(effect) = effect(&plan) else {
                return session.print(&plan, ToString::to_string);
            };
            if self.dry_run {
                return session.print(&plan, |_| format!("This would {effect}."));
            }
            output::confirm(
                &format!("This will {effect}, for good. Go ahead?"),
                self.yes,
            )?;
            request.expected = (!self.yes).then_some(plan);
        }
        session.print(&memory.forget(request).await?, ToString::to_string)
    }
}

/// What a plan does to which records.
fn parts(plan: &Forgotten) -> impl Iterator<Item = (&str, &[Id])> {
    let parts: [(&str, &[Id]); 3] = [
        ("erase", &plan.erased),
        ("reword", &plan.scrubbed),
        ("hide", &plan.hidden),
    ];
    parts.into_iter().filter(|(_, ids)| !ids.is_empty())
}

/// "erase 2 records and reword 1 record", unless the plan does nothing.
fn effect(plan: &Forgotten) -> Option<String> {
    let effects = parts(plan).map(|(verb, ids)| format!("{verb} {}", counted(ids.len(), "record")));
    effects.reduce(|all, next| format!("{all} and {next}"))
}

/// Lists the records that a plan changes. Where the list is long, history is what is left out.
pub async fn show(session: &Session, plan: &Forgotten) -> Result<()> {
    for (verb, ids) in parts(plan) {
        let mut records = session.every_project()?.get(ids.into()).await?;
        records.sort_by_key(|record| record.kind.is_history());
        eprintln!("To {verb}:");
        for record in records.iter().take(MOST_SHOWN) {
            eprintln!("  {}", text::printable(&session.line(record)));
        }
        if ids.len() > MOST_SHOWN {
            eprintln!(
                "  and {} more; --dry-run --json has every id",
                ids.len() - MOST_SHOWN
            );
        }
    }
    Ok(())
}
