//! Finding the projects of a scope, and making new ones.

use std::sync::Arc;

use super::Db;
use super::catalog::Tally;
use super::transaction::Transaction;
use crate::base::{ErrorKind, Result};
use crate::git::Folder;
use crate::model::{Id, Project, ProjectId, ProjectInfo, ProjectRef, Registry, Row, Scope, keys};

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
        Self {
            own: Some(project),
            projects: vec![project],
            ..Self::default()
        }
    }

    /// `row`, if the scope may see it. What is out of scope reads just like what does not exist.
    pub fn find(&self, id: Id, row: Option<Arc<Row>>) -> Result<Arc<Row>> {
        row.filter(|row| self.sees(row)).ok_or_else(|| {
            let error =
                ErrorKind::NotFound.error(format!("there is no record #{id} in this project"));
            error.hint("it may have been forgotten, or be in another project (see --all)")
        })
    }

    pub fn sees(&self, row: &Row) -> bool {
        self.projects.contains(&row.project) && !(self.agent && row.record.erase_at.is_some())
    }
}

fn allowed(scope: &Scope, name: &str) -> bool {
    scope
        .member
        .as_ref()
        .is_none_or(|member| member.projects.iter().any(|own| own == name))
}

/// The existing project that `wanted` means to `scope`.
async fn find(
    registry: &Registry,
    scope: &Scope,
    wanted: &ProjectRef,
) -> Result<Option<ProjectId>> {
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
    registry
        .all()
        .filter(|project| allowed(scope, &project.name))
}

impl Db {
    /// The scope's own project, as the store is now. It is not loaded.
    pub async fn own_project(&self, scope: &Scope) -> Result<Option<ProjectId>> {
        self.catch_up().await?;
        let registry = self.catalog.read().projects.clone();
        find(&registry, scope, &scope.project)
            .await
            .or_else(|denied| if scope.all { Ok(None) } else { Err(denied) })
    }

    /// Catches up with the store, and loads the projects of `scope`.
    pub async fn view(&self, scope: &Scope) -> Result<View> {
        let own = self.own_project(scope).await?;
        let registry = self.catalog.read().projects.clone();
        let mut projects: Vec<_> = if scope.all {
            reachable(&registry, scope)
                .map(|project| project.id)
                .collect()
        } else {
            own.into_iter().collect()
        };
        projects.extend(
            registry
                .globals(scope.owner())
                .filter(|_| scope.all || scope.global),
        );
        // A team server's operator exports the members' global records with the rest.
        projects.extend(
            registry
                .holders()
                .filter(|_| scope.all && scope.member.is_none()),
        );
        self.load(&projects).await?;
        Ok(View {
            own,
            projects,
            zone: scope.zone.clone(),
            agent: scope.agent,
        })
    }

    /// The projects of `scope` with their counts, by name.
    pub async fn projects(&self, scope: &Scope) -> Result<Vec<ProjectInfo>> {
        let own = self.own_project(scope).await?;
        let (registry, mut projects) = (self.catalog.read().projects.clone(), Vec::new());
        for project in
            reachable(&registry, scope).filter(|project| scope.all || Some(project.id) == own)
        {
            let tally: Tally = self
                .state(&keys::of(keys::TALLY, project.id))
                .await?
                .unwrap_or_default();
            let folder = |anchor: &std::path::PathBuf| {
                anchor
                    .parent()
                    .filter(|_| anchor.ends_with(".git"))
                    .unwrap_or(anchor)
                    .to_owned()
            };
            projects.push(ProjectInfo {
                name: project.name.clone(),
                records: tally.records as usize,
                revision: crate::base::text::digest(&[&format!(
                    "{} {} {}",
                    project.id, tally.changed, tally.changed_at
                )]),
                folders: project.anchors.keys().map(folder).collect(),
                remotes: project.remotes.iter().cloned().collect(),
            });
        }
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(projects)
    }

    /// Every project that has records, loaded.
    pub async fn load_everything(&self) -> Result<Vec<ProjectId>> {
        self.catch_up().await?;
        let projects: Vec<_> = self
            .tallies(&Scope::default())
            .await?
            .into_iter()
            .map(|(project, _)| project)
            .collect();
        self.load(&projects).await.map(|()| projects)
    }

    /// The stored counts of every project, or of those that a team member may see.
    pub async fn tallies(&self, scope: &Scope) -> Result<Vec<(ProjectId, Tally)>> {
        let registry = self.catalog.read().projects.clone();
        let visible = |project: &ProjectId| {
            scope.member.is_none()
                || registry.globals(scope.owner()) == Some(*project)
                || registry
                    .get(*project)
                    .is_some_and(|project| allowed(scope, &project.name))
        };
        let tallies = self.states::<Tally>(keys::TALLY).await?.into_iter();
        Ok(tallies
            .filter_map(|(project, tally)| Some((project.parse().ok().filter(visible)?, tally)))
            .collect())
    }
}

impl Transaction<'_> {
    /// The projects of this write's scope.
    pub async fn view(&self) -> Result<View> {
        self.db.view(self.scope).await
    }

    /// The existing project that `wanted` means to this write's scope.
    pub async fn find_project(&self, wanted: &ProjectRef) -> Result<Option<ProjectId>> {
        find(&self.projects, self.scope, wanted).await
    }

    /// The loaded holder of the caller's global records.
    pub async fn globals(&mut self) -> Result<ProjectId> {
        self.globals_of(self.scope.owner()).await
    }

    /// The loaded holder of a team member's global records, or of the local user's.
    pub async fn globals_of(&mut self, member: Option<&str>) -> Result<ProjectId> {
        let id = match self.projects.globals(member) {
            Some(id) => id,
            None => {
                self.create(Project {
                    member: member.map(Into::into),
                    ..Project::default()
                })
                .await?
            }
        };
        self.db.load(&[id]).await?;
        Ok(id)
    }

    /// Adds a project under the next number.
    pub async fn create(&mut self, project: Project) -> Result<ProjectId> {
        let id = self
            .state::<ProjectId>(keys::LAST_PROJECT)
            .await?
            .unwrap_or_default()
            + 1;
        self.set(keys::LAST_PROJECT.into(), &id)?;
        self.put_project(Project { id, ..project })?;
        Ok(id)
    }

    /// Records the marks of `folder` for the project `id`. The first commit is looked up when
    /// something else is new, or on `recheck`, since a new repository has none at first.
    pub async fn learn(&mut self, id: ProjectId, folder: &Folder, recheck: bool) -> Result<()> {
        let Some(mut project) = self.projects.get(id).cloned() else {
            return Ok(());
        };
        let mut learned = project.learn(folder);
        if project.root_commit.is_none() && (learned || recheck) {
            project.root_commit = folder.root_commit().await;
            learned |= project.root_commit.is_some();
        }
        if learned {
            self.put_project(project)
        } else {
            Ok(())
        }
    }
}
