//! What is kept of a shell command: its line, the reason it failed, or the commit it made.
//! A hook runs this, so it uses no regular expressions.

use crate::base::text;
use crate::git::Folder;
use crate::model::What;
use crate::privacy::is_secret_file;

const COMMAND_BYTES: usize = 200;
const ERROR_BYTES: usize = 200;

/// Programs that only look. Their output is file contents, and their failures teach nothing.
const LOOKERS: [&str; 32] = [
    "cat", "ls", "grep", "rg", "find", "head", "tail", "sed", "awk", "wc", "pwd", "echo", "printf",
    "which", "tree", "nl", "cd", "sleep", "true", "test", "[", "diff", "stat", "file", "jq",
    "sort", "fd", "date", "env", "printenv", "ps", "du",
];
const GIT_LOOKERS: [&str; 14] = [
    "status",
    "diff",
    "log",
    "show",
    "branch",
    "rev-parse",
    "blame",
    "ls-files",
    "grep",
    "remote",
    "add",
    "fetch",
    "merge-base",
    "rev-list",
];

/// Signs of failure, the most telling first. `^` anchors one to the start of a line.
const SIGNS: [&[&str]; 3] = [
    &[
        "^panic: ",
        "panicked at",
        "^error[",
        "Error: ",
        "Exception: ",
        "^E   ",
        "^fatal: ",
        ": error",
        "^error: ",
        "^--- FAIL",
        "^FAILED ",
    ],
    &[
        "command not found",
        "No such file or directory",
        "Permission denied",
        ": undefined",
        "ERR!",
        "ERR_",
        "^npm error",
        "^ERROR",
        "^error ",
    ],
    &[
        "^FAIL",
        "^Traceback",
        "^make: ***",
        "test result: FAILED",
        "^✗",
        "^✖",
    ],
];

/// The start and the end of long output, in whole lines: where a cause of failure is.
pub fn telling_part(output: &str) -> String {
    const EDGE: usize = 8 << 10;
    if output.len() <= 2 * EDGE {
        return output.into();
    }
    let head = text::head(output, EDGE)
        .rsplit_once('\n')
        .map_or("", |(lines, _)| lines);
    format!(
        "{head}\n{}",
        text::tail(output, EDGE)
            .split_once('\n')
            .map_or("", |(_, lines)| lines)
    )
}

/// The simple commands of a line, each as its words without leading assignments and wrappers.
fn simple_commands(command: &str) -> impl Iterator<Item = Vec<&str>> {
    let mut quote = None;
    let separates = move |c: char| {
        match quote {
            Some(open) if open == c => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && matches!(c, '|' | ';' | '&' | '\n')
    };
    let wraps = |word: &&str| {
        word.contains('=')
            || word.starts_with(|c: char| c.is_ascii_digit())
            || [
                "sudo", "time", "timeout", "(", "{", "do", "done", "then", "fi",
            ]
            .contains(word)
    };
    let words = move |part| {
        str::split_whitespace(part)
            .skip_while(wraps)
            .collect::<Vec<_>>()
    };
    command
        .split(separates)
        .map(words)
        .filter(|words| !words.is_empty() && !["for", "if", "#"].contains(&words[0]))
}

fn program<'a>(words: &[&'a str]) -> &'a str {
    words[0].rsplit('/').next().unwrap_or_default()
}

fn only_looks(words: &[&str]) -> bool {
    let (name, has) = (program(words), |wanted: &[&str]| {
        words[1..].iter().take(3).any(|word| wanted.contains(word))
    });
    LOOKERS.contains(&name) && !(name == "sed" && has(&["-i"]))
        || name == "git" && has(&GIT_LOOKERS)
        || name == "gh" && has(&["view", "list", "diff", "api"])
}

/// What a command does, without its flags: `cargo test`. `None` if it only looks.
pub fn purpose(command: &str) -> Option<String> {
    let words = simple_commands(command)
        .filter(|words| !only_looks(words))
        .last()?;
    let is_verb = |word: &&&str| {
        word.starts_with(char::is_alphabetic)
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || ":-_".contains(c))
    };
    let mut verbs: Vec<_> = words[1..]
        .iter()
        .filter(|word| !word.starts_with('-'))
        .take(2)
        .take_while(is_verb)
        .copied()
        .collect();
    if verbs.is_empty()
        && ["python", "python3", "node", "bash", "sh", "ruby"].contains(&program(&words))
    {
        verbs.extend(words.get(1));
    }
    verbs.insert(0, program(&words));
    Some(verbs.join(" "))
}

/// The line of `output` that best says why a command failed.
fn cause(output: &str) -> Option<&str> {
    let shows = |line: &str, sign: &str| {
        sign.strip_prefix('^')
            .map_or_else(|| line.contains(sign), |start| line.starts_with(start))
    };
    SIGNS.iter().find_map(|signs| {
        output
            .lines()
            .map(str::trim)
            .find(|line| signs.iter().any(|sign| shows(line, sign)))
    })
}

fn without_colours(output: &str) -> String {
    let mut pieces = output.split("\u{1b}[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        text + piece
            .split_once(|c: char| c.is_ascii_alphabetic())
            .map_or("", |(_, rest)| rest)
    })
}

/// The commit that git reports as `[main 1a2b3c4] Subject`, or that `-m` gives when git was quiet.
fn commit(command: &str, output: &str, failed: Option<bool>) -> Option<What> {
    simple_commands(command).find(|words| program(words) == "git" && words.contains(&"commit"))?;
    let reported = output.lines().find_map(|line| {
        let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
        let hash = place.rsplit_once(' ')?.1;
        (hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| (subject.to_owned(), Some(hash.to_owned())))
    });
    let given = || {
        let words =
            shlex::split(command).filter(|_| failed != Some(true) && cause(output).is_none())?;
        let words = &words[words.iter().position(|word| word == "commit")?..];
        let flag = words.iter().position(|word| {
            word.starts_with('-') && !word.starts_with("--") && word.ends_with('m')
        })?;
        Some((
            words
                .get(flag + 1)?
                .lines()
                .find(|line| !line.starts_with("$(cat"))?
                .to_owned(),
            None,
        ))
    };
    reported.or_else(given).map(|(subject, hash)| What::Commit {
        subject: text::line(&subject, COMMAND_BYTES),
        hash,
    })
}

/// The event to keep for a command whose text is already redacted. `None` for memcore's own.
pub fn reduce(
    command: &str,
    output: &str,
    failed: Option<bool>,
    folder: Option<&Folder>,
) -> Option<What> {
    let local = |text: &str| match folder
        .and_then(|folder| folder.root.to_str())
        .filter(|root| root.len() > 1)
    {
        Some(root) => text
            .replace(&format!("cd {root} && "), "")
            .replace(&format!("{root}/"), ""),
        None => text.to_owned(),
    };
    let (command, output) = (local(command), local(&without_colours(output)));
    if let Some(commit) = commit(&command, &output, failed) {
        return Some(commit);
    }
    // Further lines are a script or a file's contents.
    let joined = command.replace("\\\n", " ");
    let line = joined
        .lines()
        .find(|line| !line.trim_start().starts_with('#'))
        .unwrap_or_default();
    let first = simple_commands(line).next().unwrap_or(vec![""]);
    if program(&first) == "memcore" {
        return None;
    }
    let words = || command.split(|c: char| c.is_whitespace() || "<>=\"';|()".contains(c));
    let (shown, quotable) = match words().find(|word| is_secret_file(word)) {
        Some(file) => (format!("{} … {file}", program(&first)), false),
        None => (line.to_owned(), true),
    };
    let looks = purpose(line).is_none();
    // Some hosts give no exit code, and a pipe hides it.
    let hidden = failed.is_none() || line.contains(['|', ';']);
    let own_complaint = |line: &&str| {
        !looks || line.starts_with(&format!("{}: ", program(&first))) || line.starts_with("fatal: ")
    };
    let said = |line: &&str| !line.is_empty() && !line.starts_with("Exit code");
    let error = match cause(&output).filter(own_complaint) {
        Some(cause) if failed == Some(true) || hidden => Some(cause),
        None if failed == Some(true) && !looks => {
            // A linter ends with a count, and starts with a finding.
            let mut lines = output.lines().map(str::trim).filter(said);
            let counts = lines
                .clone()
                .any(|line| line.starts_with("Found ") && line.contains(" error"));
            Some(
                if counts {
                    lines.next()
                } else {
                    lines.next_back()
                }
                .unwrap_or_default(),
            )
        }
        _ => None,
    };
    let output = error
        .filter(|_| quotable)
        .map(|error| text::line(error, ERROR_BYTES))
        .unwrap_or_default();
    Some(What::Command {
        command: text::line(&shown, COMMAND_BYTES),
        output,
        failed: Some(error.is_some()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(command: &str, output: &str, failed: Option<bool>) -> (String, Option<String>) {
        let what = reduce(command, output, failed, None).unwrap();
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
            Some(what),
            "reducing twice changes nothing"
        );
        (command, (failed == Some(true)).then_some(output))
    }

    #[test]
    fn only_the_cause_of_a_failure_is_kept() {
        let trace = "Traceback (most recent call last):\n  File \"a.py\"\n\u{1b}[31mKeyError: 'sku'\u{1b}[0m\n1 failed";
        assert_eq!(
            kept("pytest -x", trace, Some(true)).1.unwrap(),
            "KeyError: 'sku'"
        );
        assert_eq!(
            kept("pytest | tail", trace, Some(false)).1.unwrap(),
            "KeyError: 'sku'"
        );
        assert_eq!(kept("pytest", trace, Some(false)).1, None);
        assert_eq!(kept("cat errors.log", trace, None).1, None);
        assert_eq!(kept("grep -r x .", "Exit code 1", Some(true)).1, None);
        assert_eq!(
            kept("./deploy", "Exit code 2\nno such stage", Some(true))
                .1
                .unwrap(),
            "no such stage"
        );
        assert_eq!(
            kept("ruff check", "F401 unused\nFound 1 error.", Some(true))
                .1
                .unwrap(),
            "F401 unused"
        );
    }

    #[test]
    fn file_contents_are_never_quoted() {
        assert_eq!(
            kept("cat > a.py <<EOF\nprint(1)\nEOF", "", None).0,
            "cat > a.py <<EOF"
        );
        assert_eq!(kept("echo MODE=x >> .env", "", None).0, "echo … .env");
        assert_eq!(
            kept(
                "source .env",
                ".env: line 3: abc: command not found",
                Some(true)
            )
            .1
            .unwrap(),
            ""
        );
    }

    #[test]
    fn a_commit_is_read_from_the_output_or_the_message() {
        let commit = |subject: &str, hash: Option<&str>| {
            Some(What::Commit {
                subject: subject.into(),
                hash: hash.map(Into::into),
            })
        };
        assert_eq!(
            reduce(
                "git commit -F m",
                "[main (root-commit) 1a2b3c4] Add cart",
                None,
                None
            ),
            commit("Add cart", Some("1a2b3c4"))
        );
        assert_eq!(
            reduce(
                "python -m pytest && git commit -qm 'Add cart'",
                "",
                Some(false),
                None
            ),
            commit("Add cart", None)
        );
    }

    #[test]
    fn the_purpose_ignores_flags_and_pipes() {
        assert_eq!(
            purpose("cd web && CI=1 npm run test -- --watch=false 2>&1 | tail -5").unwrap(),
            "npm run test"
        );
        assert_eq!(purpose("git status; rg 'a|b' src"), None);
    }
}
