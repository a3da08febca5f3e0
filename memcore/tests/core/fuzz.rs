//! The core's own parsers, on seeded splices of realistic text. None may panic.

use memcore::context::{ContextRequest, Moment};
use memcore::internal::time;
use memcore::{ErrorKind, Memory};

use crate::support::*;

#[path = "../../../tests/splices.rs"]
mod splices;

const ROUNDS_PER_PROJECT: usize = 10;

#[tokio::test]
async fn any_text_is_taken_or_refused() {
    let engine = engine().await;
    for (round, [first, second]) in splices::pairs().enumerate() {
        let memory = engine.project(&(round / ROUNDS_PER_PROJECT).to_string());
        let work = [
            prompt(&first),
            failed_command(&second, &first),
            answer(&second),
            compaction(&first),
        ];
        observe(&*memory, turn("s", &round.to_string(), work)).await;

        let written = memory.remember(rule(&second)).await;
        if let Err(error) = &written {
            assert_eq!(error.kind, ErrorKind::Invalid, "{second:?}");
        }

        for moment in [Moment::Start, Moment::Prompt, Moment::Failure, Moment::File] {
            let request = ContextRequest {
                moment: Some(moment),
                text: first.clone(),
                ..ContextRequest::default()
            };
            let block = memory.context(request).await.unwrap();
            assert!(block.text.len() < 10_000, "{first:?}");
        }

        let _ = time::parse(&first);

        if let Ok(written) = written
            && round % 3 == 0
        {
            memory.forget(vec![written.record.id].into()).await.unwrap();
        }
    }
}
