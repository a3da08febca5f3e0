//! Judging again the rules that an earlier release drew from prompts.

use std::sync::Arc;

use super::statements::is_untouched;
use crate::base::Result;
use crate::db::{Db, Transaction};
use crate::model::{Author, DISTILLED, ProjectId, Row, Scope, keys};
use crate::policy::capture::replacement::Replacement;
use crate::policy::capture::reversal::Reversal;
use crate::policy::capture::rules;

/// It is raised whenever capture becomes stricter about what a rule is.
const VERSION: u32 = 1;

/// Does [`reread_rules`] for the scope's own project, unless that is done or it is a team's.
pub async fn reread_if_due(db: &Db, scope: &Scope) -> Result<()> {
    if scope.member.is_none()
        && let Some(project) = db.own_project(scope).await?
        && db.state(&keys::of(keys::REREAD, project)).await? < Some(VERSION)
    {
        db.write(scope, async |tx| reread_rules(tx, project).await)
            .await?;
    }
    Ok(())
}

/// Makes a candidate of each rule and decision that today's capture would not have made, unless a
/// person has shown that it is meant. It does so once for each [`VERSION`].
pub async fn reread_rules(tx: &mut Transaction<'_>, project: ProjectId) -> Result<()> {
    let key = keys::of(keys::REREAD, project);
    if tx.state(&key).await? >= Some(VERSION) {
        return Ok(());
    }
    for rule in tx.current_statements(&[project]) {
        if let Some(prompt) = sole_prompt(tx, &rule)
            && !still_states(&prompt.record.text, &rule.record.text)
        {
            tx.edit(&rule, |row| row.record.candidate = true);
        }
    }
    tx.set(key, &VERSION)
}

/// The prompt that capture drew `rule` from, if the rule rests on nothing else.
fn sole_prompt(tx: &Transaction, rule: &Row) -> Option<Arc<Row>> {
    let record = &rule.record;
    let [source] = record.derived_from[..] else {
        return None;
    };
    let prompt = tx.get(source).filter(|row| row.is_captured_prompt())?;
    // A rule that an agent quoted has a later time than its prompt.
    let is_from_capture =
        record.created_at == prompt.record.created_at && !record.metadata.contains_key(DISTILLED);
    let is_unconfirmed = is_untouched(record) && record.repeats == 0 && !record.candidate;
    let prompt_is_as_typed = prompt.record.updated_at == prompt.record.created_at;
    (record.kind.is_standing() && is_from_capture && is_unconfirmed && prompt_is_as_typed)
        .then_some(prompt)
}

/// A statement may now have more or less of the words around it than it had. A change of mind
/// always stays, since it may have hidden the rule before it.
fn still_states(prompt: &str, rule: &str) -> bool {
    if Reversal::read(prompt).is_some() || Replacement::read(rule).is_some() {
        return true;
    }
    let statements = rules::find(prompt, Author::Person).unwrap_or_default();
    let mut texts = statements.iter().map(|statement| statement.text.as_str());
    texts.any(|text| text.contains(rule) || rule.contains(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_stays_if_its_prompt_still_states_it_or_changes_another() {
        let question = "lodash <- why are we not using the native one";
        assert!(!still_states(question, question));
        assert!(still_states(
            "Fix the cart. Never push to main.",
            "Never push to main."
        ));
        assert!(still_states("Scrap Redis", "Scrap Redis"));
    }
}
