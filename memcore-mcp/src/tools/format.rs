//! Records as the text that a tool returns.

use memcore::internal::{text, time};
use memcore::{Hit, Record};

const MAX_EXCERPT_BYTES: usize = 300;
const MAX_HEADLINE_BYTES: usize = 240;
const MAX_FACT_BYTES: usize = 1000;

pub fn hit_line(hit: &Hit) -> String {
    let label = hit.record.label(time::now());
    format!("{label}: {}", hit.excerpt(MAX_EXCERPT_BYTES))
}

pub fn hit_line_with_project(hit: &Hit) -> String {
    let Some(project) = &hit.record.project else {
        return hit_line(hit);
    };
    let label = hit.record.label(time::now());
    format!("{label} · in {project}: {}", hit.excerpt(MAX_EXCERPT_BYTES))
}

pub fn record_line(record: &Record) -> String {
    let label = record.label(time::now());
    format!("{label}: {}", record.headline(MAX_HEADLINE_BYTES))
}

/// One line for each record.
pub fn record_lines(records: &[Record]) -> String {
    let lines: Vec<_> = records.iter().map(record_line).collect();
    lines.join("\n")
}

/// A record's label, up to `max_bytes` of its content, and its facts. All but the label is
/// indented, so that no line of the content can pass for the label of another record.
pub fn whole_record(record: &Record, max_bytes: usize) -> String {
    let content = record.content();
    let mut lines = vec![record.label(time::now())];
    lines.extend(text::head(&content, max_bytes).lines().map(String::from));
    if content.len() > max_bytes {
        let omitted = content.len() - max_bytes;
        lines.push(format!("[{omitted} more bytes; search finds any part]"));
    }
    for (name, value) in record.facts() {
        lines.push(format!(
            "{name}: {}",
            text::one_line(&value, MAX_FACT_BYTES)
        ));
    }
    lines.join("\n  ")
}

/// The first and the last of these lines that fit in `max_bytes`, with a count of those between.
pub fn start_and_end(lines: &str, max_bytes: usize) -> String {
    if lines.len() <= max_bytes {
        return lines.into();
    }
    let (start, _) = text::head(lines, max_bytes / 2)
        .rsplit_once('\n')
        .unwrap_or_default();
    let (_, end) = text::tail(lines, max_bytes / 2)
        .split_once('\n')
        .unwrap_or_default();
    let omitted = lines.lines().count() - start.lines().count() - end.lines().count();
    format!("{start}\n[{omitted} more lines; search within the session finds any]\n{end}")
}
