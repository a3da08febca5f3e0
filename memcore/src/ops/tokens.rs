//! A team server's tokens. The store keeps only their hashes.

use crate::base::{ErrorKind, Result, random};
use crate::db::{Db, Transaction};
use crate::model::{Member, Scope, Token, keys};

/// A token's id is this many hex digits from the start of its hash.
const ID_LENGTH: usize = 8;

fn hash_of(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_hex().to_string()
}

/// Makes a token for `member`. This is the only time that it can be seen.
pub async fn create_token(db: &Db, member: Member) -> Result<String> {
    if member.name.trim().is_empty() || member.projects.is_empty() {
        let message = "a token needs a member's name and at least one project";
        return Err(ErrorKind::Invalid.error(message));
    }
    let secret = format!("memcore_{}", random::secret()?);
    let hash = hash_of(&secret);

    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    let token = Token {
        id: hash[..ID_LENGTH].into(),
        member,
        created_at: tx.now(),
    };
    tx.set(keys::of(keys::TOKEN, hash), &token)?;
    tx.commit().await?;
    Ok(secret)
}

pub async fn list_tokens(db: &Db) -> Result<Vec<Token>> {
    db.state_values(keys::TOKEN).await
}

/// Revokes the token with this id, or every token of the member of this name. Returns how many.
pub async fn revoke_tokens(db: &Db, name: &str) -> Result<usize> {
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    let mut tokens = db.states::<Token>(keys::TOKEN).await?;
    tokens.retain(|(_, token)| token.id == name || token.member.name == name);
    if tokens.is_empty() {
        return Err(ErrorKind::NotFound
            .error(format!("there is no token or member {name:?}"))
            .hint("see `memcore token list`"));
    }
    for (hash, _) in &tokens {
        tx.unset(keys::of(keys::TOKEN, hash));
    }
    tx.commit().await?;
    Ok(tokens.len())
}

/// What is known of a token, if it is valid.
pub async fn authenticate(db: &Db, secret: &str) -> Result<Option<Token>> {
    db.state(&keys::of(keys::TOKEN, hash_of(secret))).await
}
