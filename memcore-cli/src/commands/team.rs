//! `memcore token` and `memcore remote`: a team server's tokens, and a project's link to one.

use clap::Subcommand;
use memcore::internal::admin::{
    AddRemote, CreateToken, ListRemotes, ListTokens, RemoveRemote, RevokeTokens,
};
use memcore::internal::text::counted;
use memcore::internal::time;
use memcore::{ErrorKind, Member, Remote, RemoteInfo, Result, Token};
use serde_json::json;

use crate::invocation::Invocation;
use crate::output;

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
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        match self {
            Self::Create { name, write } => {
                let projects = named_projects(invocation)?;
                let member = Member {
                    name,
                    projects,
                    write,
                };
                let token = memory.admin(CreateToken(member)).await?;
                invocation.print(&json!({"token": token}), |_| token.clone())
            }
            Self::List => {
                let tokens = memory.admin(ListTokens).await?;
                invocation.print_list(&tokens, "No tokens.", token_line)
            }
            Self::Revoke { name } => {
                let revoked = memory.admin(RevokeTokens(name)).await?;
                let message = format!("Revoked {}.", counted(revoked, "token"));
                invocation.print(&json!({"revoked": revoked}), |_| message)
            }
        }
    }
}

/// The projects in `--project A,B`.
fn named_projects(invocation: &Invocation) -> Result<Vec<String>> {
    let Some(names) = &invocation.options.project else {
        return Err(ErrorKind::Invalid
            .error("a token is for named projects")
            .hint("add --project A,B"));
    };
    Ok(names.split(',').map(|name| name.trim().into()).collect())
}

fn token_line(token: &Token) -> String {
    let id = &token.id;
    let name = &token.member.name;
    let access = if token.member.write { "write" } else { "read" };
    let date = time::day(token.created_at);
    let projects = token.member.projects.join(", ");
    format!("{id}  {name:<16} {access:<5}  {date}  {projects}")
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

impl RemoteCommand {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        match self {
            Self::Add {
                url,
                name,
                existing,
                everything,
                insecure,
            } => {
                invocation.refuse_if_excluded()?;
                let token = std::env::var("MEMCORE_TOKEN")
                    .or_else(|_| output::read_secret("Your token:"))?;
                let remote = Remote {
                    url,
                    name,
                    insecure,
                    everything,
                    existing,
                };
                memory.admin(AddRemote(remote, token)).await?;
            }
            Self::Remove => memory.admin(RemoveRemote).await?,
            Self::List => {}
        }
        let remotes = memory.admin(ListRemotes).await?;
        invocation.print_list(&remotes, "No project is shared.", remote_line)
    }
}

pub fn remote_line(info: &RemoteInfo) -> String {
    let records = counted(info.shared, "record");
    let mut line = format!(
        "{} is shared through {}: {records}",
        info.project, info.remote.url
    );
    if let Some(error) = &info.error {
        line += &format!("; writes wait here, because {error}");
    }
    line
}
