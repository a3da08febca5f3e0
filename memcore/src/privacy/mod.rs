//! What is removed from text before it reaches the disk, a log or a model.

pub mod blocks;
mod echoes;
mod secret_files;
mod secrets;
mod spans;

use std::collections::BTreeSet;

pub(crate) use self::echoes::PrivateWords;
pub use self::secret_files::is_secret_file;
pub use self::secrets::{REDACTED, redact};
pub use self::spans::{Unclosed, drop_private, may_be_private};

/// What a text lost: `"private span"`, or the name of a kind of secret.
pub type Removed = BTreeSet<&'static str>;

/// The entry of [`Removed`] for text in `<private>` tags.
pub const PRIVATE_SPAN: &str = "private span";

/// Removes private spans and secrets from `text`.
pub fn clean(text: &mut String, unclosed: Unclosed, removed: &mut Removed) {
    drop_private(text, unclosed, removed);
    redact(text, removed);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::awkward;

    #[test]
    fn nothing_private_or_secret_survives_any_surroundings() {
        let mut random = fastrand::Rng::with_seed(3);
        let key = format!("ghp_{}", "Zq7".repeat(12));
        for _ in 0..1000 {
            let a = awkward(&mut random);
            let b = awkward(&mut random);
            let c = awkward(&mut random);
            let mut text = format!("{a}<private>{b}hush</private>{b} {key} {c}");
            clean(&mut text, Unclosed::HidesTheRest, &mut Removed::new());
            assert!(!text.contains("hush") && !text.contains("Zq7"), "{text:?}");
            let once = text.clone();
            clean(&mut text, Unclosed::HidesTheRest, &mut Removed::new());
            assert_eq!(text, once);
        }
    }
}
