//! Who is calling, and about which project.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Folder;

/// A project, by its name or by a folder of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ProjectRef {
    /// Writing to a new name makes a project; reading never does.
    Name(String),
    /// The project that this folder belongs to.
    Folder(Folder),
}

impl Default for ProjectRef {
    fn default() -> Self {
        Self::Name("default".into())
    }
}

/// What a [`Memory`](crate::Memory) handle is bound to. It holds for every call, lookups by id
/// included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// The project that is read and written.
    pub project: ProjectRef,
    /// Whether global records are read too.
    pub global: bool,
    /// Whether every project is read, and global records.
    pub all: bool,
    /// Whether the caller is an agent, which speaks as the user only by quoting the user.
    pub agent: bool,
    /// Whether to store text as given, with its secrets and `<private>` spans.
    pub unredacted: bool,
    /// The time zone that dates in queries are read in, as an IANA name or an offset: the caller's
    /// unless given.
    pub zone: Option<String>,
    /// Set by a team server from the caller's token, and never read from a request.
    #[serde(skip)]
    pub member: Option<Member>,
}

/// A team member, as a token describes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// Shown as the owner of what the member writes.
    pub name: String,
    /// The only projects that exist for this member.
    pub projects: Vec<String>,
    /// Whether the member may write.
    pub write: bool,
}

impl Scope {
    /// The project of this name, without global records.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            project: ProjectRef::Name(name.into()),
            ..Self::default()
        }
    }

    /// The project of this folder, with global records: what an agent working there sees.
    pub fn of(folder: Folder) -> Self {
        Self {
            project: ProjectRef::Folder(folder),
            global: true,
            ..Self::default()
        }
    }

    /// The project's folder, if it was named by one.
    pub fn folder(&self) -> Option<&Folder> {
        match &self.project {
            ProjectRef::Folder(folder) => Some(folder),
            ProjectRef::Name(_) => None,
        }
    }

    pub(crate) fn owner(&self) -> Option<&str> {
        self.member.as_ref().map(|member| member.name.as_str())
    }
}
