//! Reading which commit a shell command made.

use super::COMMAND_BYTES;
use super::output::find_cause;
use super::shell::simple_commands;
use crate::base::text;
use crate::model::What;

/// Git abbreviates a hash to no fewer digits.
const MIN_HASH_DIGITS: usize = 7;

/// The commit that git reports in `output`, or that `-m` gives when git was quiet.
pub fn find(command: &str, output: &str, failed: Option<bool>) -> Option<What> {
    let runs_git_commit = simple_commands(command)
        .any(|command| command.program() == "git" && command.arguments().contains(&"commit"));
    if !runs_git_commit {
        return None;
    }
    if let Some(commit) = output.lines().find_map(parse_report) {
        return Some(commit);
    }
    if failed == Some(true) || find_cause(output).is_some() {
        return None;
    }
    parse_message_flag(command)
}

/// Reads git's line `[main 1a2b3c4] Subject`.
fn parse_report(line: &str) -> Option<What> {
    let (branch_and_hash, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = branch_and_hash.rsplit_once(' ')?;
    if hash.len() < MIN_HASH_DIGITS || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(What::Commit {
        subject: text::one_line(subject, COMMAND_BYTES),
        hash: Some(hash.to_owned()),
    })
}

/// Reads the subject from the message after `-m`, which may end a run of flags, as in `-qm`.
fn parse_message_flag(command: &str) -> Option<What> {
    let is_message_flag =
        |word: &str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('m');
    let words = shlex::split(command)?;
    let message = words
        .iter()
        .skip_while(|word| *word != "commit")
        .skip_while(|word| !is_message_flag(word))
        .nth(1)?;
    // A message from a here-document starts with the line `$(cat <<'EOF'`.
    let subject = message.lines().find(|line| !line.starts_with("$(cat"))?;
    Some(What::Commit {
        subject: text::one_line(subject, COMMAND_BYTES),
        hash: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_that_failed_is_none() {
        let command = "git commit -m 'Add cart'";
        assert!(find(command, "", None).is_some());
        assert_eq!(find(command, "", Some(true)), None);
        assert_eq!(find(command, "fatal: not a git repository", None), None);
    }
}
