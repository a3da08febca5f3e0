//! Turning a match of each [form](super::forms) into days.

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use regex::Captures;

use super::{Days, numbers};

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// In days after Monday.
const SATURDAY: i32 = 5;
const SUNDAY: i32 = 6;
/// The days on which the middle and the end of a month start.
const MID_MONTH_DAY: i8 = 11;
const LATE_MONTH_DAY: i8 = 21;
/// How far back "recently" reaches.
const RECENT_DAYS: i32 = 14;

/// What a date is resolved against.
pub struct Context {
    pub today: Date,
    /// The year of the last calendar date that had one. Later dates without a year take it.
    pub last_named_year: Option<i16>,
}

/// A day, a month or a part of a month.
pub fn calendar_date(captures: &Captures, context: &mut Context) -> Option<Days> {
    let month_word = group(captures, "month")?;
    let year = group(captures, "year");
    let day = group(captures, "day");
    let part = group(captures, "part");
    let lead = group(captures, "lead");
    let stands_alone = [year, day, part, lead].iter().all(Option::is_none);
    if stands_alone && is_ambiguous_month(month_word) {
        return None;
    }
    let month = parse_month(month_word)?;
    let today = context.today;
    if let Some(year) = year.and_then(numbers::parse) {
        context.last_named_year = Some(year);
    } else if let Some(word) = group(captures, "ago") {
        context.last_named_year = Some(today.year() - steps_back(word) as i16);
    }
    // Without a year it is the latest such month. A day of the next month may be part of a plan.
    let latest_month = match day {
        Some(_) => today.month() + 1,
        None => today.month(),
    };
    let year = match context.last_named_year {
        Some(year) => year,
        None if month <= latest_month => today.year(),
        None => today.year() - 1,
    };
    days_of_month(Date::new(year, month, 1).ok()?, day, part)
}

/// Whether the word, standing alone, is more often something other than a month: "may", "dec".
fn is_ambiguous_month(word: &str) -> bool {
    let is_english = word.starts_with(|c: char| c.is_ascii_alphabetic());
    (is_english && word.len() <= 4) || word == "march"
}

fn parse_month(word: &str) -> Option<i8> {
    match MONTHS.iter().position(|name| word.starts_with(name)) {
        Some(position) => Some(position as i8 + 1),
        None => Some(numbers::parse(word)? as i8),
    }
}

/// The named day or part of the month that starts on `first`, or else all of it.
fn days_of_month(first: Date, day: Option<&str>, part: Option<&str>) -> Option<Days> {
    let whole_month = days_from(first, 1.month())?;
    let nth_day = |day| first.with().day(day).build().ok();
    if let Some(day) = day {
        return days_from(nth_day(numbers::parse(day)? as i8)?, 1.day());
    }
    match part {
        Some("early" | "beginning of" | "上旬" | "初") => Some(first..nth_day(MID_MONTH_DAY)?),
        Some("mid" | "中旬" | "中") => Some(nth_day(MID_MONTH_DAY)?..nth_day(LATE_MONTH_DAY)?),
        Some(_) => Some(nth_day(LATE_MONTH_DAY)?..whole_month.end),
        None => Some(whole_month),
    }
}

pub fn year(captures: &Captures, _: &mut Context) -> Option<Days> {
    let year = numbers::parse(group(captures, "year")?)?;
    days_from(Date::new(year, 1, 1).ok()?, 1.year())
}

/// "Three months ago" is good to half a month either way.
pub fn ago(captures: &Captures, context: &mut Context) -> Option<Days> {
    let days = total_days(captures)?;
    let slack = days_per_unit(captures)?.min(days) / 2;
    let first = days_before(context.today, days + slack)?;
    days_from(first, (2 * slack + 1).days())
}

pub fn past(captures: &Captures, context: &mut Context) -> Option<Days> {
    through_today(context.today, total_days(captures)?)
}

pub fn recently(captures: &Captures, context: &mut Context) -> Option<Days> {
    // "最近一次" means the last time, however long ago.
    if group(captures, "once").is_some() {
        return None;
    }
    through_today(context.today, RECENT_DAYS)
}

/// Unless the match names a week, it is the latest such weekday before today.
pub fn weekday(captures: &Captures, context: &mut Context) -> Option<Days> {
    let name = group(captures, "weekday")?;
    let offset = match WEEKDAYS.iter().position(|weekday| *weekday == name) {
        Some(position) => position as i32,
        // Chinese numbers the days from Monday to Saturday.
        None => numbers::parse(name).map_or(SUNDAY, |number| i32::from(number) - 1),
    };
    let weeks_back = match group(captures, "back") {
        Some(word) => steps_back(word),
        None if offset < days_since_monday(context.today) => 0,
        None => 1,
    };
    days_from(day_of_week(context.today, weeks_back, offset)?, 1.day())
}

/// A whole year, month, week or weekend.
pub fn calendar_unit(captures: &Captures, context: &mut Context) -> Option<Days> {
    let today = context.today;
    let back = steps_back(group(captures, "back")?);
    match group(captures, "unit")? {
        "year" | "年" => {
            let first = today.first_of_year().checked_sub(back.years()).ok()?;
            days_from(first, 1.year())
        }
        "month" | "月" => {
            let first = today.first_of_month().checked_sub(back.months()).ok()?;
            days_from(first, 1.month())
        }
        "weekend" | "周末" | "週末" => days_from(day_of_week(today, back, SATURDAY)?, 2.days()),
        _ => days_from(monday(today, back)?, 1.week()),
    }
}

pub fn named_day(captures: &Captures, context: &mut Context) -> Option<Days> {
    let days_back = match &captures[0] {
        "大前天" => 3,
        "前天" | "day before yesterday" => 2,
        "yesterday" | "last night" => 1,
        words if words.starts_with('昨') => 1,
        _ => 0,
    };
    days_from(days_before(context.today, days_back)?, 1.day())
}

/// The group of this name, in whichever language matched.
fn group<'a>(captures: &Captures<'a>, name: &str) -> Option<&'a str> {
    ["", "2", "3"]
        .iter()
        .find_map(|suffix| captures.name(&format!("{name}{suffix}")))
        .map(|group| group.as_str())
}

fn days_per_unit(captures: &Captures) -> Option<i32> {
    match group(captures, "unit")? {
        "day" | "天" | "日" => Some(1),
        "month" | "月" => Some(30),
        "year" | "年" => Some(365),
        _ => Some(7),
    }
}

/// The days in a match's count of its unit.
fn total_days(captures: &Captures) -> Option<i32> {
    let unit = days_per_unit(captures)?;
    match group(captures, "count") {
        None => Some(unit),
        // It means "half".
        Some("半") => Some(unit / 2),
        Some(count) => Some(unit * i32::from(numbers::parse(count)?)),
    }
}

/// How many units back a word such as "last" or "上上" goes.
fn steps_back(word: &str) -> i32 {
    match word {
        "上上" | "前" => 2,
        "last" | "previous" | "上" | "去" | "先" => 1,
        _ => 0,
    }
}

fn days_from(first: Date, length: Span) -> Option<Days> {
    Some(first..first.checked_add(length).ok()?)
}

fn through_today(today: Date, days_back: i32) -> Option<Days> {
    Some(days_before(today, days_back)?..today.tomorrow().ok()?)
}

fn days_before(date: Date, days: i32) -> Option<Date> {
    date.checked_sub(days.days()).ok()
}

fn days_since_monday(date: Date) -> i32 {
    date.weekday().to_monday_zero_offset().into()
}

fn monday(today: Date, weeks_back: i32) -> Option<Date> {
    days_before(today, days_since_monday(today) + 7 * weeks_back)
}

/// The day that is `offset` days after the Monday of an earlier week.
fn day_of_week(today: Date, weeks_back: i32, offset: i32) -> Option<Date> {
    monday(today, weeks_back)?.checked_add(offset.days()).ok()
}
