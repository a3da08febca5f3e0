//! What was recorded, injected and spent, day by day.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::context::DeliveryLog;
use super::distil::Ledger;
use crate::base::{Result, time};
use crate::db::{Db, View};
use crate::model::{Activity, Day, Scope, SessionTold, Spent, keys};

/// How many days are shown, today included.
const DAYS_SHOWN: i64 = 30;
const MAX_SESSIONS: usize = 50;

pub async fn activity(db: &Db, scope: &Scope) -> Result<Activity> {
    let view = db.view(scope).await?;
    let now = time::now();
    let spending = if scope.member.is_none() {
        Ledger::read(db).await?.days
    } else {
        BTreeMap::new()
    };
    let mut logs: Vec<DeliveryLog> = db.state_values(keys::DELIVERED).await?;
    logs.retain(|log| log.project.is_some_and(|id| view.projects.contains(&id)));

    let mut days = days_with_spending(now, &spending);
    count_injected_tokens(&mut days, &logs);
    count_records(&mut days, db, &view, now);
    Ok(Activity {
        days: days.into_values().collect(),
        sessions: latest_sessions(logs, scope),
    })
}

/// The days that are shown, each with what the distiller spent on it.
fn days_with_spending(now: Timestamp, spending: &BTreeMap<Date, Spent>) -> BTreeMap<Date, Day> {
    let today = time::day(now);
    let mut days = BTreeMap::new();
    for days_ago in 0..DAYS_SHOWN {
        let Ok(date) = today.checked_sub(days_ago.days()) else {
            continue;
        };
        let day = Day {
            date,
            distiller: spending.get(&date).copied().unwrap_or_default(),
            ..Day::default()
        };
        days.insert(date, day);
    }
    days
}

fn count_injected_tokens(days: &mut BTreeMap<Date, Day>, logs: &[DeliveryLog]) {
    let zone = TimeZone::system();
    for delivery in logs.iter().flat_map(|log| &log.deliveries) {
        if let Some(day) = days.get_mut(&zone.to_datetime(delivery.at).date()) {
            day.injected += delivery.tokens;
        }
    }
}

fn count_records(days: &mut BTreeMap<Date, Day>, db: &Db, view: &View, now: Timestamp) {
    let zone = TimeZone::system();
    let since = now - time::days(DAYS_SHOWN + 1);
    for row in db.catalog().newest(&view.projects, &[], (since, 0)..) {
        if let Some(day) = days.get_mut(&zone.to_datetime(row.record.created_at).date()) {
            day.records += 1;
        }
    }
}

/// What the caller's own sessions were told, the latest first.
fn latest_sessions(mut logs: Vec<DeliveryLog>, scope: &Scope) -> Vec<SessionTold> {
    // What another team member was told can name that member's global records.
    logs.retain(|log| log.member.as_deref() == scope.owner());
    logs.sort_by_key(|log| log.deliveries.last().map(|delivery| delivery.at));
    let latest = logs.into_iter().rev().take(MAX_SESSIONS);
    latest
        .map(|log| SessionTold {
            session: log.session,
            deliveries: log.deliveries,
        })
        .collect()
}
