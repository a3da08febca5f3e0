//! What needs a person's eye.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capture::negates;
use crate::embed::Scale;
use crate::engine::Core;
use crate::retrieve::Unit;
use crate::store::Row;
use crate::text::{self, Term};
use crate::{Kind, Record, Result, Scope, Source, time};

/// How many of the newest rules, decisions and notes are looked at.
const REACH: usize = 1500;

/// Why a record is up for review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Two records on one subject may not both hold.
    Conflict,
    /// Two records say nearly the same.
    Copy,
    /// It is about a file that is gone.
    FileGone,
    /// An agent wrote it, or it comes from old history, and nobody has confirmed it.
    Unconfirmed,
    /// It was captured this week.
    New,
}

/// One thing to look at. Confirming its records settles it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Concern {
    /// Why.
    pub reason: Reason,
    /// One record, or two with the newer first.
    pub records: Vec<Record>,
}

struct Item {
    row: Arc<Row>,
    terms: Vec<Term>,
    direction: Option<Unit>,
}

impl Item {
    fn against(&self, older: &Self, scale: Scale) -> Option<Reason> {
        let (new, old) = (&self.row.record, &older.row.record);
        if new.confirmed_at.is_some() && old.confirmed_at >= Some(new.created_at) {
            return None;
        }
        let shared = self.terms.iter().filter(|term| older.terms.binary_search(term).is_ok()).count();
        let overlap = shared as f32 / (self.terms.len() + older.terms.len() - shared).max(1) as f32;
        let closeness =
            self.direction.as_ref().zip(older.direction.as_ref()).map_or(0.0, |(a, b)| scale.closeness(a.with(b)));
        // A copy adds words to the other at most. Where each has words of its own, they may disagree.
        let repeats = || shared == self.terms.len().min(older.terms.len()) && negates(&new.text) == negates(&old.text);
        match () {
            () if overlap >= 0.6 && repeats() => Some(Reason::Copy),
            () if overlap >= 0.5
                || closeness >= 1.2 && (overlap >= 0.2 || new.text.is_ascii() != old.text.is_ascii()) =>
            {
                Some(Reason::Conflict)
            }
            () => None,
        }
    }
}

pub async fn review(core: &Core, scope: &Scope) -> Result<Vec<Concern>> {
    let (view, now, dimensions) = (core.view(scope).await?, time::now(), core.dimensions().await?);
    let holds = |row: &&Arc<Row>| row.record.holds(now) && view.sees(row);
    let rows: Vec<_> = core
        .catalog
        .read()
        .newest(&view.projects, &[Kind::Rule, Kind::Decision, Kind::Note], ..)
        .filter(holds)
        .take(REACH)
        .cloned()
        .collect();
    let (root, scale) = (
        scope.folder().map(|folder| folder.root.clone()).filter(|root| root.exists()),
        core.embedder.as_ref().map(|embedder| embedder.scale()),
    );
    let find = move || {
        let direction = |row: &Row| row.vectors.values().get(..dimensions?).map(Unit::new);
        let items: Vec<_> = rows
            .into_iter()
            .map(|row| Item {
                terms: text::terms(text::head(&row.record.content(), 1000)),
                direction: direction(&row),
                row,
            })
            .collect();
        let (mut found, mut paired) = (Vec::new(), HashSet::new());
        for (at, item) in items.iter().enumerate() {
            let others = items[at + 1..].iter().filter(|other| {
                other.row.project == item.row.project || other.row.project.min(item.row.project) == crate::store::GLOBAL
            });
            if let Some((reason, other)) =
                others.filter_map(|other| Some((item.against(other, scale.unwrap_or_default())?, other))).next()
            {
                paired.extend([item.row.record.id, other.row.record.id]);
                found.push((reason, vec![item.row.clone(), other.row.clone()]));
            }
        }
        for Item { row, .. } in items.iter().filter(|item| !paired.contains(&item.row.record.id)) {
            let record = &row.record;
            let gone = root
                .as_ref()
                .filter(|_| Some(row.project) == view.own)
                .is_some_and(|root| record.files.iter().any(|file| !root.join(file).exists()));
            let reason = match record.confirmed_at {
                confirmed if gone && confirmed < Some(now - time::days(30)) => Reason::FileGone,
                None if record.candidate || record.source != Source::User => Reason::Unconfirmed,
                None if record.created_at > now - time::days(7) => Reason::New,
                _ => continue,
            };
            found.push((reason, vec![row.clone()]));
        }
        found.sort_by_key(|(reason, _)| *reason);
        found
    };
    let found = tokio::task::spawn_blocking(find).await?;
    let catalog = core.catalog.read();
    Ok(found
        .into_iter()
        .map(|(reason, rows)| Concern { reason, records: rows.iter().map(|row| catalog.record(row)).collect() })
        .collect())
}
