//! What is kept of a shell command: its line, the reason it failed, or the commits and pull
//! requests that it made.
//!
//! A hook runs this, so it uses no regular expressions.

mod commit;
mod opened;
mod output;
mod script;
mod shell;

pub use self::opened::Opened;
pub use self::output::head_and_tail;
use self::output::{error_line, without_colours};
pub use self::script::outer_calls;
pub use self::shell::purpose;
use self::shell::simple_commands;
use crate::base::text;
use crate::git::Folder;
use crate::model::What;
use crate::privacy::is_secret_file;

const COMMAND_BYTES: usize = 200;
const ERROR_BYTES: usize = 200;

/// The steps to keep for a command whose text is already redacted. Memcore's own has none.
pub fn reduce(
    command: &str,
    output: &str,
    failed: Option<bool>,
    folder: Option<&Folder>,
) -> Vec<What> {
    let command = without_root(command, folder);
    let output = without_root(&without_colours(output), folder);
    let calls = script::calls(&command);
    let mut steps = commit::find(&calls, &output, failed);
    steps.extend(opened::find(&calls, &output, failed));
    if steps.is_empty() {
        steps.extend(reduce_to_line(&command, &output, failed));
    }
    steps
}

/// The first line of `command`, with the reason if it failed.
fn reduce_to_line(command: &str, output: &str, failed: Option<bool>) -> Option<What> {
    // Further lines are a script or a file's contents.
    let joined = command.replace("\\\n", " ");
    let line = joined
        .lines()
        .find(|line| !line.trim_start().starts_with('#'))
        .unwrap_or_default();
    let program = simple_commands(line)
        .next()
        .map_or("", |first| first.program());
    if program == "memcore" {
        return None;
    }

    let error = error_line(line, program, output, failed);
    let (kept_command, kept_error) = match secret_file_in(command) {
        // Either could quote what the file holds.
        Some(file) => (format!("{program} … {file}"), ""),
        None => (line.to_owned(), error.unwrap_or_default()),
    };
    Some(What::Command {
        command: text::one_line(&kept_command, COMMAND_BYTES),
        output: text::one_line(kept_error, ERROR_BYTES),
        failed: Some(error.is_some()),
    })
}

/// `text` with its paths relative to the root of `folder`, and without a `cd` to that root.
fn without_root(text: &str, folder: Option<&Folder>) -> String {
    match folder.and_then(|folder| folder.root.to_str()) {
        // A root of `/` would be found in every path.
        Some(root) if root.len() > 1 => text
            .replace(&format!("cd {root} && "), "")
            .replace(&format!("{root}/"), ""),
        _ => text.to_owned(),
    }
}

/// The first file of credentials that `command` names.
fn secret_file_in(command: &str) -> Option<&str> {
    command
        .split(|c: char| c.is_whitespace() || "<>=\"';|()".contains(c))
        .find(|word| is_secret_file(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Kept {
        command: String,
        error: Option<String>,
    }

    fn kept(command: &str, output: &str, failed: Option<bool>) -> Kept {
        let what = reduce(command, output, failed, None).remove(0);
        let What::Command {
            command,
            output,
            failed,
        } = what.clone()
        else {
            panic!("{what:?}")
        };
        assert_eq!(
            reduce(&command, &output, failed, None),
            [what],
            "reducing twice changes nothing"
        );
        let error = (failed == Some(true)).then_some(output);
        Kept { command, error }
    }

    #[test]
    fn only_the_cause_of_a_failure_is_kept() {
        let trace = "Traceback (most recent call last):\n  File \"a.py\"\n\
            \u{1b}[31mKeyError: 'sku'\u{1b}[0m\n1 failed";
        let error = |command, output, failed| kept(command, output, failed).error;
        assert_eq!(
            error("pytest -x", trace, Some(true)).unwrap(),
            "KeyError: 'sku'"
        );
        assert_eq!(
            error("pytest | tail", trace, Some(false)).unwrap(),
            "KeyError: 'sku'"
        );
        assert_eq!(error("pytest", trace, Some(false)), None);
        assert_eq!(error("cat errors.log", trace, None), None);
        assert_eq!(error("grep -r x .", "Exit code 1", Some(true)), None);
        assert_eq!(
            error("./deploy", "Exit code 2\nno such stage", Some(true)).unwrap(),
            "no such stage"
        );
        assert_eq!(
            error("ruff check", "F401 unused\nFound 1 error.", Some(true)).unwrap(),
            "F401 unused"
        );
    }

    #[test]
    fn file_contents_are_never_quoted() {
        let written = kept("cat > a.py <<EOF\nprint(1)\nEOF", "", None);
        assert_eq!(written.command, "cat > a.py <<EOF");
        assert_eq!(kept("echo MODE=x >> .env", "", None).command, "echo … .env");
        let output = ".env: line 3: abc: command not found";
        assert_eq!(kept("source .env", output, Some(true)).error.unwrap(), "");
    }

    #[test]
    fn a_pull_request_keeps_its_title_and_not_its_body() {
        let command = "git push && gh pr create -t \"Don't round\" --body 'Long\ntext' | tail -1";
        let url = "https://example.com/me/shop/pull/53";
        let opened = kept(command, &format!("pushed\n{url}\n"), None);
        assert_eq!(opened.command, r"gh pr create --title 'Don'\''t round'");
        assert_eq!(opened.error, None);

        let output = format!("a pull request for this branch already exists:\n{url}");
        assert!(kept("gh pr create", &output, Some(true)).error.is_some());
    }

    #[test]
    fn a_commit_is_read_from_the_output_or_the_message() {
        let commit = |subject: &str, hash: Option<&str>| {
            [What::Commit {
                subject: subject.into(),
                hash: hash.map(Into::into),
            }]
        };
        let report = "[main (root-commit) 1a2b3c4] Add cart";
        assert_eq!(
            reduce("git commit -F m", report, None, None),
            commit("Add cart", Some("1a2b3c4"))
        );
        let quiet = "python -m pytest && git commit -qm 'Add cart'";
        assert_eq!(
            reduce(quiet, "", Some(false), None),
            commit("Add cart", None)
        );
    }
}
