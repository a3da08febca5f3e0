//! Finding the projects of a scope, and making new ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::Db;
use super::catalog::Tally;
use super::transaction::Transaction;
use crate::base::{ErrorKind, Result, text};
use crate::git::Folder;
use crate::model::{Id, Project, ProjectId, ProjectInfo, ProjectRef, Registry, Row, Scope, keys};

/// The loaded projects that a scope reaches.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// The scope's own project, if it exists.
    pub own: Option<ProjectId>,
    pub projects: Vec<ProjectId>,
    /// Those of the projects that lie around its folder, which it only reads.
    pub inherited: Vec<Inherited>,
    /// The time zone that dates in queries are read in, if the scope names one.
    pub zone: Option<String>,
    is_agent: bool,
}

/// A project that lies around a plain folder or a submodule.
#[derive(Clone, Debug)]
pub struct Inherited {
    pub project: ProjectId,
    /// The inner folder, relative to this project's root.
    pub inner_path: PathBuf,
}

impl View {
    /// One project, for the engine's own work.
    pub fn of(project: ProjectId) -> Self {
        Self {
            own: Some(project),
            projects: vec![project],
            ..Self::default()
        }
    }

    /// The same without the inherited projects, for changing or copying records.
    pub fn without_inherited(mut self) -> Self {
        for inherited in std::mem::take(&mut self.inherited) {
            self.projects
                .retain(|&project| project != inherited.project);
        }
        self
    }

    /// Returns `row`, which was looked up by `id`, if the scope may see it. A row that is out of
    /// scope gives the same error as one that does not exist.
    pub fn require(&self, id: Id, row: Option<Arc<Row>>) -> Result<Arc<Row>> {
        match row {
            Some(row) if self.sees(&row) => Ok(row),
            _ => Err(ErrorKind::NotFound
                .error(format!("there is no record #{id} in this project"))
                .hint("it may have been forgotten, or be in another project (see --all)")),
        }
    }

    /// Whether `row` is in scope. An agent does not see what waits to be erased.
    pub fn sees(&self, row: &Row) -> bool {
        let is_hidden = self.is_agent && row.record.erase_at.is_some();
        self.projects.contains(&row.project) && !is_hidden
    }
}

/// Whether `scope` may use the project of this name. A team member may use only the token's.
fn is_allowed(scope: &Scope, name: &str) -> bool {
    match &scope.member {
        Some(member) => member.projects.iter().any(|allowed| allowed == name),
        None => true,
    }
}

/// Every project that `scope` may name.
fn allowed_projects<'a>(
    registry: &'a Registry,
    scope: &'a Scope,
) -> impl Iterator<Item = &'a Project> {
    registry
        .all()
        .filter(|project| is_allowed(scope, &project.name))
}

/// Whether `scope` may see the counts of a project, or of a holder of global records.
fn may_see_tally(registry: &Registry, scope: &Scope, id: ProjectId) -> bool {
    if scope.member.is_none() || registry.globals(scope.owner()) == Some(id) {
        return true;
    }
    registry
        .get(id)
        .is_some_and(|project| is_allowed(scope, &project.name))
}

/// The existing project that `wanted` means to `scope`.
async fn find_project(
    registry: &Registry,
    scope: &Scope,
    wanted: &ProjectRef,
) -> Result<Option<ProjectId>> {
    let project = match wanted {
        ProjectRef::Name(name) if is_allowed(scope, name) => registry.named(name),
        ProjectRef::Folder(folder) if scope.member.is_none() => {
            find_by_folder(registry, folder).await
        }
        _ => {
            return Err(ErrorKind::Denied
                .error("this token is not for that project")
                .hint("name one of the token's projects"));
        }
    };
    Ok(project.map(|project| project.id))
}

async fn find_by_folder<'a>(registry: &'a Registry, folder: &Folder) -> Option<&'a Project> {
    if let Some(project) = registry.find_certain(folder) {
        return Some(project);
    }
    // The folder's first commit is looked up only if there is one to compare it with.
    let root_commit = if registry.all().any(|project| project.root_commit.is_some()) {
        folder.root_commit().await
    } else {
        None
    };
    registry.find_likely(folder, root_commit.as_deref())
}

/// The projects around the folder of `scope`. They are read where global records are.
fn inherited_projects(
    registry: &Registry,
    scope: &Scope,
    own: Option<ProjectId>,
) -> Vec<Inherited> {
    let Some(folder) = scope.folder() else {
        return Vec::new();
    };
    if !scope.global || scope.all || scope.member.is_some() {
        return Vec::new();
    }
    let find = |root: &PathBuf| {
        let outer = Folder::of(root);
        let project = registry
            .find_certain(&outer)
            .or_else(|| registry.at_anchor(&outer))?;
        Some(Inherited {
            project: project.id,
            inner_path: folder.root.strip_prefix(root).ok()?.into(),
        })
    };
    let roots = folder.outer_roots();
    roots
        .iter()
        .filter_map(find)
        .filter(|inherited| Some(inherited.project) != own)
        .unique_by(|inherited| inherited.project)
        .collect()
}

fn describe(project: &Project, tally: &Tally) -> ProjectInfo {
    let last_change = format!("{} {} {}", project.id, tally.changed, tally.changed_at);
    ProjectInfo {
        name: project.name.clone(),
        records: tally.records as usize,
        revision: text::digest(&[&last_change]),
        folders: project
            .anchors
            .keys()
            .map(|anchor| folder_of(anchor))
            .collect(),
        remotes: project.remotes.iter().cloned().collect(),
    }
}

/// The folder that a user knows an anchor by: the one that holds it, if the anchor is a `.git`.
fn folder_of(anchor: &Path) -> PathBuf {
    match anchor.parent() {
        Some(parent) if anchor.ends_with(".git") => parent.to_owned(),
        _ => anchor.to_owned(),
    }
}

impl Db {
    /// Catches up with the store, and finds the scope's own project without loading it.
    pub async fn own_project(&self, scope: &Scope) -> Result<Option<ProjectId>> {
        self.catch_up().await?;
        match find_project(&self.registry(), scope, &scope.project).await {
            // A member who asks about all projects need not name one of the token's.
            Err(_) if scope.all => Ok(None),
            result => result,
        }
    }

    /// Catches up with the store, and loads the projects of `scope`.
    pub async fn view(&self, scope: &Scope) -> Result<View> {
        let own = self.own_project(scope).await?;
        let registry = self.registry();
        let mut projects = Vec::new();
        if scope.all {
            projects.extend(allowed_projects(&registry, scope).map(|project| project.id));
        } else {
            projects.extend(own);
        }
        let inherited = inherited_projects(&registry, scope, own);
        projects.extend(inherited.iter().map(|inherited| inherited.project));
        if scope.all || scope.global {
            projects.extend(registry.globals(scope.owner()));
        }
        // A team server's operator exports the members' global records with the rest.
        if scope.all && scope.member.is_none() {
            projects.extend(registry.member_projects());
        }
        self.load(&projects).await?;
        Ok(View {
            own,
            projects,
            inherited,
            zone: scope.zone.clone(),
            is_agent: scope.agent,
        })
    }

    /// The projects of `scope` with their counts, sorted by name.
    pub async fn projects(&self, scope: &Scope) -> Result<Vec<ProjectInfo>> {
        let own = self.own_project(scope).await?;
        let registry = self.registry();
        let mut projects = Vec::new();
        for project in allowed_projects(&registry, scope) {
            if scope.all || Some(project.id) == own {
                let key = keys::of(keys::TALLY, project.id);
                let tally: Tally = self.state(&key).await?.unwrap_or_default();
                projects.push(describe(project, &tally));
            }
        }
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(projects)
    }

    /// Loads every project that has records, and returns them.
    pub async fn load_everything(&self) -> Result<Vec<ProjectId>> {
        self.catch_up().await?;
        let tallies = self.tallies(&Scope::default()).await?;
        let projects: Vec<_> = tallies.into_iter().map(|(project, _)| project).collect();
        self.load(&projects).await?;
        Ok(projects)
    }

    /// The stored counts of every project, or of those that a team member may see.
    pub async fn tallies(&self, scope: &Scope) -> Result<Vec<(ProjectId, Tally)>> {
        let registry = self.registry();
        let mut tallies = Vec::new();
        for (number, tally) in self.states::<Tally>(keys::TALLY).await? {
            if let Ok(project) = number.parse()
                && may_see_tally(&registry, scope, project)
            {
                tallies.push((project, tally));
            }
        }
        Ok(tallies)
    }
}

impl Transaction<'_> {
    /// The projects that this transaction's scope may change.
    pub async fn view(&self) -> Result<View> {
        Ok(self.db().view(self.scope()).await?.without_inherited())
    }

    /// The row with this id, which must exist within this transaction's scope.
    pub async fn require(&self, id: Id) -> Result<Arc<Row>> {
        self.view().await?.require(id, self.get(id))
    }

    /// The existing project that `wanted` means to this transaction's scope.
    pub async fn find_project(&self, wanted: &ProjectRef) -> Result<Option<ProjectId>> {
        find_project(self.projects(), self.scope(), wanted).await
    }

    /// Whether the rows of `project` are global. Their holders are not among the named projects.
    pub fn is_global(&self, project: ProjectId) -> bool {
        self.projects().get(project).is_none()
    }

    /// The loaded holder of the caller's global records.
    pub async fn globals(&mut self) -> Result<ProjectId> {
        self.globals_of(self.scope().owner()).await
    }

    /// The loaded holder of a team member's global records, or of the local user's.
    pub async fn globals_of(&mut self, member: Option<&str>) -> Result<ProjectId> {
        let id = match self.projects().globals(member) {
            Some(id) => id,
            None => {
                let holder = Project {
                    member: member.map(String::from),
                    ..Project::default()
                };
                self.create_project(holder).await?
            }
        };
        self.db().load(&[id]).await?;
        Ok(id)
    }

    /// Adds a project under the next number.
    pub async fn create_project(&mut self, project: Project) -> Result<ProjectId> {
        let last_id: ProjectId = self.state(keys::LAST_PROJECT).await?.unwrap_or_default();
        let id = last_id + 1;
        self.set(keys::LAST_PROJECT.into(), &id)?;
        self.put_project(Project { id, ..project })?;
        Ok(id)
    }

    /// Records the anchor and the remote of `folder` for the project `id`. The first commit is
    /// looked up when something else is new, or on `recheck`, since a new repository has none at
    /// first.
    pub async fn note_folder(
        &mut self,
        id: ProjectId,
        folder: &Folder,
        recheck: bool,
    ) -> Result<()> {
        let Some(mut project) = self.projects().get(id).cloned() else {
            return Ok(());
        };
        let mut has_changed = project.learn(folder);
        if project.root_commit.is_none() && (has_changed || recheck) {
            project.root_commit = folder.root_commit().await;
            has_changed |= project.root_commit.is_some();
        }
        if has_changed {
            self.put_project(project)?;
        }
        Ok(())
    }
}
