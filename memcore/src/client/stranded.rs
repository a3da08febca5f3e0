//! Taking what is erased out of the inbox files that never reached the store.

use std::path::PathBuf;

use serde_json::json;

use super::inbox;
use crate::api::{Call, Memory};
use crate::base::{Result, files};
use crate::config::Home;
use crate::model::{Forget, ProjectChange, Scope};
use crate::policy::erasure::{DISTINCTIVE, FORGOTTEN, Words};

/// What an erasure means for the stranded files. Any that have none of it stay as they are.
#[derive(Default)]
pub struct StrandedErasure {
    files: Vec<PathBuf>,
    /// Texts to cut from a file, as JSON spells them.
    texts: Vec<String>,
    /// A file that has one of these is of a session or a project that is erased.
    marks: Vec<String>,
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
        let everywhere = memory.scoped(Scope {
            all: true,
            ..memory.scope().clone()
        });
        match call {
            Call::forget(request) if !request.dry_run && !memory.scope().agent => {
                let plan = memory
                    .forget(Forget {
                        dry_run: true,
                        ..request.clone()
                    })
                    .await?;
                for record in everywhere.get(plan.erased).await? {
                    let wordings = record.wordings().filter(|text| text.len() >= DISTINCTIVE);
                    let quoted = wordings.map(|text| json!(text).to_string());
                    erasure
                        .texts
                        .extend(quoted.map(|json| json[1..json.len() - 1].to_owned()));
                }
                let session = request.filter.iter().flat_map(|filter| &filter.session);
                erasure
                    .marks
                    .extend(session.map(|session| format!("\"session\":{}", json!(session))));
                erasure.query.clone_from(&request.query);
            }
            Call::change_project(ProjectChange::Forget { name }) => {
                let projects = everywhere
                    .projects()
                    .await?
                    .into_iter()
                    .filter(|project| project.name == *name);
                let folders = projects.flat_map(|project| project.folders);
                erasure.marks.extend(
                    folders.map(|folder| format!("\"root\":{}", json!(folder.to_string_lossy()))),
                );
                erasure.marks.push(format!("\"project\":{}", json!(name)));
            }
            _ => {}
        }
        Ok(erasure)
    }

    /// Changes the files, once the call has succeeded.
    pub fn apply(self) -> Result<()> {
        let mut words = self.query.as_deref().map(Words::new);
        for path in &self.files {
            let Ok(bytes) = std::fs::read(path) else {
                continue;
            };
            let content = String::from_utf8_lossy(&bytes);
            let has_words = words
                .as_mut()
                .is_some_and(|words| words.are_all_in(&content.replace("\\n", " ")));
            if has_words || self.marks.iter().any(|mark| content.contains(mark)) {
                files::remove(path)?;
                continue;
            }
            let kept = self.texts.iter().fold(content.to_string(), |kept, text| {
                kept.replace(text, FORGOTTEN)
            });
            if kept != content {
                files::replace(path, kept.as_bytes())?;
            }
        }
        Ok(())
    }
}
