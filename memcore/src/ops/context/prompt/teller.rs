//! Wording what one earlier session found, for a prompt.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;

use crate::base::text;
use crate::db::Catalog;
use crate::model::{Kind, Role, Row};
use crate::ops::context::ContextBuilder;
use crate::ops::context::brief::STATE_BYTES;
use crate::ops::exchanges::ExchangeReader;
use crate::policy::context::block::{BlockWriter, Line};
use crate::policy::exchange::conclusion::{Candidates, Reader};
use crate::policy::exchange::{Conclusion, Exchange, work};

/// How many of a session's exchanges are tried for a conclusion, and give their files.
const MAX_EXCHANGES: usize = 4;
/// How many of their conclusions are compared.
const MAX_COMPARED: usize = 2;
/// How many of its last rows are searched for more files.
const MAX_SCANNED_ROWS: usize = 200;
/// How much more an exchange's conclusion must tell, for each exchange that matches better.
const RANK_PENALTY: f32 = 1.0;
/// How much of a prompt is taken as what it is about.
const FOCUS_BYTES: usize = 1200;
/// How many of the newest rules and decisions are kept from being echoed.
const MAX_RULES: usize = 200;

// How much a line shows.
const TOPIC_BYTES: usize = 90;
const CONCLUSION_BYTES: usize = 380;
const CHOICE_BYTES: usize = 300;
const LINE_BYTES: usize = 500;

/// What a session has to tell.
pub struct Findings {
    pub line: Line,
    /// What the user chose or refused there, if the prompt is about that.
    pub choice: Option<Line>,
    /// The files that it changed, in groups. Those of the best exchange are first.
    pub files: Vec<Vec<String>>,
}

impl From<Line> for Findings {
    fn from(line: Line) -> Self {
        Self {
            line,
            choice: None,
            files: Vec::new(),
        }
    }
}

pub struct Teller<'a> {
    builder: &'a ContextBuilder<'a>,
    catalog: &'a Catalog,
    writer: &'a BlockWriter<'a>,
    /// Most prompts are told nothing, and do not need it.
    reader: OnceCell<Reader>,
}

impl<'a> Teller<'a> {
    pub fn new(
        builder: &'a ContextBuilder<'a>,
        catalog: &'a Catalog,
        writer: &'a BlockWriter<'a>,
    ) -> Self {
        Self {
            builder,
            catalog,
            writer,
            reader: OnceCell::new(),
        }
    }

    /// The agent, who has the prompt and knows the rules.
    pub fn reader(&self) -> &Reader {
        self.reader.get_or_init(|| {
            let rules = self
                .catalog
                .newest(
                    &self.builder.view.projects,
                    &[Kind::Rule, Kind::Decision],
                    ..,
                )
                .take(MAX_RULES);
            Reader {
                focus: text::terms(text::head(&self.builder.request.text, FOCUS_BYTES)),
                known: rules.map(|rule| text::terms(&rule.record.text)).collect(),
            }
        })
    }

    /// `rows` are the session's best. `None` if they conclude nothing.
    pub fn findings(&self, rows: &[Arc<Row>]) -> Option<Findings> {
        let mut rows: Vec<_> = rows.iter().filter(|row| self.is_visible(row)).collect();
        rows.retain(|row| row.role().is_some() || self.is_telling_history(row));
        let best = rows.first()?;
        if !best.is_captured() && best.role().is_none() {
            let text = best.record.display_content();
            return Some(self.writer.line(&best.record, &text, LINE_BYTES).into());
        }
        self.of_exchanges(self.exchanges_of(&rows))
            .or_else(|| rows.iter().find_map(|row| self.of_summary(row)))
    }

    fn is_visible(&self, row: &Row) -> bool {
        self.builder.may_show(row) && !self.builder.is_from_this_session(row)
    }

    /// Whether it is history that a model or a person wrote, and is new to the agent.
    fn is_telling_history(&self, row: &Row) -> bool {
        row.record.kind.is_history() && !row.is_assembled_summary() && self.builder.is_news(row)
    }

    /// The exchanges of these rows, in their order, without chores.
    fn exchanges_of(&self, rows: &[&Arc<Row>]) -> Vec<Exchange> {
        let reader = ExchangeReader::new(self.catalog, |row| self.is_visible(row));
        let mut exchanges: Vec<Exchange> = Vec::new();
        for row in rows {
            let is_new = !exchanges
                .iter()
                .any(|exchange| exchange.contains(row.record.id));
            if is_new && exchanges.len() < MAX_EXCHANGES {
                exchanges.extend(reader.exchange_of(row));
            }
        }
        exchanges.retain(|exchange| !exchange.is_chore());
        exchanges
    }

    fn of_exchanges(&self, mut exchanges: Vec<Exchange>) -> Option<Findings> {
        let merit = |(position, conclusion): &(usize, Conclusion)| {
            conclusion.score - RANK_PENALTY * *position as f32
        };
        let (position, conclusion) = exchanges
            .iter()
            .enumerate()
            .filter_map(|(position, exchange)| Some((position, self.conclusion(exchange)?)))
            .take(MAX_COMPARED)
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        exchanges[..=position].rotate_right(1);
        let choice = exchanges[0]
            .choice(self.reader(), CHOICE_BYTES)
            .filter(|choice| choice.row.record.id != conclusion.row.record.id)
            .map(|choice| {
                self.writer
                    .line(&choice.row.record, &choice.text, LINE_BYTES)
            });
        let files_of = |exchange: &Exchange| {
            exchange
                .changed_files()
                .into_iter()
                .map(String::from)
                .collect()
        };
        let mut files: Vec<Vec<String>> = exchanges.iter().map(files_of).collect();
        files.extend(self.other_changes(&exchanges));
        Some(Findings {
            line: self.line(&exchanges[0], &conclusion),
            choice,
            files,
        })
    }

    /// The files of the session's last few episodes that changed any, outside these exchanges.
    fn other_changes(&self, exchanges: &[Exchange]) -> Vec<Vec<String>> {
        let session = self.catalog.session_of(exchanges[0].first_row());
        let is_elsewhere = |row: &Row| !exchanges.iter().any(|other| other.contains(row.record.id));
        session
            .into_iter()
            .flat_map(|rows| rows.values().rev().take(MAX_SCANNED_ROWS))
            .filter(|row| {
                row.role() == Some(Role::Work) && self.is_visible(row) && is_elsewhere(row)
            })
            .map(|row| {
                work::changed_files(&row.record)
                    .map(String::from)
                    .collect_vec()
            })
            .filter(|files| !files.is_empty())
            .take(MAX_EXCHANGES)
            .collect()
    }

    /// What `exchange` concluded, other than what the brief said of it.
    fn conclusion(&self, exchange: &Exchange) -> Option<Conclusion> {
        let was_told = |row: &Arc<Row>| self.builder.delivered.contains(&row.record.id);
        if exchange.with_role(Role::Answer).any(was_told)
            && let Some(in_brief) = exchange.conclusion(&Reader::default(), STATE_BYTES)
        {
            let mut reader = self.reader().clone();
            reader.known.push(text::terms(&in_brief.text));
            return exchange.conclusion(&reader, CONCLUSION_BYTES);
        }
        exchange.conclusion(self.reader(), CONCLUSION_BYTES)
    }

    fn line(&self, exchange: &Exchange, conclusion: &Conclusion) -> Line {
        let mut line = String::new();
        let is_from_prompt = conclusion.row.role() == Some(Role::Prompt);
        if exchange.has_subject() && (!is_from_prompt || conclusion.is_planned()) {
            line += &format!("On “{}”: ", exchange.topic(TOPIC_BYTES));
        }
        if conclusion.is_planned() {
            line += "The plan was: ";
        }
        line += &conclusion.text;
        self.writer.line(&conclusion.row.record, &line, LINE_BYTES)
    }

    /// The findings of a summary, such as the host writes at a compaction.
    fn of_summary(&self, row: &Row) -> Option<Findings> {
        if row.record.kind != Kind::Summary {
            return None;
        }
        let candidates = Candidates::new(&row.record.text, &[], self.reader());
        candidates.best_score()?;
        let passage = candidates.passage(CONCLUSION_BYTES);
        Some(self.writer.line(&row.record, &passage, LINE_BYTES).into())
    }
}
