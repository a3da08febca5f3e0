//! Ranking, on keywords and with the caller's vectors.

use memcore::{Draft, Filter, Kind, Memory, Query, Scope};

use crate::support::*;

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
    memory
        .remember_many(cases.iter().map(|(_, text)| aged(text, 4000)).collect())
        .await
        .unwrap();
    for (query, text) in cases {
        assert_eq!(found(&memory, query).await, [text]);
    }
    assert_eq!(found(&memory, "xqzv frobnak 的").await, [""; 0]);
}

#[tokio::test]
async fn an_old_exact_match_beats_fresh_near_misses() {
    let memory = engine().await;
    let near = (0..150).map(|at| {
        aged(
            &format!("The payment webhook retry limit for shard {at}"),
            0,
        )
    });
    memory
        .remember_many(
            near.chain([aged("The payment webhook signature uses HMAC", 200)])
                .collect(),
        )
        .await
        .unwrap();
    assert_eq!(
        found(&memory, "payment webhook signature").await[0],
        "The payment webhook signature uses HMAC"
    );
}

#[tokio::test]
async fn the_newer_record_on_a_subject_comes_first() {
    let memory = engine().await;
    let drafts = vec![
        aged(
            "The API now listens on port 8080, after the proxy change",
            2,
        ),
        aged("The API runs on port 8000", 9),
        aged("Staging database is blue", 9),
        aged("Production database is red", 1),
    ];
    memory.remember_many(drafts).await.unwrap();
    assert!(found(&memory, "which port does the API run on").await[0].contains("8080"));
    assert_eq!(
        found(&memory, "staging database").await[0],
        "Staging database is blue"
    );
}

#[tokio::test]
async fn near_copies_leave_room_for_other_hits() {
    let memory = engine().await;
    let copies = (0..12).map(|at| {
        format!("The nightly build failed on the linux runner with a cache error, run {at}")
    });
    let others = [
        "The nightly job also uploads the docs",
        "A build takes nine minutes",
    ]
    .map(String::from);
    memory
        .remember_many(
            copies
                .chain(others.clone())
                .map(|text| text.as_str().into())
                .collect(),
        )
        .await
        .unwrap();
    let hits = memory
        .recall(Query {
            limit: Some(4),
            explain: true,
            .."nightly build failed".into()
        })
        .await
        .unwrap();
    assert!(
        others
            .iter()
            .all(|other| hits[..4].iter().any(|hit| hit.record.text == *other))
    );
    assert!(
        hits[4].left_out.as_ref().unwrap().contains("near copy") && hits[0].signals["words"] > 0.0
    );
}

#[tokio::test]
async fn a_named_time_boosts_in_the_callers_zone_and_never_filters() {
    let memory = engine().await;
    let at = |text: &str, time: &str| Draft {
        created_at: time.parse().ok(),
        ..text.into()
    };
    memory
        .remember_many(vec![
            at("deployed the api", "2026-10-07T03:00:00Z"),
            at("deployed the site", "2026-10-07T20:00:00Z"),
            at("deployed the docs", "2026-03-03T00:00:00Z"),
        ])
        .await
        .unwrap();
    for (zone, query, first) in [
        ("+08:00", "deployed 昨天", "site"),
        ("-08:00", "deployed on 2026-10-06", "api"),
        ("UTC", "deployed in March", "docs"),
    ] {
        let there = memory.with_scope(Scope {
            zone: Some(zone.into()),
            ..Scope::default()
        });
        let hits = found(
            &there,
            Query {
                now: "2026-10-09T04:00:00Z".parse().ok(),
                ..query.into()
            },
        )
        .await;
        assert!(
            hits.len() == 3 && hits[0].ends_with(first),
            "{query}: {hits:?}"
        );
    }
}

#[tokio::test]
async fn a_long_record_is_found_by_any_part_and_by_a_long_paste() {
    let memory = engine().await;
    let filler = "Nothing of note happens in this sentence. ".repeat(3000);
    memory
        .remember(
            format!("{filler}The quokka flag turns off retries. {filler}")
                .as_str()
                .into(),
        )
        .await
        .unwrap();
    let paste = format!(
        "{}why is quokka set?",
        (0..40_000)
            .map(|at| format!("at frame{at}\n"))
            .collect::<String>()
    );
    for query in ["quokka", &paste] {
        assert!(
            memory.recall(query.into()).await.unwrap()[0]
                .passage
                .as_ref()
                .unwrap()
                .contains("quokka flag")
        );
    }
}

#[tokio::test]
async fn a_narrow_filter_still_fills_the_limit() {
    let memory = engine().await;
    let many = (0..500).map(|at| Draft::new(Kind::Note, format!("cache cache {at}")));
    let few = (0..5).map(|at| Draft {
        tags: vec!["Gotcha".into()],
        files: vec![format!("src/f{at}.rs")],
        ..format!("one of many more words is cache {at}")
            .as_str()
            .into()
    });
    memory
        .remember_many(many.chain(few).collect())
        .await
        .unwrap();
    for filter in [
        Filter {
            tags: vec!["gotcha".into()],
            ..Filter::default()
        },
        Filter {
            file: Some("src".into()),
            ..Filter::default()
        },
    ] {
        assert_eq!(
            found(
                &memory,
                Query {
                    filter,
                    .."cache".into()
                }
            )
            .await
            .len(),
            5
        );
    }
}

#[tokio::test]
async fn the_nearest_vectors_are_found_among_many_and_follow_changes() {
    let (memory, mut random) = (engine().await, fastrand::Rng::with_seed(7));
    let vectors: Vec<Vec<f32>> = (0..10_000)
        .map(|_| (0..64).map(|_| random.f32() - 0.5).collect())
        .collect();
    let draft = |vector: &Vec<f32>| Draft {
        vector: Some(vector.clone().into()),
        .."x".into()
    };
    let nearest = async |at: usize| {
        memory
            .recall(Query {
                vector: Some(vectors[at].clone().into()),
                ..Query::default()
            })
            .await
            .unwrap()[0]
            .record
            .id
    };
    for (start, end) in [(0, 10), (10, 9999), (9999, 10_000)] {
        memory
            .remember_many(vectors[start..end].iter().map(draft).collect())
            .await
            .unwrap();
        memory.remember("no vector yet".into()).await.unwrap();
        assert_eq!(
            memory.get(vec![nearest(end - 1).await]).await.unwrap()[0].id,
            memory.status().await.unwrap().records as u64 - 1
        );
    }
    memory.forget(vec![1].into()).await.unwrap();
    assert_ne!(nearest(0).await, 1);
    assert!(
        memory
            .remember(draft(&vec![1.0; 3]))
            .await
            .unwrap_err()
            .message
            .contains("dimensions")
    );
}

#[tokio::test]
async fn many_equal_vectors_and_a_narrow_filter_still_fill_the_limit() {
    let memory = engine().await;
    let draft = |at| Draft {
        vector: Some(vec![1.0, 2.0].into()),
        ..Draft::new([Kind::Turn, Kind::Note][usize::from(at < 5)], "x")
    };
    memory
        .remember_many((0..9000).map(draft).collect())
        .await
        .unwrap();
    for (filter, expected) in [(Filter::default(), 10), (Filter::kinds(&[Kind::Note]), 5)] {
        let query = Query {
            vector: Some(vec![1.0, 2.0].into()),
            filter,
            ..Query::default()
        };
        assert_eq!(found(&memory, query).await.len(), expected);
    }
}
