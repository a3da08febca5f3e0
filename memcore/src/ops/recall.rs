//! Turning the rows that a search found into hits, one for each exchange.

use std::sync::Arc;

use jiff::Timestamp;

use super::embedding::Embedding;
use super::exchanges::ExchangeReader;
use super::search;
use crate::base::text::{self, Term};
use crate::base::{Result, limits, time};
use crate::db::{Catalog, Db, View};
use crate::model::{Filter, Hit, Query, Role, Row, Scope};
use crate::policy::exchange::conclusion::Reader;
use crate::policy::exchange::{CONCLUSION_BYTES, Exchange};
use crate::policy::overlap::terms_in;
use crate::retrieve::{Match, Search};

/// When hits turn out to be parts of one exchange, this many times as many rows are searched for.
const WIDER_SEARCH: usize = 3;
/// How much of a query is taken as what the conclusion should be about.
const FOCUS_BYTES: usize = 2000;

pub async fn recall(
    db: &Db,
    embedding: &Embedding,
    scope: &Scope,
    query: Query,
) -> Result<Vec<Hit>> {
    let view = db.view(scope).await?;
    hits(db, embedding, &view, query, CONCLUSION_BYTES).await
}

/// The hits for `query`, whose conclusions have at most `conclusion_bytes`.
pub async fn hits(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: Query,
    conclusion_bytes: usize,
) -> Result<Vec<Hit>> {
    let Some(search) = search::prepare(db, embedding, view, &query).await? else {
        return Ok(Vec::new());
    };
    let limit = search.limit;
    let matches = search::run(db, view, search.clone()).await?;
    let may_be_more = matches.len() >= limit;
    let mut found = one_for_each_exchange(&db.catalog(), view, matches, limit);
    if may_be_more && found.iter().filter(|found| found.is_hit()).count() < limit {
        let wider = Search {
            limit: (limit * WIDER_SEARCH).min(limits::MAX_HITS),
            ..search
        };
        let matches = search::run(db, view, wider).await?;
        found = one_for_each_exchange(&db.catalog(), view, matches, limit);
    }

    let catalog = db.catalog();
    let writer = HitWriter {
        catalog: &catalog,
        view,
        query: &query,
        conclusion_bytes,
        now: time::now(),
    };
    Ok(found.into_iter().map(|found| writer.hit(found)).collect())
}

/// A row that matched, with its exchange if it was captured as part of one.
struct Found {
    matched: Match,
    exchange: Option<Exchange>,
}

impl Found {
    /// Whether it is more than a near miss.
    fn is_hit(&self) -> bool {
        self.matched.left_out.is_none()
    }
}

/// Up to `limit` of `matches`, and the near misses. It leaves out those whose exchange has a better
/// one, and the summary of a session that has a hit of its own.
fn one_for_each_exchange(
    catalog: &Catalog,
    view: &View,
    matches: Vec<Match>,
    limit: usize,
) -> Vec<Found> {
    let now = time::now();
    let reader = ExchangeReader::new(catalog, |row| view.sees(row) && row.record.is_current(now));
    let sessions_with_turns: Vec<_> = matches
        .iter()
        .filter(|matched| matched.row.is_captured() && matched.row.role().is_some())
        .filter(|matched| matched.left_out.is_none())
        .map(|matched| matched.row.record.session.clone())
        .collect();
    let mut found: Vec<Found> = Vec::new();
    let mut hits = 0;
    for matched in matches {
        let row = &matched.row;
        if matched.left_out.is_none() && hits == limit {
            continue;
        }
        let mut exchange = None;
        if row.is_captured() {
            let is_shown = found
                .iter()
                .filter_map(|other| other.exchange.as_ref())
                .any(|other| other.contains(row.record.id));
            let only_repeats =
                row.is_assembled_summary() && sessions_with_turns.contains(&row.record.session);
            if is_shown || only_repeats {
                continue;
            }
            exchange = reader.exchange_of(row);
        }
        hits += usize::from(matched.left_out.is_none());
        found.push(Found { matched, exchange });
    }
    found
}

struct HitWriter<'a> {
    catalog: &'a Catalog,
    view: &'a View,
    query: &'a Query,
    conclusion_bytes: usize,
    now: Timestamp,
}

impl HitWriter<'_> {
    fn hit(&self, Found { matched, exchange }: Found) -> Hit {
        let row = matched.row;
        let mut hit = Hit {
            record: self.catalog.record(&row),
            score: matched.score,
            relevance: matched.relevance,
            passage: matched.passage,
            answer: None,
            exchange: None,
            signals: matched.signals,
            left_out: matched.left_out,
        };
        match exchange {
            Some(exchange) => self.stand_for_exchange(&mut hit, &row, &exchange),
            None if row.role() == Some(Role::Prompt) => hit.answer = self.plain_reply(&row),
            None => {}
        }
        hit
    }

    fn plain_reply(&self, prompt: &Row) -> Option<String> {
        let is_visible = |row: &Row| self.view.sees(row) && row.record.is_current(self.now);
        let reply = ExchangeReader::new(self.catalog, is_visible).reply_to(prompt)?;
        Some(reply.record.text.clone())
    }

    /// Makes the hit for `matched` that of its whole exchange.
    fn stand_for_exchange(&self, hit: &mut Hit, matched: &Arc<Row>, exchange: &Exchange) {
        let reader = Reader {
            focus: text::terms(text::head(&self.query.text, FOCUS_BYTES)),
            ..Reader::default()
        };
        let info = exchange.info(&reader, self.conclusion_bytes);
        let is_retracted =
            matched.role() == Some(Role::Answer) && exchange.is_retracted(matched.record.id);
        let passage = hit
            .passage
            .take()
            .unwrap_or_else(|| matched.record.content().into());
        if !is_retracted && adds_terms(&passage, &info.line(), &reader.focus) {
            hit.passage = Some(passage);
        }

        let shown = shown_row(
            matched,
            exchange,
            is_retracted,
            &self.query.filter,
            self.now,
        );
        hit.record = self.catalog.record(shown);
        if shown.role() == Some(Role::Prompt) {
            hit.answer = exchange.reply();
        }
        hit.exchange = Some(info);
    }
}

/// The row whose record the hit has: the prompt of the turn that matched, if the filter allows it.
fn shown_row<'a>(
    matched: &'a Arc<Row>,
    exchange: &'a Exchange,
    is_retracted: bool,
    filter: &Filter,
    now: Timestamp,
) -> &'a Arc<Row> {
    let mut prompt = exchange.prompt_of(matched.record.id);
    if is_retracted {
        prompt = prompt.or(exchange.prompt());
    }
    let has_reply = exchange.with_role(Role::Answer).next().is_some();
    prompt
        .filter(|prompt| has_reply && filter.matches(&prompt.record, now))
        .unwrap_or(matched)
}

/// Whether `passage` has more of the `wanted` terms than `line` shows.
fn adds_terms(passage: &str, line: &str, wanted: &[Term]) -> bool {
    terms_in(passage, wanted) > terms_in(line, wanted)
}
