//! Reading the values of arguments: texts, ids, times and metadata fields.

use std::io::{Read, stdin};

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use memcore::internal::{limits, time};
use memcore::{Error, Id, Result};
use serde_json::Value;

/// A little more than a text may have, so that a longer one is refused and not cut short.
const MAX_STDIN_BYTES: u64 = limits::MAX_TEXT_BYTES as u64 + 8;

/// The words of a command line as one text. A lone `-` stands for standard input.
pub fn read_text(words: &[String]) -> Result<String> {
    if words != ["-"] {
        return Ok(words.join(" "));
    }
    let text = std::io::read_to_string(stdin().take(MAX_STDIN_BYTES))
        .map_err(Error::io("standard input".as_ref()))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// Parses an id, with or without its `#`.
pub fn parse_id(text: &str) -> Result<Id, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "an id is a number, such as 342")
}

/// Parses `NAME=VALUE`, where a value that is not JSON is a string.
pub fn parse_field(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    Ok((name.into(), value))
}

/// Parses a time, where a length of time such as `30d` counts back from now.
pub fn parse_past_time(text: &str) -> Result<Timestamp> {
    parse_time(text, Direction::Past)
}

/// Parses a time, where a length of time such as `30d` counts ahead from now.
pub fn parse_future_time(text: &str) -> Result<Timestamp> {
    parse_time(text, Direction::Future)
}

enum Direction {
    Past,
    Future,
}

fn parse_time(text: &str, direction: Direction) -> Result<Timestamp> {
    let now = Timestamp::now();
    if let Some(days) = days_from_today(text) {
        let day = time::day(now + time::days(days));
        return time::parse(&day.to_string());
    }
    if let Some(then) = relative_time(text, now, direction) {
        return Ok(then);
    }
    time::parse(text).map_err(|error| {
        let message = format!("{}, or as a length of time like 7d", error.message);
        error.kind.error(message)
    })
}

fn days_from_today(word: &str) -> Option<i64> {
    match word.to_ascii_lowercase().as_str() {
        "yesterday" => Some(-1),
        "today" => Some(0),
        "tomorrow" => Some(1),
        _ => None,
    }
}

/// The time that lies the length of time in `text` away from `now`.
fn relative_time(text: &str, now: Timestamp, direction: Direction) -> Option<Timestamp> {
    let span: Span = text.parse().ok()?;
    let offset = match direction {
        Direction::Past => span.negate(),
        Direction::Future => span,
    };
    let then = now
        .to_zoned_datetime(TimeZone::UTC)
        .checked_add(offset)
        .ok()?;
    Some(then.timestamp())
}
