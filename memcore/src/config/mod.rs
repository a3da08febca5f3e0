//! Settings, and the data directory that holds them.

mod home;
mod pattern;
mod settings;
#[doc(hidden)]
pub mod toml_file;
mod workspace;

pub use self::home::{Home, cache};
pub use self::settings::{Capture, Config, Context, Distiller, Model, OwnStore, Server, Service};
pub use self::workspace::Workspace;
pub use crate::model::Retention;
