//! The service as its clients see it: how it is found and started, and the files they share with
//! it.

mod agent_writes;
mod event_filter;
mod http;
pub mod inbox;
mod launch;
pub mod log;
mod private_state;
mod socket;
mod stranded;
mod working_path;

pub use self::agent_writes::screen_agent_write;
pub use self::event_filter::EventFilter;
pub(crate) use self::http::http_client;
pub use self::http::{Client, VERSION_HEADER};
pub use self::launch::{is_running, program, server_command};
pub use self::private_state::expire_private_words;
pub use self::socket::socket;
pub use self::stranded::StrandedErasure;
pub use self::working_path::working_path;

/// Held by the service for its whole life.
pub const LOCK_FILE: &str = "service.lock";
/// Says why the service could not start, or what keeps failing in it. It is gone when all is well.
pub const FAULT_FILE: &str = "service.fault";
/// The service's own log.
pub const LOG_FILE: &str = "service.log";
