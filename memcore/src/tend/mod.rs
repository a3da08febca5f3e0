//! Looking over a memory and keeping it in order: topics, review, activity, documents, retention and backups.

mod activity;
mod backup;
pub mod documents;
mod restore;
mod retention;
mod review;
mod topics;

pub(crate) use self::activity::activity;
pub use self::activity::{Activity, Day, SessionTold};
pub use self::restore::Recover;
pub(crate) use self::review::review;
pub use self::review::{Concern, Reason};
pub use self::topics::{Pack, Topic, TopicChange};
pub(crate) use self::topics::{change_topic, move_topics, pack, topics};
