//! The signals of ranking, of relevance and of the gate, and their weights. `benches/fit.py` and
//! `benches/fit_sessions.py` write `weights.json`.
//! The fields' names are the keys of that file and of `explain` output.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// Declares a struct of named signals. The same struct holds their weights.
macro_rules! signals {
    (
        $(#[$struct_doc:meta])*
        $name:ident {
            $($(#[$signal_doc:meta])* $signal:ident,)+
        }
    ) => {
        $(#[$struct_doc])*
        #[derive(Clone, Copy, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$signal_doc])* pub $signal: f32,)+
        }

        impl $name {
            pub fn weighted_sum(&self, weights: &Self) -> f32 {
                [$(self.$signal * weights.$signal),+].iter().sum()
            }

            /// The signals, each times `factor`.
            #[allow(dead_code, reason = "only the gate scales its signals")]
            pub fn scaled(&self, factor: f32) -> Self {
                Self { $($signal: self.$signal * factor,)+ }
            }

            /// What each signal adds to the sum, by its name after `prefix`. Zeros are left out.
            pub fn contributions(&self, weights: &Self, prefix: &str) -> BTreeMap<String, f32> {
                [$((stringify!($signal), self.$signal * weights.$signal)),+]
                    .into_iter()
                    .filter(|(_, contribution)| *contribution != 0.0)
                    .map(|(name, contribution)| (format!("{prefix}{name}"), contribution))
                    .collect()
            }
        }
    };
}

signals! {
    /// What ranks one candidate above another. BM25 scores are fractions of the best one.
    RankSignals {
        /// BM25 of the row itself.
        words,
        /// The cosine centred on the project's mean vector, in units of 4 standard deviations.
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
        /// It is from the days that the query names.
        in_period,
        /// It is near those days. This counts for more when they have few rows.
        near_period,
        /// The query asks when, and the row mentions a time.
        tells_when,
        /// It speaks in the first person.
        personal,
        /// The logarithm of its number of terms.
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
    /// What shows that a row is relevant to a query at all, whatever else was found.
    RelevanceSignals {
        /// The raw cosine, on the model's scale.
        closeness,
        /// How much closer than usual it is to the mean vector, and so to every query.
        generality,
        /// The inverse document frequency of the words that it shares with the query.
        rare_words,
        /// It shares an identifier with the query.
        identifier,
        /// It is in another script than the query.
        other_script,
        /// The query is short, which makes every cosine higher.
        short_query,
        /// There are many rows, so some are close by chance.
        crowd,
        /// Always 1, so its weight is the bias.
        base,
    }
}

signals! {
    /// What ranks a captured turn: a prompt with its tool calls and its answer, taken as one text.
    TurnSignals {
        /// BM25 of the whole turn.
        words_of_turn,
        /// The `meaning` of its closest row.
        meaning_of_turn,
        /// The same of the turn before it, which often asks for what this one does.
        meaning_of_turn_before,
        /// The best `words_of_turn` in its session.
        best_turn_in_session,
        /// It changed files.
        changed_files,
        /// It opened the pull request or issue that the query names, or its prompt names that.
        reference,
        /// It is a summary, which repeats its session's turns.
        summary,
        /// These three are as in [`RankSignals`].
        in_period,
        near_period,
        fresh,
        /// Always 1. Its weight sets turns against saved records.
        captured,
    }
}

signals! {
    /// What shows that an earlier session bears on a prompt. The weighted sum is the logarithm of
    /// the odds.
    GateSignals {
        /// The root of the TF-IDF cosine of the session and the prompt.
        words_of_prompt,
        /// The same with the conversation so far, less that of the median session.
        lead_in_conversation,
        /// The mean `meaning` of its rows.
        meaning,
        /// The logarithm of how many sessions ago it was.
        sessions_ago,
        /// At a session's first prompt: one over how many sessions ago it was.
        just_before,
        /// It was on this branch. This counts for more the fewer sessions were.
        same_branch,
        /// The prompt only goes on with the turn before it.
        follow_up,
        /// The logarithm of its number of terms.
        length,
        /// For a session too short for the others: the logarithm of the odds of its best row.
        best_row,
        /// Always 1, so its weight is the bias.
        base,
    }
}

#[derive(Deserialize)]
pub struct Weights {
    pub rank: RankSignals,
    #[serde(rename = "bearing")]
    pub relevance: RelevanceSignals,
    pub turn: TurnSignals,
    pub gate: GateSignals,
    /// The gate's weights while there is no model.
    pub gate_by_words: GateSignals,
}

pub static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| {
    serde_json::from_str(include_str!("weights.json")).expect("every search reads them")
});

/// The probability whose odds have this logarithm.
pub fn probability(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}
