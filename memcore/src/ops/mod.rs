//! One module for each use case. Each reads from the [`Db`](crate::db::Db), lets `policy` decide,
//! and writes.

pub mod activity;
mod authority;
pub mod backup;
pub mod capture;
pub mod clones;
pub mod context;
pub mod distil;
mod duplicates;
pub mod embedding;
mod exchanges;
pub mod forget;
pub mod habits;
pub mod import;
pub mod pack;
pub mod projects;
pub mod read;
pub mod recall;
pub mod retention;
pub mod review;
pub mod search;
pub mod sessions;
pub mod status;
pub mod sweep;
pub mod tokens;
pub mod topics;
pub mod write;
