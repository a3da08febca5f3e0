//! Secrets in tables: Markdown, CSV, a database's output, and the columns of an `INSERT`.

use super::Findings;
use super::judge::{self, Look};
use super::labels::{self, Category, Label};
use super::scan::{self, QUOTES};
use super::value::Value;
use crate::base::text::head;

const KIND: &str = "secret in a table";

/// Two spaces part the columns that a program has aligned.
const SEPARATORS: [&str; 6] = ["|", "│", "\t", ",", ";", "  "];

/// Finds the cell beside `label`, and the cells under it.
pub fn find<'a>(label: Label<'a>, findings: &mut Findings<'a>) {
    let least = match label.category {
        Category::Account => return,
        Category::Key => Look::Generated,
        Category::Token | Category::Secret => Look::Strong,
        Category::Pin | Category::Password => Look::Weak,
    };
    let left = scan::last_line(label.name.before);
    let right = scan::first_line(label.name.after);
    let mut cells = inserted_cells(left, label.name.after);
    for separator in SEPARATORS {
        if is_heading(left, right, separator) {
            cells.extend(cell_beside(right, separator));
            cells.extend(cells_under(label, left, right, separator));
        }
    }
    for cell in cells {
        let cell = cell.trim().trim_matches(QUOTES);
        if cell.len() >= 4 && !cell.contains(' ') && judge::look(Value::bare(cell)) >= least {
            findings.add(KIND, cell);
        }
    }
}

/// Whether the label ends a short cell, given what is to its left and right.
fn is_heading(left: &str, right: &str, separator: &str) -> bool {
    let right = right.trim_start_matches(['*', '`', '"']);
    let is_last = right.trim().is_empty() && left.contains(separator);
    let ends_cell =
        is_last || right.starts_with(separator) || right.trim_start().starts_with(separator);
    ends_cell
        && left
            .rsplit(separator)
            .next()
            .is_some_and(|start| start.trim().len() <= 24)
}

fn cell_beside<'a>(right: &'a str, separator: &'static str) -> Option<&'a str> {
    let is_drawn =
        matches!(separator, "│" | "\t") || separator == "|" && right.matches('|').count() >= 2;
    right.split(separator).nth(1).filter(|_| is_drawn)
}

/// The label's column, for as long as the rows are as wide as the heading.
fn cells_under<'a>(
    label: Label<'a>,
    left: &str,
    right: &str,
    separator: &'static str,
) -> Vec<&'a str> {
    let heading = format!("{left}{}{right}", label.name.text);
    let width = cells(&heading, separator).count();
    let column = cells(&heading[..left.len() + label.name.text.len()], separator).count() - 1;
    if !(2..=16).contains(&width) || !is_row_of_titles(&heading, separator) {
        return Vec::new();
    }
    let rows = std::iter::successors(scan::next_lines(label.name.after), |rest| {
        scan::next_lines(rest)
    });
    rows.map(scan::first_line)
        .enumerate()
        .filter(|(number, row)| *number > 0 || !is_rule(row))
        .map(|(_, row)| row)
        .take_while(|row| cells(row, separator).count() == width)
        .filter_map(|row| cells(row, separator).nth(column))
        // Another heading reads on from there, so that no row is read twice.
        .take_while(|cell| !has_label(cell))
        .collect()
}

/// Tells a heading from a line of code that has commas in it.
fn is_row_of_titles(row: &str, separator: &'static str) -> bool {
    let is_title = |cell: &str| {
        let title = cell.trim_matches('"');
        title.starts_with(char::is_alphabetic)
            && title
                .chars()
                .all(|c| c.is_alphanumeric() || "_- ".contains(c))
    };
    let is_padded_title = |cell: &str| cell.trim().len() <= 32 && !cell.contains(['\'', '=', '{']);
    match separator {
        "," | ";" => cells(row, separator).all(is_title),
        _ => cells(row, separator).all(is_padded_title),
    }
}

fn has_label(cell: &str) -> bool {
    scan::names(cell)
        .last()
        .and_then(labels::recognize)
        .is_some_and(|label| label.category > Category::Account)
        && judge::look(Value::literal(cell.trim())) < Look::Weak
}

fn cells<'a>(row: &'a str, separator: &'static str) -> impl Iterator<Item = &'a str> {
    row.split(separator)
        .filter(move |cell| separator != "  " || !cell.trim().is_empty())
}

fn is_rule(row: &str) -> bool {
    !row.is_empty() && !row.contains(char::is_alphanumeric)
}

/// The label's column in `INSERT INTO users (name, password) VALUES ('ann', '…'), ('bob', '…')`.
fn inserted_cells<'a>(left: &str, after: &'a str) -> Vec<&'a str> {
    let Some((_, earlier_columns)) = left.rsplit_once('(') else {
        return Vec::new();
    };
    let Some((_, rest)) = head(after, 512).split_once(')') else {
        return Vec::new();
    };
    let Some(rows) = scan::strip_prefix_any_case(rest.trim_start(), "values") else {
        return Vec::new();
    };
    let column = earlier_columns.matches(',').count();
    let cell_of = |row: &'a str| {
        row.split_once('(')?
            .1
            .split(',')
            .nth(column)
            .and_then(|cell| Value::quoted(cell.trim()))
    };
    rows.split("),")
        .filter_map(cell_of)
        .map(|value| value.text)
        .collect()
}
