//! The patterns of the ways to write a date.
//!
//! A group's name may occur only once in a pattern, so its Chinese counterparts end in 2 or 3.
//! `{month}`, `{count}` and `{chinese_count}` are replaced before a pattern is compiled.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::resolve::{self, Context};
use super::{Days, numbers};

/// `2026-10-08`, `2026/10`.
const NUMERIC_DATE: &str =
    r"\b(?<year>(?:19|20)\d\d)[-/](?<month>\d\d?)(?:[-/](?<day>\d\d?))?(?:t|\b)";
/// `2026年10月8日`, `去年12月`, `9月下旬`.
const CHINESE_DATE: &str = concat!(
    r"(?:(?<year>\d{4}) ?年|(?<ago>今|去|前)年)? ?",
    r"(?<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月份?",
    r"(?: ?(?<day>\d\d?|[一二三四五六七八九十]{1,3}) ?[日号號]",
    r"|(?<part>上旬|中旬|下旬|初|中|底|末))?",
);
/// `8 october 2026`, `8th of oct`.
const DAY_THEN_MONTH: &str =
    r"\b(?<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?<month>{month})\b(?:,? ?(?<year>\d{4}))?";
/// `oct 8th, 2026`, `in march`, `late september`.
const MONTH_THEN_DAY: &str = concat!(
    r"\b(?:(?<part>early|mid|late|beginning of|end of)[ -])?",
    r"(?<lead>(?:in|on|of|last|since|during|from|this|and|to) )?",
    r"(?<month>{month})\b\.?",
    r"(?: (?<day>\d\d?)(?:st|nd|rd|th)?\b)?",
    r"(?:,? ?(?<year>\d{4}))?",
);
/// `in 2025`, `2025年`.
const YEAR: &str = r"\b(?:in|during) (?<year>(?:19|20)\d\d)\b|(?<year2>(?:19|20)\d\d) ?年";
/// `three months ago`, `三个月前`.
const AGO: &str = concat!(
    r"(?:\b(?<count>{count}) (?<unit>day|week|month|year)s? (?:ago|back)\b",
    r"|(?<count2>{chinese_count}) ?[个個ヶか]?(?<unit2>天|日|周|週間?|星期|礼拜|月|年)[之以]?前)",
);
/// `past two weeks`, `最近两周`.
const PAST: &str = concat!(
    r"(?:\b(?:(?:past|last) (?<count>{count})|past|the last) (?<unit>day|week|month|year)s?\b",
    r"|(?:最近|过去|過去|近|[这這])(?<count2>{chinese_count}) ?[个個]?",
    r"(?<unit2>天|周|週|星期|月|年))",
);
/// `last thursday`, `上周四`.
const WEEKDAY: &str = concat!(
    r"\b(?:last|on|this past) (?<weekday>mon|tue|wed|thu|fri|sat|sun)(?:s|nes|rs|ur)?day\b",
    r"|(?<back>上{1,2}|[这這本])?[个個]?(?:周|週|星期|礼拜|禮拜)(?<weekday2>[一二三四五六日天])",
);
/// `last week`, `上个月`, `去年`.
const CALENDAR_UNIT: &str = concat!(
    r"\b(?<back>last|this|previous) (?<unit>weekend|week|month|year)\b",
    r"|(?<back2>上{1,2}|[这這本先])[个個]?(?<unit2>[周週]末|周|週|星期|礼拜|禮拜|月)",
    r"|(?<back3>[今去前])(?<unit3>年)",
);
/// `yesterday`, `前天`.
const NAMED_DAY: &str = concat!(
    r"\b(?:day before yesterday|yesterday|last night|today|this morning|this afternoon|tonight)\b",
    r"|大前天|前天|昨[天晚日]|今[天早晚日]",
);
/// `recently`, `前几天`.
const RECENTLY: &str = r"\b(?:recently|lately|the other day)\b|最近(?<once>一次)?|前几天|前幾天";

const MONTH: &str = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?\
    |aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
/// The counts other than the [number words](numbers::ENGLISH).
const COUNT: &str = r"\d{1,3}|(?:a )?couple(?: of)?|(?:a )?few|several|an?";
const CHINESE_COUNT: &str = r"\d{1,3}|[一二两兩三四五六七八九十半几幾]{1,3}";

/// Where two forms match the same text, the earlier one wins.
pub static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    vec![
        Form::new(NUMERIC_DATE, Anchor::Calendar, resolve::calendar_date),
        Form::new(CHINESE_DATE, Anchor::Calendar, resolve::calendar_date),
        Form::new(DAY_THEN_MONTH, Anchor::Calendar, resolve::calendar_date),
        Form::new(MONTH_THEN_DAY, Anchor::Calendar, resolve::calendar_date),
        Form::new(YEAR, Anchor::Calendar, resolve::year),
        Form::new(AGO, Anchor::Today, resolve::ago),
        Form::new(PAST, Anchor::Today, resolve::past),
        Form::new(WEEKDAY, Anchor::Today, resolve::weekday),
        Form::new(CALENDAR_UNIT, Anchor::Today, resolve::calendar_unit),
        Form::new(NAMED_DAY, Anchor::Today, resolve::named_day),
        Form::new(RECENTLY, Anchor::Today, resolve::recently),
    ]
});

/// What a form counts from.
#[derive(PartialEq)]
pub enum Anchor {
    Calendar,
    Today,
}

/// Turns a match into days, or into `None` if it is no date after all.
type Resolver = fn(&Captures, &mut Context) -> Option<Days>;

/// One way to write a date.
pub struct Form {
    pub pattern: Regex,
    pub anchor: Anchor,
    pub resolve: Resolver,
}

impl Form {
    fn new(pattern: &str, anchor: Anchor, resolve: Resolver) -> Self {
        let count = format!("{COUNT}|{}", numbers::ENGLISH.join("|"));
        let expanded = pattern
            .replace("{month}", MONTH)
            .replace("{count}", &count)
            .replace("{chinese_count}", CHINESE_COUNT);
        let ascii_classes = expanded.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]");
        Self {
            pattern: Regex::new(&ascii_classes).expect("a test compiles every form"),
            anchor,
            resolve,
        }
    }
}
