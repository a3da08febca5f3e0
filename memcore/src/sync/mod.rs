//! Exchanging a project's changes with a team server.

mod link;
mod pull;
mod push;
mod remote;

#[cfg(feature = "http")]
pub use self::remote::over_http;
pub use self::remote::{Connect, Links};
