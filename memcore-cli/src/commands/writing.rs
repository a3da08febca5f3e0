//! The everyday commands that write records.

use clap::Args;
use jiff::Timestamp;
use memcore::{Draft, Filter, Id, Kind, Memory, Result, Status, Supersede, Update};
use serde_json::Value;

use crate::arguments::{field, future, id, joined};
use crate::output;
use crate::session::Session;

#[derive(Args)]
pub struct Remember {
    /// What to remember; `-` reads standard input
    #[arg(required = true)]
    text: Vec<String>,
    /// rule, decision, note or todo [default: note]
    #[arg(long)]
    kind: Option<Kind>,
    /// It holds in every project
    #[arg(long)]
    global: bool,
    /// The record that it supersedes
    #[arg(long, value_name = "ID", value_parser = id)]
    replaces: Option<Id>,
    /// One line that stands for it
    #[arg(long)]
    title: Option<String>,
    /// Tags, such as gotcha
    #[arg(long, value_name = "T,T", value_delimiter = ',')]
    tag: Vec<String>,
    /// A file that it is about; an agent is told when it opens that file
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// Your own name for it; writing the name again updates the record
    #[arg(long)]
    key: Option<String>,
    /// A field of its metadata
    #[arg(long, value_name = "NAME=VALUE", value_parser = field)]
    meta: Vec<(String, Value)>,
    /// When it stops holding: a date, or a time ahead such as 14d
    #[arg(long, value_name = "TIME", value_parser = future)]
    expires: Option<Timestamp>,
    /// It leads the brief and never fades
    #[arg(long)]
    pin: bool,
}

/// Paths as typed in the working directory, relative to the project's root where they exist.
fn in_project(session: &Session, files: Vec<String>) -> Vec<String> {
    let inside = |file: &str| {
        session.workspace.folder.relative(
            &std::path::absolute(file)
                .ok()
                .filter(|path| path.exists())?,
        )
    };
    files
        .into_iter()
        .map(|file| inside(&file).unwrap_or(file))
        .collect()
}

impl Remember {
    pub async fn run(self, session: &Session) -> Result<()> {
        if !self.global {
            session.refuse_if_excluded()?;
        }
        let Self {
            text,
            kind,
            global,
            replaces,
            title,
            tag: tags,
            file,
            key,
            meta,
            expires: expires_at,
            pin: pinned,
        } = self;
        let (text, files, metadata) = (
            joined(&text)?,
            in_project(session, file),
            meta.into_iter().collect(),
        );
        let draft = Draft {
            text,
            kind,
            global,
            replaces,
            title,
            tags,
            files,
            key,
            metadata,
            expires_at,
            pinned,
            ..Draft::default()
        };
        let written = session.memory()?.remember(draft).await?;
        session.print(&written, ToString::to_string)?;
        // A mistyped name, or a folder that is no project, would otherwise go unnoticed.
        if output::is_interactive()
            && let Some(name) = &written.record.project
            && session
                .memory()?
                .projects()
                .await?
                .iter()
                .any(|own| own.name == *name && own.records == 1)
        {
            eprintln!(
                "(It is the first record of the project {name}. With --global it would hold in every project.)"
            );
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Todo {
    /// What is still to do
    text: Vec<String>,
    /// The todo that is finished
    #[arg(long, value_name = "ID", value_parser = id, conflicts_with = "text")]
    done: Option<Id>,
}

impl Todo {
    pub async fn run(self, session: &Session) -> Result<()> {
        let memory = session.memory()?;
        let written = match self.done {
            Some(id) => {
                memory
                    .update(Update {
                        id,
                        status: Some(Status::Done),
                        ..Update::default()
                    })
                    .await?
            }
            None if self.text.is_empty() => {
                let todos = memory.list(Filter::kinds(&[Kind::Todo]).into()).await?;
                return session.print_each(&todos, "No open todos.", |todo| session.line(todo));
            }
            None => {
                session.refuse_if_excluded()?;
                memory
                    .remember(Draft::new(Kind::Todo, joined(&self.text)?))
                    .await?
            }
        };
        session.print(&written, ToString::to_string)
    }
}

#[derive(Args)]
pub struct Change {
    #[arg(value_parser = id)]
    id: Id,
    #[command(flatten)]
    fields: Fields,
}

#[derive(Args)]
#[group(required = true)]
struct Fields {
    /// A new wording; the old one stays in its history
    #[arg(long)]
    text: Option<String>,
    /// A new title; an empty one removes it
    #[arg(long)]
    title: Option<String>,
    /// rule, decision, note or todo
    #[arg(long)]
    kind: Option<Kind>,
    /// All of its tags
    #[arg(long, value_name = "T,T", value_delimiter = ',')]
    tag: Option<Vec<String>>,
    /// All of its files
    #[arg(long, value_name = "PATH")]
    file: Option<Vec<String>>,
    /// A field of its metadata; null removes it
    #[arg(long, value_name = "NAME=VALUE", value_parser = field)]
    meta: Option<Vec<(String, Value)>>,
    /// active (which undoes superseding), archived or done
    #[arg(long)]
    status: Option<Status>,
    /// The record that replaces it
    #[arg(long, value_name = "ID", value_parser = id)]
    superseded_by: Option<Id>,
    /// It leads the brief and never fades
    #[arg(long, conflicts_with = "unpin")]
    pin: bool,
    /// Undo --pin
    #[arg(long)]
    unpin: bool,
    /// When it stops holding: a date, or a time ahead such as 14d
    #[arg(long, value_name = "TIME", value_parser = future)]
    expires: Option<Timestamp>,
    /// Remove its expiry
    #[arg(long, conflicts_with = "expires")]
    never_expires: bool,
    /// You have read it, and it holds
    #[arg(long)]
    confirm: bool,
}

impl Change {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Fields {
            text,
            title,
            kind,
            tag,
            file,
            meta,
            status,
            superseded_by,
            pin,
            unpin,
            expires: expires_at,
            never_expires,
            confirm,
        } = self.fields;
        let (id, memory, pinned) = (self.id, session.memory()?, (pin || unpin).then_some(pin));
        let (files, metadata) = (
            file.map(|files| in_project(session, files)),
            meta.map(FromIterator::from_iter),
        );
        let tags = tag.map(|tags| tags.into_iter().filter(|tag| !tag.is_empty()).collect());
        let mut written = memory
            .update(Update {
                id,
                text,
                title,
                kind,
                tags,
                files,
                metadata,
                status,
                pinned,
                expires_at,
                never_expires,
                confirm,
                ..Update::default()
            })
            .await?;
        if let Some(by) = superseded_by {
            (written.record, written.outcome) = (
                memory
                    .supersede(Supersede {
                        id,
                        by,
                        quote: None,
                    })
                    .await?,
                memcore::Outcome::Updated,
            );
        }
        session.print(&written, ToString::to_string)
    }
}
