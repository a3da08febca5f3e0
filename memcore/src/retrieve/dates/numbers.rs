//! Parsing small numbers that are written in digits, in English or in Chinese.

/// The words for 1 to 12.
pub const ENGLISH: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];
/// The characters for 1 to 9.
const CHINESE_DIGITS: &str = "一二三四五六七八九";

/// "A couple" is 2, and "a few" is 3.
pub fn parse(word: &str) -> Option<i16> {
    if word == "a" || word == "an" {
        return Some(1);
    }
    if word.contains("couple") || word.contains(['两', '兩']) {
        return Some(2);
    }
    if word.contains("few") || word == "several" || word.contains(['几', '幾']) {
        return Some(3);
    }
    if let Ok(number) = word.parse() {
        return Some(number);
    }
    if let Some(position) = ENGLISH.iter().position(|name| *name == word) {
        return Some(position as i16 + 1);
    }
    parse_chinese(word)
}

fn parse_chinese(word: &str) -> Option<i16> {
    match word.split_once('十') {
        Some((tens, ones)) => Some(last_digit_or(tens, 1)? * 10 + last_digit_or(ones, 0)?),
        None => last_digit_or(word, 0),
    }
}

/// The value of the last character of `digits`, or `default` if there is none.
fn last_digit_or(digits: &str, default: i16) -> Option<i16> {
    let Some(last) = digits.chars().last() else {
        return Some(default);
    };
    let position = CHINESE_DIGITS.chars().position(|digit| digit == last)?;
    Some(position as i16 + 1)
}
