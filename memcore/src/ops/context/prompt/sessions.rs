//! Telling what the earlier sessions that pass the gate concluded.

use std::sync::Arc;

use itertools::Itertools;

use crate::base::text;
use crate::db::Catalog;
use crate::model::{Considered, DEFAULT_THRESHOLD, Kind, Role, Row};
use crate::ops::context::ContextBuilder;
use crate::ops::context::brief::STATE_BYTES;
use crate::ops::exchanges::ExchangeReader;
use crate::policy::context::block::{BlockWriter, Line};
use crate::policy::context::files;
use crate::policy::exchange::conclusion::{Candidates, Reader};
use crate::policy::exchange::{Conclusion, Exchange};
use crate::policy::overlap::terms_in;
use crate::retrieve::SessionMatch;

/// The most sessions that are brought up at one prompt.
const MAX_SESSIONS: usize = 2;
/// How many of a session's exchanges are tried for a conclusion, and give their files.
const MAX_EXCHANGES: usize = 4;
/// How much of a prompt is taken as what it is about.
const FOCUS_BYTES: usize = 1200;
/// The user's choice in an exchange is told too, if it has this many of the prompt's terms.
const MIN_CHOICE_TERMS: usize = 2;
/// How many of the newest rules and decisions are kept from being echoed.
const MAX_RULES: usize = 200;

// How much a line shows.
const TOPIC_BYTES: usize = 90;
const CONCLUSION_BYTES: usize = 380;
const CHOICE_BYTES: usize = 300;
const MAX_FILES: usize = 4;
const LINE_BYTES: usize = 800;

#[derive(Default)]
pub struct Told {
    pub lines: Vec<Line>,
    pub sessions: Vec<String>,
    /// Why these, or why none.
    pub reason: String,
    pub considered: Vec<Considered>,
}

/// Up to `room` lines from the likeliest of the `related` sessions.
pub fn tell(
    builder: &ContextBuilder,
    writer: &BlockWriter,
    mut related: Vec<SessionMatch>,
    room: usize,
) -> Told {
    related.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let threshold = builder.request.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let catalog = builder.db.catalog();
    let mut told = Told::default();
    let mut teller = None;
    for session in &related {
        let is_wanted = session.probability >= threshold
            && told.sessions.len() < MAX_SESSIONS
            && told.lines.len() < room
            && !builder.brought_up.contains(&session.session)
            && !told.sessions.contains(&session.session);
        if !is_wanted && !builder.request.explain {
            continue;
        }
        let teller = teller.get_or_insert_with(|| Teller::new(builder, &catalog, writer));
        let mut lines = teller.lines(&session.rows);
        lines.retain(|line| told.lines.iter().all(|other| other.id != line.id));
        if builder.request.explain {
            told.considered.push(Considered {
                session: session.session.clone(),
                probability: session.probability,
                signals: session.signals.clone(),
                has_conclusion: !lines.is_empty(),
            });
        }
        if is_wanted && !lines.is_empty() {
            lines.truncate(room - told.lines.len());
            told.lines.extend(lines);
            told.sessions.push(session.session.clone());
        }
    }
    told.reason = reason(&related, &told.sessions, threshold);
    told
}

/// `related` has the likeliest first.
fn reason(related: &[SessionMatch], told: &[String], threshold: f32) -> String {
    let Some(best) = related.first() else {
        return "there is no earlier session".into();
    };
    if let Some(session) = related
        .iter()
        .find(|session| told.contains(&session.session))
    {
        let signals = session.signals.iter().filter(|(name, _)| *name != "length");
        let strongest = signals.max_by(|a, b| a.1.total_cmp(b.1));
        let signal = strongest.map_or("words".into(), |(name, _)| name.replace('_', " "));
        return format!(
            "an earlier session bears on it by {:.2}, most by {signal}",
            session.probability
        );
    }
    let probability = best.probability;
    if probability < threshold {
        return format!("the nearest session has {probability:.2} of the {threshold:.2} needed");
    }
    format!("a session bears on it by {probability:.2}, but was told already or has no conclusion")
}

struct Teller<'a> {
    builder: &'a ContextBuilder<'a>,
    catalog: &'a Catalog,
    writer: &'a BlockWriter<'a>,
    reader: Reader,
}

impl<'a> Teller<'a> {
    fn new(
        builder: &'a ContextBuilder<'a>,
        catalog: &'a Catalog,
        writer: &'a BlockWriter<'a>,
    ) -> Self {
        let prompt = text::terms(text::head(&builder.request.text, FOCUS_BYTES));
        let rules = catalog
            .newest(&builder.view.projects, &[Kind::Rule, Kind::Decision], ..)
            .take(MAX_RULES)
            .map(|rule| text::terms(&rule.record.text));
        let reader = Reader {
            focus: prompt,
            known: rules.collect(),
        };
        Self {
            builder,
            catalog,
            writer,
            reader,
        }
    }

    /// The lines for a session whose best rows are these. There are none if it concluded nothing.
    fn lines(&self, rows: &[Arc<Row>]) -> Vec<Line> {
        let is_visible =
            |row: &Row| self.builder.may_show(row) && !self.builder.is_from_this_session(row);
        let exchange_reader = ExchangeReader::new(self.catalog, is_visible);
        let mut exchanges: Vec<Exchange> = Vec::new();
        for row in rows.iter().filter(|row| is_visible(row)) {
            if !row.is_captured() && row.role().is_none() && exchanges.is_empty() {
                match self.line_of_written_history(row) {
                    Some(line) => return vec![line],
                    None => continue,
                }
            }
            let is_new = !exchanges
                .iter()
                .any(|exchange| exchange.contains(row.record.id));
            if is_new && exchanges.len() < MAX_EXCHANGES {
                exchanges.extend(exchange_reader.exchange_of(row));
            }
        }
        exchanges.retain(|exchange| !exchange.is_chore());
        let concluded = exchanges
            .iter()
            .find_position(|exchange| self.conclusion(exchange).is_some());
        let Some((position, exchange)) = concluded else {
            return rows
                .iter()
                .filter(|row| is_visible(row))
                .find_map(|row| self.line_of_compaction(row))
                .into_iter()
                .collect();
        };
        let conclusion_line = self.line_of_exchange(exchange, &exchanges[position..]);
        conclusion_line
            .into_iter()
            .chain(self.line_of_choice(exchange))
            .collect()
    }

    /// What `exchange` concluded, other than what the brief said of it.
    fn conclusion(&self, exchange: &Exchange) -> Option<Conclusion> {
        let mut reader = self.reader.clone();
        let was_told = |row: &Arc<Row>| self.builder.delivered.contains(&row.record.id);
        if exchange.with_role(Role::Answer).any(was_told)
            && let Some(in_brief) = exchange.conclusion(&Reader::default(), STATE_BYTES)
        {
            reader.known.push(text::terms(&in_brief.text));
        }
        exchange.conclusion(&reader, CONCLUSION_BYTES)
    }

    /// `exchanges` are those whose files are named, starting with this one.
    fn line_of_exchange(&self, exchange: &Exchange, exchanges: &[Exchange]) -> Option<Line> {
        let conclusion = self.conclusion(exchange)?;
        let mut parts = Vec::new();
        let is_the_prompt_itself = exchange.rows().count() == 1;
        if exchange.has_subject() && !is_the_prompt_itself {
            parts.push(format!("On “{}”:", exchange.topic(TOPIC_BYTES)));
        }
        if conclusion.is_planned() {
            parts.push("The plan was:".into());
        }
        parts.push(conclusion.text);
        let changed: Vec<_> = exchanges.iter().map(Exchange::changed_files).collect();
        let files = files::for_prompt(&changed, &self.reader.focus)
            .into_iter()
            .filter(|file| !self.writer.is_gone(file))
            .take(MAX_FILES)
            .join(", ");
        if !files.is_empty() {
            parts.push(format!("[files: {files}]"));
        }
        Some(
            self.writer
                .line(&conclusion.row.record, &parts.join(" "), LINE_BYTES),
        )
    }

    /// What the user chose or refused in `exchange`, if that bears on the prompt.
    fn line_of_choice(&self, exchange: &Exchange) -> Option<Line> {
        let (choice, line) = exchange
            .with_role(Role::Choice)
            .flat_map(|row| row.record.text.lines().map(move |line| (row, line)))
            .filter(|(_, line)| terms_in(line, &self.reader.focus) >= MIN_CHOICE_TERMS)
            .max_by_key(|(_, line)| terms_in(line, &self.reader.focus))?;
        Some(self.writer.line(&choice.record, line, CHOICE_BYTES))
    }

    /// The line for an episode or a summary that a model or a person wrote.
    fn line_of_written_history(&self, row: &Row) -> Option<Line> {
        let record = &row.record;
        if !record.kind.is_history() || !self.builder.is_news(row) {
            return None;
        }
        Some(self.writer.line(
            record,
            &record.display_content(),
            CONCLUSION_BYTES + TOPIC_BYTES,
        ))
    }

    /// The line for a summary that the host wrote at a compaction.
    fn line_of_compaction(&self, row: &Row) -> Option<Line> {
        if row.record.kind != Kind::Summary || row.is_assembled_summary() {
            return None;
        }
        let candidates = Candidates::new(&row.record.text, &[], &self.reader);
        candidates.best_score()?;
        Some(self.writer.line(
            &row.record,
            &candidates.passage(CONCLUSION_BYTES),
            LINE_BYTES,
        ))
    }
}
