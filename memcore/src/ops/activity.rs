//! What was recorded, injected and spent, day by day.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::ToSpan;

use super::context::DeliveryLog;
use super::distil::Ledger;
use crate::base::{Result, time};
use crate::db::Db;
use crate::model::{Activity, Day, Scope, SessionTold, keys};

const DAYS: i32 = 30;
const SESSIONS: usize = 50;

pub async fn activity(db: &Db, scope: &Scope) -> Result<Activity> {
    let (view, now) = (db.view(scope).await?, time::now());
    let spent = if scope.member.is_none() {
        Ledger::read(db).await?.days
    } else {
        BTreeMap::new()
    };
    let dates = (0..DAYS).filter_map(|back| time::day(now).checked_sub(back.days()).ok());
    let mut days: BTreeMap<_, _> = dates
        .map(|date| {
            (
                date,
                Day {
                    date,
                    distiller: spent.get(&date).copied().unwrap_or_default(),
                    ..Day::default()
                },
            )
        })
        .collect();
    let delivered = db
        .states::<DeliveryLog>(keys::DELIVERED)
        .await?
        .into_iter()
        .map(|(_, delivered)| delivered);
    let delivered: Vec<_> = delivered
        .filter(|delivered| {
            delivered
                .project
                .is_some_and(|project| view.projects.contains(&project))
        })
        .collect();
    let zone = jiff::tz::TimeZone::system();
    for delivery in delivered.iter().flat_map(|delivered| &delivered.deliveries) {
        days.entry(zone.to_datetime(delivery.at).date())
            .and_modify(|day| day.injected += delivery.tokens);
    }
    for row in db.catalog().newest(
        &view.projects,
        &[],
        (now - time::days(i64::from(DAYS) + 1), 0)..,
    ) {
        days.entry(zone.to_datetime(row.record.created_at).date())
            .and_modify(|day| day.records += 1);
    }
    // What a team member was told can name that member's global records.
    let own = delivered
        .into_iter()
        .filter(|delivered| delivered.member.as_deref() == scope.owner());
    let sessions = own
        .sorted_by_key(|delivered| delivered.deliveries.last().map(|delivery| delivery.at))
        .rev()
        .take(SESSIONS);
    Ok(Activity {
        days: days.into_values().collect(),
        sessions: sessions
            .map(
                |DeliveryLog {
                     session,
                     deliveries,
                     ..
                 }| SessionTold {
                    session,
                    deliveries,
                },
            )
            .collect(),
    })
}
