//! A team server's tokens. The store keeps only their hashes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::{Transaction, keys};
use crate::{Engine, ErrorKind, Member, Result, Scope};

/// What is known of a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// The start of its hash, by which it can be revoked.
    pub id: String,
    /// Whose it is, and what it allows.
    #[serde(flatten)]
    pub member: Member,
    /// When it was made.
    pub created_at: Timestamp,
}

/// 192 random bits, in hexadecimal.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| ErrorKind::Unavailable.error(error))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

fn hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}

impl Engine {
    /// Makes a token for `member`. This is the only time that it can be seen.
    pub async fn create_token(&self, member: Member) -> Result<String> {
        if member.name.trim().is_empty() || member.projects.is_empty() {
            return Err(ErrorKind::Invalid.error("a token needs a member's name and at least one project"));
        }
        let (token, scope) = (format!("memcore_{}", secret()?), Scope::default());
        let mut write = Transaction::bare(&self.core, &scope).await?;
        write.set(
            keys::of(keys::TOKEN, hash(&token)),
            &Token { id: hash(&token)[..8].into(), member, created_at: write.now },
        )?;
        write.commit().await.map(|()| token)
    }

    /// Every token.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.core.states(keys::TOKEN).await?.into_iter().map(|(_, token)| token).collect())
    }

    /// Revokes the token with this id, or every token of the member of this name. Returns how many.
    pub async fn revoke_tokens(&self, name: &str) -> Result<usize> {
        let scope = Scope::default();
        let mut write = Transaction::bare(&self.core, &scope).await?;
        let named = self
            .core
            .states::<Token>(keys::TOKEN)
            .await?
            .into_iter()
            .filter(|(_, token)| token.id == name || token.member.name == name);
        match named.map(|(hash, _)| write.unset(keys::of(keys::TOKEN, hash))).count() {
            0 => Err(ErrorKind::NotFound
                .error(format!("there is no token or member {name:?}"))
                .hint("see `memcore token list`")),
            count => write.commit().await.map(|()| count),
        }
    }

    /// What is known of a token, if it is valid.
    pub async fn authenticate(&self, token: &str) -> Result<Option<Token>> {
        self.core.state(&keys::of(keys::TOKEN, hash(token))).await
    }
}
