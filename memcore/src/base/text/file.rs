//! Reading text files that people edit.

use std::path::Path;

use crate::base::{Result, files, limits};

/// Reads a file that people edit. A missing file is `None`, and a byte order mark is left out.
pub fn read_file(path: &Path) -> Result<Option<String>> {
    read_within(path, limits::MAX_FILE_BYTES)
}

/// [`read_file`], with another limit on its size.
pub fn read_within(path: &Path, limit: usize) -> Result<Option<String>> {
    let text = files::read(path, limit).map_err(|error| error.at(path.display()))?;
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').to_owned()))
}
