//! What one run of a command works with: its workspace, its project and its way of printing.

use itertools::Itertools;
use memcore::internal::text;
use memcore::{Client, ErrorKind, Memory, ProjectRef, Record, Result, Scope, Workspace};
use serde::Serialize;

use crate::arguments::Options;
use crate::output::{MAX_HEADLINE_BYTES, ProjectName};
use crate::{hosts, output, progress};

pub struct Invocation {
    pub options: Options,
    pub workspace: Workspace,
    pub scope: Scope,
}

impl Invocation {
    pub fn new(options: Options) -> Result<Self> {
        let workspace = Workspace::of(&std::env::current_dir()?)?;
        let mut scope = Scope {
            all: options.all,
            agent: hosts::in_agent_shell(),
            ..workspace.scope()
        };
        if let Some(name) = &options.project {
            scope.project = ProjectRef::Name(name.clone());
        }
        Ok(Self {
            options,
            workspace,
            scope,
        })
    }

    /// The memory, within the scope that the command line names.
    pub fn memory(&self) -> Result<Client> {
        self.memory_in(self.scope.clone())
    }

    pub fn memory_of_every_project(&self) -> Result<Client> {
        self.memory_in(Scope {
            all: true,
            ..self.scope.clone()
        })
    }

    pub fn memory_without_globals(&self) -> Result<Client> {
        self.memory_in(Scope {
            global: false,
            ..self.scope.clone()
        })
    }

    pub fn memory_in(&self, scope: Scope) -> Result<Client> {
        Ok(Client::local(&self.workspace.home)?.with_scope(scope))
    }

    /// Whether the working directory is excluded. The user may still name another project from
    /// there, but an agent may not.
    pub fn is_excluded(&self) -> bool {
        let user_named_project = self.options.project.is_some() && !self.scope.agent;
        self.workspace.excluded && !user_named_project
    }

    pub fn refuse_if_excluded(&self) -> Result<()> {
        if self.is_excluded() {
            return Err(ErrorKind::Denied
                .error("this folder is excluded from memcore")
                .hint("name a project with --project, or change `exclude` in config.toml"));
        }
        Ok(())
    }

    /// The name given with `--project`, if there is no such project.
    async fn missing_project(&self) -> Result<Option<&str>> {
        if let Some(name) = &self.options.project
            && !self.scope.all
            && self.memory()?.projects().await?.is_empty()
        {
            return Ok(Some(name));
        }
        Ok(None)
    }

    /// Refuses a `--project` that names no project. It is for commands whose empty result would be
    /// taken for a true one.
    pub async fn refuse_if_project_missing(&self) -> Result<()> {
        if let Some(name) = self.missing_project().await? {
            return Err(ErrorKind::NotFound
                .error(format!("there is no project {name:?}"))
                .hint("see `memcore project list`"));
        }
        Ok(())
    }

    /// Prints `value` as JSON if that was asked for, and otherwise as `describe` words it.
    pub fn print<T: Serialize>(
        &self,
        value: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.options.json {
            output::print_raw(serde_json::to_string(value)?);
            return Ok(());
        }
        let text = describe(value);
        if !text.is_empty() {
            output::print_line(text);
        }
        Ok(())
    }

    /// Prints a line for each item. If there are none, it prints `if_empty` on stderr.
    pub fn print_list<T: Serialize>(
        &self,
        items: &[T],
        if_empty: &str,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        if items.is_empty() && !self.options.json {
            eprintln!("{if_empty}");
        }
        self.print(&items, |items| items.iter().map(describe).join("\n"))
    }

    /// Like [`Self::print_list`], but says so if the list is empty because `--project` names no
    /// project.
    pub async fn print_matches<T: Serialize>(
        &self,
        matches: &[T],
        if_empty: &str,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        if matches.is_empty()
            && let Some(name) = self.missing_project().await?
        {
            let no_project = format!(
                "There is no project {name:?}; `memcore project list` shows those there are."
            );
            return self.print_list(matches, &no_project, describe);
        }
        self.print_list(matches, if_empty, describe)
    }

    /// A record on one line, with its headline standing for it.
    pub fn record_line(&self, record: &Record) -> String {
        self.record_line_with(record, &record.headline(MAX_HEADLINE_BYTES))
    }

    /// A record on one line, with as much of its wording as a person needs to judge it.
    pub fn wording_line(&self, record: &Record) -> String {
        let wording = text::one_line(&record.content(), output::MAX_WORDING_BYTES);
        self.record_line_with(record, &wording)
    }

    /// A record on one line, with `text` standing for it.
    pub fn record_line_with(&self, record: &Record, text: &str) -> String {
        let project_name = if self.scope.all {
            ProjectName::Shown
        } else {
            ProjectName::Hidden
        };
        output::record_line(record, text, project_name)
    }

    /// Waits for a call that may need the model, showing its download and the backlog of vectors.
    pub async fn with_progress<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let memory = self.memory()?;
        tokio::select! {
            result = call => result,
            never = progress::show_model_progress(&memory) => match never {},
        }
    }
}

/// Refuses what only the user may do, if an agent runs the command. `action` completes the sentence
/// "an agent cannot".
pub fn refuse_if_agent(action: &str) -> Result<()> {
    if hosts::in_agent_shell() {
        return Err(ErrorKind::Denied
            .error(format!("an agent cannot {action}"))
            .hint("run this in a terminal of your own"));
    }
    Ok(())
}
