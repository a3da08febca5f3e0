//! What an agent is told at each moment.

use std::fs;

use memcore::context::{ContextRequest, Moment};
use memcore::internal::tokens;
use memcore::{Draft, Engine, Folder, Import, Kind, Memory, Scope};

use crate::support::*;

/// The text of the block that `session` gets at this moment.
async fn context(memory: &Engine, session: &str, moment: Moment, text: &str) -> String {
    let request = ContextRequest {
        moment: Some(moment),
        session: Some(session.into()),
        ..text.into()
    };
    memory.context(request).await.unwrap().text
}

#[tokio::test]
async fn the_brief_keeps_to_its_budget_and_says_how_much_is_left() {
    let memory = engine().await;
    let kinds = [Kind::Rule, Kind::Todo, Kind::Note, Kind::Episode];
    let mut records = Vec::new();
    for index in 0..10_000 {
        let text = format!("第{index}条：{}", "很长的内容".repeat(index % 40));
        records.push(Draft::new(kinds[index % kinds.len()], text).into());
    }
    let import = Import {
        records,
        keep_projects: false,
    };
    memory.import(import).await.unwrap();
    let pinned = Draft {
        pinned: true,
        ..aged("pinned long ago", 900)
    };
    remember(&memory, pinned).await;

    for budget in [300, 1500, 50_000] {
        let request = ContextRequest {
            budget: Some(budget),
            ..ContextRequest::default()
        };
        let brief = memory.context(request).await.unwrap().text;
        assert!(brief.len() <= 9500, "{brief}");
        assert!(tokens(&brief) <= budget, "{brief}");
        assert!(brief.contains("pinned long ago"), "{brief}");
        assert!(brief.contains(" more)"), "{brief}");
        if budget >= 1500 {
            for heading in ["Rules and decisions", "Open todos", "Notes", "Recent work"] {
                assert!(brief.contains(heading), "{brief}");
            }
        }
    }
    let subagent_brief = context(&memory, "s", Moment::Subagent, "").await;
    assert!(!subagent_brief.contains("todo"));
}

#[tokio::test]
async fn the_brief_reads_the_projects_own_files() {
    let root = tempfile::tempdir().unwrap();
    let instructions = "\u{feff}# Rules\r\n- Use tabs.\r\n- Do not squash merges\r\n";
    let manifest = "[dependencies]\naxum = \"0.8\"";
    fs::write(root.path().join("CLAUDE.md"), instructions).unwrap();
    fs::write(root.path().join("Cargo.toml"), manifest).unwrap();

    let scope = Scope::of(Folder::of(root.path()));
    let memory = engine().await.with_scope(scope);
    let about_a_missing_file = Draft {
        files: vec!["old.rs".into()],
        ..rule("Squash merges")
    };
    remember_all(&memory, [rule("Always use tabs"), about_a_missing_file]).await;

    let brief = context(&memory, "s", Moment::Start, "").await;
    assert!(!brief.contains("tabs"), "{brief}");
    for part in [
        "Squash merges [file gone: old.rs]",
        "Rust (axum)",
        "`cargo test`",
    ] {
        assert!(brief.contains(part), "{brief}");
    }
}

#[tokio::test]
async fn a_memory_is_told_once_until_a_compaction_and_never_a_sessions_own_turn() {
    let memory = engine().await;
    let message = prompt("the appt_no_overlap constraint prevents double bookings");
    observe(&memory, turn("earlier", "1", [message])).await;
    let ask = async |session, ending: &str| {
        let question = format!("can I drop the appt_no_overlap constraint {ending}");
        context(&memory, session, Moment::Prompt, &question).await
    };

    assert!(ask("s", "now").await.contains("double bookings"));
    assert_eq!(ask("s", "then").await, "");
    assert_eq!(ask("earlier", "now").await, "");
    let unrelated = context(&memory, "t", Moment::Prompt, "make the logo round").await;
    assert_eq!(unrelated, "");

    observe(&memory, turn("s", "1", [prompt("other work")])).await;
    context(&memory, "s", Moment::Compacted, "").await;
    assert!(ask("s", "later").await.contains("double bookings"));
}

#[tokio::test]
async fn neither_a_superseded_rule_nor_its_turn_is_told() {
    let memory = engine().await;
    let work = [
        prompt("Always use yarn_berry."),
        edit("a.js"),
        answer("I will use yarn_berry for installs."),
    ];
    observe(&memory, turn("a", "1", work)).await;
    remember(&memory, rule("Use pnpm instead of yarn_berry")).await;

    let question = "should I use yarn_berry for installs";
    let at_start = context(&memory, "s", Moment::Start, "").await;
    let at_prompt = context(&memory, "t", Moment::Prompt, question).await;
    for block in [at_start, at_prompt] {
        assert_eq!(block.matches("yarn_berry").count(), 1, "{block}");
    }
}

#[tokio::test]
async fn a_file_brings_its_gotcha_once_and_a_failure_its_fix() {
    let memory = engine().await;
    let gotcha = Draft {
        files: vec!["src/cart.py".into()],
        .."Totals are in cents".into()
    };
    remember(&memory, gotcha).await;
    let work = [
        failed_command("pytest", "KeyError: 'sku' at line 12"),
        edit("seed.py"),
        passed_command("pytest"),
    ];
    observe(&memory, turn("a", "1", work)).await;

    let first_read = context(&memory, "s", Moment::File, "src/cart.py").await;
    assert!(first_read.contains("cents"));
    let second_read = context(&memory, "s", Moment::File, "src/cart.py").await;
    assert_eq!(second_read, "");
    let other_file = context(&memory, "t", Moment::File, "cart.py.bak").await;
    assert_eq!(other_file, "");

    let same_error = "KeyError: 'sku' at line 40";
    let block = context(&memory, "s", Moment::Failure, same_error).await;
    assert!(block.contains("after changing seed.py"));
    let other_error = "KeyError: 'price' at line 12";
    let block = context(&memory, "t", Moment::Failure, other_error).await;
    assert_eq!(block, "");
}
