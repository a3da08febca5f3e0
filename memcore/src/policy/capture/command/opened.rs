//! Reading which pull requests and issues a shell command opened.
//!
//! Each is kept as a command that passed, with its title as the only option and its address as the
//! output.

use itertools::Itertools;

use super::script::{Call, calls, option_value};
use crate::base::text;
use crate::model::What;

const PROGRAMS: [&str; 2] = ["gh", "glab"];
const SUBCOMMANDS: [&str; 3] = ["pr", "mr", "issue"];
const TITLE_BYTES: usize = 120;
const MAX_URL_BYTES: usize = 200;

/// A pull request or an issue.
pub struct Opened<'a> {
    pub url: &'a str,
    noun: &'static str,
    number: u32,
}

impl<'a> Opened<'a> {
    /// The one at `url`, if that is the address of one and nothing else.
    pub fn at(url: &'a str) -> Option<Self> {
        if !url.starts_with("http") || url.len() > MAX_URL_BYTES || url.contains(' ') {
            return None;
        }
        let mut parts = url.rsplit('/');
        let number = parts.next()?.parse().ok()?;
        let noun = match parts.next()? {
            "pull" | "merge_requests" => "PR",
            "issues" | "work_items" => "issue",
            _ => return None,
        };
        Some(Self { url, noun, number })
    }

    /// Its number, and the title that `command` gave it: `PR #53 Round totals`.
    pub fn describe(&self, command: &str) -> String {
        let name = format!("{} #{}", self.noun, self.number);
        let calls = calls(command);
        match calls.iter().find_map(|call| Creation::of(call)?.title) {
            Some(title) => format!("{name} {title}"),
            None => name,
        }
    }
}

/// A call such as `gh pr create`.
struct Creation<'a> {
    program: &'a str,
    subcommand: &'a str,
    title: Option<&'a str>,
}

impl<'a> Creation<'a> {
    fn of(call: &'a Call) -> Option<Self> {
        PROGRAMS.into_iter().find_map(|program| {
            let arguments = call.arguments_of(program)?;
            let (subcommand, _) = arguments.iter().tuple_windows().find(|(first, second)| {
                SUBCOMMANDS.contains(&first.as_str()) && *second == "create"
            })?;
            let title = option_value(arguments, 't', "title");
            Some(Self {
                program,
                subcommand,
                title: title.filter(|title| !title.starts_with('$')),
            })
        })
    }

    fn command(&self, with_title: bool) -> String {
        let command = format!("{} {} create", self.program, self.subcommand);
        let Some(title) = self.title.filter(|_| with_title) else {
            return command;
        };
        let title = text::one_line(title, TITLE_BYTES).replace('\'', r"'\''");
        format!("{command} --title '{title}'")
    }
}

/// A step for each pull request or issue that `calls` opened.
pub fn find(calls: &[Call], output: &str, failed: Option<bool>) -> Vec<What> {
    let creations: Vec<_> = calls.iter().filter_map(Creation::of).collect();
    // The error about a pull request that is open already ends in its address.
    let is_error_line = failed == Some(true) && Opened::at(output).is_some();
    if creations.is_empty() || is_error_line || output.contains("already exists:") {
        return Vec::new();
    }
    let urls: Vec<_> = output
        .lines()
        .filter_map(|line| Some(Opened::at(line.trim())?.url))
        .unique()
        .collect();
    let is_one_each = urls.len() == creations.len();
    urls.into_iter()
        .zip(creations.iter().cycle())
        .map(|(url, creation)| What::Command {
            command: creation.command(is_one_each),
            output: url.into(),
            failed: Some(false),
        })
        .collect()
}
