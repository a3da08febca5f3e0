//! Adding memcore to a host's settings, and taking it out again.
//!
//! A host turns a [`Setup`] into [`Edit`]s. [`plan`] turns those into one [`Change`] for each file.

mod change;
mod check;
mod edit;
mod json;
mod programs;
mod settings;
mod setup;

pub use self::change::{Change, plan};
pub use self::check::check;
pub use self::edit::{Action, Edit, HookEvent, find_hook_command};
pub use self::programs::{keep_programs, programs_folder};
pub use self::settings::{is_installed, read_settings};
pub use self::setup::Setup;
