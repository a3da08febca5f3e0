//! A team server's tokens. The store keeps only their hashes.

use crate::base::random::secret;
use crate::base::{ErrorKind, Result};
use crate::db::{Db, Transaction};
use crate::model::{Member, Scope, Token, keys};

fn hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}

/// Makes a token for `member`. This is the only time that it can be seen.
pub async fn create_token(db: &Db, member: Member) -> Result<String> {
    if member.name.trim().is_empty() || member.projects.is_empty() {
        return Err(
            ErrorKind::Invalid.error("a token needs a member's name and at least one project")
        );
    }
    let (token, scope) = (format!("memcore_{}", secret()?), Scope::default());
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    write.set(
        keys::of(keys::TOKEN, hash(&token)),
        &Token {
            id: hash(&token)[..8].into(),
            member,
            created_at: write.now(),
        },
    )?;
    write.commit().await.map(|()| token)
}

/// Every token.
pub async fn tokens(db: &Db) -> Result<Vec<Token>> {
    Ok(db
        .states(keys::TOKEN)
        .await?
        .into_iter()
        .map(|(_, token)| token)
        .collect())
}

/// Revokes the token with this id, or every token of the member of this name. Returns how many.
pub async fn revoke_tokens(db: &Db, name: &str) -> Result<usize> {
    let scope = Scope::default();
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    let named = db
        .states::<Token>(keys::TOKEN)
        .await?
        .into_iter()
        .filter(|(_, token)| token.id == name || token.member.name == name);
    match named
        .map(|(hash, _)| write.unset(keys::of(keys::TOKEN, hash)))
        .count()
    {
        0 => Err(ErrorKind::NotFound
            .error(format!("there is no token or member {name:?}"))
            .hint("see `memcore token list`")),
        count => write.commit().await.map(|()| count),
    }
}

/// What is known of a token, if it is valid.
pub async fn authenticate(db: &Db, token: &str) -> Result<Option<Token>> {
    db.state(&keys::of(keys::TOKEN, hash(token))).await
}
