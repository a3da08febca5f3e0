//! `memcore edit`.

use std::path::Path;
use std::process::Command;

use memcore::internal::text;
use memcore::{Client, Error, ErrorKind, Filter, Memory, Record, Result, Written};

use crate::documents::sheet;
use crate::invocation::Invocation;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

pub async fn run(invocation: &Invocation) -> Result<()> {
    invocation.refuse_if_excluded()?;
    let memory = invocation.memory_without_globals()?;
    let records = memory.list(Filter::kinds(&sheet::KINDS).into()).await?;
    let file = tempfile::Builder::new()
        .prefix("memcore-")
        .suffix(".md")
        .tempfile()?
        .into_temp_path();
    std::fs::write(&file, sheet::render(&records))?;
    run_editor(&file)?;
    match apply_edits(&memory, &records, &file).await {
        Ok(written) => invocation.print_list(&written, "Nothing was changed.", ToString::to_string),
        Err(error) => {
            let kept = file.keep().map_err(|failure| failure.error)?;
            Err(error.hint(format!("your edits are kept in {}", kept.display())))
        }
    }
}

fn run_editor(file: &Path) -> Result<()> {
    let editor = users_editor();
    let words = editor_command_line(&editor);
    let exit_status = Command::new(&words[0])
        .args(&words[1..])
        .arg(file)
        .status()
        .map_err(|error| Error::from(error).at(&editor).hint("set EDITOR"))?;
    if !exit_status.success() {
        return Err(ErrorKind::Invalid.error("the editor failed, so nothing was changed"));
    }
    Ok(())
}

fn users_editor() -> String {
    for name in ["VISUAL", "EDITOR"] {
        if let Ok(editor) = std::env::var(name)
            && !editor.trim().is_empty()
        {
            return editor;
        }
    }
    DEFAULT_EDITOR.into()
}

/// The editor is either the path of a program, which may have spaces, or a command with arguments.
fn editor_command_line(editor: &str) -> Vec<String> {
    if !Path::new(editor).is_file()
        && let Some(words) = shlex::split(editor)
        && !words.is_empty()
    {
        return words;
    }
    vec![editor.into()]
}

/// Makes the changes that the edited sheet of `records` in `file` asks for.
async fn apply_edits(memory: &Client, records: &[Record], file: &Path) -> Result<Vec<Written>> {
    let edited = text::read_file(file)?.unwrap_or_default();
    let edits = sheet::edits(records, &edited)?;
    let mut written = Vec::new();
    if !edits.drafts.is_empty() {
        written = memory.remember_many(edits.drafts).await?;
    }
    for update in edits.updates {
        written.push(memory.update(update).await?);
    }
    Ok(written)
}
