//! What, of all that was done between a failure and the next pass, could have cured the error.

use std::fmt;

use itertools::Itertools;

use super::quoted;
use crate::model::Step;
use crate::policy::capture::command::purpose;
use crate::policy::capture::cues::{normalised, sections};

sections! {
    MACHINE_ERROR = "machine error",
    CHECK = "check",
    REPAIR = "repair",
}

/// Among more changes or commands than these, nobody can tell which one helped.
const MAX_FILES: usize = 3;
const MAX_COMMANDS: usize = 2;

/// Programs that do not run the project's code, so that changing it does nothing for them.
const UTILITIES: [&str; 14] = [
    "rm", "mv", "cp", "mkdir", "rmdir", "ln", "chmod", "touch", "kill", "pkill", "ssh", "scp",
    "gh", "git",
];
/// These run the project's hooks.
const UTILITIES_WITH_HOOKS: [&str; 2] = ["git commit", "git push"];
/// A file whose name has one of these may set how a program is run.
const SETTINGS_NAMES: [&str; 11] = [
    "config",
    "settings",
    "makefile",
    "dockerfile",
    ".json",
    ".toml",
    ".yaml",
    ".yml",
    ".ini",
    ".conf",
    ".sh",
];

/// At least one of its parts is there.
pub struct Remedy<'a> {
    changed: Vec<&'a str>,
    ran: Vec<&'a str>,
    /// The other form of the command, which passed.
    variant: Option<&'a str>,
}

impl<'a> Remedy<'a> {
    /// `between` are the steps after `command` failed, up to the one at which it `passed_as`.
    pub fn find(
        command: &str,
        error: &str,
        between: &'a [Step],
        passed_as: Option<&'a str>,
    ) -> Option<Self> {
        // A pipe hides the exit code, so with another pipe the error may only be out of sight.
        if passed_as
            .map(plumbing)
            .is_some_and(|pipe| pipe.contains('|') && pipe != plumbing(command))
        {
            return None;
        }
        let edited: Vec<_> = between
            .iter()
            .filter_map(Step::edited_file)
            .unique()
            .collect();
        let changed = changes_that_could_help(command, error, edited);
        let ran: Vec<_> = between
            .iter()
            .filter_map(Step::passed_command)
            .filter(|other| could_cure(other, error))
            .unique()
            .collect();
        if changed.len() > MAX_FILES {
            return None;
        }
        let variant = passed_as.filter(|passed| {
            changed.is_empty() && without_plumbing(passed) != without_plumbing(command)
        });
        let ran = if ran.len() > MAX_COMMANDS {
            Vec::new()
        } else {
            ran
        };
        if changed.is_empty() && ran.is_empty() && variant.is_none() {
            return None;
        }
        Some(Self {
            changed,
            ran,
            variant,
        })
    }
}

/// Those of the `edited` files that the error names, or else those that could bear on it.
fn changes_that_could_help<'a>(
    command: &str,
    error: &str,
    mut edited: Vec<&'a str>,
) -> Vec<&'a str> {
    let name_of = |file: &'a str| file.rsplit('/').next().unwrap_or(file);
    if is_utility(command) {
        return Vec::new();
    }
    if MACHINE_ERROR.is_match(&normalised(error)) {
        edited.retain(|file| {
            let name = name_of(file).to_lowercase();
            SETTINGS_NAMES.iter().any(|part| name.contains(part))
        });
    }
    let is_named = |file: &&'a str| error.contains(name_of(file));
    if edited.len() > MAX_FILES && edited.iter().any(is_named) {
        edited.retain(is_named);
    }
    edited
}

/// Whether running `command` could have done anything about `error`.
fn could_cure(command: &str, error: &str) -> bool {
    let words = normalised(command);
    let repairs_code = REPAIR.is_match(&words) && !MACHINE_ERROR.is_match(&normalised(error));
    let installs = words.contains("install");
    purpose(command).is_some() && (!CHECK.is_match(&words) || repairs_code || installs)
}

/// Whether a command runs none of the project's code.
pub fn is_utility(command: &str) -> bool {
    let Some(purpose) = purpose(command) else {
        return true;
    };
    let program = purpose.split(' ').next().unwrap_or_default();
    UTILITIES.contains(&program)
        && !UTILITIES_WITH_HOOKS
            .iter()
            .any(|hooked| purpose.starts_with(hooked))
}

/// A command without the pipes and redirections at its end, which only change what is shown.
fn without_plumbing(command: &str) -> &str {
    let end = [" 2>", " |", " >", ";"]
        .iter()
        .filter_map(|mark| command.find(mark))
        .min();
    &command[..end.unwrap_or(command.len())]
}

fn plumbing(command: &str) -> &str {
    &command[without_plumbing(command).len()..]
}

/// What it took, in words that follow "passed".
impl fmt::Display for Remedy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = Vec::new();
        if !self.changed.is_empty() {
            parts.push(format!("after changing {}", self.changed.join(", ")));
        }
        if !self.ran.is_empty() {
            parts.push(format!(
                "after running {}",
                self.ran.iter().copied().map(quoted).join(", ")
            ));
        }
        if let Some(variant) = self.variant {
            parts.push(format!("as {}", quoted(variant)));
        }
        out.write_str(&parts.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::What;

    fn remedy(command: &str, error: &str, edited: &[&str], passed_as: &str) -> Option<String> {
        let edit = |path: &&str| Step {
            id: None,
            at: Timestamp::UNIX_EPOCH,
            what: What::Edit {
                path: path.to_string(),
            },
            carried: false,
        };
        let between: Vec<_> = edited.iter().map(edit).collect();
        Remedy::find(command, error, &between, Some(passed_as)).map(|remedy| remedy.to_string())
    }

    #[test]
    fn a_change_counts_only_if_it_could_have_cured_the_error() {
        let remove = "rm .git/index.lock";
        assert_eq!(remedy(remove, "rm: No such file", &["a.go"], remove), None);
        let refused = |edited| remedy("pytest", "Connection refused", edited, "pytest");
        assert_eq!(refused(&["cart.py"]), None);
        assert_eq!(
            refused(&["cart.py", "compose.yml"]).unwrap(),
            "after changing compose.yml"
        );
    }

    #[test]
    fn among_many_changes_only_one_that_the_error_names_counts() {
        let edited = ["a.go", "b.go", "c.go", "d.go"];
        let build = |error| remedy("go build", error, &edited, "go build");
        assert_eq!(
            build("b.go:3: undefined: total").unwrap(),
            "after changing b.go"
        );
        assert_eq!(build("import cycle not allowed"), None);
    }

    #[test]
    fn another_form_is_a_remedy_and_running_again_is_none() {
        let error = "python: command not found";
        assert_eq!(
            remedy("python a.py", error, &[], "python3 a.py").unwrap(),
            "as `python3 a.py`"
        );
        assert_eq!(
            remedy("make test", "timed out", &[], "make test 2>&1 | tail"),
            None
        );
    }
}
