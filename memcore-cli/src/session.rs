//! What one command works with: its place, its project, and its way of printing.

use std::time::Duration;

use memcore::embed::ModelState;
use memcore::{Client, ErrorKind, Memory, ProjectRef, Record, Result, Scope, Workspace};
use serde::Serialize;

use crate::arguments::Options;
use crate::output;
use crate::output::say;

pub struct Session {
    pub options: Options,
    pub workspace: Workspace,
    pub scope: Scope,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let workspace = Workspace::of(&std::env::current_dir()?)?;
        let own = workspace.scope();
        let project = options
            .project
            .clone()
            .map_or(own.project.clone(), ProjectRef::Name);
        let scope = Scope {
            project,
            all: options.all,
            agent: crate::hosts::in_agent_shell(),
            ..own
        };
        Ok(Self {
            options,
            workspace,
            scope,
        })
    }

    pub fn memory(&self) -> Result<Client> {
        Ok(Client::local(&self.workspace.home)?.with_scope(self.scope.clone()))
    }

    pub fn every_project(&self) -> Result<Client> {
        Ok(self.memory()?.with_scope(Scope {
            all: true,
            ..self.scope.clone()
        }))
    }

    /// Whether the working directory is excluded. Its user, but no agent, may still name another
    /// project.
    pub fn is_excluded(&self) -> bool {
        self.workspace.excluded && (self.options.project.is_none() || self.scope.agent)
    }

    pub fn refuse_if_excluded(&self) -> Result<()> {
        let error = || {
            ErrorKind::Denied
                .error("this folder is excluded from memcore")
                .hint("name a project with --project, or change `exclude` in config.toml")
        };
        if self.is_excluded() {
            Err(error())
        } else {
            Ok(())
        }
    }

    /// Refuses a `--project` that names no project, where an empty result would be taken for a true
    /// one.
    pub async fn refuse_if_missing(&self) -> Result<()> {
        match &self.options.project {
            Some(name) if !self.scope.all && self.memory()?.projects().await?.is_empty() => {
                Err(ErrorKind::NotFound
                    .error(format!("there is no project {name:?}"))
                    .hint("see `memcore project list`"))
            }
            _ => Ok(()),
        }
    }

    /// Prints `value` as JSON if that was asked for, and otherwise as `readable` gives it.
    pub fn print<T: Serialize>(
        &self,
        value: &T,
        readable: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.options.json {
            output::raw(serde_json::to_string(value)?);
        } else {
            Some(readable(value))
                .filter(|text| !text.is_empty())
                .into_iter()
                .for_each(say);
        }
        Ok(())
    }

    /// Prints a list, a line each; or if it is empty, `nothing` on stderr.
    pub fn print_each<T: Serialize>(
        &self,
        items: &[T],
        nothing: &str,
        line: impl Fn(&T) -> String,
    ) -> Result<()> {
        if items.is_empty() && !self.options.json {
            eprintln!("{nothing}");
        }
        self.print(&items, |items| {
            items.iter().map(line).collect::<Vec<_>>().join("\n")
        })
    }

    /// What to say if nothing was `found`: `usual`, unless the project that was named does not
    /// exist.
    pub async fn nothing<T>(&self, found: &[T], usual: &str) -> Result<String> {
        Ok(
            match self
                .options
                .project
                .as_ref()
                .filter(|_| found.is_empty() && !self.scope.all)
            {
                Some(name) if self.memory()?.projects().await?.is_empty() => {
                    format!(
                        "There is no project {name:?}; `memcore project list` shows those there are."
                    )
                }
                _ => usual.into(),
            },
        )
    }

    pub fn line(&self, record: &Record) -> String {
        output::line(record, &record.headline(160), self.scope.all)
    }

    /// Waits for a call that may need the model, showing its download and the backlog of vectors.
    pub async fn patiently<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let show = async {
            let (memory, mut bar, mut stage) = (
                self.memory()?,
                indicatif::ProgressBar::hidden(),
                String::new(),
            );
            loop {
                tokio::time::sleep(Duration::from_millis(300)).await;
                let Ok(health) = memory.status().await else {
                    continue;
                };
                let (now, done, total, counter) = match health.embedder {
                    ModelState::Fetching { file, done, total } => (
                        format!("Fetching {file}"),
                        done,
                        total,
                        "{bytes}/{total_bytes}",
                    ),
                    ModelState::Ready if health.unembedded > 100 => (
                        "Embedding".into(),
                        (health.records - health.unembedded) as u64,
                        health.records as u64,
                        "{pos}/{len}",
                    ),
                    _ => continue,
                };
                if stage != now {
                    bar = output::progress(total, counter).with_message(now.clone());
                    if bar.is_hidden() && now.starts_with("Fetching") {
                        eprintln!("{now} (first use only)");
                    }
                    stage = now;
                }
                bar.set_position(done);
            }
        };
        tokio::select! {
            result = call => result,
            failed = show => failed,
        }
    }
}

/// Refuses what only the user may do, when an agent runs the command. `what` follows "an agent
/// cannot".
pub fn refuse_if_agent(what: &str) -> Result<()> {
    let error = || {
        ErrorKind::Denied
            .error(format!("an agent cannot {what}"))
            .hint("run this in a terminal of your own")
    };
    if crate::hosts::in_agent_shell() {
        Err(error())
    } else {
        Ok(())
    }
}
