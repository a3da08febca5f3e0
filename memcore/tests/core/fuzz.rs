//! The parsers that were written here, on seeded splices of realistic text. None may panic.

use memcore::capture::What;
use memcore::context::{ContextRequest, Moment};
use memcore::tend::documents;
use memcore::{Draft, ErrorKind, Kind, Memory};

use crate::support::{answer, command, engine, prompt, turn};

const MARKS: &str = "İ|ß|ǅ|👩‍🔬|\u{301}|\0|\r\n|\n- |\n## Rules\n|```|\"|“|<private>|</private>|password=|://a:b@|, not |instead of |\
    从|换成| is 3|上周|99999999999 days ago|2026-02-30|0月|in march 0000|git commit -m |cd | && |error: |- [x] #1 |---\n";

fn splice(random: &mut fastrand::Rng, lines: &[&str]) -> String {
    let marks: Vec<_> = MARKS.split('|').collect();
    let piece = |_| match random.bool() {
        true => marks[random.usize(..marks.len())].to_owned(),
        false => {
            lines[random.usize(..lines.len())].chars().skip(random.usize(9..30)).take(random.usize(..60)).collect()
        }
    };
    (0..6).map(piece).collect()
}

#[tokio::test]
async fn any_text_is_taken_or_refused() {
    let lines = [include_str!("../../../tests/cases/rules.jsonl"), include_str!("../../../tests/cases/updates.jsonl")];
    let (lines, mut random) =
        (lines.map(str::lines).into_iter().flatten().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    let (store, folder) = (engine().await, tempfile::tempdir().unwrap());
    for round in 0..if std::env::var_os("MEMCORE_SOAK").is_some() { 100_000 } else { 1000 } {
        let memory = store.project(&(round / 10).to_string());
        let [one, two] = [(); 2].map(|()| splice(&mut random, &lines));
        let events = [prompt(&one), command(&two, Some(&one)), answer(&two), What::Compaction { text: one.clone() }];
        memory.observe(turn("s", &round.to_string(), events)).await.unwrap();
        let written = memory.remember(Draft::new(Kind::Rule, two.clone())).await;
        assert!(written.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Invalid), "{two:?}");
        for moment in [Moment::Start, Moment::Prompt, Moment::Failure, Moment::File] {
            let request = ContextRequest { moment: Some(moment), text: one.clone(), ..ContextRequest::default() };
            assert!(memory.context(request).await.unwrap().text.len() < 10_000, "{one:?}");
        }
        let records = Vec::from_iter(written.map(|written| written.record));
        let _ = (documents::edits(&records, &one), documents::published(&one, &records), memcore::time::parse(&one));
        std::fs::write(folder.path().join("notes.md"), &one).unwrap();
        let place = memcore::project::Folder::of(folder.path());
        memcore::sources::markdown::read(&folder.path().join("notes.md"), &place).unwrap();
        if let Some(record) = records.first().filter(|_| round % 3 == 0) {
            memory.forget(vec![record.id].into()).await.unwrap();
        }
    }
}
