//! The everyday commands that write records: `remember`, `todo` and `update`.

use clap::Args;
use jiff::Timestamp;
use memcore::{
    Draft, Filter, Folder, Id, Kind, Memory, Outcome, Result, Status, Supersede, Update,
};
use serde_json::Value;

use crate::arguments::{parse_field, parse_future_time, parse_id, read_text};
use crate::invocation::Invocation;
use crate::output;

#[derive(Args)]
pub struct RememberArgs {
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
    #[arg(long, value_name = "ID", value_parser = parse_id)]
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
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_field)]
    meta: Vec<(String, Value)>,
    /// When it stops holding: a date, or a time ahead such as 14d
    #[arg(long, value_name = "TIME", value_parser = parse_future_time)]
    expires: Option<Timestamp>,
    /// It leads the brief and never fades
    #[arg(long)]
    pin: bool,
}

impl RememberArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        if !self.global {
            invocation.refuse_if_excluded()?;
        }
        let draft = Draft {
            text: read_text(&self.text)?,
            kind: self.kind,
            global: self.global,
            replaces: self.replaces,
            title: self.title,
            tags: self.tag,
            files: project_paths(&invocation.workspace.folder, self.file),
            key: self.key,
            metadata: self.meta.into_iter().collect(),
            expires_at: self.expires,
            pinned: self.pin,
            ..Draft::default()
        };
        let written = invocation.memory()?.remember(draft).await?;
        invocation.print(&written, ToString::to_string)?;
        if output::is_interactive()
            && let Some(project) = &written.record.project
        {
            mention_new_project(invocation, project).await?;
        }
        Ok(())
    }
}

/// Says so if the project has only one record. A mistyped name, or a folder that is no project,
/// would otherwise go unnoticed.
async fn mention_new_project(invocation: &Invocation, name: &str) -> Result<()> {
    let projects = invocation.memory()?.projects().await?;
    if projects
        .iter()
        .any(|project| project.name == name && project.records == 1)
    {
        eprintln!(
            "(It is the first record of the project {name}. \
             With --global it would hold in every project.)"
        );
    }
    Ok(())
}

/// Makes paths that were typed in the working directory relative to the project's root. Those that
/// do not exist stay as they are.
fn project_paths(folder: &Folder, files: Vec<String>) -> Vec<String> {
    files
        .into_iter()
        .map(|file| project_path(folder, &file).unwrap_or(file))
        .collect()
}

fn project_path(folder: &Folder, file: &str) -> Option<String> {
    let path = std::path::absolute(file).ok()?;
    if !path.exists() {
        return None;
    }
    folder.relative(&path)
}

#[derive(Args)]
pub struct TodoArgs {
    /// What is still to do
    text: Vec<String>,
    /// The todo that is finished
    #[arg(long, value_name = "ID", value_parser = parse_id, conflicts_with = "text")]
    done: Option<Id>,
}

impl TodoArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let memory = invocation.memory()?;
        if let Some(id) = self.done {
            let update = Update {
                id,
                status: Some(Status::Done),
                ..Update::default()
            };
            return invocation.print(&memory.update(update).await?, ToString::to_string);
        }
        if self.text.is_empty() {
            let todos = memory.list(Filter::kinds(&[Kind::Todo]).into()).await?;
            return invocation.print_list(&todos, "No open todos.", |todo| {
                invocation.record_line(todo)
            });
        }
        invocation.refuse_if_excluded()?;
        let draft = Draft::new(Kind::Todo, read_text(&self.text)?);
        invocation.print(&memory.remember(draft).await?, ToString::to_string)
    }
}

#[derive(Args)]
pub struct UpdateArgs {
    #[arg(value_parser = parse_id)]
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
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_field)]
    meta: Option<Vec<(String, Value)>>,
    /// active (which undoes superseding), archived or done
    #[arg(long)]
    status: Option<Status>,
    /// The record that replaces it
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    superseded_by: Option<Id>,
    /// It leads the brief and never fades
    #[arg(long, conflicts_with = "unpin")]
    pin: bool,
    /// Undo --pin
    #[arg(long)]
    unpin: bool,
    /// When it stops holding: a date, or a time ahead such as 14d
    #[arg(long, value_name = "TIME", value_parser = parse_future_time)]
    expires: Option<Timestamp>,
    /// Remove its expiry
    #[arg(long, conflicts_with = "expires")]
    never_expires: bool,
    /// You have read it, and it holds
    #[arg(long)]
    confirm: bool,
}

impl Fields {
    fn into_update(self, id: Id, folder: &Folder) -> Update {
        let pinned = if self.pin {
            Some(true)
        } else if self.unpin {
            Some(false)
        } else {
            None
        };
        // `--tag ""` removes every tag.
        let mut tags = self.tag;
        if let Some(tags) = &mut tags {
            tags.retain(|tag| !tag.is_empty());
        }
        Update {
            id,
            text: self.text,
            title: self.title,
            kind: self.kind,
            tags,
            files: self.file.map(|files| project_paths(folder, files)),
            metadata: self.meta.map(|fields| fields.into_iter().collect()),
            status: self.status,
            pinned,
            expires_at: self.expires,
            never_expires: self.never_expires,
            confirm: self.confirm,
            ..Update::default()
        }
    }
}

impl UpdateArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let Self { id, fields } = self;
        let memory = invocation.memory()?;
        let superseded_by = fields.superseded_by;
        let update = fields.into_update(id, &invocation.workspace.folder);
        let mut written = memory.update(update).await?;
        if let Some(by) = superseded_by {
            let request = Supersede {
                id,
                by,
                quote: None,
            };
            written.record = memory.supersede(request).await?;
            written.outcome = Outcome::Updated;
        }
        invocation.print(&written, ToString::to_string)
    }
}
