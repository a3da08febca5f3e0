//! The record, which is one memory, and how it is shown to people.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kinds::{Kind, Source, Status};
use crate::base::{is_default, text, time};

/// A record's number. It is never reused.
pub type Id = u64;

/// The caller's own fields on a record.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// Ids as people read them: `#3, #8`.
pub fn format_ids(ids: &[Id]) -> String {
    const MAX_SHOWN: usize = 20;
    let numbers: Vec<_> = ids.iter().map(|id| format!("#{id}")).collect();
    text::list_first(&numbers, MAX_SHOWN)
}

/// An earlier wording of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// What it said.
    pub text: String,
    /// When it was reworded.
    #[schemars(with = "String")]
    pub until: Timestamp,
}

/// One memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
#[non_exhaustive]
pub struct Record {
    /// Its number, shown as `#342`.
    pub id: Id,
    /// Its project's name. A record without one is global: its owner sees it in every project.
    pub project: Option<String>,
    /// The team member who wrote it.
    pub owner: Option<String>,
    /// What sort of thing it is.
    pub kind: Kind,
    /// Whose word it is.
    pub source: Source,
    /// The person who said it.
    pub speaker: Option<String>,
    /// What it says.
    pub text: String,
    /// One line that stands for it.
    pub title: Option<String>,
    /// Types (`bugfix`) and concepts (`gotcha`).
    pub tags: Vec<String>,
    /// The files it is about, relative to the project's root.
    pub files: Vec<String>,
    /// The session it comes from.
    pub session: Option<String>,
    /// The caller's own fields.
    pub metadata: Metadata,
    /// The caller's own name for it, unique in the project.
    pub key: Option<String>,
    /// When it was said or done.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When it last changed.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// When it stops holding.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// Whether it still holds.
    pub status: Status,
    /// The record that replaced it.
    pub superseded_by: Option<Id>,
    /// Whether it leads the brief and never fades.
    pub pinned: bool,
    /// The records it was drawn from. Forgetting one of them erases this one too.
    pub derived_from: Vec<Id>,
    /// How many times it was said again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: u32,
    /// For a rule that was learned as a habit: how many times the user asked for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub times_asked: u32,
    /// It may hold, but nobody has confirmed it: a rule from old history, a faded habit, or a note
    /// drawn from a prompt. It can be searched, and is never in the brief.
    #[serde(default, skip_serializing_if = "is_default")]
    pub candidate: bool,
    /// When a person last confirmed it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub confirmed_at: Option<Timestamp>,
    /// When a person last edited or pinned it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub edited_at: Option<Timestamp>,
    /// When it will be erased, after an agent forgot it. Making it active again cancels that.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub erase_at: Option<Timestamp>,
    /// Its id on the team server that it is shared with.
    #[serde(skip_serializing_if = "is_default")]
    pub team_id: Option<Id>,
    /// A hash of the clone that it was made in. It goes with that clone if the two part.
    #[serde(skip_serializing_if = "is_default")]
    pub checkout: Option<u32>,
    /// Its earlier wordings, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: Vec<Revision>,
}

impl Record {
    /// Whether it is active and has not expired by `now`.
    pub fn is_current(&self, now: Timestamp) -> bool {
        self.status == Status::Active && self.expires_at.is_none_or(|end| end > now)
    }

    /// Whether the user said it, or made it their own by confirming or editing it.
    pub fn is_users(&self) -> bool {
        self.source == Source::User || self.confirmed_at.is_some() || self.edited_at.is_some()
    }

    /// Whether it was pinned, confirmed, edited or said again, and so does not depend on its
    /// source.
    pub fn stands_alone(&self) -> bool {
        let is_edited = self.edited_at.is_some() || !self.history.is_empty();
        self.pinned || self.confirmed_at.is_some() || is_edited || self.repeats > 0
    }

    /// Whether it is something that the user keeps asking for, and has not made a rule.
    pub fn is_habit(&self) -> bool {
        self.times_asked > 0 && !self.stands_alone()
    }

    /// Whether the user gave it as their word, so that it is neither a habit nor a candidate.
    pub fn is_stated(&self) -> bool {
        self.is_users() && !self.candidate && !self.is_habit()
    }

    /// Whether it is a sentence of a prompt that may last, and that nobody has confirmed.
    pub(crate) fn is_candidate_note(&self) -> bool {
        self.kind == Kind::Note && self.candidate
    }

    /// Whether it is a habit or a candidate note: the user's words, but not given as their word.
    pub fn is_inferred(&self) -> bool {
        self.is_habit() || self.is_candidate_note()
    }

    /// Whether it was drawn from other records, and `is_one` holds for each of them.
    pub(crate) fn rests_only_on(&self, is_one: impl Fn(&Id) -> bool) -> bool {
        !self.derived_from.is_empty() && self.derived_from.iter().all(is_one)
    }

    /// Its earlier wordings, and then its text.
    pub fn wordings(&self) -> impl Iterator<Item = &str> {
        let earlier = self.history.iter().map(|revision| revision.text.as_str());
        earlier.chain([self.text.as_str()])
    }

    /// Its title, or else its text, on one line of at most `bytes`.
    pub fn headline(&self, bytes: usize) -> String {
        text::one_line(self.title.as_ref().unwrap_or(&self.text), bytes)
    }

    /// Its title and text together, as they are searched.
    pub fn content(&self) -> Cow<'_, str> {
        match &self.title {
            Some(title) if !self.text.starts_with(title) => {
                format!("{title}\n{}", self.text).into()
            }
            _ => self.text.as_str().into(),
        }
    }

    /// Its [content](Self::content) for reading: without a title that only repeats the words of its
    /// text.
    pub fn display_content(&self) -> Cow<'_, str> {
        if self.kind.is_history() && self.title_repeats_text() {
            self.text.as_str().into()
        } else {
            self.content()
        }
    }

    /// Whether it has a title whose every term is also in the opening of its text.
    fn title_repeats_text(&self) -> bool {
        const OPENING_BYTES: usize = 300;
        let Some(title) = &self.title else {
            return false;
        };
        let opening_terms = text::terms(text::head(&self.text, OPENING_BYTES));
        text::terms(title)
            .iter()
            .all(|term| opening_terms.binary_search(term).is_ok())
    }

    /// Whether it has this tag, in any letter case.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags
            .iter()
            .any(|other| text::eq_ignore_case(other, tag))
    }

    /// The fields that are set, other than those of its [label](Self::label) and text, for people
    /// to read.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let local_time = |time: Option<Timestamp>| time.map(time::local).unwrap_or_default();
        let pinned = if self.pinned { "yes" } else { "" };
        let repeats = match self.repeats {
            0 => String::new(),
            count => text::counted(count as usize, "time"),
        };
        let metadata = self
            .metadata
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .join(" ");
        let facts = [
            ("project", self.project.clone().unwrap_or("(global)".into())),
            ("created", time::local(self.created_at)),
            ("expires", local_time(self.expires_at)),
            ("to be erased", local_time(self.erase_at)),
            ("pinned", pinned.into()),
            ("said again", repeats),
            ("tags", self.tags.join(", ")),
            ("files", self.files.join(", ")),
            ("session", self.session.clone().unwrap_or_default()),
            ("drawn from", format_ids(&self.derived_from)),
            ("metadata", metadata),
        ];
        facts
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }

    /// Its id, kind, source and age, and its status unless it holds: `#12 rule · user · 3d ago`.
    pub fn label(&self, now: Timestamp) -> String {
        const MAX_NAME_BYTES: usize = 40;
        let author = match self.speaker.as_ref().or(self.owner.as_ref()) {
            Some(name) => format!("{} ({})", self.source, text::one_line(name, MAX_NAME_BYTES)),
            None => self.source.to_string(),
        };
        let age = time::age(self.created_at, now);
        let origin = if self.is_habit() {
            format!("habit · asked {} times", self.times_asked)
        } else {
            format!("{author} · {age}")
        };
        let mut label = format!("#{} {} · {origin}", self.id, self.kind);
        if let Some(team_id) = self.team_id {
            label += &format!(" · team:{team_id}");
        }
        match (self.status, self.superseded_by) {
            (Status::Superseded, Some(id)) => label += &format!(" · superseded by #{id}"),
            (Status::Active, _) if !self.is_current(now) => label += " · expired",
            (Status::Active, _) if self.candidate && self.is_habit() => label += " · faded",
            (Status::Active, _) if self.candidate => label += " · unconfirmed",
            (Status::Active, _) => {}
            (status, _) => label += &format!(" · {status}"),
        }
        label
    }
}
