//! Cutting an erased text from the history that it came from or was copied into.

use std::sync::Arc;

use itertools::Itertools;

use super::{FORGOTTEN, Graph, Plan, is_only_a_copy};
use crate::base::text;
use crate::model::{DISTILLED, Kind, Record, Row, Source, Vectors};
use crate::policy::capture::answer::prose;
use crate::policy::overlap::terms_in;

/// A text of fewer bytes could be in a record by chance, so it is cut only where it came from.
pub const MIN_DISTINCTIVE_BYTES: usize = 12;

const COLONS: [char; 2] = [':', '：'];

/// Cuts from `episode` and its summaries the title that it has from an erased `answer`.
pub(super) fn cut_title(graph: &Graph, episode: &Arc<Row>, answer: &Row, plan: &mut Plan) {
    let is_titled = episode.trace.as_ref().is_some_and(|trace| trace.titled);
    let title = episode.record.title.as_deref().unwrap_or_default();
    let answer_text = prose(&answer.record.text).join("\n");
    if !is_titled || !text::has_phrase(&answer_text, title.trim_end_matches('…')) {
        return;
    }
    cut(episode, &[title], plan);
    for derived in graph.derived_from(episode) {
        if derived.record.kind == Kind::Summary {
            cut(derived, &[title], plan);
        }
    }
}

/// Cuts each erased rule, decision, note and todo from its sources and their copies.
pub(super) fn cut_statements(graph: &Graph, plan: &mut Plan) {
    let went_with_its_prompt = |record: &Record| {
        let is_erased = |id| plan.erase.contains_key(id);
        is_only_a_copy(record) && record.derived_from.iter().all(is_erased)
    };
    let statements: Vec<_> = plan
        .erase
        .values()
        .filter(|row| !row.record.kind.is_history() && !row.record.derived_from.is_empty())
        // The prompts behind a habit asked for their own work, and keep their words.
        .filter(|row| row.record.times_asked == 0 || row.record.repeats > 0)
        .filter(|row| !went_with_its_prompt(&row.record))
        .cloned()
        .collect();
    if statements.is_empty() {
        return;
    }
    let captured = graph.rows.iter().filter(|row| row.trace.is_some());
    let by_session = captured.into_group_map_by(|row| (row.project, row.record.session.as_deref()));
    for statement in &statements {
        for source in graph.with_ids(&statement.record.derived_from) {
            let session = (source.project, source.record.session.as_deref());
            let session_rows = by_session
                .get(&session)
                .map(Vec::as_slice)
                .unwrap_or_default();
            cut_statement(graph, &statement.record, source, session_rows, plan);
        }
    }
}

/// Cuts `statement` from one of its sources, from what was derived from that source, and from the
/// captured rows of the source's session that may repeat it.
fn cut_statement(
    graph: &Graph,
    statement: &Record,
    source: &Arc<Row>,
    session_rows: &[&Arc<Row>],
    plan: &mut Plan,
) {
    // What a model inferred from the user's message is no reason to change that message.
    let is_inferred = source.record.source == Source::User && statement.source != Source::User;
    if !source.record.kind.is_history() || is_inferred {
        return;
    }
    let mut phrases = phrases_in(&source.record, statement);
    phrases.retain(|phrase| !is_still_stated(graph, source, phrase, plan));
    if phrases.is_empty() {
        return;
    }
    cut(source, &phrases, plan);
    for derived in graph.derived_from(source) {
        if derived.record.kind.is_history() {
            cut(derived, &phrases, plan);
        }
        let may_quote_it = derived.record.is_habit() || is_only_a_copy(&derived.record);
        if may_quote_it || may_paraphrase(&derived.record, statement) {
            plan.erase.insert(derived.record.id, derived.clone());
        }
    }
    phrases.retain(|phrase| phrase.len() >= MIN_DISTINCTIVE_BYTES);
    for row in session_rows {
        if may_repeat(row, source) {
            cut(row, &phrases, plan);
        }
    }
}

/// The phrases in which `source` says `statement`: whole wordings first, and then their parts.
fn phrases_in<'a>(source: &'a Record, statement: &'a Record) -> Vec<&'a str> {
    let wordings: Vec<_> = statement
        .wordings()
        .map(|wording| without_lead_in(wording, source))
        .collect();
    // A statement is put together from parts when it has a list or an exception.
    let parts = wordings
        .iter()
        .flat_map(|wording| text::sentences(wording))
        .flat_map(|sentence| sentence.split([':', '：', ';']))
        .map(str::trim)
        .filter(|part| part.len() >= MIN_DISTINCTIVE_BYTES);
    let is_in_source = |phrase: &&str| {
        source
            .wordings()
            .any(|wording| text::has_phrase(wording, phrase))
    };
    let phrases: Vec<_> = wordings
        .iter()
        .copied()
        .chain(parts)
        .unique()
        .filter(is_in_source)
        .collect();
    if !phrases.is_empty() {
        return phrases;
    }
    // The source words it differently, so take its sentences that have over half of the terms.
    let terms = text::terms(&statement.text);
    text::sentences(&source.text)
        .filter(|sentence| terms_in(sentence, &terms) * 2 > terms.len())
        .collect()
}

/// `wording` without the lead-in of a list in `source` that it starts with. The lead-in has to stay
/// in the source, since the other items would mean something else without it.
fn without_lead_in<'a>(wording: &'a str, source: &Record) -> &'a str {
    let Some((_, item)) = wording.split_once(COLONS) else {
        return wording;
    };
    for line in source.text.lines() {
        let last_sentence = text::sentences(line.trim_end()).last().unwrap_or_default();
        let lead_in = last_sentence.trim_start_matches(['-', '*', ' ']);
        if lead_in.ends_with(COLONS) && wording.starts_with(lead_in) {
            return item;
        }
    }
    wording
}

/// Whether a statement of the user's that stays has this phrase from `source` too.
fn is_still_stated(graph: &Graph, source: &Row, phrase: &str, plan: &Plan) -> bool {
    graph
        .derived_from(source)
        .map(|row| &row.record)
        .filter(|record| !plan.erase.contains_key(&record.id))
        .filter(|record| !record.kind.is_history() && record.source == Source::User)
        .filter(|record| !record.is_habit() && !is_only_a_copy(record))
        .any(|record| text::has_phrase(&record.text, phrase))
}

/// Whether the distiller wrote `record`, and may have put `statement` in it in words of its own.
fn may_paraphrase(record: &Record, statement: &Record) -> bool {
    let is_distilled = record.source != Source::User && record.metadata.contains_key(DISTILLED);
    is_distilled
        && !record.stands_alone()
        && terms_in(&record.content(), &text::terms(&statement.text)) > 0
}

/// Whether `row`, of the same session as `source`, can repeat it: it is of the same turn, or a
/// later summary.
fn may_repeat(row: &Row, source: &Row) -> bool {
    let is_same_turn = match (&row.trace, &source.trace) {
        (Some(trace), Some(source_trace)) => trace.turn == source_trace.turn,
        _ => false,
    };
    let is_later_summary =
        row.record.kind == Kind::Summary && row.record.created_at >= source.record.created_at;
    is_same_turn || is_later_summary
}

/// Plans to cut `phrases` from `row`, or to erase it if it says nothing else.
fn cut(row: &Arc<Row>, phrases: &[&str], plan: &mut Plan) {
    let id = row.record.id;
    let before = plan.reword.get(&id).unwrap_or(row);
    let mut after = before.clone();
    replace_phrases(&mut after.record, phrases);
    if after == *before && !tool_calls_have_any(before, phrases) {
        return;
    }
    let remaining = after.record.text.replace(FORGOTTEN, "");
    if !remaining.contains(char::is_alphanumeric) && !row.record.stands_alone() {
        plan.erase.insert(id, row.clone());
        return;
    }
    after.vectors = Vectors::default();
    if let Some(trace) = &mut after.trace {
        trace.seal();
    }
    plan.reword.insert(id, after);
}

/// Puts [`FORGOTTEN`] in place of `phrases` in the record's text, title and earlier wordings.
fn replace_phrases(record: &mut Record, phrases: &[&str]) {
    let earlier = record.history.iter_mut().map(|revision| &mut revision.text);
    for text in earlier.chain(&mut record.title).chain([&mut record.text]) {
        for phrase in phrases {
            *text = text::replace_spans(text, text::find_phrase(text, phrase), FORGOTTEN);
        }
    }
}

fn tool_calls_have_any(row: &Row, phrases: &[&str]) -> bool {
    let Some(trace) = &row.trace else {
        return false;
    };
    trace
        .texts()
        .any(|text| phrases.iter().any(|phrase| text::has_phrase(text, phrase)))
}
