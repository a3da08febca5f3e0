//! What is said when a command is about to do what the user forbade.

use super::{ContextBuilder, DeliveryLog};
use crate::model::{Id, Kind};
use crate::policy::context::block::{BlockWriter, Line, Section};
use crate::policy::prohibition::{Command, Surroundings};

const HEADING: &str = "This command was not run, because the user forbade it";
const ADVICE: &str = "Follow the rule. If it does not apply here, or the user has asked for this, \
    repeating the command will let it through.";

const MAX_RULES_SHOWN: usize = 3;
/// How much of a rule is shown.
const RULE_BYTES: usize = 500;

/// Writes the user's rules that forbid the command, and have not held one of this agent's yet.
/// Returns all of them, shown or not.
pub fn write(builder: &ContextBuilder, log: &DeliveryLog, writer: &mut BlockWriter) -> Vec<Id> {
    let request = builder.request;
    let folder = builder.working_tree.folder();
    let surroundings = Surroundings {
        root: folder.map(|folder| folder.root.as_path()),
        subfolder: request.subfolder.as_deref(),
        branch: builder.branch.as_deref(),
    };
    let command = Command::parse(&request.text, surroundings);

    let catalog = builder.db.catalog();
    let rules: Vec<_> = catalog
        .newest(&builder.view.projects, &[Kind::Rule, Kind::Decision], ..)
        .filter(|row| builder.may_show(row) && row.record.is_stated())
        .map(|row| &row.record)
        .filter(|rule| !log.has_held(rule.id, request.agent.as_deref()))
        .filter(|rule| command.is_forbidden_by(&rule.text))
        .collect();
    if rules.is_empty() {
        return Vec::new();
    }
    let mut lines: Vec<_> = rules
        .iter()
        .take(MAX_RULES_SHOWN)
        .map(|rule| writer.line(rule, &rule.text, RULE_BYTES))
        .collect();
    lines.push(Line::plain(ADVICE));
    writer.fill(&[Section::whole(HEADING, lines)], None);
    rules.iter().map(|rule| rule.id).collect()
}

pub fn reason(held: &[Id]) -> String {
    let reason = if held.is_empty() {
        "nothing: no rule holds the command"
    } else {
        "held once: a rule forbids the command"
    };
    reason.into()
}
