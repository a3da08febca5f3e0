//! Sharing memory in a team: the server's tokens, and a developer's link to the server.

mod link;
mod pull;
mod push;
mod remote;
mod tokens;

pub(crate) use self::remote::move_link;
pub use self::remote::{Remote, RemoteInfo};
pub use self::tokens::{Token, secret};
