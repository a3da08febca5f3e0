//! A team server's tokens, a project's link to one, and the viewer.

use clap::Subcommand;
use memcore::internal::admin::{
    AddRemote, CreateToken, ListRemotes, ListTokens, OpenViewer, RemoveRemote, RevokeTokens,
};
use memcore::internal::text::counted;
use memcore::internal::time;
use memcore::{ErrorKind, Member, Memory, Remote, RemoteInfo, Result, Token};
use serde_json::json;

use crate::session::Session;

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token for the projects in --project A,B; it is shown this once
    Create {
        /// The member, who is shown as the author of what the token writes
        name: String,
        /// It may write, and not only read
        #[arg(long)]
        write: bool,
    },
    /// List the tokens
    List,
    /// Revoke a token by its id, or all of a member's by name
    Revoke { name: String },
}

impl TokenCommand {
    pub async fn run(self, session: &Session) -> Result<()> {
        let memory = session.memory()?;
        match self {
            Self::Create { name, write } => {
                let projects = session.options.project.as_ref().ok_or_else(|| {
                    ErrorKind::Invalid
                        .error("a token is for named projects")
                        .hint("add --project A,B")
                })?;
                let member = Member {
                    name,
                    projects: projects.split(',').map(|name| name.trim().into()).collect(),
                    write,
                };
                let token = memory.admin(CreateToken(member.clone())).await?;
                session.print(&json!({"token": token}), |_| token.clone())
            }
            Self::List => session.print_each(
                &memory.admin(ListTokens).await?,
                "No tokens.",
                |Token {
                     id,
                     member,
                     created_at,
                 }| {
                    format!(
                        "{id}  {:<16} {:<5}  {}  {}",
                        member.name,
                        if member.write { "write" } else { "read" },
                        time::day(*created_at),
                        member.projects.join(", ")
                    )
                },
            ),
            Self::Revoke { name } => {
                let revoked = memory.admin(RevokeTokens(name.clone())).await?;
                session.print(&json!({"revoked": revoked}), |_| {
                    format!("Revoked {}.", counted(revoked, "token"))
                })
            }
        }
    }
}

#[derive(Subcommand)]
pub enum RemoteCommand {
    /// Share this project through a team server; the token is read from standard input or
    /// MEMCORE_TOKEN
    Add {
        url: String,
        /// The project's name on the server [default: its name here]
        #[arg(long)]
        name: Option<String>,
        /// Also share what was saved or confirmed before now
        #[arg(long)]
        existing: bool,
        /// Also share turns, episodes and automatically found rules
        #[arg(long)]
        everything: bool,
        /// Allow plain HTTP beyond this machine
        #[arg(long)]
        insecure: bool,
    },
    /// List the linked projects
    List,
    /// Unlink this project; its copies of the team's records stay
    Remove,
}

pub fn remote_line(
    RemoteInfo {
        project,
        remote,
        shared,
        error,
    }: &RemoteInfo,
) -> String {
    let state = error.as_ref().map_or(String::new(), |error| {
        format!("; writes wait here, because {error}")
    });
    format!(
        "{project} is shared through {}: {}{state}",
        remote.url,
        counted(*shared, "record")
    )
}

impl RemoteCommand {
    pub async fn run(self, session: &Session) -> Result<()> {
        let memory = session.memory()?;
        match self {
            Self::Add {
                url,
                name,
                existing,
                everything,
                insecure,
            } => {
                session.refuse_if_excluded()?;
                let token = std::env::var("MEMCORE_TOKEN")
                    .or_else(|_| super::asking::secret("Your token:"))?;
                memory
                    .admin(AddRemote(
                        Remote {
                            url,
                            name,
                            insecure,
                            everything,
                            existing,
                        },
                        token,
                    ))
                    .await?;
            }
            Self::Remove => memory.admin(RemoveRemote).await?,
            Self::List => {}
        }
        session.print_each(
            &memory.admin(ListRemotes).await?,
            "No project is shared.",
            remote_line,
        )
    }
}

pub async fn viewer(session: &Session, no_open: bool) -> Result<()> {
    let memory = session.memory()?;
    let mut address: url::Url = memory
        .admin(OpenViewer)
        .await?
        .parse()
        .map_err(|error| ErrorKind::Unavailable.error(error))?;
    address.query_pairs_mut().extend_pairs(
        memory
            .projects()
            .await?
            .iter()
            .filter(|_| !session.scope.all)
            .map(|project| ("project", &project.name)),
    );
    if !no_open && open::that_detached(address.as_str()).is_err() {
        eprintln!("No browser could be opened. Open this address:");
    }
    session.print(&json!({"url": address.as_str()}), |_| address.to_string())
}
