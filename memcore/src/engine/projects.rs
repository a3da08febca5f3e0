//! Finding the projects of a scope, making new ones, and changing whole projects.

use std::sync::Arc;

use super::catalog::Tally;
use super::{Core, Transaction, keys, tombstones};
use crate::project::{Folder, Project, Registry};
use crate::store::{ProjectId, Row};
use crate::{Error, ErrorKind, Id, ProjectChange, ProjectInfo, ProjectRef, Result, Scope, limits};

/// The loaded projects that a scope reaches.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// The scope's own project, if it exists.
    pub own: Option<ProjectId>,
    pub projects: Vec<ProjectId>,
    pub zone: Option<String>,
    agent: bool,
}

impl View {
    /// One project, for the engine's own work.
    pub fn of(project: ProjectId) -> Self {
        Self { own: Some(project), projects: vec![project], ..Self::default() }
    }

    /// `row`, if the scope may see it. What is out of scope reads just like what does not exist.
    pub fn find(&self, id: Id, row: Option<Arc<Row>>) -> Result<Arc<Row>> {
        row.filter(|row| self.sees(row)).ok_or_else(|| {
            let error = ErrorKind::NotFound.error(format!("there is no record #{id} in this project"));
            error.hint("it may have been forgotten, or be in another project (see --all)")
        })
    }

    pub fn sees(&self, row: &Row) -> bool {
        self.projects.contains(&row.project) && !(self.agent && row.record.erase_at.is_some())
    }
}

fn allowed(scope: &Scope, name: &str) -> bool {
    scope.member.as_ref().is_none_or(|member| member.projects.iter().any(|own| own == name))
}

/// The existing project that `wanted` means to `scope`.
async fn find(registry: &Registry, scope: &Scope, wanted: &ProjectRef) -> Result<Option<ProjectId>> {
    let project = match wanted {
        ProjectRef::Name(name) if allowed(scope, name) => registry.named(name),
        ProjectRef::Folder(folder) if scope.member.is_none() => match registry.known(folder) {
            Some(project) => Some(project),
            None if registry.all().any(|project| project.root_commit.is_some()) => {
                registry.likely(folder, folder.root_commit().await.as_deref())
            }
            None => registry.likely(folder, None),
        },
        _ => {
            return Err(ErrorKind::Denied
                .error("this token is not for that project")
                .hint("name one of the token's projects"));
        }
    };
    Ok(project.map(|project| project.id))
}

/// Every project that `scope` may name.
fn reachable<'a>(registry: &'a Registry, scope: &'a Scope) -> impl Iterator<Item = &'a Project> {
    registry.all().filter(|project| allowed(scope, &project.name))
}

impl Core {
    /// The scope's own project, as the store is now. It is not loaded.
    pub async fn own_project(&self, scope: &Scope) -> Result<Option<ProjectId>> {
        self.catch_up().await?;
        let registry = self.catalog.read().projects.clone();
        find(&registry, scope, &scope.project).await.or_else(|denied| if scope.all { Ok(None) } else { Err(denied) })
    }

    /// Catches up with the store, and loads the projects of `scope`.
    pub async fn view(&self, scope: &Scope) -> Result<View> {
        let own = self.own_project(scope).await?;
        let registry = self.catalog.read().projects.clone();
        let mut projects: Vec<_> = if scope.all {
            reachable(&registry, scope).map(|project| project.id).collect()
        } else {
            own.into_iter().collect()
        };
        projects.extend(registry.globals(scope.owner()).filter(|_| scope.all || scope.global));
        // A team server's operator exports the members' global records with the rest.
        projects.extend(registry.holders().filter(|_| scope.all && scope.member.is_none()));
        self.load(&projects).await?;
        Ok(View { own, projects, zone: scope.zone.clone(), agent: scope.agent })
    }

    /// The projects of `scope` with their counts, by name.
    pub async fn projects(&self, scope: &Scope) -> Result<Vec<ProjectInfo>> {
        let own = self.own_project(scope).await?;
        let (registry, mut projects) = (self.catalog.read().projects.clone(), Vec::new());
        for project in reachable(&registry, scope).filter(|project| scope.all || Some(project.id) == own) {
            let tally: Tally = self.state(&keys::of(keys::TALLY, project.id)).await?.unwrap_or_default();
            let folder = |anchor: &std::path::PathBuf| {
                anchor.parent().filter(|_| anchor.ends_with(".git")).unwrap_or(anchor).to_owned()
            };
            projects.push(ProjectInfo {
                name: project.name.clone(),
                records: tally.records as usize,
                revision: crate::text::digest(&[&format!("{} {} {}", project.id, tally.changed, tally.changed_at)]),
                folders: project.anchors.keys().map(folder).collect(),
                remotes: project.remotes.iter().cloned().collect(),
            });
        }
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(projects)
    }

    /// The stored counts of every project, or of those that a team member may see.
    pub async fn tallies(&self, scope: &Scope) -> Result<Vec<(ProjectId, Tally)>> {
        let registry = self.catalog.read().projects.clone();
        let visible = |project: &ProjectId| {
            scope.member.is_none()
                || registry.globals(scope.owner()) == Some(*project)
                || registry.get(*project).is_some_and(|project| allowed(scope, &project.name))
        };
        let tallies = self.states::<Tally>(keys::TALLY).await?.into_iter();
        Ok(tallies.filter_map(|(project, tally)| Some((project.parse().ok().filter(visible)?, tally))).collect())
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(ErrorKind::Invalid.error(format!("{name:?} cannot be a project's name")));
    }
    limits::check("bytes in a project's name", name.len(), limits::LABEL)
}

impl Transaction<'_> {
    /// The projects of this write's scope.
    pub async fn view(&self) -> Result<View> {
        self.core.view(self.scope).await
    }

    /// The loaded project to write to, which is made if it is new.
    pub async fn project(&mut self, wanted: &ProjectRef) -> Result<ProjectId> {
        let id = match (find(&self.projects, self.scope, wanted).await?, wanted) {
            (Some(id), _) => id,
            (None, ProjectRef::Name(name)) => {
                check_name(name)?;
                self.create(Project { name: name.clone(), ..Project::default() }).await?
            }
            (None, ProjectRef::Folder(folder)) => {
                self.create(Project { name: self.projects.free_name(folder), ..Project::default() }).await?
            }
        };
        self.core.load(&[id]).await?;
        match wanted {
            ProjectRef::Folder(folder) => self.follow_folder(id, folder).await,
            ProjectRef::Name(_) => Ok(id),
        }
    }

    /// The loaded holder of the caller's global records.
    pub async fn globals(&mut self) -> Result<ProjectId> {
        self.globals_of(self.scope.owner()).await
    }

    /// The loaded holder of a team member's global records, or of the local user's.
    pub async fn globals_of(&mut self, member: Option<&str>) -> Result<ProjectId> {
        let id = match self.projects.globals(member) {
            Some(id) => id,
            None => self.create(Project { member: member.map(Into::into), ..Project::default() }).await?,
        };
        self.core.load(&[id]).await?;
        Ok(id)
    }

    pub(super) async fn create(&mut self, project: Project) -> Result<ProjectId> {
        let id = self.state::<ProjectId>(keys::LAST_PROJECT).await?.unwrap_or_default() + 1;
        self.set(keys::LAST_PROJECT.into(), &id)?;
        self.put_project(Project { id, ..project })?;
        Ok(id)
    }

    /// Records the marks of `folder` for the project `id`. The first commit is looked up when
    /// something else is new, or on `recheck`, since a new repository has none at first.
    pub async fn learn(&mut self, id: ProjectId, folder: &Folder, recheck: bool) -> Result<()> {
        let Some(mut project) = self.projects.get(id).cloned() else { return Ok(()) };
        let mut learned = project.learn(folder);
        if project.root_commit.is_none() && (learned || recheck) {
            project.root_commit = folder.root_commit().await;
            learned |= project.root_commit.is_some();
        }
        if learned { self.put_project(project) } else { Ok(()) }
    }

    pub(super) async fn merge(&mut self, from: Project, into: ProjectId) -> Result<()> {
        self.core.load(&[from.id, into]).await?;
        for row in self.stored(&[from.id]) {
            let mut row = Row { project: into, ..Row::clone(&row) };
            // Both records stay, so the newcomer gives up a key that is taken.
            if let Some(key) = row.record.key.take_if(|key| self.by_key(into, key).is_some()) {
                row.record.metadata.insert("former_key".into(), key.into());
            }
            self.put(row);
        }
        let mut project = self.projects.get(into).cloned().unwrap_or_default();
        project.remotes.extend(from.remotes);
        project.anchors.extend(from.anchors);
        project.clones.extend(from.clones);
        project.root_commit = project.root_commit.or(from.root_commit);
        self.hand_over(from.id, Some(into)).await?;
        self.put_project(project)
    }

    /// Removes a project. Its topics and its link to a team server go to its heir, or else with it.
    async fn hand_over(&mut self, project: ProjectId, heir: Option<ProjectId>) -> Result<()> {
        self.remove_project(project);
        crate::tend::move_topics(self, project, heir).await?;
        crate::team::move_link(self, project, heir).await
    }

    pub async fn change_project(&mut self, change: ProjectChange) -> Result<()> {
        if self.scope.agent || self.scope.member.is_some() {
            return Err(ErrorKind::Denied
                .error("only the store's own user can change a project")
                .hint("run it in a terminal of your own"));
        }
        let own = find(&self.projects, self.scope, &self.scope.project).await?;
        let (registry, all) = (self.projects.clone(), self.scope.all);
        let existing = |name: &str| {
            let project = registry.named(name).filter(|project| all || Some(project.id) == own).cloned();
            project.ok_or_else(|| {
                ErrorKind::NotFound.error(format!("there is no project {name:?}")).hint("see `memcore project list`")
            })
        };
        match change {
            ProjectChange::Rename { name, to } => {
                check_name(&to)?;
                if registry.named(&to).is_some() {
                    return Err(taken(&to));
                }
                self.put_project(Project { name: to, ..existing(&name)? })
            }
            ProjectChange::Merge { name, into } if name == into => {
                Err(ErrorKind::Invalid.error("a project cannot be merged into itself"))
            }
            ProjectChange::Merge { name, into } => self.merge(existing(&name)?, existing(&into)?.id).await,
            ProjectChange::Forget { name } => {
                let project = existing(&name)?;
                self.core.load(&[project.id]).await?;
                // Its wordings get no tombstones, so a team's members keep their copies.
                for row in self.stored(&[project.id]) {
                    self.add_tombstone(&tombstones::of_record(&row.record))?;
                    self.add_event_tombstone(&row)?;
                    self.erase(row.record.id);
                }
                self.add_tombstone(&tombstones::of_project(&project))?;
                self.scrub();
                self.hand_over(project.id, None).await
            }
        }
    }
}

fn taken(name: &str) -> Error {
    ErrorKind::Invalid
        .error(format!("there is already a project {name:?}"))
        .hint("`memcore project merge` joins two projects")
}
