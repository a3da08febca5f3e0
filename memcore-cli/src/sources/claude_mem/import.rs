//! Writing claude-mem's records into projects, and carrying over its exclusions.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use memcore::internal::text::counted;
use memcore::{
    Client, Draft, Filter, Folder, Import, Imported, Memory, ProjectRef, Record, Result, Scope,
    Workspace,
};
use serde::Serialize;

use super::matcher::Matcher;
use super::records::{self, MARKER_FIELD, MARKER_VALUE, Origin};
use super::{active_hooks_warning, data_file, default_folder, tables};
use crate::install::read_settings;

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

/// Imports claude-mem's folder, database or export file: into `project`, or else each record into
/// the project that it came from. A second run adds only what is new.
pub async fn import(path: &Path, workspace: &Workspace, project: Option<&str>) -> Result<Report> {
    let file = data_file(path);
    let tables = tables::read(&file)?;
    let mut report = Report {
        observations: tables.observations.len(),
        summaries: tables.summaries.len(),
        prompts: tables.prompts.len(),
        ..Report::default()
    };
    let mut workspace = workspace.clone();
    let exclusions = carry_over_exclusions(&file, &mut workspace)?;
    if !exclusions.is_empty() {
        report
            .advice
            .push(format!("Excluded here too: {}.", exclusions.join(", ")));
    }

    let groups = records::drafts_by_origin(&tables);
    let matcher = Matcher {
        origins: groups.keys().cloned().collect(),
        existing_folders: existing_folders(&workspace).await?,
    };
    let mut importer = Importer {
        current_workspace: &workspace,
        project,
        matcher,
        ambiguities: Vec::new(),
        report,
    };
    // Records that have a folder go first.
    for (origin, drafts) in groups
        .into_iter()
        .sorted_by_key(|(origin, _)| origin.folder.is_none())
    {
        importer.import_group(origin, drafts).await?;
    }
    importer.finish().await
}

/// Adds claude-mem's excluded projects to the user's settings, and returns those that are new.
fn carry_over_exclusions(data_file: &Path, workspace: &mut Workspace) -> Result<Vec<String>> {
    let mut new_patterns = read_exclusions(data_file)?;
    let mut all_patterns = workspace.main.config()?.capture.exclude;
    new_patterns.retain(|pattern| !all_patterns.contains(pattern));
    if !new_patterns.is_empty() {
        all_patterns.extend(new_patterns.clone());
        workspace
            .main
            .set(&["capture", "exclude"], all_patterns.into())?;
        workspace
            .config
            .capture
            .exclude
            .extend(new_patterns.clone());
    }
    Ok(new_patterns)
}

/// Reads the patterns of the projects that claude-mem excludes, from the settings beside its data
/// or else from its default folder.
fn read_exclusions(data_file: &Path) -> Result<Vec<String>> {
    const SETTING: &str = "CLAUDE_MEM_EXCLUDED_PROJECTS";
    let file = match data_file
        .parent()
        .map(|folder| folder.join("settings.json"))
    {
        Some(file) if file.exists() => file,
        _ => default_folder().join("settings.json"),
    };
    let settings = read_settings(&file)?;
    let patterns = settings[SETTING]
        .as_str()
        .or(settings["env"][SETTING].as_str());
    Ok(patterns
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|pattern| !pattern.is_empty())
        .map(String::from)
        .collect())
}

/// The folders of memcore's projects and the current one, as far as they exist.
async fn existing_folders(workspace: &Workspace) -> Result<BTreeSet<PathBuf>> {
    let memory = Client::local(&workspace.home)?.with_scope(every_project());
    let projects = memory.projects().await?;
    let mut folders: BTreeSet<_> = projects
        .into_iter()
        .flat_map(|project| project.folders)
        .collect();
    folders.insert(workspace.folder.main_tree().into());
    folders.retain(|folder| folder.exists());
    Ok(folders)
}

fn every_project() -> Scope {
    Scope {
        all: true,
        ..Scope::default()
    }
}

struct Importer<'a> {
    /// The workspace that the command runs in.
    current_workspace: &'a Workspace,
    /// The project that was named for all of the records.
    project: Option<&'a str>,
    matcher: Matcher,
    ambiguities: Vec<Ambiguity>,
    report: Report,
}

impl Importer<'_> {
    /// Imports the records that have one origin.
    async fn import_group(&mut self, origin: Origin, drafts: Vec<Draft>) -> Result<()> {
        let destination = self.matcher.destination(&origin);
        let name = origin.project;
        let path = match &destination.project {
            ProjectRef::Folder(folder) => folder.root.clone(),
            ProjectRef::Name(_) => origin.folder.unwrap_or_else(|| PathBuf::from(&name)),
        };
        let workspace = self.workspace_at(&path)?;
        if workspace.excluded {
            let records = counted(drafts.len(), "record");
            self.report
                .projects
                .push(format!("{name}: {records} left out, since it is excluded"));
            return Ok(());
        }

        let (home, project) = match self.project {
            Some(name) => (&self.current_workspace.home, ProjectRef::Name(name.into())),
            None => (&workspace.home, destination.project),
        };
        let memory = Client::local(home)?.with_scope(Scope {
            project,
            ..Scope::default()
        });
        let Some(created) = self.write_new_drafts(&memory, drafts).await? else {
            return Ok(());
        };
        let Some(target) = memory.projects().await?.pop() else {
            return Ok(());
        };

        let line = group_line(&name, &path, created, &target.name);
        self.report.projects.push(line);
        if !destination.candidates.is_empty() && self.project.is_none() {
            self.ambiguities.push(Ambiguity {
                name,
                holding_project: target.name,
                candidates: destination.candidates,
            });
        }
        Ok(())
    }

    /// Completes the report with what the user may want to do next.
    async fn finish(self) -> Result<Report> {
        let mut report = self.report;
        for ambiguity in self
            .ambiguities
            .iter()
            .unique_by(|ambiguity| &ambiguity.holding_project)
        {
            report
                .advice
                .extend(ambiguity.advice(self.current_workspace).await?);
        }
        if let Some(warning) = active_hooks_warning() {
            report.advice.push(warning);
        }
        Ok(report)
    }

    /// The workspace for `path`. A relative path is only a project's name, so it is not looked up
    /// on the disk.
    fn workspace_at(&self, path: &Path) -> Result<Workspace> {
        let folder = if path.is_absolute() {
            Folder::of(path)
        } else {
            Folder {
                root: path.into(),
                anchor: path.into(),
                remote: None,
                stamp: None,
            }
        };
        let current = self.current_workspace;
        Workspace::new(current.main.clone(), current.config.clone(), folder, path)
    }

    /// Writes the drafts that no project has yet. Returns how many records that created, or `None`
    /// if no draft was new.
    async fn write_new_drafts(
        &mut self,
        memory: &Client,
        drafts: Vec<Draft>,
    ) -> Result<Option<usize>> {
        let earlier_keys = imported_keys(memory, &drafts).await?;
        let (known, new): (Vec<_>, Vec<_>) = drafts.into_iter().partition(|draft| {
            draft
                .key
                .as_ref()
                .is_some_and(|key| earlier_keys.contains(key))
        });
        let total = &mut self.report.imported;
        total.unchanged += known.len();
        if new.is_empty() {
            return Ok(None);
        }
        let request = Import {
            records: new.into_iter().map(Into::into).collect(),
            keep_projects: false,
        };
        let imported = memory.import(request).await?;
        total.created += imported.created;
        total.forgotten += imported.forgotten;
        total.redacted += imported.redacted;
        Ok(Some(imported.created))
    }
}

/// The line of the report that says where a group's records went.
fn group_line(name: &str, path: &Path, created: usize, target: &str) -> String {
    let records = counted(created, "record");
    if path.is_absolute() {
        format!("{name} ({}): {records} into {target}", path.display())
    } else {
        format!("{name}: {records} into {target}")
    }
}

/// The keys that earlier imports wrote, from the time of the oldest draft on. Every project is
/// searched, since the user may have merged some in the meantime.
async fn imported_keys(memory: &Client, drafts: &[Draft]) -> Result<HashSet<String>> {
    let mut filter = Filter::everything();
    filter.since = drafts.iter().filter_map(|draft| draft.created_at).min();
    filter
        .metadata
        .insert(MARKER_FIELD.into(), MARKER_VALUE.into());
    let records = memory
        .with_scope(every_project())
        .list(filter.into())
        .await?;
    Ok(records.into_iter().filter_map(key_or_former_key).collect())
}

fn key_or_former_key(record: Record) -> Option<String> {
    if record.key.is_some() {
        return record.key;
    }
    record.metadata.get("former_key")?.as_str().map(Into::into)
}

/// A name of claude-mem's that fits several folders.
struct Ambiguity {
    name: String,
    /// The project in which its records wait for the user's choice.
    holding_project: String,
    candidates: Vec<PathBuf>,
}

impl Ambiguity {
    /// Lines that explain it, and give for each folder the command that moves the records there.
    async fn advice(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let Self {
            name,
            holding_project,
            candidates,
        } = self;
        let mut lines = vec![format!(
            "The name {name} is ambiguous, so what had no path waits in the project \
             {holding_project}. Run the command for the right folder:"
        )];
        for folder in candidates {
            let memory = Client::local(&workspace.home)?.with_scope(Scope::of(Folder::of(folder)));
            let existing = memory.projects().await?.pop();
            let words = match &existing {
                Some(project) => [
                    "memcore",
                    "project",
                    "merge",
                    holding_project,
                    &project.name,
                ],
                None => ["memcore", "project", "rename", holding_project, name],
            };
            let command = shlex::try_join(words).unwrap_or_default();
            lines.push(format!("  {command}   # {}", folder.display()));
        }
        Ok(lines)
    }
}
