//! The settings in `config.toml`. `docs/settings.md` describes each.

use std::path::Path;
use std::str::FromStr;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use crate::context::ContextRequest;
use crate::home::{expanded, variable};
use crate::project::Folder;
use crate::{ErrorKind, Result};

/// A section of settings, each with its default.
macro_rules! section {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $field:ident: $kind:ty = $default:expr,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$each])* pub $field: $kind,)+ }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }
    };
}

/// Every setting. An unknown name is an error, so that a typing mistake cannot undo an exclusion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// What is recorded.
    pub capture: Capture,
    /// What an agent is told.
    pub context: Context,
    /// The embedding model.
    pub model: Model,
    /// The background service.
    pub service: Service,
    /// The language model that distils sessions.
    pub distiller: Distiller,
    /// How much history is kept.
    pub retention: Retention,
    /// A team server.
    pub server: Server,
    /// Folders that have a data directory of their own.
    pub stores: Vec<OwnStore>,
}

section! {
    /// What is recorded.
    Capture {
        /// Globs for folders that are neither recorded nor given context.
        exclude: Vec<String> = Vec::new(),
        /// Names or globs for files and folders whose reads and edits are not recorded.
        ignore: Vec<String> = ["node_modules", "vendor", ".venv", "venv", "__pycache__", "target", "dist", "build", ".next", ".git"].map(Into::into).into(),
    }
}

section! {
    /// What an agent is told.
    Context {
        /// About how many tokens a block may have.
        budget: usize = crate::context::DEFAULT_BUDGET,
        /// The most memories for one prompt.
        memories: usize = crate::context::DEFAULT_LIMIT,
        /// How clearly a memory must bear on a prompt, from 0 to 1.
        threshold: f32 = crate::context::DEFAULT_THRESHOLD,
    }
}

section! {
    /// The embedding model.
    Model {
        /// A name on the Hugging Face hub, the absolute path of a folder, or `none`.
        name: String = crate::embed::DEFAULT_MODEL.into(),
    }
}

section! {
    /// The background service.
    Service {
        /// Seconds without a request after which it exits.
        idle_seconds: u64 = 1800,
        /// The least level in `service.log`: `error`, `warn`, `info` or `debug`.
        log: String = "warn".into(),
    }
}

section! {
    /// The language model that distils sessions.
    Distiller {
        /// One of [`PROVIDERS`](crate::distil::PROVIDERS), or empty for none.
        provider: String = String::new(),
        /// Its address, if not the provider's usual one.
        url: String = String::new(),
        /// The model, if not the provider's usual one.
        model: String = String::new(),
        /// The most calls in a day.
        daily_calls: u64 = 50,
        /// The longest that a call may take.
        timeout_seconds: u64 = 120,
        /// The language to write in, if not the user's own.
        language: String = String::new(),
        /// Instructions in place of the usual ones; `{language}` and `{schema}` are filled in.
        prompt: String = String::new(),
        /// The program that the provider `claude` runs.
        program: String = "claude".into(),
    }
}

impl Distiller {
    pub(crate) fn language(&self) -> &str {
        if self.language.is_empty() { "the language that the user writes in" } else { &self.language }
    }
}

section! {
    /// How much history is kept. 0 is no limit.
    Retention {
        /// Days after which turns, episodes and summaries are erased.
        days: u32 = 0,
        /// About how large all records may be before the oldest history is erased.
        megabytes: u32 = 0,
    }
}

section! {
    /// A team server.
    Server {
        /// A PostgreSQL URL to keep the records at, in place of the data directory.
        database: String = String::new(),
        /// Requests that one token may make in a second. Twice as many may come at once.
        requests_per_second: u32 = 200,
        /// The largest request.
        request_megabytes: usize = 16,
    }
}

/// Folders that have a data directory of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnStore {
    /// Globs for the folders.
    pub folders: Vec<String>,
    /// Their data directory.
    pub home: String,
}

impl OwnStore {
    /// The data directory. A relative one lies in `main`.
    pub fn directory(&self, main: &crate::Home) -> Result<crate::Home> {
        crate::Home::at(&main.path().join(expanded(&self.home)))
    }
}

impl Config {
    /// Reads the text of a `config.toml`.
    pub fn parse(toml: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(toml).map_err(|error| {
            let line = error.span().map_or(1, |span| toml[..span.start].matches('\n').count() + 1);
            ErrorKind::Invalid
                .error(format!("line {line}: {}", error.message()))
                .hint("correct it; docs/settings.md lists the settings")
        })?;
        config.model.name = expanded(&config.model.name).to_string_lossy().into();
        Ok(config)
    }

    /// These settings with those of the `MEMCORE_*` variables.
    pub fn overridden(mut self) -> Result<Self> {
        fn set<T: FromStr>(setting: &mut T, name: &str) -> Result<()> {
            if let Some(value) = variable(name) {
                *setting = value
                    .trim()
                    .parse()
                    .map_err(|_| ErrorKind::Invalid.error(format!("{name} is {value:?}, which is not a number")))?;
            }
            Ok(())
        }
        set(&mut self.context.budget, "MEMCORE_BUDGET")?;
        set(&mut self.context.memories, "MEMCORE_MEMORIES")?;
        set(&mut self.context.threshold, "MEMCORE_THRESHOLD")?;
        set(&mut self.service.log, "MEMCORE_LOG")?;
        let more = variable("MEMCORE_EXCLUDE").unwrap_or_default();
        self.capture.exclude.extend(more.split(',').map(str::trim).filter(|glob| !glob.is_empty()).map(Into::into));
        Ok(self)
    }
}

impl Context {
    /// A request for the brief, under these settings.
    pub fn request(&self) -> ContextRequest {
        ContextRequest {
            budget: Some(self.budget),
            limit: Some(self.memories),
            threshold: Some(self.threshold),
            ..ContextRequest::default()
        }
    }
}

impl Capture {
    /// Whether reads and edits of this path, relative to its project, are left out.
    pub fn ignores(&self, path: &str) -> bool {
        self.ignore.iter().any(|pattern| matches(pattern, Path::new(path)).unwrap_or(false))
    }
}

/// Whether a pattern matches `path` or a folder above it. One that is not absolute may start anywhere.
fn matches(pattern: &str, path: &Path) -> Result<bool> {
    let pattern = pattern.trim().trim_end_matches("/**").trim_end_matches('/');
    if !pattern.contains(['*', '?', '[', '{']) {
        // No glob is compiled in the usual case, which a hook would pay for.
        let pattern = expanded(pattern);
        let real = pattern.is_absolute().then(|| dunce::canonicalize(&pattern).ok()).flatten().unwrap_or(pattern);
        return Ok(!real.as_os_str().is_empty() && path.ancestors().any(|above| above.ends_with(&real)));
    }
    let pattern = Path::new("**").join(expanded(pattern));
    let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).case_insensitive(true).build();
    let glob =
        glob.map_err(|error| ErrorKind::Invalid.error(error).hint("correct it in config.toml"))?.compile_matcher();
    Ok(path.ancestors().any(|above| glob.is_match(above)))
}

/// Whether any of `patterns` covers work in `path`, which lies in `folder`.
pub(crate) fn covers(patterns: &[String], folder: &Folder, path: &Path) -> Result<bool> {
    let inside =
        folder.root.join(if patterns.is_empty() { String::new() } else { folder.relative(path).unwrap_or_default() });
    let paths = [&inside, folder.main_tree(), path];
    itertools::iproduct!(patterns, paths).try_fold(false, |any, (pattern, path)| Ok(any || matches(pattern, path)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_a_folder_and_all_below_it() {
        for (pattern, expected) in [
            ("/w/clients", true),
            ("/w/*/acme/**", true),
            ("acme", true),
            ("ac*", true),
            ("/w/client", false),
            ("/clients", false),
            ("*-secret", false),
        ] {
            assert_eq!(matches(pattern, Path::new("/w/clients/acme/api")).unwrap(), expected, "{pattern}");
        }
    }

    #[test]
    fn a_misspelt_setting_is_an_error_that_names_its_line() {
        let error = Config::parse("[capture]\r\n\r\nexlude = []\r\n").unwrap_err();
        assert!(error.message.starts_with("line 3: unknown field `exlude`"), "{error}");
    }
}
