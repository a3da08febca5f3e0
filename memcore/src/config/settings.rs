//! The settings in `config.toml`. `docs/settings.md` describes each.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::pattern::Pattern;
use crate::base::env::{expand_home, variable};
use crate::base::{Error, ErrorKind, Result};
use crate::model::{
    ContextRequest, DEFAULT_BUDGET, DEFAULT_LIMIT, DEFAULT_MODEL, DEFAULT_THRESHOLD, Retention,
};

/// The environment variable that has more exclusions, separated by commas.
pub(super) const EXCLUDE_VARIABLE: &str = "MEMCORE_EXCLUDE";

const DEFAULT_IGNORED: [&str; 10] = [
    "node_modules",
    "vendor",
    ".venv",
    "venv",
    "__pycache__",
    "target",
    "dist",
    "build",
    ".next",
    ".git",
];

/// Defines a section of settings, each with its default.
macro_rules! section {
    (
        $(#[$meta:meta])*
        $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $kind:ty = $default:expr,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $kind,)+
        }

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
        ignore: Vec<String> = DEFAULT_IGNORED.map(String::from).into(),
    }
}

section! {
    /// What an agent is told.
    Context {
        /// About how many tokens a block may have.
        budget: usize = DEFAULT_BUDGET,
        /// The most memories for one prompt.
        memories: usize = DEFAULT_LIMIT,
        /// How clearly a memory must bear on a prompt, from 0 to 1.
        threshold: f32 = DEFAULT_THRESHOLD,
        /// Whether the user is shown a line when memcore tells or learns something.
        receipts: bool = true,
        /// Whether a shell command that a rule of the user's forbids is denied once.
        holds: bool = true,
    }
}

section! {
    /// The embedding model.
    Model {
        /// A name on the Hugging Face hub, the absolute path of a folder, or `none`.
        name: String = DEFAULT_MODEL.into(),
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
        /// Variables for that program, which gets none of a session's.
        env: BTreeMap<String, String> = BTreeMap::new(),
    }
}

impl Distiller {
    pub(crate) fn language(&self) -> &str {
        if self.language.is_empty() {
            "the language that the user writes in"
        } else {
            &self.language
        }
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
    pub fn directory(&self, main: &Home) -> Result<Home> {
        Home::at(&main.path().join(expand_home(&self.home)))
    }

    pub(super) fn patterns(&self) -> Result<Vec<Pattern>> {
        parse_patterns("stores.folders", &self.folders)
    }
}

impl Config {
    /// Reads the text of a `config.toml`.
    pub fn parse(toml: &str) -> Result<Self> {
        let mut config: Self = toml::from_str(toml).map_err(|error| parse_error(toml, &error))?;
        // The patterns are read here only to refuse invalid ones.
        config.capture.exclusions()?;
        parse_patterns("capture.ignore", &config.capture.ignore)?;
        for store in &config.stores {
            store.patterns()?;
        }
        config.model.name = expand_home(&config.model.name).to_string_lossy().into();
        Ok(config)
    }

    /// These settings with those of the `MEMCORE_*` variables.
    pub fn overridden(mut self) -> Result<Self> {
        override_setting(&mut self.context.budget, "MEMCORE_BUDGET")?;
        override_setting(&mut self.context.memories, "MEMCORE_MEMORIES")?;
        override_setting(&mut self.context.threshold, "MEMCORE_THRESHOLD")?;
        override_setting(&mut self.service.log, "MEMCORE_LOG")?;
        self.capture.exclude.extend(exclusions_from_environment()?);
        Ok(self)
    }
}

fn parse_error(toml: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = toml[..offset].matches('\n').count() + 1;
    ErrorKind::Invalid
        .error(format!("line {line}: {}", error.message()))
        .hint("correct it; docs/settings.md lists the settings")
}

/// Gives `setting` the value of the environment variable `name`, if that is set.
fn override_setting<T: FromStr>(setting: &mut T, name: &str) -> Result<()> {
    let Some(value) = variable(name) else {
        return Ok(());
    };
    *setting = value.trim().parse().map_err(|_| {
        ErrorKind::Invalid.error(format!("{name} is {value:?}, which is not a number"))
    })?;
    Ok(())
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
        self.ignore
            .iter()
            .filter_map(|text| Pattern::parse(text).ok())
            .any(|pattern| pattern.matches(Path::new(path)))
    }

    pub(super) fn exclusions(&self) -> Result<Vec<Pattern>> {
        parse_patterns("capture.exclude", &self.exclude)
    }
}

/// Reads the patterns of a setting. An error names the setting.
pub(super) fn parse_patterns(setting: &str, texts: &[String]) -> Result<Vec<Pattern>> {
    texts
        .iter()
        .map(|text| Pattern::parse(text).map_err(|error| error.at(setting).hint("correct it")))
        .collect()
}

/// The exclusions in [`EXCLUDE_VARIABLE`]. An invalid one is an error.
pub(super) fn exclusions_from_environment() -> Result<Vec<String>> {
    let value = variable(EXCLUDE_VARIABLE).unwrap_or_default();
    let texts: Vec<_> = value
        .split(',')
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(String::from)
        .collect();
    parse_patterns(EXCLUDE_VARIABLE, &texts)?;
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_setting_is_an_error_that_names_its_line() {
        let error = Config::parse("[capture]\r\n\r\nexlude = []\r\n").unwrap_err();
        assert!(
            error.message.starts_with("line 3: unknown field `exlude`"),
            "{error}"
        );
    }
}
