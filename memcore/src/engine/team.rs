//! An engine's part in a team: a server's tokens, and a member's links.

use super::Engine;
use crate::base::Result;
use crate::config::Home;
use crate::model::{Member, Remote, RemoteInfo, Token};
use crate::ops::tokens;
#[cfg(feature = "http")]
use crate::sync::over_http;
use crate::sync::{Connect, Links};

impl Engine {
    /// Makes a token for `member`. This is the only time that it can be seen.
    pub async fn create_token(&self, member: Member) -> Result<String> {
        tokens::create_token(self.db(), member).await
    }

    /// Every token.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        tokens::list_tokens(self.db()).await
    }

    /// Revokes the token with this id, or every token of the member of this name. Returns how many.
    pub async fn revoke_tokens(&self, name: &str) -> Result<usize> {
        tokens::revoke_tokens(self.db(), name).await
    }

    /// What is known of a token, if it is valid.
    pub async fn authenticate(&self, token: &str) -> Result<Option<Token>> {
        tokens::authenticate(self.db(), token).await
    }

    /// Links the scope's project to a team server, after checking that the token opens it there.
    /// The token is kept in a private file in `home`.
    #[cfg(feature = "http")]
    pub async fn add_remote(&self, remote: Remote, token: &str, home: &Home) -> Result<()> {
        self.add_remote_through(remote, token, home, &over_http)
            .await
    }

    /// The same, for a server that `connect` opens.
    #[doc(hidden)]
    pub async fn add_remote_through(
        &self,
        remote: Remote,
        token: &str,
        home: &Home,
        connect: &Connect<'_>,
    ) -> Result<()> {
        self.links()
            .add(self.db(), &self.scope, remote, token, home, connect)
            .await
    }

    /// Unlinks the scope's project. Its copies of the team's records stay.
    pub async fn remove_remote(&self, home: &Home) -> Result<()> {
        self.links().remove(self.db(), &self.scope, home).await
    }

    /// Whether any project is linked.
    pub async fn has_remotes(&self) -> bool {
        Links::exist(self.db()).await
    }

    /// Every link.
    pub async fn remotes(&self) -> Result<Vec<RemoteInfo>> {
        Links::list(self.db()).await
    }

    /// Syncs every linked project. One that fails does not stop the others, and its writes wait
    /// here.
    #[cfg(feature = "http")]
    pub async fn sync(&self, home: &Home) -> Result<()> {
        self.sync_through(home, &over_http).await
    }

    /// The same, for servers that `connect` opens.
    #[doc(hidden)]
    pub async fn sync_through(&self, home: &Home, connect: &Connect<'_>) -> Result<()> {
        self.links().sync(self.db(), home, connect).await
    }
}
