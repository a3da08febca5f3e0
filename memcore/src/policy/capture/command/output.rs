//! Finding in a command's output the line that says why it failed.

use itertools::Itertools;

use super::shell::purpose;
use crate::base::text;

/// How much of each end of long output is kept.
const EDGE_BYTES: usize = 8 << 10;

/// Signs of failure, in groups, the most specific group first. `^` anchors a sign to the start of
/// a line.
const FAILURE_SIGNS: [&[&str]; 3] = [
    &[
        "^panic: ",
        "panicked at",
        "^error[",
        "Error: ",
        "Exception: ",
        "^E   ",
        "^fatal: ",
        ": error",
        "^error: ",
        "^--- FAIL",
        "^FAILED ",
    ],
    &[
        "command not found",
        "No such file or directory",
        "Permission denied",
        ": undefined",
        "ERR!",
        "ERR_",
        "^npm error",
        "^ERROR",
        "^error ",
    ],
    &[
        "^FAIL",
        "^Traceback",
        "^make: ***",
        "test result: FAILED",
        "^✗",
        "^✖",
    ],
];

/// The start and the end of long output, in whole lines. That is where a cause of failure is.
pub fn head_and_tail(output: &str) -> String {
    if output.len() <= 2 * EDGE_BYTES {
        return output.into();
    }
    let (head, _) = text::head(output, EDGE_BYTES)
        .rsplit_once('\n')
        .unwrap_or_default();
    let (_, tail) = text::tail(output, EDGE_BYTES)
        .split_once('\n')
        .unwrap_or_default();
    format!("{head}\n{tail}")
}

/// `output` without its terminal escape sequences, each of which ends at its first letter.
pub fn without_colours(output: &str) -> String {
    let mut pieces = output.split("\u{1b}[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_, rest)) = piece.split_once(|c: char| c.is_ascii_alphabetic()) {
            plain += rest;
        }
    }
    plain
}

/// The line of `output` that has the most specific sign of failure.
pub fn find_cause(output: &str) -> Option<&str> {
    FAILURE_SIGNS.iter().find_map(|signs| {
        let mut lines = output.lines().map(str::trim);
        lines.find(|line| signs.iter().any(|sign| has_sign(line, sign)))
    })
}

fn has_sign(line: &str, sign: &str) -> bool {
    match sign.strip_prefix('^') {
        Some(start) => line.starts_with(start),
        None => line.contains(sign),
    }
}

/// The line of `output` to keep as the error of `command`, whose first program is `program`. `None`
/// if the command does not count as failed. `failed` is what the host reported.
pub fn error_line<'a>(
    command: &str,
    program: &str,
    output: &'a str,
    failed: Option<bool>,
) -> Option<&'a str> {
    let is_read_only = purpose(command).is_none();
    let has_failed = failed == Some(true);
    // Some hosts give no exit code, and a pipe hides it.
    let may_have_failed = has_failed || failed.is_none() || command.contains(['|', ';']);
    // Tests that pass may print errors too.
    if !may_have_failed || (!has_failed && reports_no_failure(output)) {
        return None;
    }
    let cause = find_cause(output);
    if is_read_only {
        // It may be showing a file with errors in it, so only its own complaint counts.
        return cause.filter(|line| {
            line.starts_with(&format!("{program}: ")) || line.starts_with("fatal: ")
        });
    }
    if cause.is_none() && has_failed {
        return Some(likeliest_error(output));
    }
    cause
}

/// Whether a test runner counts its failures in `output`, and every count is zero.
fn reports_no_failure(output: &str) -> bool {
    let mut counts = output
        .split_whitespace()
        .tuple_windows()
        .filter(|(_, noun)| noun.starts_with("fail"))
        .filter_map(|(count, _)| count.parse::<u32>().ok())
        .peekable();
    // Cargo counts the tests of one crate before the next one fails to build.
    counts.peek().is_some() && counts.all(|count| count == 0) && !output.contains("error[")
}

/// The line that is likeliest to be the error, in output that has no known sign of one.
fn likeliest_error(output: &str) -> &str {
    let mut lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("Exit code"));
    // A linter ends with a count, and starts with a finding.
    let has_error_count = lines
        .clone()
        .any(|line| line.starts_with("Found ") && line.contains(" error"));
    let line = if has_error_count {
        lines.next()
    } else {
        lines.next_back()
    };
    line.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_specific_sign_wins_over_an_earlier_general_one() {
        let output = "FAIL cart\nValueError: no price\nmake: *** Error 1";
        assert_eq!(find_cause(output), Some("ValueError: no price"));
    }

    #[test]
    fn an_error_that_passing_tests_print_is_no_failure() {
        let error = |output| error_line("bun test | tail", "bun", output, Some(false));
        assert_eq!(error("Error: no route\n 12 pass\n 0 fail"), None);
        assert_eq!(
            error("Error: no route\n 11 pass\n 1 fail"),
            Some("Error: no route")
        );
    }

    #[test]
    fn long_output_keeps_whole_lines_at_both_ends() {
        let output = format!("first\n{}\nlast", "x".repeat(3 * EDGE_BYTES));
        assert_eq!(head_and_tail(&output), "first\nlast");
    }
}
