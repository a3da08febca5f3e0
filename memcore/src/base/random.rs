//! Random secrets.

use super::error::{ErrorKind, Result};

/// 192 random bits, in hexadecimal.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| ErrorKind::Unavailable.error(error))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
