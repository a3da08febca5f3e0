//! Adding memcore to a host's settings, and taking it out again.

mod check;
mod json;
mod programs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use memcore::config::toml_file;
use memcore::internal::files;
use memcore::{Error, ErrorKind, Home, Result};
use serde_json::{Value, json};

pub use self::check::check;
pub use self::programs::keep_programs;
use crate::hosts::Host;

/// What the entries in a host's settings are made from.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The absolute path of `memcore`.
    pub program: PathBuf,
    /// The absolute path of `memcore-mcp`.
    pub server_program: PathBuf,
    /// What differs from the defaults, since some hosts strip the environment.
    pub environment: BTreeMap<&'static str, PathBuf>,
    /// The project to set up, or `None` for every project of the user's.
    pub project: Option<PathBuf>,
    /// Whether the tools that only read may run without asking.
    pub approve: bool,
}

impl Setup {
    /// A setup for every project, with the programs in `folder`.
    pub fn new(folder: &Path) -> Result<Self> {
        let [program, server_program] = ["memcore", "memcore-mcp"].map(|name| {
            folder
                .join(name)
                .with_extension(std::env::consts::EXE_EXTENSION)
        });
        let places = [
            (
                "MEMCORE_HOME",
                Home::main()?.path().to_owned(),
                Home::usual().path().to_owned(),
            ),
            (
                "MEMCORE_CACHE",
                memcore::config::cache(),
                memcore::internal::env::expanded("~/.cache/memcore"),
            ),
        ];
        let environment = places
            .into_iter()
            .filter(|(_, own, usual)| own != usual)
            .map(|(name, own, _)| (name, own))
            .collect();
        Ok(Self {
            program,
            server_program,
            environment,
            project: None,
            approve: false,
        })
    }

    /// The shell command of a hook. Not every host, nor every version of one, takes a list of
    /// arguments.
    pub fn hook(&self, host: &Host) -> String {
        let quoted = |path: &Path| {
            shlex::try_quote(&path.to_string_lossy())
                .unwrap_or_default()
                .into_owned()
        };
        let variables = self
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={}", quoted(value)));
        variables
            .chain([quoted(&self.program), "hook".into(), host.name.into()])
            .join(" ")
    }

    /// The same for PowerShell.
    pub(crate) fn powershell_hook(&self, host: &Host) -> String {
        let quoted = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', "''"));
        let variables = self
            .environment
            .iter()
            .map(|(name, value)| format!("$env:{name}={}; ", quoted(value)));
        format!(
            "{}& {} hook {}",
            variables.collect::<String>(),
            quoted(&self.program),
            host.name
        )
    }

    /// The entry of the MCP server, after any `fields` that the host wants in it.
    pub fn server(&self, mut fields: Value) -> Value {
        (fields["command"], fields["args"]) = (json!(self.server_program), json!([]));
        if !self.environment.is_empty() {
            fields["env"] = json!(self.environment);
        }
        fields
    }

    /// A hook for each event, with the tools that it is for, in the shape that most hosts share.
    pub(crate) fn hook_groups(
        &self,
        command: &str,
        file: &Path,
        events: &[(&str, Option<&str>)],
        timeout: u32,
    ) -> Vec<Edit> {
        let handlers = json!([{"type": "command", "command": command, "timeout": timeout}]);
        let group = |matcher: Option<&str>| {
            matcher
                .map(|tools| ("matcher", tools.into()))
                .into_iter()
                .chain([("hooks", handlers.clone())])
                .collect()
        };
        events
            .iter()
            .map(|&(event, matcher)| Edit::item(file, &["hooks", event], group(matcher)))
            .collect()
    }
}

/// One entry of memcore's in a settings file.
#[derive(Clone, Debug)]
pub struct Edit {
    file: PathBuf,
    /// The keys that lead to it.
    path: Vec<String>,
    value: Value,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// The value at the path is ours.
    Key,
    /// The file needs a value at the path, which is not ours to remove.
    Required,
    /// One item of the list at the path is ours.
    Item,
    /// The whole file is ours.
    File,
}

impl Edit {
    pub(crate) fn key(file: &Path, path: &[&str], value: Value) -> Self {
        Self {
            file: file.into(),
            path: path.iter().map(|&key| key.into()).collect(),
            value,
            shape: Shape::Key,
        }
    }

    pub(crate) fn required(file: &Path, path: &[&str], value: Value) -> Self {
        Self {
            shape: Shape::Required,
            ..Self::key(file, path, value)
        }
    }

    pub(crate) fn item(file: &Path, path: &[&str], value: Value) -> Self {
        Self {
            shape: Shape::Item,
            ..Self::key(file, path, value)
        }
    }

    pub(crate) fn file(file: &Path, contents: String) -> Self {
        Self {
            shape: Shape::File,
            ..Self::key(file, &[], contents.into())
        }
    }

    /// Whether `item` is this entry, as any release or installation wrote it.
    fn owns(&self, item: &Value) -> bool {
        *item == self.value || hook_command(item).is_some()
    }

    /// What the file has for this entry now.
    fn current(&self) -> Result<Option<Value>> {
        if self.shape == Shape::File {
            return Ok(memcore::internal::text::read_file(&self.file)?.map(Into::into));
        }
        let settings = read(&self.file)?;
        let found = self
            .path
            .iter()
            .try_fold(&settings, |value, key| value.get(key));
        let mut items = found.and_then(Value::as_array).into_iter().flatten();
        Ok(if self.shape == Shape::Item {
            items.find(|item| self.owns(item))
        } else {
            found
        }
        .cloned())
    }
}

/// The command of a hook of memcore's, in a handler or in a group of them.
pub(crate) fn hook_command(entry: &Value) -> Option<&str> {
    let is_ours = |command: &&str| {
        let words = shlex::split(command).unwrap_or_default();
        matches!(&words[..], [.., program, hook, _] if hook == "hook" && Path::new(program).file_stem().is_some_and(|name| name == "memcore"))
    };
    entry["command"]
        .as_str()
        .filter(is_ours)
        .or_else(|| entry["hooks"].as_array()?.iter().find_map(hook_command))
}

fn is_toml(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| extension == "toml")
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> Error {
    let error = ErrorKind::Invalid.error(format!(
        "{} was left alone: {}",
        file.display(),
        error.to_string().trim_end()
    ));
    error.hint("correct the file, then run this again")
}

/// A settings file, JSON or TOML, as data. A missing one is null.
pub(crate) fn read(file: &Path) -> Result<Value> {
    let text = memcore::internal::text::read_file(file)?.unwrap_or_default();
    if is_toml(file) {
        toml::from_str(&text).map_err(|error| unreadable(file, error))
    } else {
        json::read(&text).map_err(|error| unreadable(file, error))
    }
}

/// A file as it is, and as it should be. `None` is no file.
#[derive(Clone, Debug)]
pub struct Change {
    /// The file.
    pub file: PathBuf,
    /// What it holds now.
    pub before: Option<String>,
    /// What it will hold.
    pub after: Option<String>,
    /// Whether it holds nothing of memcore's yet, which is the state that a backup keeps.
    pristine: bool,
}

/// Where a file is kept as it was before memcore first changed it.
fn backup(file: &Path) -> PathBuf {
    file.with_added_extension("memcore-backup")
}

fn contents(file: &Path) -> Result<Option<String>> {
    files::read(file, memcore::internal::limits::FILE).map_err(|error| unreadable(file, error))
}

/// `text` with `edits` added or taken out. Its byte order mark, line endings, comments and order
/// stay.
pub(crate) fn edited(text: &str, edits: &[&Edit], add: bool) -> Result<String> {
    let (file, body) = (&edits[0].file, text.trim_start_matches('\u{feff}'));
    let edited = match edits[0].shape {
        Shape::File => {
            return Ok(edits[0]
                .value
                .as_str()
                .filter(|_| add)
                .unwrap_or_default()
                .into());
        }
        _ if is_toml(file) => edited_toml(body, edits, add),
        _ => json::edited(body, edits, add),
    };
    Ok(text[..text.len() - body.len()].to_owned()
        + &edited.map_err(|error| unreadable(file, error))?)
}

fn edited_toml(text: &str, edits: &[&Edit], add: bool) -> Result<String, String> {
    toml_file::edited(text, |table| {
        for edit in edits {
            if add {
                toml_file::insert(table, &edit.path, &edit.value)?;
            } else {
                toml_file::remove(table, &edit.path);
            }
        }
        Ok(())
    })
}

/// What must change to add these entries, or to take them out. It fails if any file does not parse.
pub fn plan(edits: &[Edit], add: bool) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for file in edits.iter().map(|edit| &edit.file).unique() {
        let (edits, before): (Vec<_>, _) = (
            edits.iter().filter(|edit| edit.file == *file).collect(),
            contents(file)?,
        );
        let text = before.as_deref().unwrap_or_default();
        let without = edited(text, &edits, false)?;
        let after = if add {
            Some(edited(text, &edits, true)?)
        } else if without == text {
            continue;
        } else {
            // If nothing else has changed since, the file comes back byte for byte, or goes.
            let original = contents(&backup(file))?;
            let undone = |text: &str| {
                Some(
                    edited(&edited(text, &edits, true).ok()?, &edits, false)
                        .ok()?
                        .replace(char::is_whitespace, ""),
                )
            };
            if undone(original.as_deref().unwrap_or_default()) == undone(text) {
                original
            } else {
                Some(without.clone())
            }
        };
        if after != before {
            changes.push(Change {
                file: file.clone(),
                pristine: add && without == text,
                before,
                after,
            });
        }
    }
    Ok(changes)
}

impl Change {
    /// Makes the change in one step, after keeping a backup of a file that was not yet touched.
    pub fn apply(&self) -> Result<()> {
        if self.pristine {
            self.before.as_ref().map_or_else(
                || files::remove(&backup(&self.file)),
                |before| files::replace(&backup(&self.file), before.as_bytes()),
            )?;
        }
        match &self.after {
            Some(after) => files::replace(&self.file, after.as_bytes())?,
            None => files::remove(&self.file)?,
        }
        if self.after.is_some() && contents(&backup(&self.file))? == self.after {
            files::remove(&backup(&self.file))
        } else {
            Ok(())
        }
    }
}

/// Whether any of these entries is in place.
pub fn is_installed(edits: &[Edit]) -> bool {
    edits.iter().any(|edit| {
        edit.shape != Shape::Required && edit.current().is_ok_and(|found| found.is_some())
    })
}
