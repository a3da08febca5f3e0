//! What every other layer uses: errors, limits, time, files and text.

pub mod env;
mod error;
pub mod files;
pub mod headroom;
pub mod limits;
#[cfg(any(feature = "http", feature = "postgres"))]
pub mod net;
pub mod random;
pub mod resident;
pub mod text;
pub mod time;

pub use self::error::{Error, ErrorKind, Result};

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
