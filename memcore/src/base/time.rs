//! Reading and showing times.

use jiff::fmt::rfc2822;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::error::{ErrorKind, Result};

/// `count` days of 24 hours.
pub const fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

/// The present, to the millisecond: the precision that every interface can carry.
pub fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

/// Reads a time as people write it: RFC 3339 or 2822, or a date with the year first or the month
/// in words. A time without a zone is local. `01/02/2026` could be two days, and is refused.
pub fn parse(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let time = parse_rfc3339(text)
        .or_else(|| parse_local(text))
        .or_else(|| parse_rfc2822(text));
    time.ok_or_else(|| {
        ErrorKind::Invalid.error(format!(
            "{text:?} is not an unambiguous time: write it like 2026-10-08 or 2026-10-08T14:30:00Z"
        ))
    })
}

/// Reads a time with an offset, for which ` UTC` may stand.
fn parse_rfc3339(text: &str) -> Option<Timestamp> {
    match text.strip_suffix(" UTC") {
        Some(without_zone) => format!("{without_zone}Z").parse().ok(),
        None => text.parse().ok(),
    }
}

fn parse_rfc2822(text: &str) -> Option<Timestamp> {
    Some(rfc2822::parse(text).ok()?.timestamp())
}

/// Reads a date or a time that has no zone, in the system's zone.
fn parse_local(text: &str) -> Option<Timestamp> {
    const FORMATS: [&str; 12] = [
        "%Y/%m/%d %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%Y/%m/%d",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%d",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%d %B %Y",
        "%d %b %Y",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%b %d, %Y",
    ];
    let time = match text.parse::<civil::DateTime>() {
        Ok(iso_time) => iso_time,
        Err(_) => FORMATS
            .iter()
            .find_map(|format| civil::DateTime::strptime(format, text).ok())?,
    };
    // A year of two digits would be read as the first century, or be a day.
    if time.year() < 1000 {
        return None;
    }
    let zoned = time.to_zoned_datetime(TimeZone::system()).ok()?;
    Some(zoned.timestamp())
}

/// Reads a time zone: an IANA name, an offset or a POSIX rule.
pub fn zone(name: &str) -> Result<TimeZone> {
    DateTimeParser::new()
        .parse_time_zone(name)
        .map_err(|error| ErrorKind::Invalid.error(error))
}

/// This process's time zone, in a form that [`zone`] reads.
pub(crate) fn system_zone() -> String {
    let zone = TimeZone::system();
    if let Some(name) = zone.iana_name() {
        return name.into();
    }
    let now = Timestamp::now().to_zoned_datetime(zone);
    now.strftime("%:z").to_string()
}

/// Deserialises an optional time with [`parse`]. A blank text is no time.
pub(crate) fn lenient<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    match Option::<String>::deserialize(input)? {
        Some(text) if !text.trim().is_empty() => parse(&text).map(Some).map_err(D::Error::custom),
        _ => Ok(None),
    }
}

/// How long before `now` something happened, in a few characters: `3h ago`. A time in the future
/// is shown as its date.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    let minutes = now.duration_since(then).as_mins();
    let days = minutes / (24 * 60);
    match minutes {
        ..-1 => then.strftime("%Y-%m-%d").to_string(),
        -1..1 => "just now".into(),
        1..60 => format!("{minutes}m ago"),
        _ if days < 1 => format!("{}h ago", minutes / 60),
        _ if days < 60 => format!("{days}d ago"),
        _ if days < 2 * 365 => format!("{}mo ago", days / 30),
        _ => format!("{}y ago", days / 365),
    }
}

/// `time` on the user's clock, to the minute.
pub fn local(time: Timestamp) -> String {
    TimeZone::system()
        .to_datetime(time)
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

/// The user's calendar day of `time`.
pub fn day(time: Timestamp) -> civil::Date {
    TimeZone::system().to_datetime(time).date()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        let day = parse("2026-10-08").unwrap();
        for text in [
            "2026/10/8",
            "8 October 2026",
            "Oct 8, 2026",
            "2026年10月8日",
            " 2026-10-08 00:00 ",
        ] {
            assert_eq!(parse(text).unwrap(), day, "{text}");
        }
        let instant = parse("2026-10-08T06:30:00Z").unwrap();
        for text in [
            "2026-10-08 14:30:00+08:00",
            "Thu, 8 Oct 2026 06:30:00 +0000",
            "2026-10-08 06:30:00 UTC",
        ] {
            assert_eq!(parse(text).unwrap(), instant, "{text}");
        }
    }

    #[test]
    fn ambiguous_dates_are_refused() {
        for text in ["01/02/2026", "01/02/26", "1.2.26", "soon"] {
            assert!(parse(text).unwrap_err().message.contains(text));
        }
    }
}
