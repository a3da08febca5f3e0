//! Days that a query names, in English and Chinese.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::{Span, ToSpan};
use regex::{Captures, Regex};

/// The first day, and the day after the last.
pub type Days = Range<Date>;

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const NUMBERS: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];

/// Reads one form. The second argument is today, and the third the year that the query last named.
type Reader = fn(&Captures, Date, &mut Option<i16>) -> Option<Days>;

/// Each form, whether it is relative to today, and its reader. An earlier form takes its text from
/// later ones.
static FORMS: LazyLock<Vec<(Regex, bool, Reader)>> = LazyLock::new(|| {
    let forms: [(&str, bool, Reader); 11] = [
        (
            r"\b(?<year>(?:19|20)\d\d)[-/](?<month>\d\d?)(?:[-/](?<day>\d\d?))?(?:t|\b)",
            false,
            calendar,
        ),
        (
            r"(?:(?<year>\d{4}) ?年|(?<ago>今|去|前)年)? ?(?<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月份?(?: ?(?<day>\d\d?|[一二三四五六七八九十]{1,3}) ?[日号號]|(?<part>上旬|中旬|下旬|初|中|底|末))?",
            false,
            calendar,
        ),
        (
            r"\b(?<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?<month><month>)\b(?:,? ?(?<year>\d{4}))?",
            false,
            calendar,
        ),
        (
            r"\b(?:(?<part>early|mid|late|beginning of|end of)[ -])?(?<lead>(?:in|on|of|last|since|during|from|this|and|to) )?(?<month><month>)\b\.?(?: (?<day>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?<year>\d{4}))?",
            false,
            calendar,
        ),
        (
            r"\b(?:in|during) (?<year>(?:19|20)\d\d)\b|(?<year2>(?:19|20)\d\d) ?年",
            false,
            year,
        ),
        (
            r"(?:\b(?<count><count>) (?<unit>day|week|month|year)s? (?:ago|back)\b|(?<count2><数>) ?[个個ヶか]?(?<unit2>天|日|周|週間?|星期|礼拜|月|年)[之以]?前)",
            true,
            ago,
        ),
        (
            r"(?:\b(?:(?:past|last) (?<count><count>)|past|the last) (?<unit>day|week|month|year)s?\b|(?:最近|过去|過去|近|[这這])(?<count2><数>) ?[个個]?(?<unit2>天|周|週|星期|月|年))",
            true,
            past,
        ),
        (
            r"\b(?:last|on|this past) (?<weekday>mon|tue|wed|thu|fri|sat|sun)(?:s|nes|rs|ur)?day\b|(?<back>上{1,2}|[这這本])?[个個]?(?:周|週|星期|礼拜|禮拜)(?<weekday2>[一二三四五六日天])",
            true,
            weekday,
        ),
        (
            r"\b(?<back>last|this|previous) (?<unit>weekend|week|month|year)\b|(?<back2>上{1,2}|[这這本先])[个個]?(?<unit2>[周週]末|周|週|星期|礼拜|禮拜|月)|(?<back3>[今去前])(?<unit3>年)",
            true,
            period,
        ),
        (
            r"\b(?:day before yesterday|yesterday|last night|today|this morning|this afternoon|tonight)\b|大前天|前天|昨[天晚日]|今[天早晚日]",
            true,
            day,
        ),
        (
            r"\b(?:recently|lately|the other day)\b|最近(?<once>一次)?|前几天|前幾天",
            true,
            lately,
        ),
    ];
    let month = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
    let count = format!(
        r"\d{{1,3}}|(?:a )?couple(?: of)?|(?:a )?few|several|an?|{}",
        NUMBERS.join("|")
    );
    let compile = |form: &str| {
        let form = form
            .replace("(?<month><month>)", &format!("(?<month>{month})"))
            .replace("(?<count><count>)", &format!("(?<count>{count})"));
        let form = form
            .replace("<数>", r"\d{1,3}|[一二两兩三四五六七八九十半几幾]{1,3}")
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\d", "[0-9]");
        Regex::new(&form).expect("a test compiles every form")
    };
    forms
        .into_iter()
        .map(|(form, relative, read)| (compile(form), relative, read))
        .collect()
});

/// The days that a query in lower case names, and the query without its relative times, which
/// are not words to look for.
pub fn find(query: &str, today: Date) -> (Vec<Days>, String) {
    let (mut found, mut taken, mut rest) =
        (Vec::new(), Vec::<Range<usize>>::new(), query.to_owned());
    let mut named_year = None;
    for (form, relative, read) in FORMS.iter().filter(|(form, ..)| form.is_match(query)) {
        for captures in form.captures_iter(query).take(8) {
            let at = captures.get_match().range();
            let free = taken
                .iter()
                .all(|other| other.end <= at.start || at.end <= other.start);
            let Some(days) = free
                .then(|| read(&captures, today, &mut named_year))
                .flatten()
            else {
                continue;
            };
            if *relative {
                rest.replace_range(at.clone(), &" ".repeat(at.len()));
            }
            found.push(days);
            taken.push(at);
        }
    }
    (found, rest)
}

/// The group of this name, in whichever language matched.
fn group<'a>(captures: &Captures<'a>, name: &str) -> Option<&'a str> {
    ["", "2", "3"]
        .iter()
        .find_map(|suffix| captures.name(&format!("{name}{suffix}")))
        .map(|group| group.as_str())
}

fn number(word: &str) -> Option<i16> {
    let digit = |c: char| {
        "一二三四五六七八九"
            .chars()
            .position(|digit| digit == c)
            .map(|at| at as i16 + 1)
    };
    let chinese = || {
        let value = |part: &str, otherwise| part.chars().last().map_or(Some(otherwise), digit);
        word.split_once('十').map_or_else(
            || value(word, 0),
            |(tens, ones)| Some(value(tens, 1)? * 10 + value(ones, 0)?),
        )
    };
    match word {
        "a" | "an" => Some(1),
        _ if word.contains("couple") || word.contains(['两', '兩']) => Some(2),
        _ if word.contains("few") || word == "several" || word.contains(['几', '幾']) => Some(3),
        _ => word
            .parse()
            .ok()
            .or_else(|| {
                NUMBERS
                    .iter()
                    .position(|name| *name == word)
                    .map(|at| at as i16 + 1)
            })
            .or_else(chinese),
    }
}

/// The days in the unit of a match, and in the amount of it that it names.
fn amount(captures: &Captures) -> Option<(i32, i32)> {
    let unit = match group(captures, "unit")? {
        "day" | "天" | "日" => 1,
        "month" | "月" => 30,
        "year" | "年" => 365,
        _ => 7,
    };
    let count = group(captures, "count").unwrap_or("1");
    Some((
        unit,
        if count == "半" {
            unit / 2
        } else {
            unit * i32::from(number(count)?)
        },
    ))
}

fn lasting(first: Date, length: Span) -> Option<Days> {
    Some(first..first.checked_add(length).ok()?)
}

fn monday(today: Date, weeks_back: i32) -> Option<Date> {
    today
        .checked_sub((i32::from(today.weekday().to_monday_zero_offset()) + 7 * weeks_back).days())
        .ok()
}

/// How many periods back a word such as "last" or "上上" goes.
fn steps_back(word: &str) -> i32 {
    match word {
        "上上" | "前" => 2,
        "last" | "previous" | "上" | "去" | "先" => 1,
        _ => 0,
    }
}

fn calendar(captures: &Captures, today: Date, named_year: &mut Option<i16>) -> Option<Days> {
    let [year, month, day, part, ago, lead] =
        ["year", "month", "day", "part", "ago", "lead"].map(|name| group(captures, name));
    let month_word = month?;
    // Alone, these are more often other words.
    if (month_word.len() <= 4 && month_word.starts_with(|c: char| c.is_ascii_alphabetic())
        || month_word == "march")
        && [year, day, part, lead].iter().all(Option::is_none)
    {
        return None;
    }
    let month = MONTHS
        .iter()
        .position(|name| month_word.starts_with(name))
        .map(|at| at as i16 + 1)
        .or_else(|| number(month_word))? as i8;
    let given = year
        .and_then(number)
        .or(ago.map(|word| today.year() - steps_back(word) as i16));
    *named_year = given.or(*named_year);
    // Without a year it is the latest one, or the one just ahead that a plan may speak of.
    let passed = month <= today.month() + i8::from(day.is_some());
    let first = Date::new(
        named_year.unwrap_or(today.year() - i16::from(!passed)),
        month,
        1,
    )
    .ok()?;
    let (whole, nth) = (lasting(first, 1.month())?, |day| {
        first.with().day(day).build().ok()
    });
    match (day, part) {
        (Some(day), _) => lasting(nth(number(day)? as i8)?, 1.day()),
        (_, Some("early" | "beginning of" | "上旬" | "初")) => Some(first..nth(11)?),
        (_, Some("mid" | "中旬" | "中")) => Some(nth(11)?..nth(21)?),
        (_, Some(_)) => Some(nth(21)?..whole.end),
        _ => Some(whole),
    }
}

fn year(captures: &Captures, _: Date, _: &mut Option<i16>) -> Option<Days> {
    lasting(
        Date::new(number(group(captures, "year")?)?, 1, 1).ok()?,
        1.year(),
    )
}

/// "Three months ago" is good to half a month either way.
fn ago(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    let (unit, days) = amount(captures)?;
    let slack = unit.min(days) / 2;
    lasting(
        today.checked_sub((days + slack).days()).ok()?,
        (2 * slack + 1).days(),
    )
}

fn past(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    Some(today.checked_sub(amount(captures)?.1.days()).ok()?..today.tomorrow().ok()?)
}

/// "最近一次" is the last time, however long ago.
fn lately(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    Some(today.checked_sub(14.days()).ok()?..today.tomorrow().ok()?)
        .filter(|_| group(captures, "once").is_none())
}

fn weekday(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    let name = group(captures, "weekday")?;
    let offset = WEEKDAYS.iter().position(|day| *day == name).map_or_else(
        || number(name).map_or(6, |day| i32::from(day) - 1),
        |at| at as i32,
    );
    let already = offset < i32::from(today.weekday().to_monday_zero_offset());
    let weeks_back = group(captures, "back").map_or(i32::from(!already), steps_back);
    lasting(
        monday(today, weeks_back)?.checked_add(offset.days()).ok()?,
        1.day(),
    )
}

fn period(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    let back = steps_back(group(captures, "back")?);
    match group(captures, "unit")? {
        "year" | "年" => lasting(
            today.first_of_year().checked_sub(back.years()).ok()?,
            1.year(),
        ),
        "month" | "月" => lasting(
            today.first_of_month().checked_sub(back.months()).ok()?,
            1.month(),
        ),
        "weekend" | "周末" | "週末" => {
            lasting(monday(today, back)?.checked_add(5.days()).ok()?, 2.days())
        }
        _ => lasting(monday(today, back)?, 1.week()),
    }
}

fn day(captures: &Captures, today: Date, _: &mut Option<i16>) -> Option<Days> {
    let back = match &captures[0] {
        "大前天" => 3,
        "前天" | "day before yesterday" => 2,
        words => {
            i32::from(words.starts_with('昨') || words == "yesterday" || words == "last night")
        }
    };
    lasting(today.checked_sub(back.days()).ok()?, 1.day())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Thursday.
    const TODAY: Date = jiff::civil::date(2026, 10, 15);

    #[test]
    fn times_are_read_in_both_languages() {
        for (queries, first, end) in [
            (
                &["what broke yesterday", "昨天改了什么"][..],
                "2026-10-14",
                "2026-10-15",
            ),
            (&["last week", "上周的发布"], "2026-10-05", "2026-10-12"),
            (
                &["in march", "3月份", "3月", "今年三月份"],
                "2026-03-01",
                "2026-04-01",
            ),
            (&["in december", "去年12月"], "2025-12-01", "2026-01-01"),
            (
                &["three months ago", "三个月前"],
                "2026-07-02",
                "2026-08-02",
            ),
            (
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
            ),
            (
                &["in the past two weeks", "最近两周"],
                "2026-10-01",
                "2026-10-16",
            ),
            (&["late september", "9月下旬"], "2026-09-21", "2026-10-01"),
        ] {
            for query in queries {
                assert_eq!(
                    find(query, TODAY).0,
                    [first.parse().unwrap()..end.parse().unwrap()],
                    "{query}"
                );
            }
        }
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
            assert_eq!(find(query, TODAY), (vec![], query.to_owned()), "{query}");
        }
    }
}
