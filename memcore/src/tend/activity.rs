//! What was recorded, injected and spent, day by day.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::ToSpan;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Delivery, Told};
use crate::distil::{Ledger, Spent};
use crate::engine::{Core, keys};
use crate::{Result, Scope, time};

const DAYS: i32 = 30;
const SESSIONS: usize = 50;

/// The last thirty days.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// Each day, the oldest first.
    pub days: Vec<Day>,
    /// The latest sessions that were told anything, the newest first.
    pub sessions: Vec<SessionTold>,
}

/// One day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    /// Its date.
    #[schemars(with = "String")]
    pub date: Date,
    /// Records from it.
    pub records: usize,
    /// About how many tokens were injected.
    pub injected: usize,
    /// What the distiller spent, over all projects.
    pub distiller: Spent,
}

/// What one session was told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionTold {
    /// The session's id.
    pub session: String,
    /// Each block, in order.
    pub deliveries: Vec<Delivery>,
}

pub async fn activity(core: &Core, scope: &Scope) -> Result<Activity> {
    let (view, now) = (core.view(scope).await?, time::now());
    let spent = if scope.member.is_none() { Ledger::read(core).await?.days } else { BTreeMap::new() };
    let dates = (0..DAYS).filter_map(|back| time::day(now).checked_sub(back.days()).ok());
    let mut days: BTreeMap<_, _> = dates
        .map(|date| (date, Day { date, distiller: spent.get(&date).copied().unwrap_or_default(), ..Day::default() }))
        .collect();
    let told = core.states::<Told>(keys::TOLD).await?.into_iter().map(|(_, told)| told);
    let told: Vec<_> =
        told.filter(|told| told.project.is_some_and(|project| view.projects.contains(&project))).collect();
    let zone = jiff::tz::TimeZone::system();
    for delivery in told.iter().flat_map(|told| &told.deliveries) {
        days.entry(zone.to_datetime(delivery.at).date()).and_modify(|day| day.injected += delivery.tokens);
    }
    for row in core.catalog.read().newest(&view.projects, &[], (now - time::days(i64::from(DAYS) + 1), 0)..) {
        days.entry(zone.to_datetime(row.record.created_at).date()).and_modify(|day| day.records += 1);
    }
    // What a team member was told can name that member's global records.
    let own = told.into_iter().filter(|told| told.member.as_deref() == scope.owner());
    let sessions = own.sorted_by_key(|told| told.deliveries.last().map(|delivery| delivery.at)).rev().take(SESSIONS);
    Ok(Activity {
        days: days.into_values().collect(),
        sessions: sessions.map(|Told { session, deliveries, .. }| SessionTold { session, deliveries }).collect(),
    })
}
