//! Moving from claude-mem. Its files are only read.

mod records;
mod tables;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use memcore::internal::env::{expanded, variable};
use memcore::internal::text::counted;
use memcore::{
    Client, Filter, Folder, Import, Imported, Memory, ProjectRef, Result, Scope, Workspace,
};
use serde::Serialize;

use self::records::{Found, ORIGIN};
use crate::install;

/// What an import did.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Observations that were read.
    pub observations: usize,
    /// Session summaries that were read.
    pub summaries: usize,
    /// Prompts that were read.
    pub prompts: usize,
    /// What became of them.
    #[serde(flatten)]
    pub imported: Imported,
    /// Where each project's records went.
    pub projects: Vec<String>,
    /// What the user may want to do next.
    pub advice: Vec<String>,
}

/// Where claude-mem keeps its data.
pub fn usual_folder() -> PathBuf {
    expanded(
        variable("CLAUDE_MEM_DATA_DIR")
            .as_deref()
            .unwrap_or("~/.claude-mem"),
    )
}

fn data_file(path: &Path) -> PathBuf {
    if path.is_dir() || !path.exists() && path.extension().is_none() {
        path.join("claude-mem.db")
    } else {
        path.into()
    }
}

/// Whether `path` is claude-mem's folder, database or export file.
pub fn recognises(path: &Path) -> bool {
    tables::recognises(&data_file(path))
}

/// A warning, if claude-mem's hooks still run.
pub fn still_active() -> Option<String> {
    crate::hosts::runs_plugin("claude-mem").map(|remedy| {
        format!("claude-mem's hooks are still active, so both will record and inject. To stop them: {remedy}")
    })
}

/// Adds claude-mem's excluded projects to the user's settings, and returns those that are new.
fn carry_exclusions(data: &Path, here: &mut Workspace) -> Result<Vec<String>> {
    let folder = data
        .parent()
        .filter(|folder| folder.join("settings.json").exists())
        .map_or_else(usual_folder, Into::into);
    let (settings, name) = (
        install::read(&folder.join("settings.json"))?,
        "CLAUDE_MEM_EXCLUDED_PROJECTS",
    );
    let patterns = settings[name]
        .as_str()
        .or(settings["env"][name].as_str())
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    let known = here.main.config()?.capture.exclude;
    let new: Vec<_> = patterns
        .filter(|pattern| !pattern.is_empty())
        .map(String::from)
        .filter(|pattern| !known.contains(pattern))
        .collect();
    if !new.is_empty() {
        here.main.set(
            &["capture", "exclude"],
            [known, new.clone()].concat().into(),
        )?;
        here.config.capture.exclude.extend(new.clone());
    }
    Ok(new)
}

/// Where records go, and if that had to stay open, the folders that they might belong to.
struct Destination {
    project: ProjectRef,
    candidates: Vec<PathBuf>,
}

/// Matches claude-mem's bare names to folders.
struct Matcher {
    /// The folders that claude-mem recorded, each with its name there.
    recorded: BTreeSet<(String, PathBuf)>,
    /// The folders that the user is known to have.
    present: BTreeSet<PathBuf>,
}

impl Matcher {
    fn destination(&self, name: &str, folder: Option<&Path>) -> Destination {
        let settled = |folder: &Path| Destination {
            project: ProjectRef::Folder(Folder::of(folder)),
            candidates: Vec::new(),
        };
        // A worktree is named `repository/worktree`.
        let repository = name.split('/').next().unwrap_or(name);
        let recorded: Vec<_> = self
            .recorded
            .iter()
            .filter(|(own, _)| own == repository)
            .map(|(_, folder)| folder)
            .collect();
        let namesakes = self
            .present
            .iter()
            .filter(|folder| folder.ends_with(repository))
            .chain(recorded.iter().copied().filter(|folder| folder.exists()));
        let namesakes: Vec<_> = namesakes
            .map(|folder| Folder::of(folder))
            .unique_by(|folder| folder.remote.clone().ok_or(folder.anchor.clone()))
            .map(|folder| folder.main_tree().to_owned())
            .collect();
        let beside = recorded
            .iter()
            .filter(|own| {
                folder.is_some_and(|folder| {
                    folder.starts_with(own) || folder.parent() == own.parent()
                })
            })
            .exactly_one();
        match (folder, &namesakes[..]) {
            (Some(folder), _)
                if folder.exists() && (name == repository || Folder::of(folder).is_marked()) =>
            {
                settled(folder)
            }
            // Two repositories of one name stay apart, even when neither is on this machine.
            (Some(folder), _) if recorded.len() > 1 => settled(beside.map_or(folder, |own| own)),
            (_, [only]) if recorded.len() <= 1 => settled(only),
            (_, []) if recorded.len() <= 1 => Destination {
                project: ProjectRef::Name(repository.into()),
                candidates: Vec::new(),
            },
            _ => {
                let candidates = namesakes
                    .into_iter()
                    .chain(recorded.into_iter().cloned())
                    .unique()
                    .collect();
                Destination {
                    project: ProjectRef::Name(format!("{repository}-from-claude-mem")),
                    candidates,
                }
            }
        }
    }
}

/// Imports claude-mem's folder, database or export file: into `project`, or else each record into
/// the project that it came from. A second run adds only what is new.
pub async fn import(path: &Path, here: &Workspace, project: Option<&str>) -> Result<Report> {
    let (file, mut here) = (data_file(path), here.clone());
    let tables = tables::read(&file)?;
    let mut report = Report {
        observations: tables.observations.len(),
        summaries: tables.summaries.len(),
        prompts: tables.prompts.len(),
        ..Report::default()
    };
    let excluded = carry_exclusions(&file, &mut here)?;
    report.advice.extend(
        (!excluded.is_empty()).then(|| format!("Excluded here too: {}.", excluded.join(", "))),
    );

    let (found, everything) = (
        records::drafts(&tables),
        Scope {
            all: true,
            ..Scope::default()
        },
    );
    let known = Client::local(&here.home)?
        .with_scope(everything.clone())
        .projects()
        .await?
        .into_iter()
        .flat_map(|project| project.folders);
    let recorded = found
        .iter()
        .filter_map(|found| Some((found.project.clone(), found.folder.clone()?)))
        .collect();
    let matcher = Matcher {
        recorded,
        present: known
            .chain([here.folder.main_tree().into()])
            .filter(|folder| folder.exists())
            .collect(),
    };
    let groups = found
        .into_iter()
        .into_group_map_by(|found| (found.project.clone(), found.folder.clone()));
    let mut open = Vec::new();
    for ((name, folder), group) in groups
        .into_iter()
        .sorted_by(|a, b| (a.0.1.is_none(), &a.0).cmp(&(b.0.1.is_none(), &b.0)))
    {
        let Destination {
            project: own,
            candidates,
        } = matcher.destination(&name, folder.as_deref());
        let path = if let ProjectRef::Folder(own) = &own {
            own.root.clone()
        } else {
            folder.unwrap_or(name.clone().into())
        };
        let bare = Folder {
            root: path.clone(),
            anchor: path.clone(),
            remote: None,
            stamp: None,
        };
        let workspace = Workspace::new(
            here.main.clone(),
            here.config.clone(),
            if path.is_absolute() {
                Folder::of(&path)
            } else {
                bare
            },
            &path,
        )?;
        if workspace.excluded {
            report.projects.push(format!(
                "{name}: {} left out, since it is excluded",
                counted(group.len(), "record")
            ));
            continue;
        }
        let memory = Client::local(if project.is_some() {
            &here.home
        } else {
            &workspace.home
        })?;
        let scope = Scope {
            project: project.map_or(own, |name| ProjectRef::Name(name.into())),
            ..Scope::default()
        };
        let Some((into, count)) = write(
            &memory.with_scope(everything.clone()),
            scope,
            group,
            &mut report.imported,
        )
        .await?
        else {
            continue;
        };
        report.projects.push(format!(
            "{name}{}: {} into {into}",
            if path.is_absolute() {
                format!(" ({})", path.display())
            } else {
                String::new()
            },
            counted(count, "record")
        ));
        open.extend(
            (!candidates.is_empty() && project.is_none()).then_some((name, into, candidates)),
        );
    }
    for (name, into, candidates) in open.into_iter().unique_by(|(_, into, _)| into.clone()) {
        report.advice.push(format!("The name {name} is ambiguous, so what had no path waits in the project {into}. Run the command for the right folder:"));
        for folder in candidates {
            let own = Client::local(&here.home)?
                .with_scope(Scope::of(Folder::of(&folder)))
                .projects()
                .await?
                .pop();
            let target = own.map_or_else(|| ("rename", name.clone()), |own| ("merge", own.name));
            let command = shlex::try_join(["memcore", "project", target.0, &into, &target.1])
                .unwrap_or_default();
            report
                .advice
                .push(format!("  {command}   # {}", folder.display()));
        }
    }
    report.advice.extend(still_active());
    Ok(report)
}

/// Writes the drafts that no project has yet, since the user may have merged some after an earlier
/// import. Returns the project's name and their number, if there were any.
async fn write(
    everywhere: &Client,
    scope: Scope,
    group: Vec<Found>,
    total: &mut Imported,
) -> Result<Option<(String, usize)>> {
    let since = group
        .iter()
        .filter_map(|found| found.draft.created_at)
        .min();
    let filter = Filter {
        metadata: [(ORIGIN.0.into(), ORIGIN.1.into())].into_iter().collect(),
        since,
        ..Filter::everything()
    };
    let earlier = everywhere.list(filter.into()).await?.into_iter();
    let earlier: HashSet<_> = earlier
        .map(|record| {
            record
                .key
                .or_else(|| Some(record.metadata.get("former_key")?.as_str()?.into()))
        })
        .collect();
    let (known, new): (Vec<_>, Vec<_>) = group
        .into_iter()
        .map(|found| found.draft)
        .partition(|draft| earlier.contains(&draft.key));
    total.unchanged += known.len();
    if new.is_empty() {
        return Ok(None);
    }
    let memory = everywhere.with_scope(scope);
    let done = memory
        .import(Import {
            records: new.into_iter().map(Into::into).collect(),
            keep_projects: false,
        })
        .await?;
    (total.created, total.forgotten, total.redacted) = (
        total.created + done.created,
        total.forgotten + done.forgotten,
        total.redacted + done.redacted,
    );
    Ok(memory
        .projects()
        .await?
        .pop()
        .map(|project| (project.name, done.created)))
}
