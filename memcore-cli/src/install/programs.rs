//! Where the programs that hooks name are kept.

use std::path::{Path, PathBuf};

use memcore::embed::RUNTIME_IN_PYTHON;
use memcore::{Error, ErrorKind, Home, Result};

/// Folders that a package manager empties or replaces.
const PASSING: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

/// The folder of the programs for a host's settings to name. Programs inside a Python or Node
/// package would vanish with an upgrade or an emptied cache, so unless `dry_run`, they are copied
/// to the data directory.
pub fn keep_programs(dry_run: bool) -> Result<PathBuf> {
    let server = memcore::internal::client::program("memcore-mcp");
    let folder = server
        .parent()
        .filter(|folder| folder.is_absolute())
        .ok_or_else(|| {
            ErrorKind::NotFound
                .error("memcore-mcp is not in the same folder as memcore")
                .hint("install both programs, as with `make install`")
        })?;
    if !folder
        .components()
        .any(|part| PASSING.iter().any(|name| part.as_os_str() == *name))
    {
        return Ok(folder.into());
    }
    let home = Home::main()?;
    if !dry_run {
        copy(folder, &home.prepare()?.join("bin"), "memcore")?;
        copy(
            &folder.join(RUNTIME_IN_PYTHON),
            &home.join("bin"),
            &format!("{}onnxruntime.", std::env::consts::DLL_PREFIX),
        )?;
    }
    Ok(home.join("bin"))
}

/// Copies the files with `name` in theirs, each beside its place first, so that a running program
/// is not disturbed.
fn copy(from: &Path, to: &Path, name: &str) -> Result<()> {
    std::fs::create_dir_all(to).map_err(Error::io(to))?;
    for entry in from.read_dir().into_iter().flatten() {
        let (source, target) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        let draft = target.with_added_extension("new");
        if source.is_file()
            && target
                .file_name()
                .is_some_and(|own| own.to_string_lossy().contains(name))
        {
            std::fs::copy(source, &draft)
                .and_then(|_| std::fs::rename(&draft, &target))
                .map_err(Error::io(&target))?;
        }
    }
    Ok(())
}
