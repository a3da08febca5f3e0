//! Taking what is erased out of the inbox files that never reached the store.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::inbox;
use crate::api::{Call, Memory};
use crate::base::{Result, files};
use crate::config::Home;
use crate::model::{Forget, ProjectChange, Scope};
use crate::policy::erasure::{FORGOTTEN, MIN_DISTINCTIVE_BYTES, Words};

/// What an erasure removes from the stranded files. A file that has none of it stays as it is.
#[derive(Default)]
pub struct StrandedErasure {
    files: Vec<PathBuf>,
    /// Texts to cut from a file, as JSON spells them.
    texts: Vec<String>,
    /// Pieces of JSON that name an erased session or project. A file that has one is deleted.
    markers: Vec<String>,
    /// A file that has every word of this is deleted.
    query: Option<String>,
}

impl StrandedErasure {
    /// Finds out what `call` erases. This comes before the call, while the records are still there.
    pub async fn before(call: &Call, home: &Home, memory: &dyn Memory) -> Result<Self> {
        let mut erasure = Self {
            files: inbox::stranded(home),
            ..Self::default()
        };
        if erasure.files.is_empty() {
            return Ok(erasure);
        }
        match call {
            Call::forget(request) if !request.dry_run && !memory.scope().agent => {
                erasure.add_records(request, memory).await?;
            }
            Call::change_project(ProjectChange::Forget { name }) => {
                erasure.add_project(name, memory).await?;
            }
            _ => {}
        }
        Ok(erasure)
    }

    async fn add_records(&mut self, request: &Forget, memory: &dyn Memory) -> Result<()> {
        let dry_run = Forget {
            dry_run: true,
            ..request.clone()
        };
        let plan = memory.forget(dry_run).await?;
        for record in in_all_projects(memory).get(plan.erased).await? {
            let wordings = record
                .wordings()
                .filter(|text| text.len() >= MIN_DISTINCTIVE_BYTES);
            self.texts.extend(wordings.map(json_escaped));
        }
        if let Some(filter) = &request.filter
            && let Some(session) = &filter.session
        {
            self.markers.push(json_field("session", session));
        }
        self.query.clone_from(&request.query);
        Ok(())
    }

    async fn add_project(&mut self, name: &str, memory: &dyn Memory) -> Result<()> {
        let projects = in_all_projects(memory).projects().await?;
        for project in projects.iter().filter(|project| project.name == name) {
            for folder in &project.folders {
                self.markers
                    .push(json_field("root", &folder.to_string_lossy()));
            }
        }
        self.markers.push(json_field("project", name));
        Ok(())
    }

    /// Changes the files, once the call has succeeded.
    pub fn apply(self) -> Result<()> {
        let mut words = self.query.as_deref().map(Words::new);
        for path in &self.files {
            let Ok(bytes) = fs::read(path) else {
                continue;
            };
            let content = String::from_utf8_lossy(&bytes);
            let has_words = words
                .as_mut()
                .is_some_and(|words| words.are_all_in(&content.replace("\\n", " ")));
            let has_marker = self.markers.iter().any(|marker| content.contains(marker));
            if has_words || has_marker {
                files::remove(path)?;
                continue;
            }
            let mut kept = content.to_string();
            for text in &self.texts {
                kept = kept.replace(text, FORGOTTEN);
            }
            if kept != content {
                files::replace(path, kept.as_bytes())?;
            }
        }
        Ok(())
    }
}

fn in_all_projects(memory: &dyn Memory) -> Arc<dyn Memory> {
    memory.scoped(Scope {
        all: true,
        ..memory.scope().clone()
    })
}

/// `text` as it stands between the quotes of a JSON string.
fn json_escaped(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// `"name":"value"`, as an inbox file has it.
fn json_field(name: &str, value: &str) -> String {
    format!("\"{name}\":{}", json!(value))
}
