//! Finding the days that a query names, in English and Chinese.

mod forms;
mod numbers;
mod resolve;

use std::ops::Range;

use jiff::civil::Date;

use self::forms::{Anchor, FORMS};
use self::resolve::Context;

/// Further matches of one form are ignored.
const MAX_MATCHES_PER_FORM: usize = 8;

/// The first day, and the day after the last.
pub type Days = Range<Date>;

/// The dates in a query.
pub struct Dates {
    pub periods: Vec<Days>,
    /// The query with a space for each byte of its relative times, which are not words to look for.
    pub remainder: String,
}

/// Finds the dates in a query, which must be in lower case.
pub fn find(query: &str, today: Date) -> Dates {
    let mut context = Context {
        today,
        last_named_year: None,
    };
    let mut periods = Vec::new();
    let mut remainder = query.to_owned();
    let mut used_spans: Vec<Range<usize>> = Vec::new();
    for form in FORMS.iter().filter(|form| form.pattern.is_match(query)) {
        for captures in form.pattern.captures_iter(query).take(MAX_MATCHES_PER_FORM) {
            let span = captures.get_match().range();
            let is_used = used_spans
                .iter()
                .any(|used| span.start < used.end && used.start < span.end);
            if is_used {
                continue;
            }
            let Some(days) = (form.resolve)(&captures, &mut context) else {
                continue;
            };
            if form.anchor == Anchor::Today {
                remainder.replace_range(span.clone(), &" ".repeat(span.len()));
            }
            periods.push(days);
            used_spans.push(span);
        }
    }
    Dates { periods, remainder }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Thursday.
    const TODAY: Date = jiff::civil::date(2026, 10, 15);

    fn assert_period(queries: &[&str], first: &str, end: &str) {
        for query in queries {
            let expected = first.parse().unwrap()..end.parse().unwrap();
            assert_eq!(find(query, TODAY).periods, [expected], "{query}");
        }
    }

    #[test]
    fn times_are_read_in_both_languages() {
        assert_period(
            &["what broke yesterday", "昨天改了什么"],
            "2026-10-14",
            "2026-10-15",
        );
        assert_period(&["last week", "上周的发布"], "2026-10-05", "2026-10-12");
        assert_period(
            &["in march", "3月份", "3月", "今年三月份"],
            "2026-03-01",
            "2026-04-01",
        );
        assert_period(&["in december", "去年12月"], "2025-12-01", "2026-01-01");
        assert_period(
            &["three months ago", "三个月前"],
            "2026-07-02",
            "2026-08-02",
        );
        assert_period(
            &[
                "on 2026-10-08",
                "8 october 2026",
                "oct 8th",
                "10月8日",
                "上周四",
                "last thursday",
                "7 days ago",
            ],
            "2026-10-08",
            "2026-10-09",
        );
        assert_period(
            &["in the past two weeks", "最近两周"],
            "2026-10-01",
            "2026-10-16",
        );
        assert_period(&["late september", "9月下旬"], "2026-09-21", "2026-10-01");
    }

    #[test]
    fn words_that_only_look_like_times_are_left() {
        for query in [
            "it may fail",
            "dec the counter",
            "port 2026",
            "v1.2.3",
            "2026-13-45",
        ] {
            let dates = find(query, TODAY);
            assert_eq!(dates.periods, [], "{query}");
            assert_eq!(dates.remainder, query);
        }
    }
}
