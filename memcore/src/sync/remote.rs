//! Linking projects to a team server, and syncing them.

use std::sync::Arc;

use tokio::sync::Mutex as AsyncMutex;

use super::exchange::exchange;
use super::link::TOKEN_FILE_PREFIX;
use super::pull::Pull;
use crate::api::Memory;
use crate::base::{ErrorKind, Result, files, random, time};
#[cfg(feature = "http")]
use crate::client::Client;
use crate::config::Home;
use crate::db::{Db, Transaction};
use crate::model::{Link, ProjectId, Remote, RemoteInfo, Scope, keys};
use crate::ops::projects;

/// The length of the random name that a store has in one link.
const DEVICE_NAME_LENGTH: usize = 12;

/// Opens the project on a link's server, with the link's token.
pub type Connect<'a> = dyn Fn(&Remote, Option<String>) -> Result<Arc<dyn Memory>> + Sync + 'a;

/// The usual [`Connect`].
#[cfg(feature = "http")]
pub fn over_http(remote: &Remote, token: Option<String>) -> Result<Arc<dyn Memory>> {
    let client = Client::connect(&remote.url, token, remote.insecure)?;
    Ok(client.project(remote.name.as_deref().unwrap_or_default()))
}

/// The links of a store's projects.
#[derive(Default)]
pub struct Links {
    /// Held while they are synced or changed.
    syncing: AsyncMutex<()>,
}

impl Links {
    /// Links the scope's project to a team server, after checking that the token opens it there.
    /// The token is kept in a private file in `home`.
    pub async fn add(
        &self,
        db: &Db,
        scope: &Scope,
        mut remote: Remote,
        token: &str,
        home: &Home,
        connect: &Connect<'_>,
    ) -> Result<()> {
        let project = db
            .write(scope, async |tx| projects::resolve_own(tx).await)
            .await?;
        if remote.name.is_none() {
            remote.name = db.registry().get(project).map(|local| local.name.clone());
        }
        let key = keys::of(keys::REMOTE, project);
        let _syncing = self.syncing.lock().await;
        let link = link_to(remote, db.state(&key).await?)?;

        // Any call shows whether the server takes the token.
        let server = connect(&link.remote, Some(token.into()))?;
        server.projects().await?;

        home.set_key(&link.token_file(), token)?;
        db.write(scope, async |tx| tx.set(key, &link)).await
    }

    /// Unlinks the scope's project. Its copies of the team's records stay.
    pub async fn remove(&self, db: &Db, scope: &Scope, home: &Home) -> Result<()> {
        let _syncing = self.syncing.lock().await;
        let no_remote = || ErrorKind::NotFound.error("this project has no remote");
        let project = db.own_project(scope).await?.ok_or_else(no_remote)?;
        let key = keys::of(keys::REMOTE, project);
        if db.state::<Link>(&key).await?.is_none() {
            return Err(no_remote());
        }
        db.write(scope, async |tx| {
            projects::move_link(tx, project, None).await
        })
        .await?;
        remove_unused_tokens(home, &linked_projects(db).await?)
    }

    /// Whether any project is linked.
    pub async fn exist(db: &Db) -> bool {
        let links = db.store().states(keys::REMOTE).await;
        links.is_ok_and(|links| !links.is_empty())
    }

    /// Every link.
    pub async fn list(db: &Db) -> Result<Vec<RemoteInfo>> {
        let linked = linked_projects(db).await?;
        Ok(linked.into_iter().map(LinkedProject::into_info).collect())
    }

    /// Syncs every linked project. One whose server fails does not stop the others, and its writes
    /// wait here. The first such failure is returned at the end.
    pub async fn sync(&self, db: &Db, home: &Home, connect: &Connect<'_>) -> Result<()> {
        let _syncing = self.syncing.lock().await;
        let linked = linked_projects(db).await?;
        remove_unused_tokens(home, &linked)?;
        let mut first_failure = None;
        for project in linked {
            let mut link = project.link.clone();
            match project.exchange(db, &mut link, home, connect).await {
                Ok(pull) => {
                    link.error = None;
                    project.save(db, link, pull).await?;
                }
                Err(error) => {
                    link.error = Some(error.explained());
                    project.save(db, link, None).await?;
                    let place = format!("the team server of {}", project.name);
                    first_failure = first_failure.or(Some(error.at(place)));
                }
            }
        }
        match first_failure {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

/// A project, with its link as that was stored.
struct LinkedProject {
    id: ProjectId,
    name: String,
    link: Link,
}

impl LinkedProject {
    fn into_info(self) -> RemoteInfo {
        RemoteInfo {
            project: self.name,
            shared: self.link.pairs.len(),
            remote: self.link.remote,
            error: self.link.error,
        }
    }

    /// Connects to the server and runs an [`exchange`], which updates `link`.
    async fn exchange(
        &self,
        db: &Db,
        link: &mut Link,
        home: &Home,
        connect: &Connect<'_>,
    ) -> Result<Option<Pull>> {
        let token = home.key(&link.token_file())?;
        let server = connect(&link.remote, token)?;
        let scope = Scope::named(&self.name);
        exchange(db, &scope, self.id, link, &*server).await
    }

    /// Stores the updated `link` and what was pulled, in one commit.
    async fn save(&self, db: &Db, mut link: Link, pull: Option<Pull>) -> Result<()> {
        if link == self.link && pull.is_none() {
            return Ok(());
        }
        let scope = Scope::named(&self.name);
        let mut tx = Transaction::begin(db, &scope).await?;
        let key = keys::of(keys::REMOTE, self.id);
        // The project may have been erased, or the store restored, while the server was asked.
        let stored: Option<Link> = tx.state(&key).await?;
        if stored.as_ref() != Some(&self.link) {
            return Ok(());
        }
        if let Some(pull) = pull {
            pull.apply(&mut tx, &mut link, self.id).await?;
        }
        tx.set(key, &link)?;
        tx.commit().await
    }
}

/// The link to `remote`. If the `existing` one is to the same project on the same server, it is
/// kept, without its revisions so that the next sync compares every record.
fn link_to(remote: Remote, existing: Option<Link>) -> Result<Link> {
    if let Some(link) = existing
        && link.remote.url == remote.url
        && link.remote.name == remote.name
    {
        return Ok(Link {
            remote,
            revisions: Default::default(),
            ..link
        });
    }
    Ok(Link {
        remote,
        since: time::now(),
        device: random::secret()?[..DEVICE_NAME_LENGTH].into(),
        ..Link::default()
    })
}

/// The projects that have a link and still exist.
async fn linked_projects(db: &Db) -> Result<Vec<LinkedProject>> {
    let links = db.states::<Link>(keys::REMOTE).await?;
    db.catch_up().await?;
    let registry = db.registry();
    let mut linked = Vec::new();
    for (number, link) in links {
        if let Ok(id) = number.parse()
            && let Some(project) = registry.get(id)
        {
            let name = project.name.clone();
            linked.push(LinkedProject { id, name, link });
        }
    }
    Ok(linked)
}

/// Deletes the token files of links that are gone.
fn remove_unused_tokens(home: &Home, linked: &[LinkedProject]) -> Result<()> {
    let Ok(entries) = home.join("keys").read_dir() else {
        return Ok(());
    };
    for entry in entries.flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_in_use = linked
            .iter()
            .any(|project| project.link.token_file() == name);
        if name.starts_with(TOKEN_FILE_PREFIX) && !is_in_use {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}
