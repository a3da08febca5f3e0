//! Taking a backup of the whole store, restoring one, and recovering single records from one.

mod compare;
mod file;
mod recover;
mod restore;

use std::path::{self, Path};

use serde_json::Value;
use tokio::task::spawn_blocking;

pub use self::recover::recover;
pub use self::restore::restore;
use crate::base::Result;
use crate::db::{Db, Transaction};
use crate::model::Scope;

/// Writes the whole store, as it is at one moment, to a private file. Returns the number of
/// records.
pub async fn backup(db: &Db, path: &Path) -> Result<usize> {
    file::check_target(path)?;
    // Loading can be slow, so most of it is done before other writers are shut out.
    db.load_everything().await?;
    let path = path::absolute(path)?;

    // The transaction writes nothing. It keeps the store still while the rows and state are read.
    let scope = Scope::default();
    let tx = Transaction::begin_unchecked(db, &scope).await?;
    let rows = tx.stored_rows(&db.load_everything().await?);
    let state = db.states::<Value>("").await?;
    drop(tx);

    let count = rows.len();
    spawn_blocking(move || file::write(&path, state, rows)).await??;
    Ok(count)
}
