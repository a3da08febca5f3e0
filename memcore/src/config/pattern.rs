//! The patterns that settings name folders and files by: a name, a path or a glob.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use crate::base::env::{expand_home, user_home};
use crate::base::{Error, ErrorKind, Result};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A pattern. It covers all that lies below a match, and unless it is absolute it may match at any
/// depth.
pub struct Pattern {
    /// The whole pattern, read as a plain path, since a folder's name can have brackets.
    literal: PathBuf,
    /// The pattern read as a glob, if it has wildcards.
    glob: Option<Glob>,
}

impl Pattern {
    /// Reads a pattern. One that could never match is an error, so that it is not relied on.
    pub fn parse(text: &str) -> Result<Self> {
        let literal = expand_home(trimmed(text));
        // A path that exists is accepted, however odd it looks.
        let exists = || literal.is_absolute() && literal.exists();
        if let Some(mistake) = find_mistake(&literal)
            && !exists()
        {
            return Err(invalid_pattern(text, mistake));
        }
        let glob = match Glob::parse(&literal) {
            Ok(glob) => glob,
            Err(_) if exists() => None,
            Err(error) => return Err(invalid_pattern(text, error.kind())),
        };
        Ok(Self { literal, glob })
    }

    /// Whether it matches `path` or a folder above it.
    pub fn matches(&self, path: &Path) -> bool {
        self.matches_literally(path) || self.glob.as_ref().is_some_and(|glob| glob.matches(path))
    }

    fn matches_literally(&self, path: &Path) -> bool {
        if self.literal.as_os_str().is_empty() {
            return false;
        }
        spellings(&self.literal).any(|literal| {
            path.ancestors()
                .any(|ancestor| ancestor.ends_with(&literal))
        })
    }

    /// Whether it excludes the folder `path`. Unlike [`matches`](Self::matches), this ignores
    /// letter case, and also accepts a pattern that matches every file in the folder, as `path/*`
    /// does.
    pub fn excludes(&self, path: &Path) -> bool {
        // No file has this name, so only a pattern for any file matches it.
        let any_file = path.join("\0");
        self.matches(&any_file) || self.to_lowercase().matches(&lowercase(&any_file))
    }

    fn to_lowercase(&self) -> Self {
        let glob = self.glob.as_ref().map(|glob| Glob {
            base: lowercase(&glob.base),
            below_base: glob.below_base.clone(),
        });
        Self {
            literal: lowercase(&self.literal),
            glob,
        }
    }

    /// The patterns that a file of settings may hold, though it does not parse: whatever stands in
    /// quotes or looks like a path.
    pub fn salvage_all(toml: &str) -> Vec<Self> {
        toml.lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .filter(|line| line.contains(['"', '\'', '“', '/']))
            .filter_map(|line| line.rsplit('=').next())
            .flat_map(|value| value.split(['"', '\'', '“', '”', ',']))
            .filter_map(Self::salvage)
            .collect()
    }

    /// Reads a piece of a broken file. An invalid pattern stands for the folder that it starts in.
    fn salvage(piece: &str) -> Option<Self> {
        let text = piece.trim().trim_start_matches('[').trim_end_matches(']');
        if let Ok(pattern) = Self::parse(text) {
            return Some(pattern);
        }
        let plain_start: PathBuf = Path::new(text)
            .components()
            .take_while(|part| !has_wildcard(part))
            .collect();
        Self::parse(&plain_start.to_string_lossy()).ok()
    }
}

/// A pattern with wildcards.
struct Glob {
    /// The plain folders that the pattern starts with.
    base: PathBuf,
    /// The rest of the pattern. It ignores letter case.
    below_base: globset::Glob,
}

impl Glob {
    /// Reads `pattern` as a glob, unless it has no wildcards.
    fn parse(pattern: &Path) -> Result<Option<Self>, globset::Error> {
        let mut base = PathBuf::new();
        let mut rest = pattern;
        // The path of the home folder is plain, whatever characters it has.
        let home = user_home();
        if home.is_absolute()
            && let Ok(below_home) = pattern.strip_prefix(&home)
        {
            base = home;
            rest = below_home;
        }
        if !rest.components().any(|part| has_wildcard(&part)) {
            return Ok(None);
        }

        let mut parts = rest.components().peekable();
        let mut glob = PathBuf::new();
        if pattern.is_absolute() {
            while let Some(plain_part) = parts.next_if(|part| !has_wildcard(part)) {
                base.push(plain_part);
            }
        } else {
            glob.push("**");
        }
        glob.extend(parts);
        let below_base = GlobBuilder::new(&glob.to_string_lossy())
            .literal_separator(true)
            .case_insensitive(true)
            .build()?;
        Ok(Some(Self { base, below_base }))
    }

    /// Whether it matches `path` or a folder above it.
    fn matches(&self, path: &Path) -> bool {
        spellings(&self.base).any(|base| {
            let Ok(relative) = path.strip_prefix(base) else {
                return false;
            };
            // Compiling is most of what a glob costs a hook, so it waits until the base matches.
            let matcher = self.below_base.compile_matcher();
            relative
                .ancestors()
                .any(|ancestor| !ancestor.as_os_str().is_empty() && matcher.is_match(ancestor))
        })
    }
}

fn invalid_pattern(text: &str, reason: impl Display) -> Error {
    ErrorKind::Invalid.error(format!("{text:?} is not a pattern: {reason}"))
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

fn lowercase(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// `path` without its symbolic links, if it is absolute and exists, and then as it is written.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> {
    let real = if path.is_absolute() {
        dunce::canonicalize(path).ok()
    } else {
        None
    };
    real.into_iter().chain([path.to_owned()])
}

/// Why a pattern can never match what its writer meant, unless a folder really has this path.
fn find_mistake(pattern: &Path) -> Option<&'static str> {
    let text = pattern.to_string_lossy();
    let has_slash = text.contains('/');
    if pattern.components().any(has_variable) || (text.starts_with('$') && has_slash) {
        return Some("no variable but $HOME is read; write the path out");
    }
    if text.starts_with('~') && has_slash {
        return Some("only ~ alone stands for a home folder; write the path out");
    }
    if is_list_of_paths(&text) {
        return Some(
            "it is several patterns; give each by itself, or in MEMCORE_EXCLUDE separate them by \
             commas",
        );
    }
    if text.starts_with('!') {
        return Some("a pattern cannot be negated");
    }
    let has_parent_step = pattern
        .components()
        .any(|part| part == Component::ParentDir);
    if text == "." || has_parent_step {
        return Some("the settings have no working folder; write the path out");
    }
    if !cfg!(windows) && text.contains('\\') && !text.contains(WILDCARDS) {
        return Some("folders are separated by /");
    }
    None
}

/// Whether a part of a path has `$NAME`, `${name}` or `$(command)` in it, or is `%NAME%`.
fn has_variable(part: Component) -> bool {
    let name = part.as_os_str().to_string_lossy();
    let has_unix_variable = name.split('$').skip(1).any(|after_dollar| {
        after_dollar.starts_with(|c: char| c.is_ascii_uppercase() || c == '{' || c == '(')
    });
    let is_windows_variable = name.len() > 2 && name.starts_with('%') && name.ends_with('%');
    has_unix_variable || is_windows_variable
}

fn is_list_of_paths(text: &str) -> bool {
    /// A separator, and the start of the next path.
    const JOINTS: [&str; 7] = [",/", ", /", ",~", ", ~", ":~", ";/", ";~"];
    // On Windows this follows the letter of a drive.
    if !cfg!(windows) && text.contains(":/") {
        return true;
    }
    let has_alternatives = text.contains('{');
    !has_alternatives && JOINTS.iter().any(|joint| text.contains(joint))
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
        let path = user_home().join("x/y");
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
        let patterns = Pattern::salvage_all(
            "[capture\nexlude = [\n  \"/w/a/[b\",\n  /w/c, 'scratch\n# \"/w/d\"",
        );
        let covers = |path: &str| {
            patterns
                .iter()
                .any(|pattern| pattern.matches(Path::new(path)))
        };
        assert!(covers("/w/a/b") && covers("/w/c") && covers("/w/scratch") && !covers("/w/d"));
    }
}
