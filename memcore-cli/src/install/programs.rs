//! Where the programs that a host's settings name are kept.
//!
//! Programs inside a Python or Node package would vanish with an upgrade or an emptied cache, so
//! the settings name copies in the data directory.

use std::env::consts::DLL_PREFIX;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::embed::RUNTIME_IN_PYTHON;
use memcore::internal::client;
use memcore::{Error, ErrorKind, Home, Result};

/// Folders that a package manager empties or replaces.
const PACKAGE_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

/// The folder of the programs for a host's settings to name. Nothing is copied there.
pub fn programs_folder() -> Result<PathBuf> {
    let folder = running_folder()?;
    if is_in_package(&folder) {
        return Ok(Home::main()?.join("bin"));
    }
    Ok(folder)
}

/// Makes sure that the programs are in [`programs_folder`].
pub fn keep_programs() -> Result<()> {
    let folder = running_folder()?;
    if !is_in_package(&folder) {
        return Ok(());
    }
    let copies = Home::main()?.prepare()?.join("bin");
    copy_matching(&folder, &copies, "memcore")?;
    let runtime_name = format!("{DLL_PREFIX}onnxruntime.");
    copy_matching(&folder.join(RUNTIME_IN_PYTHON), &copies, &runtime_name)
}

/// The folder that holds this program and `memcore-mcp`.
fn running_folder() -> Result<PathBuf> {
    match client::program("memcore-mcp").parent() {
        Some(folder) if folder.is_absolute() => Ok(folder.into()),
        _ => Err(ErrorKind::NotFound
            .error("memcore-mcp is not in the same folder as memcore")
            .hint("install both programs, as with `make install`")),
    }
}

fn is_in_package(folder: &Path) -> bool {
    folder
        .iter()
        .any(|part| PACKAGE_FOLDERS.iter().any(|name| part == *name))
}

/// Copies the files whose names contain `name_part`. Each is written beside its target and then
/// renamed, so that a running program is not disturbed.
fn copy_matching(from: &Path, to: &Path, name_part: &str) -> Result<()> {
    fs::create_dir_all(to).map_err(Error::io(to))?;
    let Ok(entries) = from.read_dir() else {
        return Ok(());
    };
    for entry in entries {
        let entry = entry?;
        let source = entry.path();
        let name = entry.file_name();
        if source.is_file() && name.to_string_lossy().contains(name_part) {
            let target = to.join(name);
            let temporary = target.with_added_extension("new");
            fs::copy(source, &temporary).map_err(Error::io(&target))?;
            fs::rename(&temporary, &target).map_err(Error::io(&target))?;
        }
    }
    Ok(())
}
