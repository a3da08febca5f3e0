//! Erasing records: reading what a plan needs, and applying the plan.

use std::sync::Arc;

use super::Transaction;
use crate::policy::erasure::{self, Cascade, Plan, Selection};
use crate::store::{ProjectId, Row};
use crate::{ErrorKind, Forget, Forgotten, Id, Result, Status, time};

impl Transaction<'_> {
    pub async fn forget(&mut self, request: Forget) -> Result<Forgotten> {
        let view = self.view().await?;
        let selection = match (&request.query, request.filter) {
            (None, None) => {
                for &id in &request.ids {
                    view.find(id, self.get(id))?;
                }
                Selection::new(request.ids, Cascade::Derived)
            }
            _ if !request.ids.is_empty() => {
                return Err(ErrorKind::Invalid.error("give either ids, or a query and a filter"));
            }
            (query, filter) => {
                let mut rows = self.stored(&view.projects);
                rows.retain(|row| view.sees(row));
                erasure::select(&rows, filter.unwrap_or_default(), query.as_deref(), self.now)?
            }
        };
        let report = if self.scope.agent {
            self.hide(selection.ids, request.quote.as_deref()).await?
        } else {
            let rows = self.within_reach(&selection.ids).await?;
            let plan = erasure::plan(&rows, selection);
            let report = Forgotten {
                erased: plan.erase.keys().copied().collect(),
                scrubbed: plan.reword.keys().copied().collect(),
                hidden: Vec::new(),
                mentions: plan.mentions(rows.iter().filter(|row| view.sees(row))),
            };
            self.apply_erasure(plan)?;
            report
        };
        if request.expected.is_some_and(|expected| !expected.changes_the_same(&report)) {
            let error = ErrorKind::Invalid.error("the memory has changed since this was shown, so nothing was erased");
            return Err(error.hint("try again"));
        }
        Ok(report)
    }

    /// An agent's forgetting, which the user has a week to undo.
    async fn hide(&mut self, ids: Vec<Id>, quote: Option<&str>) -> Result<Forgotten> {
        let erase_at = self.now + time::days(7);
        for row in ids.iter().filter_map(|&id| self.get(id)).collect::<Vec<_>>() {
            self.may_change(&row, quote).await?;
            self.edit(&row, |row| {
                row.record.status = Status::Archived;
                row.record.erase_at = Some(erase_at);
            });
        }
        Ok(Forgotten { hidden: ids, ..Forgotten::default() })
    }

    /// Plans an erasure that nobody is there to look at, and applies it.
    pub async fn erase_selected(&mut self, selection: Selection) -> Result<()> {
        if selection.ids.is_empty() {
            return Ok(());
        }
        let rows = self.within_reach(&selection.ids).await?;
        self.apply_erasure(erasure::plan(&rows, selection))
    }

    fn apply_erasure(&mut self, plan: Plan) -> Result<()> {
        for (id, row) in plan.reword {
            if let Some(before) = self.get(id) {
                self.add_tombstones(&before, Some(&row.record))?;
            }
            self.put(row);
            self.scrub();
        }
        for (id, row) in plan.erase {
            self.add_tombstones(&row, None)?;
            self.add_event_tombstone(&row)?;
            self.erase(id);
        }
        Ok(())
    }

    /// The rows that can be sources or copies of these. A global record's sources can be in any project.
    async fn within_reach(&self, ids: &[Id]) -> Result<Vec<Arc<Row>>> {
        let mut projects: Vec<ProjectId> = ids.iter().filter_map(|&id| self.get(id)).map(|row| row.project).collect();
        if projects.iter().any(|&project| self.projects.get(project).is_none()) {
            let tallies = self.core.tallies(self.scope).await?;
            projects.extend(tallies.into_iter().map(|(project, _)| project));
        }
        projects.extend(self.projects.globals(self.scope.owner()));
        projects.sort_unstable();
        projects.dedup();
        self.core.load(&projects).await?;
        Ok(self.current(&projects))
    }
}
