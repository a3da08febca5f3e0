//! What the local service does for its own user alone, beyond the operations of a memory.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Member, Record, Recover, Remote, RemoteInfo, Token};

/// A request that is sent as `POST /admin/<NAME>`.
pub trait AdminCall: Serialize + DeserializeOwned + Sync {
    /// The last part of its path.
    const NAME: &str;
    /// What it gives.
    type Reply: Serialize + DeserializeOwned;
}

/// Defines a request type for each line of the form `"name" => Request(fields) -> Reply;`.
macro_rules! admin_calls {
    ($(
        $(#[doc = $doc:literal])+
        $name:literal => $call:ident $(($($field:ty),+))? -> $reply:ty;
    )+) => {$(
        $(#[doc = $doc])+
        #[derive(Serialize, Deserialize)]
        pub struct $call $(($(pub $field),+))?;

        impl AdminCall for $call {
            const NAME: &str = $name;
            type Reply = $reply;
        }
    )+};
}

admin_calls! {
    /// Waits a little for the model to load, and says whether loading has ended, well or badly.
    "load-model" => LoadModel -> bool;
    /// Starts the viewer, and gives its address.
    "viewer" => OpenViewer -> String;
    /// Writes a backup to this file, and gives the number of records.
    "backup" => WriteBackup(PathBuf) -> usize;
    /// Makes the store what this backup holds, and gives the number of records.
    "restore" => RestoreBackup(PathBuf) -> usize;
    /// Takes forgotten records back from a backup.
    "recover" => RecoverRecords(Recover) -> Vec<Record>;
    /// Makes a token for a member.
    "create-token" => CreateToken(Member) -> String;
    /// Lists the tokens.
    "tokens" => ListTokens -> Vec<Token>;
    /// Revokes the token with this id, or those of the member with this name, and gives their
    /// number.
    "revoke-tokens" => RevokeTokens(String) -> usize;
    /// Links the project to a team server, with this token.
    "add-remote" => AddRemote(Remote, String) -> ();
    /// Unlinks the project.
    "remove-remote" => RemoveRemote -> ();
    /// Lists the links.
    "remotes" => ListRemotes -> Vec<RemoteInfo>;
}
