//! The parsers that were written here, on seeded splices of realistic text. None may panic.

use memcore::capture::What;
use memcore::context::{ContextRequest, Moment};
use memcore::{Draft, ErrorKind, Kind, Memory};

use crate::support::{answer, command, engine, prompt, turn};

#[path = "../../../tests/splices.rs"]
mod splices;

#[tokio::test]
async fn any_text_is_taken_or_refused() {
    let store = engine().await;
    for (round, [one, two]) in splices::pairs().enumerate() {
        let memory = store.project(&(round / 10).to_string());
        let events = [
            prompt(&one),
            command(&two, Some(&one)),
            answer(&two),
            What::Compaction { text: one.clone() },
        ];
        memory
            .observe(turn("s", &round.to_string(), events))
            .await
            .unwrap();
        let written = memory.remember(Draft::new(Kind::Rule, two.clone())).await;
        assert!(
            written
                .as_ref()
                .err()
                .is_none_or(|error| error.kind == ErrorKind::Invalid),
            "{two:?}"
        );
        for moment in [Moment::Start, Moment::Prompt, Moment::Failure, Moment::File] {
            let request = ContextRequest {
                moment: Some(moment),
                text: one.clone(),
                ..ContextRequest::default()
            };
            assert!(
                memory.context(request).await.unwrap().text.len() < 10_000,
                "{one:?}"
            );
        }
        let records = Vec::from_iter(written.map(|written| written.record));
        let _ = memcore::internal::time::parse(&one);
        if let Some(record) = records.first().filter(|_| round % 3 == 0) {
            memory.forget(vec![record.id].into()).await.unwrap();
        }
    }
}
