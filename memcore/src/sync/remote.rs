//! Linking projects to a team server, and syncing them.

use std::sync::Arc;

use tokio::sync::Mutex as AsyncMutex;

use super::link::{Listed, Rows, TOKEN_FILE};
use super::pull::Pull;
use super::push::Push;
use crate::api::Memory;
use crate::base::random::secret;
use crate::base::{Error, ErrorKind, Result, files};
use crate::config::Home;
use crate::db::{Db, Transaction};
use crate::model::{Filter, Kind, Link, ProjectId, ProjectInfo, Remote, RemoteInfo, Scope, keys};
use crate::ops::projects;
use crate::ops::projects::move_link;

/// Deletes the tokens of links that are gone.
fn sweep_tokens(home: &Home, links: &[(ProjectId, String, Link)]) -> Result<()> {
    let is_stray = |name: &str| {
        name.starts_with(TOKEN_FILE) && links.iter().all(|(.., link)| link.key_file() != name)
    };
    let found = home.join("keys").read_dir().into_iter().flatten().flatten();
    found
        .filter(|file| is_stray(&file.file_name().to_string_lossy()))
        .try_for_each(|file| files::remove(&file.path()))
}

/// Opens the project on a link's server, with the link's token.
pub type Connect<'a> = dyn Fn(&Remote, Option<String>) -> Result<Arc<dyn Memory>> + Sync + 'a;

/// The usual [`Connect`].
#[cfg(feature = "http")]
pub fn over_http(remote: &Remote, token: Option<String>) -> Result<Arc<dyn Memory>> {
    let client = crate::client::Client::connect(&remote.url, token, remote.insecure)?;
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
            .write(scope, async |write| {
                projects::resolve(write, &write.scope().project).await
            })
            .await?;
        remote.name = remote
            .name
            .or_else(|| Some(db.catalog().projects.get(project)?.name.clone()));
        let key = keys::of(keys::REMOTE, project);
        let link = match db.state::<Link>(&key).await? {
            Some(link) if (&link.remote.url, &link.remote.name) == (&remote.url, &remote.name) => {
                Link {
                    remote,
                    revisions: Default::default(),
                    ..link
                }
            }
            _ => Link {
                remote,
                since: crate::base::time::now(),
                device: secret()?[..12].into(),
                ..Link::default()
            },
        };
        connect(&link.remote, Some(token.into()))?
            .projects()
            .await?;
        let _syncing = self.syncing.lock().await;
        home.set_key(&link.key_file(), token)?;
        db.write(scope, async |write| write.set(key, &link)).await
    }

    /// Unlinks the scope's project. Its copies of the team's records stay.
    pub async fn remove(&self, db: &Db, scope: &Scope, home: &Home) -> Result<()> {
        let (_syncing, missing) = (self.syncing.lock().await, || {
            ErrorKind::NotFound.error("this project has no remote")
        });
        let project = db.own_project(scope).await?.ok_or_else(missing)?;
        let key = keys::of(keys::REMOTE, project);
        db.state::<Link>(&key).await?.ok_or_else(missing)?;
        db.write(scope, async |write| move_link(write, project, None).await)
            .await?;
        sweep_tokens(home, &Self::links(db).await?)
    }

    /// The links of projects that still exist.
    async fn links(db: &Db) -> Result<Vec<(ProjectId, String, Link)>> {
        let links = db.states::<Link>(keys::REMOTE).await?;
        db.catch_up().await?;
        let registry = db.catalog().projects.clone();
        Ok(links
            .into_iter()
            .filter_map(|(id, link)| {
                registry
                    .get(id.parse().ok()?)
                    .map(|project| (project.id, project.name.clone(), link))
            })
            .collect())
    }

    /// Whether any project is linked.
    pub async fn any(db: &Db) -> bool {
        db.store()
            .states(keys::REMOTE)
            .await
            .is_ok_and(|links| !links.is_empty())
    }

    /// Every link.
    pub async fn list(db: &Db) -> Result<Vec<RemoteInfo>> {
        let info = |(_, project, link): (_, _, Link)| RemoteInfo {
            project,
            shared: link.pairs.len(),
            remote: link.remote,
            error: link.error,
        };
        Ok(Self::links(db).await?.into_iter().map(info).collect())
    }

    /// Syncs every linked project. One that fails does not stop the others, and its writes wait
    /// here.
    pub async fn sync(&self, db: &Db, home: &Home, connect: &Connect<'_>) -> Result<()> {
        let _syncing = self.syncing.lock().await;
        let links = Self::links(db).await?;
        sweep_tokens(home, &links)?;
        let mut result = Ok(());
        for (project, name, before) in links {
            let scope = &Scope::named(&name);
            let mut link = before.clone();
            let (pull, failure) =
                match Self::exchange(db, scope, project, &mut link, home, connect).await {
                    Ok(pull) => (pull, None),
                    Err(error) => (None, Some(error)),
                };
            link.error = failure.as_ref().map(Error::explained);
            if link != before || pull.is_some() {
                let mut write = Transaction::begin(db, scope).await?;
                let key = keys::of(keys::REMOTE, project);
                // The project may have been erased, or the store restored, while the server was
                // asked.
                if write
                    .state::<Link>(&key)
                    .await?
                    .is_some_and(|stored| stored == before)
                {
                    if let Some(pull) = pull {
                        pull.apply(&mut link, &mut write, project).await?;
                    }
                    write.set(key, &link)?;
                    write.commit().await?;
                }
            }
            result = result.and(failure.map_or(Ok(()), |error| {
                Err(error.at(format!("the team server of {name}")))
            }));
        }
        result
    }

    /// Pushes the scope's project, and fetches the server's unless neither side has anything new.
    async fn exchange(
        db: &Db,
        scope: &Scope,
        project: ProjectId,
        link: &mut Link,
        home: &Home,
        connect: &Connect<'_>,
    ) -> Result<Option<Pull>> {
        let server = connect(&link.remote, home.key(&link.key_file())?)?;
        let ours = revision(db.projects(scope).await?);
        // This comes first so that a revoked token is an error, and not a refusal of each record.
        let mut theirs = revision(server.projects().await?);
        let server_has_changed = theirs != link.revisions.1;
        if !server_has_changed && ours == link.revisions.0 {
            return Ok(None);
        }
        db.load(&[project]).await?;
        let rows: Rows = db
            .catalog()
            .newest(&[project], &[], ..)
            .map(|row| (row.record.id, row.clone()))
            .collect();
        if !server_has_changed && !link.has_news(&rows) {
            link.revisions.0 = ours;
            return Ok(None);
        }
        let kinds = Kind::ALL
            .iter()
            .copied()
            .filter(|kind| link.remote.everything || !kind.is_history())
            .collect();
        let filter = Filter {
            kinds,
            ..Filter::everything()
        };
        let mut listed = Listed::new(server.list(filter.clone().into()).await?);
        let mut push = Push {
            db,
            project,
            link,
            server: &*server,
            rows: &rows,
        };
        let erased = push.run(&listed).await?;
        let after_push = revision(server.projects().await?);
        if after_push != theirs {
            theirs = after_push;
            listed = Listed::new(server.list(filter.into()).await?);
            push.send_replacements(&listed).await;
        }
        link.revisions = (ours, theirs);
        Ok(Some(Pull { listed, erased }))
    }
}

/// What changes whenever a record of a scope's own project does. It is empty if there is no such
/// project.
fn revision(mut own: Vec<ProjectInfo>) -> String {
    own.pop()
        .map(|project| project.revision)
        .unwrap_or_default()
}
