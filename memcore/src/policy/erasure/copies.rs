//! Cutting an erased text from the history that it came from or was copied into.

use std::sync::Arc;

use itertools::Itertools;

use super::{FORGOTTEN, Graph, Plan};
use crate::base::text;
use crate::model::{Kind, Record, Row, Source};

/// A text of fewer bytes could be in a record by chance, so it is cut only where it came from.
pub const DISTINCTIVE: usize = 12;

/// Takes from `episode` the title that it has from an erased `answer`.
pub fn cut_title(graph: &Graph, episode: &Arc<Row>, answer: &Row, plan: &mut Plan) {
    let is_titled = episode.trace.as_ref().is_some_and(|trace| trace.titled);
    let title = episode.record.title.as_deref().unwrap_or_default();
    let prose = crate::policy::capture::answer::prose(&answer.record.text).join("\n");
    if is_titled && text::has_phrase(&prose, title.trim_end_matches('…')) {
        cut(episode, &[title], plan);
        for summary in graph
            .derived_from(episode)
            .filter(|row| row.record.kind == Kind::Summary)
        {
            cut(summary, &[title], plan);
        }
    }
}

/// Cuts each erased rule, decision, note and todo from its sources and their copies.
pub fn cut_statements(graph: &Graph, plan: &mut Plan) {
    let has_sources =
        |row: &&Arc<Row>| !row.record.kind.is_history() && !row.record.derived_from.is_empty();
    let statements: Vec<_> = plan.erase.values().filter(has_sources).cloned().collect();
    if statements.is_empty() {
        return;
    }
    let captured = graph.rows.iter().filter(|row| row.trace.is_some());
    let by_session = captured.into_group_map_by(|row| (row.project, row.record.session.as_deref()));
    for statement in &statements {
        let statement = &statement.record;
        for source in graph.with_ids(&statement.derived_from) {
            // What a model drew from the user's message is no reason to change that message.
            let is_models_reading =
                source.record.source == Source::User && statement.source != Source::User;
            if !source.record.kind.is_history() || is_models_reading {
                continue;
            }
            let mut phrases = phrases_in(&source.record, statement);
            phrases.retain(|phrase| !is_still_stated(graph, source, phrase, plan));
            if phrases.is_empty() {
                continue;
            }
            cut(source, &phrases, plan);
            for derived in graph.derived_from(source) {
                if derived.record.kind.is_history() {
                    cut(derived, &phrases, plan);
                }
                if may_paraphrase(&derived.record, statement) {
                    plan.erase.insert(derived.record.id, derived.clone());
                }
            }
            phrases.retain(|phrase| phrase.len() >= DISTINCTIVE);
            let session = by_session.get(&(source.project, source.record.session.as_deref()));
            for echo in session
                .into_iter()
                .flatten()
                .filter(|row| may_echo(row, source))
            {
                cut(echo, &phrases, plan);
            }
        }
    }
}

/// The words by which `source` says `statement`, the longest first.
fn phrases_in<'a>(source: &'a Record, statement: &'a Record) -> Vec<&'a str> {
    // The lead-in of a list stays, since the other items would mean something else without it.
    let without_lead_in = |wording: &'a str| {
        let line = source.text.lines().map(str::trim_end).find(|line| {
            let lead_in = text::sentences(line)
                .last()
                .unwrap_or_default()
                .trim_start_matches(['-', '*', ' ']);
            lead_in.ends_with([':', '：']) && wording.starts_with(lead_in)
        });
        line.and(wording.split_once([':', '：']))
            .map_or(wording, |(_, item)| item)
    };
    let wordings: Vec<_> = statement.wordings().map(without_lead_in).collect();
    // A statement is put together from parts when it has a list or an exception.
    let parts = wordings.iter().flat_map(|wording| text::sentences(wording));
    let parts = parts.flat_map(|sentence| sentence.split([':', '：', ';']));
    let parts = parts
        .map(str::trim)
        .filter(|part| part.len() >= DISTINCTIVE);
    let is_there = |phrase: &&str| {
        source
            .wordings()
            .any(|wording| text::has_phrase(wording, phrase))
    };
    let phrases: Vec<_> = wordings
        .iter()
        .copied()
        .chain(parts)
        .unique()
        .filter(is_there)
        .collect();
    if !phrases.is_empty() {
        return phrases;
    }
    let terms = text::terms(&statement.text);
    let says_it = |sentence: &&str| shared_terms(sentence, &terms) * 2 > terms.len();
    text::sentences(&source.text).filter(says_it).collect()
}

fn shared_terms(text: &str, terms: &[text::Term]) -> usize {
    text::terms(text)
        .iter()
        .filter(|term| terms.contains(term))
        .count()
}

/// Whether a statement of the user's that stays has this phrase from `source` too.
fn is_still_stated(graph: &Graph, source: &Row, phrase: &str, plan: &Plan) -> bool {
    graph
        .derived_from(source)
        .map(|row| &row.record)
        .any(|record| {
            let stays = !plan.erase.contains_key(&record.id);
            stays
                && !record.kind.is_history()
                && record.source == Source::User
                && text::has_phrase(&record.text, phrase)
        })
}

/// Whether the distiller wrote `record`, and may have put `statement` in it in words of its own.
fn may_paraphrase(record: &Record, statement: &Record) -> bool {
    let is_distilled =
        record.source != Source::User && record.metadata.contains_key(crate::model::DISTILLED);
    is_distilled
        && !record.stands_alone()
        && shared_terms(&record.content(), &text::terms(&statement.text)) > 0
}

/// Whether `row`, of the same session as `source`, can repeat it: it is of the same turn, or a
/// later summary.
fn may_echo(row: &Row, source: &Row) -> bool {
    let same_turn = row
        .trace
        .as_ref()
        .zip(source.trace.as_ref())
        .is_some_and(|(a, b)| a.turn == b.turn);
    let sums_it_up =
        row.record.kind == Kind::Summary && row.record.created_at >= source.record.created_at;
    same_turn || sums_it_up
}

/// Plans to cut `phrases` from `row`, or to erase it if it says nothing else.
fn cut(row: &Arc<Row>, phrases: &[&str], plan: &mut Plan) {
    let id = row.record.id;
    let before = plan.reword.get(&id).unwrap_or(row);
    let mut after = before.clone();
    let record = &mut after.record;
    let earlier = record.history.iter_mut().map(|revision| &mut revision.text);
    for text in earlier.chain(&mut record.title).chain([&mut record.text]) {
        for phrase in phrases {
            *text = text::replaced(text, text::find_phrase(text, phrase), FORGOTTEN);
        }
    }
    let has_a_phrase = |text: &str| phrases.iter().any(|phrase| text::has_phrase(text, phrase));
    let in_tool_calls = before
        .trace
        .as_ref()
        .is_some_and(|trace| trace.texts().any(has_a_phrase));
    if after == *before && !in_tool_calls {
        return;
    }
    let says_more = after
        .record
        .text
        .replace(FORGOTTEN, "")
        .contains(char::is_alphanumeric);
    if !says_more && !row.record.stands_alone() {
        plan.erase.insert(id, row.clone());
        return;
    }
    after.vectors = Default::default();
    if let Some(trace) = &mut after.trace {
        trace.seal();
    }
    plan.reword.insert(id, after);
}
