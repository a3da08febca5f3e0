//! `memcore project`.

use clap::Subcommand;
use memcore::internal::text;
use memcore::{Memory, ProjectChange, ProjectInfo, Result};

use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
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

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let memory = session.every_project()?;
        let (done, change) = match self {
            Self::List => {
                return session.print_each(&memory.projects().await?, "No projects yet.", line);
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
                if let Some(project) = memory
                    .projects()
                    .await?
                    .iter()
                    .find(|project| project.name == name)
                {
                    output::confirm(
                        &format!(
                            "Erase {name} and its {}, for good?",
                            text::counted(project.records, "record")
                        ),
                        yes,
                    )?;
                }
                (format!("Erased {name}."), ProjectChange::Forget { name })
            }
        };
        memory.change_project(change.clone()).await?;
        session.print(&change, |_| done)
    }
}

fn line(project: &ProjectInfo) -> String {
    let places = project
        .folders
        .iter()
        .map(|folder| folder.display().to_string())
        .chain(project.remotes.iter().cloned());
    format!(
        "{:<24} {:>14}  {}",
        project.name,
        text::counted(project.records, "record"),
        places.collect::<Vec<_>>().join(", ")
    )
    .trim_end()
    .into()
}
