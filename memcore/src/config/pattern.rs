//! The patterns that settings name folders and files by: a name, a path or a glob.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobBuilder};

use crate::base::env::expanded;
use crate::base::{ErrorKind, Result};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A pattern. It covers all that lies below a match, and unless it is absolute it may match at any
/// depth.
pub struct Pattern {
    /// The whole of it, read as a plain path. A folder's name can have brackets.
    literal: PathBuf,
    /// If it has wildcards: the plain folders that it starts with, and the glob for what lies
    /// below those.
    glob: Option<(PathBuf, Glob)>,
}

/// `text` without what adds nothing to it: a leading `./`, and a trailing `/` or `/**`.
fn trimmed(text: &str) -> &str {
    let text = text.trim();
    let bare = text
        .trim_start_matches("./")
        .trim_end_matches("/**/*")
        .trim_end_matches('/')
        .trim_end_matches("/**");
    if bare.is_empty() && text.starts_with('/') {
        "/"
    } else {
        bare
    }
}

fn has_wildcard(part: &Component) -> bool {
    matches!(part, Component::Normal(name) if name.to_string_lossy().contains(WILDCARDS))
}

/// Why a pattern that is no folder on this machine can never match what its writer meant.
fn mistake(literal: &Path) -> Option<&'static str> {
    let text = literal.to_string_lossy();
    let is_variable = |part: Component| {
        let name = part.as_os_str().to_string_lossy();
        let is_upper_case =
            |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase() || c == '{' || c == '(');
        name.split('$').skip(1).any(is_upper_case)
            || name.len() > 2 && name.starts_with('%') && name.ends_with('%')
    };
    if literal.components().any(is_variable) || text.starts_with('$') && text.contains('/') {
        Some("no variable but $HOME is read; write the path out")
    } else if text.starts_with('~') && text.contains('/') {
        Some("only ~ alone stands for a home folder; write the path out")
    } else if !text.contains('{')
        && [",/", ", /", ",~", ", ~", ":~", ";/", ";~"]
            .iter()
            .any(|joint| text.contains(joint))
        || !cfg!(windows) && text.contains(":/")
    {
        Some(
            "it is several patterns; give each by itself, or in MEMCORE_EXCLUDE separate them by commas",
        )
    } else if text.starts_with('!') {
        Some("a pattern cannot be negated")
    } else if text == "."
        || literal
            .components()
            .any(|part| part == Component::ParentDir)
    {
        Some("the settings have no working folder; write the path out")
    } else if !cfg!(windows) && text.contains('\\') && !text.contains(WILDCARDS) {
        Some("folders are separated by /")
    } else {
        None
    }
}

/// `path` as it is written, and without its symbolic links.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> {
    let real = path
        .is_absolute()
        .then(|| dunce::canonicalize(path).ok())
        .flatten();
    real.into_iter().chain([path.to_owned()])
}

impl Pattern {
    /// Reads a pattern. One that could never match is an error, so that it is not relied on.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |why: &dyn std::fmt::Display| {
            ErrorKind::Invalid.error(format!("{text:?} is not a pattern: {why}"))
        };
        let literal = expanded(trimmed(text));
        let exists = || literal.is_absolute() && literal.exists();
        if let Some(why) = mistake(&literal).filter(|_| !exists()) {
            return Err(invalid(&why));
        }
        let home = crate::base::env::user_home();
        let (mut start, rest) = match literal.strip_prefix(&home) {
            Ok(rest) if home.is_absolute() => (home, rest),
            _ => (PathBuf::new(), literal.as_path()),
        };
        if !rest.components().any(|part| has_wildcard(&part)) {
            return Ok(Self {
                literal,
                glob: None,
            });
        }
        let mut parts = rest.components().peekable();
        if literal.is_absolute() {
            start.extend(std::iter::from_fn(|| {
                parts.next_if(|part| !has_wildcard(part))
            }));
        }
        let anywhere = literal
            .is_relative()
            .then_some(Component::Normal("**".as_ref()));
        let glob: PathBuf = anywhere.into_iter().chain(parts).collect();
        let glob = match GlobBuilder::new(&glob.to_string_lossy())
            .literal_separator(true)
            .case_insensitive(true)
            .build()
        {
            Ok(glob) => Some((start, glob)),
            Err(_) if exists() => None,
            Err(error) => return Err(invalid(error.kind())),
        };
        Ok(Self { literal, glob })
    }

    /// Whether it matches `path` or a folder above it.
    pub fn matches(&self, path: &Path) -> bool {
        let is_blank = self.literal.as_os_str().is_empty();
        let is_named = |literal: PathBuf| path.ancestors().any(|above| above.ends_with(&literal));
        !is_blank && spellings(&self.literal).any(is_named) || self.glob_matches(path)
    }

    /// Whether as an exclusion it covers `path`: in any letter case, and if it covers all that is
    /// in the folder.
    pub fn excludes(&self, path: &Path) -> bool {
        let lowered = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let glob = self
            .glob
            .as_ref()
            .map(|(start, glob)| (lowered(start), glob.clone()));
        let any_file = path.join("\0");
        self.matches(&any_file)
            || Self {
                literal: lowered(&self.literal),
                glob,
            }
            .matches(&lowered(&any_file))
    }

    fn glob_matches(&self, path: &Path) -> bool {
        let Some((start, glob)) = &self.glob else {
            return false;
        };
        spellings(start).any(|start| {
            // Compiling is what a glob costs a hook, so it comes last.
            path.strip_prefix(start).is_ok_and(|below| {
                let glob = glob.compile_matcher();
                below
                    .ancestors()
                    .any(|above| !above.as_os_str().is_empty() && glob.is_match(above))
            })
        })
    }

    /// The patterns that a file of settings may hold, though it does not parse: whatever stands in
    /// quotes or looks like a path. An invalid one stands for the folder that it starts in.
    pub fn salvaged(toml: &str) -> Vec<Self> {
        let lines = toml
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let values = lines
            .filter(|line| line.contains(['"', '\'', '“', '/']))
            .map(|line| line.rsplit('=').next());
        let pieces = values
            .flatten()
            .flat_map(|value| value.split(['"', '\'', '“', '”', ',']));
        let pattern = |piece: &str| {
            let piece = piece.trim().trim_start_matches('[').trim_end_matches(']');
            let plain_start: PathBuf = Path::new(piece)
                .components()
                .take_while(|part| !has_wildcard(part))
                .collect();
            Self::parse(piece)
                .or_else(|_| Self::parse(&plain_start.to_string_lossy()))
                .ok()
        };
        pieces.filter_map(pattern).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_a_folder_and_all_below_it() {
        let matches = |text| {
            Pattern::parse(text)
                .unwrap()
                .matches(Path::new("/w/clients/[acme]/api"))
        };
        for text in [
            "/w/clients",
            "/w/*/*/**",
            "clients/",
            "./api",
            "cl*",
            "/",
            "/**",
            "**",
            "/w/**/*",
            "[acme]",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in [
            "/w/client",
            "/clients",
            "*-secret",
            "/w/clients/*/api/*",
            "",
        ] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn the_home_folder_has_several_spellings() {
        let path = crate::base::env::user_home().join("x/y");
        for text in [
            "~",
            "~/**",
            "~/x",
            "$HOME/x",
            "${HOME}/*/y",
            "%USERPROFILE%/x",
        ] {
            assert!(Pattern::parse(text).unwrap().matches(&path), "{text}");
        }
    }

    #[test]
    fn a_pattern_that_can_never_match_is_refused() {
        for text in [
            "~/a/[b",
            "{a,b",
            "$WORK/a",
            "/home/$USER/a",
            "~other/a",
            "!a",
            ".",
            "../a",
            "$work/a",
            "~/a, ~/b",
            "/a:/b",
        ] {
            assert!(Pattern::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn broken_settings_still_show_what_they_exclude() {
        let patterns =
            Pattern::salvaged("[capture\nexlude = [\n  \"/w/a/[b\",\n  /w/c, 'scratch\n# \"/w/d\"");
        let covers = |path: &str| {
            patterns
                .iter()
                .any(|pattern| pattern.matches(Path::new(path)))
        };
        assert!(covers("/w/a/b") && covers("/w/c") && covers("/w/scratch") && !covers("/w/d"));
    }
}
