//! The signals of ranking and of relevance, and their weights. `benches/fit.py` writes
//! `weights.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// A struct of named signals that can be weighed against another of its kind.
macro_rules! signals {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $signal:ident,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($(#[$each])* pub $signal: f32,)+ }

        impl $name {
            pub fn weighed(&self, weights: &Self) -> f32 {
                [$(self.$signal * weights.$signal),+].iter().sum()
            }

            /// What each signal adds, where that is anything.
            pub fn explained(&self, weights: &Self, prefix: &str) -> BTreeMap<String, f32> {
                let parts = [$((stringify!($signal), self.$signal * weights.$signal)),+].into_iter();
                parts.filter(|(_, part)| *part != 0.0).map(|(name, part)| (format!("{prefix}{name}"), part)).collect()
            }
        }
    };
}

signals! {
    /// What puts one candidate above another. Word scores are shares of the best one.
    Rank {
        /// BM25.
        words,
        /// The cosine about the project's mean vector, in standard deviations over 4.
        meaning,
        /// BM25 of the row with two neighbours on each side.
        words_around,
        /// BM25 of its whole session.
        words_of_session,
        /// The best scores of any row in its session.
        best_words_in_session,
        best_meaning_in_session,
        /// The scores of the row before it, when that asks a question.
        words_of_question,
        meaning_of_question,
        /// The scores of the row after it.
        words_of_reply,
        meaning_of_reply,
        /// The query names its speaker.
        speaker,
        /// It is from the days that the query names; it is near them, the more so the fewer rows are.
        in_period,
        near_period,
        /// The query asks when, and it tells a time.
        tells_when,
        /// It speaks in the first person.
        personal,
        length,
        ends_in_question,
        /// It is an assistant's turn.
        answer,
        /// It was saved or stated as something to keep, or is pinned.
        saved,
        /// It is recent, or does not fade.
        fresh,
    }
}

signals! {
    /// What shows that a row bears on a query at all, whatever else was found.
    Bearing {
        /// The raw cosine, on the model's scale.
        closeness,
        /// How much closer than usual it is to everything.
        generality,
        /// The rarity of the words that it shares with the query.
        rare_words,
        /// It shares an identifier with the query.
        identifier,
        /// It is in another script than the query.
        other_script,
        /// The query is short, which makes every cosine higher.
        short_query,
        /// There are many rows, so some are close by chance.
        crowd,
        base,
    }
}

#[derive(Deserialize)]
pub struct Weights {
    pub rank: Rank,
    pub bearing: Bearing,
}

pub static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| {
    serde_json::from_str(include_str!("weights.json")).expect("every search reads them")
});
