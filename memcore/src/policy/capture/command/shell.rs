//! Reading a shell line: which programs it runs, and what for.

use std::iter;

/// Programs that only read. Their output is file contents, and their failures teach nothing.
const READ_ONLY_PROGRAMS: [&str; 32] = [
    "cat", "ls", "grep", "rg", "find", "head", "tail", "sed", "awk", "wc", "pwd", "echo", "printf",
    "which", "tree", "nl", "cd", "sleep", "true", "test", "[", "diff", "stat", "file", "jq",
    "sort", "fd", "date", "env", "printenv", "ps", "du",
];
/// The subcommands of `git` and `gh` that count as only reading.
const READ_ONLY_GIT: [&str; 14] = [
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
const READ_ONLY_GH: [&str; 4] = ["view", "list", "diff", "api"];
/// How many of the first arguments are searched for a subcommand or a flag.
const LEADING_ARGUMENTS: usize = 3;

/// Words that can stand before the program of a command.
const PREFIXES: [&str; 9] = [
    "sudo", "time", "timeout", "(", "{", "do", "done", "then", "fi",
];
/// First words of what is a loop's head, a condition or a comment.
const NOT_PROGRAMS: [&str; 3] = ["for", "if", "#"];
/// Programs whose purpose is their first argument, even if that is a path or a flag.
const INTERPRETERS: [&str; 6] = ["python", "python3", "node", "bash", "sh", "ruby"];
/// How many subcommands a purpose has at most: `npm run test`.
const MAX_SUBCOMMANDS: usize = 2;

/// One program with its arguments.
pub struct SimpleCommand<'a> {
    /// Never empty, and without leading assignments and wrappers.
    words: Vec<&'a str>,
}

impl<'a> SimpleCommand<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let words: Vec<_> = text
            .split_whitespace()
            .skip_while(|word| is_prefix(word))
            .collect();
        if NOT_PROGRAMS.contains(words.first()?) {
            return None;
        }
        Some(Self { words })
    }

    /// The program's name, without its folder.
    pub fn program(&self) -> &'a str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    pub fn arguments(&self) -> &[&'a str] {
        &self.words[1..]
    }

    fn has_leading_argument(&self, wanted: &[&str]) -> bool {
        let mut leading = self.arguments().iter().take(LEADING_ARGUMENTS);
        leading.any(|argument| wanted.contains(argument))
    }

    fn is_read_only(&self) -> bool {
        match self.program() {
            "git" => self.has_leading_argument(&READ_ONLY_GIT),
            "gh" => self.has_leading_argument(&READ_ONLY_GH),
            "sed" if self.has_leading_argument(&["-i"]) => false,
            program => is_read_only_program(program),
        }
    }
}

pub fn is_read_only_program(program: &str) -> bool {
    READ_ONLY_PROGRAMS.contains(&program)
}

/// Whether `word` can come before a program: an assignment, a wrapper, or a wrapper's number.
fn is_prefix(word: &str) -> bool {
    let digits = word.trim_end_matches(['s', 'm', 'h', '>']);
    let is_number = digits.parse::<f32>().is_ok();
    word.contains('=') || is_number || PREFIXES.contains(&word)
}

/// The commands between the pipes and other separators of `line`.
pub fn simple_commands(line: &str) -> impl Iterator<Item = SimpleCommand<'_>> {
    let mut rest = line;
    iter::from_fn(move || {
        while !rest.is_empty() {
            let (first, after) = split_at_separator(rest);
            rest = after;
            if let Some(command) = SimpleCommand::parse(first) {
                return Some(command);
            }
        }
        None
    })
}

/// What comes before and after the first separator of `line` that is outside quotation marks.
fn split_at_separator(line: &str) -> (&str, &str) {
    let mut open_quote = None;
    for (offset, c) in line.char_indices() {
        match (open_quote, c) {
            (Some(quote), _) if quote == c => open_quote = None,
            (None, '"' | '\'') => open_quote = Some(c),
            (None, '|' | ';' | '&' | '\n') => return (&line[..offset], &line[offset + 1..]),
            _ => {}
        }
    }
    (line, "")
}

/// What a line does, without its flags: `cargo test`. `None` if it only reads.
pub fn purpose(line: &str) -> Option<String> {
    let command = simple_commands(line)
        .filter(|command| !command.is_read_only())
        .last()?;
    let mut words: Vec<_> = command
        .arguments()
        .iter()
        .copied()
        .filter(|argument| !argument.starts_with('-'))
        .take(MAX_SUBCOMMANDS)
        .take_while(|argument| is_subcommand(argument))
        .collect();
    if words.is_empty() && INTERPRETERS.contains(&command.program()) {
        words.extend(command.arguments().first());
    }
    words.insert(0, command.program());
    Some(words.join(" "))
}

/// Whether an argument looks like a subcommand, and not like a path or a value.
fn is_subcommand(argument: &str) -> bool {
    argument.starts_with(char::is_alphabetic)
        && argument
            .chars()
            .all(|c| c.is_alphanumeric() || ":-_".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_purpose_ignores_flags_and_pipes() {
        assert_eq!(
            purpose("cd web && CI=1 npm run test -- --watch=false 2>&1 | tail -5").unwrap(),
            "npm run test"
        );
        assert_eq!(purpose("git status; rg 'a|b' src"), None);
    }
}
