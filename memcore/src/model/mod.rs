//! The data that is stored or sent.

mod context;
mod distil;
mod draft;
mod embedding;
mod entry;
mod event;
mod filter;
pub mod keys;
mod kinds;
mod record;
mod registry;
mod reply;
mod request;
mod row;
mod scope;
mod team;
mod tending;
mod vectors;

pub use self::context::*;
pub use self::distil::*;
pub use self::draft::*;
pub use self::embedding::*;
pub use self::entry::*;
pub use self::event::*;
pub use self::filter::*;
pub use self::kinds::*;
pub use self::record::*;
pub use self::registry::*;
pub use self::reply::*;
pub use self::request::*;
pub use self::row::*;
pub use self::scope::*;
pub use self::team::*;
pub use self::tending::*;
pub use self::vectors::*;
