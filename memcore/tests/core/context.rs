//! What an agent is told at each moment.

use memcore::context::{ContextRequest, Moment};
use memcore::internal::tokens;
use memcore::{Draft, Engine, Folder, Kind, Memory, Scope};

use crate::support::*;

async fn told(memory: &Engine, session: &str, moment: Moment, text: &str) -> String {
    memory
        .context(ContextRequest {
            moment: Some(moment),
            session: Some(session.into()),
            ..text.into()
        })
        .await
        .unwrap()
        .text
}

#[tokio::test]
async fn the_brief_keeps_to_its_budget_and_says_how_much_is_left() {
    let memory = engine().await;
    let kinds = [Kind::Rule, Kind::Todo, Kind::Note, Kind::Episode];
    let records = (0..10_000).map(|at| {
        Draft::new(
            kinds[at % 4],
            format!("第{at}条：{}", "很长的内容".repeat(at % 40)),
        )
        .into()
    });
    memory
        .import(memcore::Import {
            records: records.collect(),
            keep_projects: false,
        })
        .await
        .unwrap();
    memory
        .remember(Draft {
            pinned: true,
            ..aged("pinned long ago", 900)
        })
        .await
        .unwrap();
    for budget in [300, 1500, 50_000] {
        let brief = memory
            .context(ContextRequest {
                budget: Some(budget),
                ..Default::default()
            })
            .await
            .unwrap()
            .text;
        assert!(
            brief.len() <= 9500
                && tokens(&brief) <= budget
                && brief.contains("pinned long ago")
                && brief.contains(" more)"),
            "{brief}"
        );
        assert!(
            budget < 1500
                || ["Rules and decisions", "Open todos", "Notes", "Recent work"]
                    .iter()
                    .all(|heading| brief.contains(heading)),
            "{brief}"
        );
    }
    assert!(
        !told(&memory, "s", Moment::Subagent, "")
            .await
            .contains("todo")
    );
}

#[tokio::test]
async fn the_brief_reads_the_projects_own_files() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(
        root.path().join("CLAUDE.md"),
        "\u{feff}# Rules\r\n- Use tabs.\r\n- Do not squash merges\r\n",
    )
    .unwrap();
    std::fs::write(
        root.path().join("Cargo.toml"),
        "[dependencies]\naxum = \"0.8\"",
    )
    .unwrap();
    let memory = engine()
        .await
        .with_scope(Scope::of(Folder::of(root.path())));
    let gone = Draft {
        files: vec!["old.rs".into()],
        ..Draft::new(Kind::Rule, "Squash merges")
    };
    memory
        .remember_many(vec![Draft::new(Kind::Rule, "Always use tabs"), gone])
        .await
        .unwrap();
    let brief = told(&memory, "s", Moment::Start, "").await;
    assert!(
        !brief.contains("tabs")
            && [
                "Squash merges [file gone: old.rs]",
                "Rust (axum)",
                "`cargo test`"
            ]
            .iter()
            .all(|part| brief.contains(part)),
        "{brief}"
    );
}

#[tokio::test]
async fn a_memory_is_told_once_until_a_compaction_and_never_a_sessions_own_turn() {
    let memory = engine().await;
    memory
        .observe(turn(
            "earlier",
            "1",
            [prompt(
                "the appt_no_overlap constraint prevents double bookings",
            )],
        ))
        .await
        .unwrap();
    let ask = async |session, ending: &str| {
        told(
            &memory,
            session,
            Moment::Prompt,
            &format!("can I drop the appt_no_overlap constraint {ending}"),
        )
        .await
    };
    assert!(ask("s", "now").await.contains("double bookings"));
    assert_eq!(
        [
            ask("s", "then").await,
            ask("earlier", "now").await,
            told(&memory, "t", Moment::Prompt, "make the logo round").await
        ],
        ["", "", ""]
    );
    memory
        .observe(turn("s", "1", [prompt("other work")]))
        .await
        .unwrap();
    told(&memory, "s", Moment::Compacted, "").await;
    assert!(ask("s", "later").await.contains("double bookings"));
}

#[tokio::test]
async fn neither_a_superseded_rule_nor_its_turn_is_told() {
    let memory = engine().await;
    memory
        .observe(turn(
            "a",
            "1",
            [
                prompt("Always use yarn_berry."),
                edit("a.js"),
                answer("I will use yarn_berry for installs."),
            ],
        ))
        .await
        .unwrap();
    memory
        .remember(Draft::new(Kind::Rule, "Use pnpm instead of yarn_berry"))
        .await
        .unwrap();
    for block in [
        told(&memory, "s", Moment::Start, "").await,
        told(
            &memory,
            "t",
            Moment::Prompt,
            "should I use yarn_berry for installs",
        )
        .await,
    ] {
        assert_eq!(block.matches("yarn_berry").count(), 1, "{block}");
    }
}

#[tokio::test]
async fn a_file_brings_its_gotcha_once_and_a_failure_its_fix() {
    let memory = engine().await;
    memory
        .remember(Draft {
            files: vec!["src/cart.py".into()],
            .."Totals are in cents".into()
        })
        .await
        .unwrap();
    memory
        .observe(turn(
            "a",
            "1",
            [
                command("pytest", Some("KeyError: 'sku' at line 12")),
                edit("seed.py"),
                command("pytest", None),
            ],
        ))
        .await
        .unwrap();
    assert!(
        told(&memory, "s", Moment::File, "src/cart.py")
            .await
            .contains("cents")
    );
    assert_eq!(
        [
            told(&memory, "s", Moment::File, "src/cart.py").await,
            told(&memory, "t", Moment::File, "cart.py.bak").await
        ],
        ["", ""]
    );
    assert!(
        told(&memory, "s", Moment::Failure, "KeyError: 'sku' at line 40")
            .await
            .contains("after changing seed.py")
    );
    assert_eq!(
        told(
            &memory,
            "t",
            Moment::Failure,
            "KeyError: 'price' at line 12"
        )
        .await,
        ""
    );
}
