//! Ranking, on keywords and with the caller's vectors.

use std::iter::repeat_n;

use fastrand::Rng;
use memcore::{Draft, Engine, Filter, Id, Kind, Memory, Query, Scope};

use crate::support::*;

fn draft_with_vector(vector: &[f32]) -> Draft {
    Draft {
        vector: Some(vector.to_vec().into()),
        .."x".into()
    }
}

fn query_by_vector(vector: &[f32]) -> Query {
    Query {
        vector: Some(vector.to_vec().into()),
        ..Query::default()
    }
}

async fn nearest(memory: &Engine, vector: &[f32]) -> Id {
    let hits = memory.recall(query_by_vector(vector)).await.unwrap();
    hits[0].record.id
}

#[tokio::test]
async fn names_in_code_and_unspaced_scripts_are_found_and_nonsense_is_not() {
    let memory = engine().await;
    let hash = "9fceb02d0ae598e95dc970b74767f19372d61af8";
    let cases = [
        ("parseConfigFile", "bug in parse_config_file"),
        ("src/pay/retry.ts", "see src/pay/retry.ts"),
        (hash, hash),
        ("数据库", "线上数据库只读"),
        ("テスト", "テストを書く"),
    ];
    remember_all(&memory, cases.map(|(_, text)| aged(text, 4000))).await;

    for (query, text) in cases {
        assert_eq!(recall_texts(&memory, query).await, [text]);
    }
    assert_eq!(recall_texts(&memory, "xqzv frobnak 的").await, NO_TEXTS);
}

#[tokio::test]
async fn an_old_exact_match_beats_fresh_near_misses() {
    let memory = engine().await;
    let exact = "The payment webhook signature uses HMAC";
    let mut drafts = Vec::new();
    for shard in 0..150 {
        let near_miss = format!("The payment webhook retry limit for shard {shard}");
        drafts.push(aged(&near_miss, 0));
    }
    drafts.push(aged(exact, 200));
    remember_all(&memory, drafts).await;

    let hits = recall_texts(&memory, "payment webhook signature").await;
    assert_eq!(hits[0], exact);
}

#[tokio::test]
async fn the_newer_record_on_a_subject_comes_first() {
    let memory = engine().await;
    let new_port = "The API now listens on port 8080, after the proxy change";
    let drafts = [
        aged(new_port, 2),
        aged("The API runs on port 8000", 9),
        aged("Staging database is blue", 9),
        aged("Production database is red", 1),
    ];
    remember_all(&memory, drafts).await;

    let hits = recall_texts(&memory, "which port does the API run on").await;
    assert!(hits[0].contains("8080"));
    let hits = recall_texts(&memory, "staging database").await;
    assert_eq!(hits[0], "Staging database is blue");
}

#[tokio::test]
async fn near_copies_leave_room_for_other_hits() {
    let memory = engine().await;
    let others = [
        "The nightly job also uploads the docs",
        "A build takes nine minutes",
    ];
    let mut drafts = Vec::new();
    for run in 0..12 {
        let copy =
            format!("The nightly build failed on the linux runner with a cache error, run {run}");
        drafts.push(Draft::from(copy.as_str()));
    }
    drafts.extend(others.map(Draft::from));
    remember_all(&memory, drafts).await;

    let query = Query {
        limit: Some(4),
        explain: true,
        .."nightly build failed".into()
    };
    let hits = memory.recall(query).await.unwrap();
    let (shown, left_out) = hits.split_at(4);
    for other in others {
        assert!(shown.iter().any(|hit| hit.record.text == other));
    }
    assert!(left_out[0].left_out.as_ref().unwrap().contains("near copy"));
    assert!(shown[0].signals["words"] > 0.0);
}

#[tokio::test]
async fn a_named_time_boosts_in_the_callers_zone_and_never_filters() {
    let memory = engine().await;
    let dated = |text: &str, time: &str| Draft {
        created_at: time.parse().ok(),
        ..text.into()
    };
    let drafts = [
        dated("deployed the api", "2026-10-07T03:00:00Z"),
        dated("deployed the site", "2026-10-07T20:00:00Z"),
        dated("deployed the docs", "2026-03-03T00:00:00Z"),
    ];
    remember_all(&memory, drafts).await;

    for (zone, text, expected) in [
        ("+08:00", "deployed 昨天", "site"),
        ("-08:00", "deployed on 2026-10-06", "api"),
        ("UTC", "deployed in March", "docs"),
    ] {
        let in_zone = memory.with_scope(Scope {
            zone: Some(zone.into()),
            ..Scope::default()
        });
        let query = Query {
            now: "2026-10-09T04:00:00Z".parse().ok(),
            ..text.into()
        };
        let hits = recall_texts(&in_zone, query).await;
        assert_eq!(hits.len(), 3, "{text}: {hits:?}");
        assert!(hits[0].ends_with(expected), "{text}: {hits:?}");
    }
}

#[tokio::test]
async fn a_long_record_is_found_by_any_part_and_by_a_long_paste() {
    let memory = engine().await;
    let filler = "Nothing of note happens in this sentence. ".repeat(3000);
    let long_text = format!("{filler}The quokka flag turns off retries. {filler}");
    remember(&memory, long_text.as_str()).await;

    let stack_trace: String = (0..40_000)
        .map(|frame| format!("at frame{frame}\n"))
        .collect();
    let paste = format!("{stack_trace}why is quokka set?");
    for query in ["quokka", &paste] {
        let hits = memory.recall(query.into()).await.unwrap();
        assert!(hits[0].passage.as_ref().unwrap().contains("quokka flag"));
    }
}

#[tokio::test]
async fn a_narrow_filter_still_fills_the_limit() {
    let memory = engine().await;
    let strong_matches =
        (0..500).map(|index| Draft::new(Kind::Note, format!("cache cache {index}")));
    let weak_matches = (0..5).map(|index| Draft {
        text: format!("one of many more words is cache {index}"),
        tags: vec!["Gotcha".into()],
        files: vec![format!("src/f{index}.rs")],
        ..Draft::default()
    });
    remember_all(&memory, strong_matches.chain(weak_matches)).await;

    let by_tag = Filter {
        tags: vec!["gotcha".into()],
        ..Filter::default()
    };
    let by_folder = Filter {
        file: Some("src".into()),
        ..Filter::default()
    };
    for filter in [by_tag, by_folder] {
        let query = Query {
            filter,
            .."cache".into()
        };
        assert_eq!(recall_texts(&memory, query).await.len(), 5);
    }
}

#[tokio::test]
async fn the_nearest_vectors_are_found_among_many_and_follow_changes() {
    let memory = engine().await;
    let mut random = Rng::with_seed(7);
    let vectors: Vec<Vec<f32>> = (0..10_000)
        .map(|_| (0..64).map(|_| random.f32() - 0.5).collect())
        .collect();

    for batch in [&vectors[..10], &vectors[10..9999], &vectors[9999..]] {
        let drafts = batch.iter().map(|vector| draft_with_vector(vector));
        remember_all(&memory, drafts).await;
        remember(&memory, "no vector yet").await;

        let id = nearest(&memory, batch.last().unwrap()).await;
        let last_with_a_vector = memory.status().await.unwrap().records as Id - 1;
        assert_eq!(get(&memory, id).await.id, last_with_a_vector);
    }

    memory.forget(vec![1].into()).await.unwrap();
    assert_ne!(nearest(&memory, &vectors[0]).await, 1);

    let too_short = draft_with_vector(&[1.0; 3]);
    let error = memory.remember(too_short).await.unwrap_err();
    assert!(error.message.contains("dimensions"));
}

#[tokio::test]
async fn many_equal_vectors_and_a_narrow_filter_still_fill_the_limit() {
    let memory = engine().await;
    let vector = [1.0, 2.0];
    let kinds = repeat_n(Kind::Note, 5).chain(repeat_n(Kind::Turn, 8995));
    let drafts = kinds.map(|kind| Draft {
        kind: Some(kind),
        ..draft_with_vector(&vector)
    });
    remember_all(&memory, drafts).await;

    for (filter, expected) in [(Filter::default(), 10), (Filter::kinds(&[Kind::Note]), 5)] {
        let query = Query {
            filter,
            ..query_by_vector(&vector)
        };
        assert_eq!(recall_texts(&memory, query).await.len(), expected);
    }
}
