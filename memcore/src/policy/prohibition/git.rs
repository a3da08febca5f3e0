//! What is special about git: its verbs in a rule, its options, and the branch that it acts on.

use std::mem;
use std::path::Path;

use super::Surroundings;
use super::action::Action;
use super::flags::{ANY_FORCE, has_flag};
use super::invocation::Invocation;
use super::vocabulary::Class;
use super::words::Word;
use crate::base::text;

/// Subcommands that a rule may name without "git".
const VERBS: Class = Class("commit push rebase merge stash cherry-pick");
/// How much of a subcommand all of its forms share: "rebase" and "rebasing".
const STEM_BYTES: usize = 4;
const GLOBAL_FLAGS_WITH_VALUE: Class = Class("-C -c --git-dir --work-tree");
const MESSAGE_FLAGS: Class = Class("-m -am -qm -sm --message -o --push-option --grep");
const NEW_BRANCH_FLAGS: Class = Class("-b -B -c -C");

/// The action that an ordinary verb of `rule` stands for.
pub fn verb(word: &Word, rule: &[Word]) -> Option<Action> {
    let mut action = Action::default();
    let subcommand = match word.text.as_str() {
        "force-push" => {
            action.flags.push(force_flag(rule).into());
            "push"
        }
        "amend" => {
            action.flags.push("--amend".into());
            "commit"
        }
        "hard-reset" => {
            action.flags.push("--hard".into());
            "reset"
        }
        other if VERBS.has(other) => other,
        _ => return None,
    };
    action.program = "git".into();
    action.operands.push(subcommand.into());
    action.is_verb = true;
    Some(action)
}

/// A rule that names the lease recommends it, unless it says "not even".
fn force_flag(rule: &[Word]) -> &'static str {
    let names_lease = rule.iter().any(|word| word.text.ends_with("with-lease"));
    if names_lease && !rule.iter().any(|word| word.is("even")) {
        "--force"
    } else {
        ANY_FORCE
    }
}

fn subcommand(invocation: &Invocation) -> Option<&str> {
    let first = invocation.arguments.first()?;
    (invocation.program == "git").then_some(first)
}

/// Whether `rule` may have a verb for this invocation.
pub fn may_be_named_in(invocation: &Invocation, rule: &str) -> bool {
    subcommand(invocation).is_some_and(|subcommand| {
        rule.contains(text::head(subcommand, STEM_BYTES))
            || rule.contains("amend")
            || !rule.is_ascii()
    })
}

pub fn only_reads_stash(invocation: &Invocation) -> bool {
    let action = invocation.operands().nth(1).unwrap_or_default();
    subcommand(invocation) == Some("stash") && Class("list show").has(action)
}

/// Puts git's subcommand first, drops its messages, and spells `+main` as `--force main`.
pub fn normalise(invocation: &mut Invocation) {
    if invocation.program != "git" {
        return;
    }
    let mut words = mem::take(&mut invocation.arguments).into_iter().peekable();
    while let Some(option) = words.next_if(|word| word.starts_with('-')) {
        let has_value = GLOBAL_FLAGS_WITH_VALUE.has(&option);
        invocation.setup.push(option);
        invocation.setup.extend(words.next_if(|_| has_value));
    }
    while let Some(word) = words.next() {
        if MESSAGE_FLAGS.has(&word) {
            words.next();
        }
        match word.strip_prefix('+') {
            Some(refspec) if subcommand(invocation) == Some("push") => {
                invocation.arguments.push("--force".into());
                invocation.arguments.push(refspec.into());
            }
            _ => invocation.arguments.push(word),
        }
    }
}

/// Gives each invocation the branch that those before it leave checked out.
pub fn follow_branch(invocations: &mut [Invocation], surroundings: Surroundings) {
    let mut branch = surroundings.branch.map(String::from);
    let is_elsewhere = |folder: &str| is_elsewhere(folder, surroundings.root);
    for invocation in invocations {
        if invocation.program == "cd" && invocation.operands().any(is_elsewhere) {
            branch = None;
        }
        let mut options = invocation.setup.windows(2);
        if options.any(|pair| pair[0] == "-C" && is_elsewhere(&pair[1])) {
            continue;
        }
        invocation.branch.clone_from(&branch);
        if let Some(next) = branch_switched_to(invocation) {
            branch = Some(next.into());
        }
    }
}

/// Whether a folder may lie outside the working tree.
fn is_elsewhere(folder: &str, root: Option<&Path>) -> bool {
    if root.is_some_and(|root| Path::new(folder).starts_with(root)) {
        return false;
    }
    folder.starts_with(['/', '~', '$']) || folder.starts_with("..")
}

fn branch_switched_to(invocation: &Invocation) -> Option<&str> {
    if !Class("checkout switch").has(subcommand(invocation)?) {
        return None;
    }
    let arguments = &invocation.arguments;
    let mut pairs = arguments.windows(2);
    if let Some(pair) = pairs.find(|pair| NEW_BRANCH_FLAGS.has(&pair[0])) {
        return Some(&pair[1]);
    }
    let restores_files = arguments.iter().any(|word| word == "--" || word == ".");
    invocation.operands().nth(1).filter(|_| !restores_files)
}

/// The remote that a push names.
pub fn remote(invocation: &Invocation) -> Option<&str> {
    let is_push = subcommand(invocation) == Some("push");
    invocation.operands().nth(1).filter(|_| is_push)
}

/// The branches that an invocation is known to act on: those that it pushes to, or the current one.
pub fn target_branches(invocation: &Invocation) -> Vec<&str> {
    let current = invocation.branch.as_deref();
    if subcommand(invocation) != Some("push") {
        return current.into_iter().collect();
    }
    let refspecs: Vec<_> = invocation.operands().skip(2).collect();
    if refspecs.is_empty() && !has_flag(invocation, "--tags") {
        return current.into_iter().collect();
    }
    refspecs
        .into_iter()
        .filter_map(|refspec| match refspec.rsplit(':').next()? {
            "HEAD" => current,
            target => Some(target.trim_start_matches("refs/heads/")),
        })
        .collect()
}
