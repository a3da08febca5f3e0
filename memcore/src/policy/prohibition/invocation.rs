//! The programs that a shell command runs, looked at through wrappers and inner shells.

use super::action::base_name;
use super::flags::{has_flag, is_flag, is_long_flag};
use super::git;
use super::vocabulary::Class;
use crate::policy::capture::command::outer_calls;

/// How many wrappers and shells are looked through.
const MAX_DEPTH: usize = 8;

/// Words of the shell's grammar that a program can follow.
const KEYWORDS: Class = Class("if then elif else while until do ! {");
const SHELLS: Class = Class("sh bash zsh dash");
/// Programs that run the rest of their arguments, each with its flags that take a value.
const WRAPPERS: [(&str, Class); 12] = [
    ("sudo", Class("-u -g -h -p -C -D")),
    ("env", Class("-u -C")),
    ("time", Class("-f -o")),
    ("timeout", Class("-s -k")),
    ("nice", Class("-n")),
    ("nohup", Class("")),
    ("exec", Class("-a")),
    ("command", Class("")),
    ("xargs", Class("-I -n -P -L -d -a")),
    ("npx", Class("-p --package")),
    ("bunx", Class("-p --package")),
    ("uvx", Class("--from --with")),
];
/// Programs that run another in a project's environment, each with the subcommands that do so.
const RUNNERS: [(Class, Class); 3] = [
    (Class("uv poetry pipenv pdm"), Class("run")),
    (Class("bundle pnpm yarn npm"), Class("exec dlx")),
    (Class("bun"), Class("x")),
];
const PYTHONS: Class = Class("python python3");
/// With one of these, a program only says what it would do, or undoes it.
const HARMLESS_FLAGS: [&str; 4] = ["--help", "--version", "--dry-run", "--abort"];

/// One program with its arguments.
#[derive(Default)]
pub struct Invocation {
    /// Its name, without a folder.
    pub program: String,
    /// Without redirections and commit messages.
    pub arguments: Vec<String>,
    /// The assignments before it, its path, and git's own options.
    pub setup: Vec<String>,
    /// What starts it, if that is a word such as `npx`, `uv` or `-m`.
    pub launcher: Option<String>,
    /// Whether its arguments are another invocation.
    pub is_wrapper: bool,
    /// The branch that is checked out when it runs, if that is known.
    pub branch: Option<String>,
}

impl Invocation {
    pub fn is_launcher(word: &str) -> bool {
        Class("npx bunx uvx -m").has(word) || RUNNERS.iter().any(|(names, _)| names.has(word))
    }

    /// Its arguments that are no flags.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let arguments = self.arguments.iter().map(String::as_str);
        arguments.filter(|word| !word.starts_with('-'))
    }

    /// Its words that are no free text.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let words = self.setup.iter().chain(&self.arguments).map(String::as_str);
        words.filter(|word| !word.contains(char::is_whitespace))
    }

    /// A quick test that spares reading most rules. `rule` is in lower case.
    pub fn may_be_forbidden_by(&self, rule: &str) -> bool {
        let is_named_flag = |word: &String| {
            let name = word.split('=').next().unwrap_or_default();
            is_long_flag(name) && rule.contains(&name.to_lowercase())
        };
        let may_be_named = rule.contains(&self.program.to_lowercase())
            || git::may_be_named_in(self, rule)
            || self.arguments.iter().any(is_named_flag);
        may_be_named && !self.is_harmless()
    }

    fn is_harmless(&self) -> bool {
        HARMLESS_FLAGS.iter().any(|flag| has_flag(self, flag)) || git::only_reads_stash(self)
    }
}

pub fn find(script: &str) -> Vec<Invocation> {
    let mut found = Vec::new();
    add_script(script, 0, &mut found);
    found
}

fn add_script(script: &str, depth: usize, found: &mut Vec<Invocation>) {
    for call in outer_calls(script) {
        add_call(&without_redirections(call.words()), None, depth, found);
    }
}

fn add_call(words: &[String], launcher: Option<&str>, depth: usize, found: &mut Vec<Invocation>) {
    let is_program = |word: &String| !word.contains('=') && !KEYWORDS.has(word);
    let start = words.iter().position(is_program);
    let Some(start) = start.filter(|_| depth < MAX_DEPTH) else {
        return;
    };
    let (setup, arguments) = words.split_at(start + 1);
    let program = base_name(&words[start]);
    let wrapped = wrapped_call(program, arguments);
    let mut invocation = Invocation {
        program: program.into(),
        arguments: arguments.to_vec(),
        setup: setup.to_vec(),
        launcher: launcher.map(Into::into),
        is_wrapper: wrapped.is_some(),
        branch: None,
    };
    git::normalise(&mut invocation);
    found.push(invocation);

    if let Some(inner) = wrapped {
        let launcher = Invocation::is_launcher(program).then_some(program);
        add_call(inner, launcher, depth + 1, found);
    } else if PYTHONS.has(program) && arguments.first().is_some_and(|first| first == "-m") {
        add_call(&arguments[1..], Some("-m"), depth + 1, found);
    } else if let Some(script) = inner_script(program, arguments) {
        add_script(script, depth + 1, found);
    }
}

/// The call that `program` makes, if it is a wrapper.
fn wrapped_call<'a>(program: &str, mut arguments: &'a [String]) -> Option<&'a [String]> {
    if let Some((_, subcommands)) = RUNNERS.iter().find(|(names, _)| names.has(program)) {
        let (first, rest) = arguments.split_first()?;
        return subcommands.has(first).then_some(rest);
    }
    let (_, flags_with_value) = WRAPPERS.iter().find(|(name, _)| *name == program)?;
    loop {
        let first = arguments.first()?;
        let only_looks_up = program == "command" && first.eq_ignore_ascii_case("-v");
        let is_duration = first.starts_with(|c: char| c.is_ascii_digit());
        if only_looks_up {
            return None;
        }
        if !first.starts_with('-') && !is_duration {
            return Some(arguments);
        }
        let length = if flags_with_value.has(first) { 2 } else { 1 };
        arguments = arguments.get(length..)?;
    }
}

/// The script of `bash -c SCRIPT`.
fn inner_script<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    if !SHELLS.has(program) {
        return None;
    }
    let gives_script = |word: &str| is_flag(word) && !word.starts_with("--") && word.contains('c');
    let pair = arguments.windows(2).find(|pair| gives_script(&pair[0]))?;
    Some(&pair[1])
}

fn without_redirections(words: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let after_descriptor = word.trim_start_matches(|c: char| c.is_ascii_digit());
        if !after_descriptor.starts_with(['<', '>']) {
            kept.push(word.clone());
        } else if word.ends_with(['<', '>']) {
            // The file is the next word.
            words.next();
        }
    }
    kept
}
