//! Reading which commits a shell command made.

use super::COMMAND_BYTES;
use super::output::find_cause;
use super::script::{Call, option_value};
use crate::base::text;
use crate::model::What;

/// Git abbreviates a hash to no fewer digits.
const MIN_HASH_DIGITS: usize = 7;
/// Git's own options whose value is the next word.
const OPTIONS_WITH_VALUE: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];
/// How a line starts in which git says that it had nothing to commit. `git status` says so too.
const NOTHING_TO_COMMIT: [&str; 3] = [
    "nothing to commit",
    "nothing added to commit",
    "no changes added to commit",
];
/// How a line starts in which a hook, or a wrapper that hides the exit code, reports a failure.
const REJECTIONS: [&str; 2] = ["FAILED: git commit", "husky - "];

/// The commits that git reports in `output`, or those that `calls` ask for if git was quiet.
pub fn find(calls: &[Call], output: &str, failed: Option<bool>) -> Vec<What> {
    if !calls.iter().any(|call| runs_git(call, "commit")) {
        return Vec::new();
    }
    let reported: Vec<_> = output.lines().filter_map(parse_report).collect();
    if !reported.is_empty() {
        return reported;
    }
    let mut commits = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let Some(subject) = subject_of(call) else {
            continue;
        };
        let hash = find_logged_hash(output, &subject);
        if hash.is_some() || has_succeeded(&calls[index..], output, failed) {
            commits.push(What::Commit { subject, hash });
        }
    }
    commits
}

/// The arguments after `git SUBCOMMAND`, if `call` runs that.
fn git_arguments<'a>(call: &'a Call, subcommand: &str) -> Option<&'a [String]> {
    let mut rest = call.arguments_of("git")?;
    loop {
        let (first, after) = rest.split_first()?;
        if !first.starts_with('-') {
            return (first == subcommand).then_some(after);
        }
        let has_value = OPTIONS_WITH_VALUE.contains(&first.as_str());
        rest = after.get(usize::from(has_value)..)?;
    }
}

fn runs_git(call: &Call, subcommand: &str) -> bool {
    git_arguments(call, subcommand).is_some()
}

/// The first line of the message that `call` commits with, if the command line shows it.
fn subject_of(call: &Call) -> Option<String> {
    let arguments = git_arguments(call, "commit")?;
    if arguments.iter().any(|argument| argument == "--dry-run") {
        return None;
    }
    let message = match option_value(arguments, 'F', "file") {
        Some("-" | "/dev/stdin") => call.input.as_deref()?,
        _ => option_value(arguments, 'm', "message")?,
    };
    let subject = message.trim_start().lines().next()?;
    let is_variable = subject.starts_with('$');
    (!is_variable).then(|| text::one_line(subject, COMMAND_BYTES))
}

/// Whether the first of `calls`, which run to the end of the script, made its commit.
fn has_succeeded(calls: &[Call], output: &str, failed: Option<bool>) -> bool {
    let prints = |starts: &[&str]| {
        let mut lines = output.lines();
        lines.any(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    if failed == Some(true) || prints(&REJECTIONS) {
        return false;
    }
    let decides_exit_code = calls.iter().rev().skip(1).all(|call| call.guards_next);
    if failed == Some(false) && decides_exit_code {
        return true;
    }
    let shows_status = calls.iter().any(|call| runs_git(call, "status"));
    find_cause(output).is_none() && (shows_status || !prints(&NOTHING_TO_COMMIT))
}

fn is_hash(word: &str) -> bool {
    word.len() >= MIN_HASH_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Reads git's line `[main 1a2b3c4] Subject`.
fn parse_report(line: &str) -> Option<What> {
    let (branch_and_hash, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = branch_and_hash.rsplit_once(' ')?;
    is_hash(hash).then(|| What::Commit {
        subject: text::one_line(subject, COMMAND_BYTES),
        hash: Some(hash.to_owned()),
    })
}

/// The hash in the line of `git log --oneline` that has this subject.
fn find_logged_hash(output: &str, subject: &str) -> Option<String> {
    output.lines().find_map(|line| {
        let (hash, rest) = line.split_once(' ')?;
        (is_hash(hash) && rest.trim_end().ends_with(subject)).then(|| hash.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::super::script::calls;
    use super::*;

    fn commit(hash: Option<&str>) -> [What; 1] {
        [What::Commit {
            subject: "Don't round".into(),
            hash: hash.map(Into::into),
        }]
    }

    #[test]
    fn a_quiet_commit_is_read_from_its_command_line() {
        for command in [
            "make && git commit -qm \"Don't round\"",
            "git commit -q --message=\"Don't round\" -m Body",
            "git -C web -c user.name=me commit --quiet --message \"Don't round\"",
            "git add -A\ngit commit -q -F - <<'EOF' && git push\nDon't round\n\nIt's (so).\nEOF",
            "git commit -q -m \"$(cat <<'EOF'\nDon't round\n\nOne \" is open.\nEOF\n)\"",
            "proxy git commit -am\"Don't round\"",
            "(cd web; bash -c \"git commit -qm \\\"Don't round\\\"\")",
        ] {
            assert_eq!(find(&calls(command), "", None), commit(None), "{command}");
        }
    }

    #[test]
    fn a_mention_of_a_commit_is_none() {
        for command in [
            "echo git commit -m x",
            "git log --grep commit -m x",
            "git commit --dry-run -m x",
            "git commit -qm \"$subject\"",
            "cat > release.sh <<EOF\ngit commit -m x\nEOF",
        ] {
            assert_eq!(find(&calls(command), "", None), [], "{command}");
        }
    }

    #[test]
    fn a_commit_that_failed_is_none_unless_the_log_shows_it() {
        let calls = calls("git commit -qm \"Don't round\"; git log --oneline -1; make");
        assert_eq!(find(&calls, "", Some(true)), []);
        assert_eq!(find(&calls, "fatal: not a git repository", None), []);
        assert_eq!(find(&calls, "nothing to commit", Some(false)), []);
        let log = "1a2b3c4 (HEAD -> main) Don't round\nmake: *** Error 1";
        assert_eq!(find(&calls, log, Some(true)), commit(Some("1a2b3c4")));
    }
}
