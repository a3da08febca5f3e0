//! Describing memcore's entries in a settings file, and recognising them there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// What to do with a set of entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Add,
    Remove,
}

/// One entry of memcore's in a settings file.
#[derive(Clone, Debug)]
pub struct Edit {
    pub(super) file: PathBuf,
    /// The keys that lead to it.
    pub(super) path: Vec<String>,
    pub(super) value: Value,
    pub(super) shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// The value at the path is ours.
    Key,
    /// The file needs a value at the path, which is not ours to remove.
    Required,
    /// One item of the list at the path is ours.
    Item,
    /// The whole file is ours.
    File,
}

/// An event of a host's that gets a hook.
pub struct HookEvent {
    pub name: &'static str,
    /// A pattern for the tools that the hook is limited to.
    matcher: Option<&'static str>,
}

impl HookEvent {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            matcher: None,
        }
    }

    pub const fn for_tools(name: &'static str, matcher: &'static str) -> Self {
        Self {
            name,
            matcher: Some(matcher),
        }
    }
}

impl Edit {
    fn new(shape: Shape, file: &Path, path: &[&str], value: Value) -> Self {
        Self {
            file: file.into(),
            path: path.iter().map(|&key| key.into()).collect(),
            value,
            shape,
        }
    }

    pub fn key(file: &Path, path: &[&str], value: Value) -> Self {
        Self::new(Shape::Key, file, path, value)
    }

    pub fn required(file: &Path, path: &[&str], value: Value) -> Self {
        Self::new(Shape::Required, file, path, value)
    }

    pub fn item(file: &Path, path: &[&str], value: Value) -> Self {
        Self::new(Shape::Item, file, path, value)
    }

    pub fn file(file: &Path, contents: String) -> Self {
        Self::new(Shape::File, file, &[], contents.into())
    }

    /// A hook for each event, in the shape that most hosts share. `timeout` is in the host's unit.
    pub fn hook_groups(
        file: &Path,
        events: &[HookEvent],
        command: &str,
        timeout: u32,
    ) -> Vec<Self> {
        let handlers = json!([{"type": "command", "command": command, "timeout": timeout}]);
        let mut edits = Vec::new();
        for event in events {
            let group = match event.matcher {
                Some(matcher) => json!({"matcher": matcher, "hooks": handlers}),
                None => json!({"hooks": handlers}),
            };
            edits.push(Self::item(file, &["hooks", event.name], group));
        }
        edits
    }

    /// Whether `item` is this entry, as any release or installation wrote it.
    pub(super) fn matches_item(&self, item: &Value) -> bool {
        *item == self.value || find_hook_command(item).is_some()
    }
}

/// Finds the command of a hook of memcore's, in a handler or in a group of them.
pub fn find_hook_command(entry: &Value) -> Option<&str> {
    if let Some(command) = entry["command"].as_str()
        && runs_memcore_hook(command)
    {
        return Some(command);
    }
    entry["hooks"]
        .as_array()?
        .iter()
        .find_map(find_hook_command)
}

/// Whether a shell command ends in `memcore hook HOST`, with any path to the program.
fn runs_memcore_hook(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let [.., program, subcommand, _host] = &words[..] else {
        return false;
    };
    let is_memcore = Path::new(program)
        .file_stem()
        .is_some_and(|name| name == "memcore");
    is_memcore && subcommand == "hook"
}
