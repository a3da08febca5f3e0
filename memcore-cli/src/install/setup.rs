//! The paths and choices that the entries in a host's settings are made from.

use std::collections::BTreeMap;
use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};

use memcore::internal::env::expand_home;
use memcore::{Home, Result, config};
use serde_json::{Value, json};

use crate::hosts::Host;

#[derive(Clone, Debug)]
pub struct Setup {
    /// The absolute path of `memcore`.
    pub program: PathBuf,
    /// The absolute path of `memcore-mcp`.
    pub server_program: PathBuf,
    /// The variables that differ from their defaults. The entries name them, because some hosts
    /// strip the environment.
    pub environment: BTreeMap<&'static str, PathBuf>,
    /// The project to set up, or `None` for every project of the user's.
    pub project: Option<PathBuf>,
    /// Whether the tools that only read may run without asking.
    pub approve_read_tools: bool,
}

impl Setup {
    /// A setup for every project, with the programs in `folder`.
    pub fn new(folder: &Path) -> Result<Self> {
        let mut environment = BTreeMap::new();
        let home = Home::main()?;
        if home.path() != Home::usual().path() {
            environment.insert("MEMCORE_HOME", home.path().to_owned());
        }
        let cache = config::cache();
        if cache != expand_home("~/.cache/memcore") {
            environment.insert("MEMCORE_CACHE", cache);
        }
        Ok(Self {
            program: folder.join("memcore").with_extension(EXE_EXTENSION),
            server_program: folder.join("memcore-mcp").with_extension(EXE_EXTENSION),
            environment,
            project: None,
            approve_read_tools: false,
        })
    }

    /// `path` inside the project, if this setup is for a single one.
    pub fn in_project(&self, path: &str) -> Option<PathBuf> {
        self.project.as_ref().map(|root| root.join(path))
    }

    /// The shell command of a hook. Not every host, nor every version of one, takes a list of
    /// arguments.
    pub fn hook_command(&self, host: &Host) -> String {
        let variables: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={} ", shell_quoted(value)))
            .collect();
        let program = shell_quoted(&self.program);
        format!("{variables}{program} hook {}", host.name)
    }

    /// The same command for PowerShell.
    pub fn powershell_hook_command(&self, host: &Host) -> String {
        let variables: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("$env:{name}={}; ", powershell_quoted(value)))
            .collect();
        let program = powershell_quoted(&self.program);
        format!("{variables}& {program} hook {}", host.name)
    }

    /// The entry of the MCP server. It starts with `fields`, which are those that the host wants.
    pub fn server_entry(&self, fields: Value) -> Value {
        let mut entry = fields;
        entry["command"] = json!(self.server_program);
        entry["args"] = json!([]);
        if !self.environment.is_empty() {
            entry["env"] = json!(self.environment);
        }
        entry
    }
}

fn shell_quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy())
        .unwrap_or_default()
        .into_owned()
}

fn powershell_quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', "''"))
}
