//! The one line that shows the user what memcore told an agent, or learned.

use itertools::Itertools;

use crate::base::text;
use crate::model::{Kind, Moment, Record, format_ids};

/// How much of what was learned is quoted.
const QUOTE_BYTES: usize = 60;
/// How many of the records that were told are named.
const MAX_IDS: usize = 4;

/// It is empty if nothing was told or learned.
pub fn receipt(moment: Moment, told: &[&Record], learned: &[&Record]) -> String {
    let parts = [what_was_learned(learned), what_was_told(moment, told)];
    let parts = parts.into_iter().flatten().join("; ");
    if parts.is_empty() {
        return parts;
    }
    format!("memcore {parts}")
}

fn what_was_learned(learned: &[&Record]) -> Option<String> {
    let (first, others) = learned.split_first()?;
    let quote = text::one_line(&first.text, QUOTE_BYTES);
    let mut words = format!("saved {} #{}: {quote}", first.kind, first.id);
    if !others.is_empty() {
        words += &format!(" (and {} more)", others.len());
    }
    Some(words)
}

fn what_was_told(moment: Moment, told: &[&Record]) -> Option<String> {
    // Subagents start by the dozen, and get only what their parent got.
    if told.is_empty() || moment == Moment::Subagent {
        return None;
    }
    if moment == Moment::Command {
        let rule = told[0];
        let quote = text::one_line(&rule.text, QUOTE_BYTES);
        return Some(format!(
            "held a command once for {} #{}: {quote}",
            rule.kind, rule.id
        ));
    }
    let mut parts = Vec::new();
    let (habits, others): (Vec<&Record>, Vec<_>) = told.iter().partition(|told| told.is_habit());
    for kind in [Kind::Rule, Kind::Decision, Kind::Todo, Kind::Note] {
        let count = others.iter().filter(|record| record.kind == kind).count();
        if count > 0 {
            parts.push(text::counted(count, kind.as_str()));
        }
    }
    if !habits.is_empty() {
        parts.push(text::counted(habits.len(), "habit"));
    }
    let history = told.iter().filter(|record| record.kind.is_history());
    let sessions = history.unique_by(|record| &record.session).count();
    if sessions > 0 && moment == Moment::Failure {
        parts.push("an earlier fix".into());
    } else if sessions > 0 {
        parts.push(text::counted(sessions, "session"));
    }
    let mut words = format!("recalled {}", parts.join(", "));
    if told.len() <= MAX_IDS {
        let ids: Vec<_> = told.iter().map(|record| record.id).collect();
        words += &format!(" ({})", format_ids(&ids));
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_names_what_was_learned_and_told() {
        let record = |id, kind| Record {
            id,
            kind,
            text: "Use pnpm".into(),
            ..Record::default()
        };
        let rule = record(7, Kind::Rule);
        let told = [&record(2, Kind::Note), &record(3, Kind::Turn)];
        assert_eq!(
            receipt(Moment::Prompt, &told, &[&rule]),
            "memcore saved rule #7: Use pnpm; recalled 1 note, 1 session (#2, #3)"
        );
        assert_eq!(receipt(Moment::Prompt, &[], &[]), "");
    }
}
