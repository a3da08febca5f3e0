//! Linking projects to a team server, and syncing them.

use serde::{Deserialize, Serialize};

use super::link::{Link, Listed, Rows, TOKEN_FILE};
use super::pull::Pull;
use super::push::Push;
use crate::engine::{Transaction, keys};
use crate::store::ProjectId;
use crate::{Engine, Error, ErrorKind, Filter, Home, Kind, Memory, Result, Scope, files};

/// A project's link to a team server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remote {
    /// The server.
    pub url: String,
    /// The project's name there: its local name unless given.
    pub name: Option<String>,
    /// Whether the token may cross the network unencrypted.
    pub insecure: bool,
    /// Whether captured history and rules are shared too, and not only what was saved on purpose or confirmed.
    pub everything: bool,
    /// Whether records from before the link are shared too.
    pub existing: bool,
}

/// A link, and how its last sync went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteInfo {
    /// The local project.
    pub project: String,
    /// The link.
    #[serde(flatten)]
    pub remote: Remote,
    /// Records that both sides have.
    pub shared: usize,
    /// Why the last sync failed, if it did.
    pub error: Option<String>,
}

/// Takes a project's link from it, and gives it to `heir` unless that has one.
pub async fn move_link(write: &mut Transaction<'_>, project: ProjectId, heir: Option<ProjectId>) -> Result<()> {
    let own = keys::of(keys::REMOTE, project);
    let Some(link) = write.state::<Link>(&own).await? else { return Ok(()) };
    write.unset(own);
    match heir.map(|heir| keys::of(keys::REMOTE, heir)) {
        // What the heir already had was never meant for the team.
        Some(key) if write.state::<Link>(&key).await?.is_none() => {
            write.set(key, &Link { since: write.now, remote: Remote { existing: false, ..link.remote }, ..link })
        }
        _ => Ok(()),
    }
}

/// Deletes the tokens of links that are gone.
fn sweep_tokens(home: &Home, links: &[(ProjectId, String, Link)]) -> Result<()> {
    let is_stray = |name: &str| name.starts_with(TOKEN_FILE) && links.iter().all(|(.., link)| link.key_file() != name);
    let found = home.join("keys").read_dir().into_iter().flatten().flatten();
    found.filter(|file| is_stray(&file.file_name().to_string_lossy())).try_for_each(|file| files::remove(&file.path()))
}

impl Engine {
    /// Links this handle's project to a team server, after checking that the token opens it there.
    /// The token is kept in a private file in `home`.
    pub async fn add_remote(&self, mut remote: Remote, token: &str, home: &Home) -> Result<()> {
        let project = self.write(async |write| write.project(&write.scope.project).await).await?;
        remote.name = remote.name.or_else(|| Some(self.core.catalog.read().projects.get(project)?.name.clone()));
        let key = keys::of(keys::REMOTE, project);
        let link = match self.core.state::<Link>(&key).await? {
            Some(link) if (&link.remote.url, &link.remote.name) == (&remote.url, &remote.name) => {
                Link { remote, revisions: Default::default(), ..link }
            }
            _ => Link { remote, since: crate::time::now(), device: super::secret()?[..12].into(), ..Link::default() },
        };
        link.server(Some(token.into()))?.projects().await?;
        let _syncing = self.core.syncing.lock().await;
        home.set_key(&link.key_file(), token)?;
        self.write(async |write| write.set(key, &link)).await
    }

    /// Unlinks this handle's project. Its copies of the team's records stay.
    pub async fn remove_remote(&self, home: &Home) -> Result<()> {
        let (_syncing, missing) =
            (self.core.syncing.lock().await, || ErrorKind::NotFound.error("this project has no remote"));
        let project = self.core.own_project(self.scope()).await?.ok_or_else(missing)?;
        let key = keys::of(keys::REMOTE, project);
        self.core.state::<Link>(&key).await?.ok_or_else(missing)?;
        self.write(async |write| move_link(write, project, None).await).await?;
        sweep_tokens(home, &self.links().await?)
    }

    /// The links of projects that still exist.
    async fn links(&self) -> Result<Vec<(ProjectId, String, Link)>> {
        let links = self.core.states::<Link>(keys::REMOTE).await?;
        self.core.catch_up().await?;
        let registry = self.core.catalog.read().projects.clone();
        Ok(links
            .into_iter()
            .filter_map(|(id, link)| {
                registry.get(id.parse().ok()?).map(|project| (project.id, project.name.clone(), link))
            })
            .collect())
    }

    /// Whether any project is linked.
    pub async fn has_remotes(&self) -> bool {
        self.core.store.states(keys::REMOTE).await.is_ok_and(|links| !links.is_empty())
    }

    /// Every link.
    pub async fn remotes(&self) -> Result<Vec<RemoteInfo>> {
        let info = |(_, project, link): (_, _, Link)| RemoteInfo {
            project,
            shared: link.pairs.len(),
            remote: link.remote,
            error: link.error,
        };
        Ok(self.links().await?.into_iter().map(info).collect())
    }

    /// Syncs every linked project. One that fails does not stop the others, and its writes wait here.
    pub async fn sync(&self, home: &Home) -> Result<()> {
        let _syncing = self.core.syncing.lock().await;
        let links = self.links().await?;
        sweep_tokens(home, &links)?;
        let mut result = Ok(());
        for (project, name, before) in links {
            let local = self.with_scope(Scope::named(&name));
            let mut link = before.clone();
            let (pull, failure) = match local.exchange(project, &mut link, home).await {
                Ok(pull) => (pull, None),
                Err(error) => (None, Some(error)),
            };
            link.error = failure.as_ref().map(Error::explained);
            if link != before || pull.is_some() {
                let mut write = Transaction::begin(&self.core, local.scope()).await?;
                let key = keys::of(keys::REMOTE, project);
                // The project may have been erased, or the store restored, while the server was asked.
                if write.state::<Link>(&key).await?.is_some_and(|stored| stored == before) {
                    if let Some(pull) = pull {
                        pull.apply(&mut link, &mut write, project).await?;
                    }
                    write.set(key, &link)?;
                    write.commit().await?;
                }
            }
            result = result.and(failure.map_or(Ok(()), |error| Err(error.at(format!("the team server of {name}")))));
        }
        result
    }

    /// Pushes this handle's project, and fetches the server's unless neither side has anything new.
    async fn exchange(&self, project: ProjectId, link: &mut Link, home: &Home) -> Result<Option<Pull>> {
        let server = link.server(home.key(&link.key_file())?)?;
        let ours = revision(self).await?;
        // This comes first so that a revoked token is an error, and not a refusal of each record.
        let mut theirs = revision(&server).await?;
        let server_has_changed = theirs != link.revisions.1;
        if !server_has_changed && ours == link.revisions.0 {
            return Ok(None);
        }
        self.core.load(&[project]).await?;
        let rows: Rows =
            self.core.catalog.read().newest(&[project], &[], ..).map(|row| (row.record.id, row.clone())).collect();
        if !server_has_changed && !link.has_news(&rows) {
            link.revisions.0 = ours;
            return Ok(None);
        }
        let kinds = Kind::ALL.iter().copied().filter(|kind| link.remote.everything || !kind.is_history()).collect();
        let filter = Filter { kinds, ..Filter::everything() };
        let mut listed = Listed::new(server.list(filter.clone().into()).await?);
        let mut push = Push { core: &self.core, project, link, server: &server, rows: &rows };
        let erased = push.run(&listed).await?;
        let after_push = revision(&server).await?;
        if after_push != theirs {
            theirs = after_push;
            listed = Listed::new(server.list(filter.into()).await?);
            push.send_replacements(&listed).await;
        }
        link.revisions = (ours, theirs);
        Ok(Some(Pull { listed, erased }))
    }
}

/// What changes whenever a record of the handle's project does. It is empty if there is no such project.
async fn revision(memory: &dyn Memory) -> Result<String> {
    Ok(memory.projects().await?.pop().map(|project| project.revision).unwrap_or_default())
}
