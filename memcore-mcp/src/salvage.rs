//! The `salvage` command: what can be saved from a damaged store.

use std::io::{self, Write};

use memcore::internal::text;
use memcore::store::LanceStore;
use memcore::{Home, Result};

/// Prints the records that can be read, one to a line, as `memcore import` takes them.
pub async fn export(home: &Home) -> Result<()> {
    let salvage = LanceStore::salvage(&home.store()).await?;
    let mut output = io::stdout().lock();
    for record in &salvage.records {
        writeln!(output, "{}", serde_json::to_string(record)?)?;
    }
    Ok(())
}

/// Prints how much can be saved, and how to do it.
pub async fn report(home: &Home) -> Result<()> {
    let store = home.store();
    let salvage = LanceStore::salvage(&store).await?;
    let saved = text::counted(salvage.records.len(), "record");
    let lost = if salvage.lost.is_empty() {
        String::new()
    } else {
        format!(" Unreadable: {}.", salvage.lost.join("; "))
    };
    writeln!(
        io::stdout(),
        "{saved} can be saved.{lost} Restore a backup if you have one. Otherwise run \
         `memcore-mcp salvage --export > saved.jsonl` and `memcore stop`, move {} aside, and run \
         `memcore import saved.jsonl`",
        store.display()
    )?;
    Ok(())
}
