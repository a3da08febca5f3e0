//! The readers of Markdown, on seeded splices of realistic text. None may panic.

use memcore::store::MemoryStore;
use memcore::{Draft, Engine, Folder, Kind, Memory};

use crate::documents::{published, sheet};
use crate::sources::markdown;

#[path = "../../tests/splices.rs"]
mod splices;

#[tokio::test]
async fn any_markdown_is_taken_or_refused() {
    let engine = Engine::builder(MemoryStore::default())
        .open()
        .await
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes.md");
    for (round, [document, rule]) in splices::pairs().enumerate() {
        let memory = engine.project(&(round / 10).to_string());
        let written = memory.remember(Draft::new(Kind::Rule, rule)).await;
        let records = Vec::from_iter(written.map(|written| written.record));
        let _ = sheet::edits(&records, &document);
        let _ = published::with_block(&document, &records);
        std::fs::write(&file, &document).unwrap();
        markdown::read(&file, &Folder::of(folder.path())).unwrap();
    }
}
