//! `memcore publish`.

use std::path::Path;

use memcore::internal::{files, limits, text};
use memcore::{Client, Error, ErrorKind, Filter, Memory, Record, Result, Wording};
use serde_json::json;

use crate::documents::published;
use crate::invocation::Invocation;

pub async fn run(invocation: &Invocation, file: &Path) -> Result<()> {
    if invocation.scope.all {
        return Err(ErrorKind::Invalid
            .error("a file gets one project's rules")
            .hint("leave out --all"));
    }
    invocation.refuse_if_project_missing().await?;
    let memory = invocation.memory_without_globals()?;
    let records = memory.list(Filter::kinds(&published::KINDS).into()).await?;

    let in_file = |error: Error| error.at(file.display());
    let before = files::read(file, limits::MAX_LINE_BYTES).map_err(in_file)?;
    let old_text = before.as_deref().unwrap_or_default();
    let after = published::with_block(old_text, &records).map_err(in_file)?;
    let was_published = old_text.contains(published::NOTE);
    if was_published || published::entries(&after).is_empty() {
        refuse_foreign_block(&memory, published::entries(old_text))
            .await
            .map_err(in_file)?;
    }

    let changed = before.as_ref() != Some(&after);
    if before.is_none() {
        // It is meant for the repository, so it is made as an ordinary file and not a private one.
        std::fs::write(file, after).map_err(Error::io(file))?;
    } else if changed {
        files::replace(file, after.as_bytes())?;
    }
    let state = if changed {
        "has the project's rules now"
    } else {
        "is up to date"
    };
    let report = json!({"file": file, "changed": changed});
    invocation.print(&report, |_| format!("{} {state}.", file.display()))
}

/// Refuses to replace a block that was published from another project, or from another machine's
/// memory. A block is this project's if the project has, or once had, any of its entries.
async fn refuse_foreign_block(memory: &Client, entries: Vec<String>) -> Result<()> {
    let filter = Filter {
        kinds: published::KINDS.into(),
        ..Filter::everything()
    };
    let records = memory.list(filter.into()).await?;
    if entries.is_empty() || entries.iter().any(|entry| has_wording(&records, entry)) {
        return Ok(());
    }
    let wordings = entries
        .into_iter()
        .map(|text| Wording {
            text,
            created_at: None,
        })
        .collect();
    if memory.was_forgotten(wordings).await?.contains(&true) {
        return Ok(());
    }
    let hint = "check the project's name; `memcore import` takes those rules in, \
        or delete the block to start anew";
    Err(ErrorKind::Invalid
        .error("none of the rules in its block are this project's, so it was left as it is")
        .hint(hint))
}

/// Whether any present or earlier wording of these records is `entry`.
fn has_wording(records: &[Record], entry: &str) -> bool {
    let entry = text::folded(entry);
    records
        .iter()
        .flat_map(Record::wordings)
        .any(|wording| text::folded(wording) == entry)
}
