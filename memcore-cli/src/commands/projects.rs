//! `memcore project`.

use clap::Subcommand;
use itertools::Itertools;
use memcore::internal::text::counted;
use memcore::{Client, Memory, ProjectChange, ProjectInfo, Result};

use crate::invocation::Invocation;
use crate::output;

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// List the projects, with their folders
    List,
    /// Give a project another name
    Rename { name: String, to: String },
    /// Move a project's records and folders into another
    Merge {
        name: String,
        into: String,
        /// Accepted for scripts; merging loses nothing, and does not ask
        #[arg(long, short, hide = true)]
        yes: bool,
    },
    /// Erase a project, with all of its records
    Forget {
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

impl ProjectCommand {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory_of_every_project()?;
        let (message, change) = match self {
            Self::List => {
                let projects = memory.projects().await?;
                return invocation.print_list(&projects, "No projects yet.", project_line);
            }
            Self::Rename { name, to } => (
                format!("Renamed {name} to {to}."),
                ProjectChange::Rename { name, to },
            ),
            Self::Merge { name, into, .. } => (
                format!("Merged {name} into {into}."),
                ProjectChange::Merge { name, into },
            ),
            Self::Forget { name, yes } => {
                confirm_erasure(&memory, &name, yes).await?;
                (format!("Erased {name}."), ProjectChange::Forget { name })
            }
        };
        memory.change_project(change.clone()).await?;
        invocation.print(&change, |_| message)
    }
}

/// Nothing is asked about a project that does not exist.
async fn confirm_erasure(memory: &Client, name: &str, yes: bool) -> Result<()> {
    let projects = memory.projects().await?;
    let Some(project) = projects.iter().find(|project| project.name == name) else {
        return Ok(());
    };
    let records = counted(project.records, "record");
    output::confirm(&format!("Erase {name} and its {records}, for good?"), yes)
}

fn project_line(project: &ProjectInfo) -> String {
    let folders = project
        .folders
        .iter()
        .map(|folder| folder.display().to_string());
    let locations = folders.chain(project.remotes.iter().cloned()).join(", ");
    let records = counted(project.records, "record");
    let line = format!("{:<24} {records:>14}  {locations}", project.name);
    line.trim_end().into()
}
