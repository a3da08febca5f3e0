//! What the project's own files say: its stack and commands, and the instructions an agent reads
//! anyway.

use std::io::Read;
use std::sync::OnceLock;

use itertools::Itertools;

use crate::base::text;
use crate::git::Folder;
use crate::model::Record;

/// Bytes read of any one file.
const MOST_BYTES: u64 = 256 << 10;
const TASKS: [&str; 8] = [
    "build",
    "test",
    "lint",
    "typecheck",
    "check",
    "fmt",
    "format",
    "dev",
];
const FRAMEWORKS: [&str; 14] = [
    "typescript",
    "next",
    "react",
    "vue",
    "svelte",
    "express",
    "vite",
    "vitest",
    "jest",
    "django",
    "fastapi",
    "flask",
    "tokio",
    "axum",
];
/// Manifests that say no more than this by being there: the file, the stack, and the commands.
const PLAIN: [[&str; 3]; 8] = [
    ["go.mod", "Go", "go build ./..., go test ./..."],
    ["pom.xml", "Java (Maven)", "mvn package, mvn test"],
    ["gradlew", "JVM (Gradle)", "./gradlew build, ./gradlew test"],
    ["Gemfile", "Ruby", "bundle install"],
    ["composer.json", "PHP", "composer install"],
    ["mix.exs", "Elixir", "mix compile, mix test"],
    ["Package.swift", "Swift", "swift build, swift test"],
    ["CMakeLists.txt", "C or C++ (CMake)", "cmake --build, ctest"],
];

/// The files at the root of a project. No tree is walked.
pub struct WorkingTree<'a> {
    folder: Option<&'a Folder>,
    instruction_files: Vec<&'a str>,
    instructions: OnceLock<String>,
}

impl<'a> WorkingTree<'a> {
    pub fn new(folder: Option<&'a Folder>, instruction_files: Option<&'a [String]>) -> Self {
        let given = instruction_files.map(|files| files.iter().map(String::as_str).collect());
        Self {
            folder,
            instruction_files: given.unwrap_or(vec!["CLAUDE.md", "AGENTS.md"]),
            instructions: OnceLock::new(),
        }
    }

    fn read(&self, name: &str) -> Option<String> {
        let (path, mut bytes) = (self.folder?.root.join(name), Vec::new());
        std::fs::File::open(Some(path).filter(|path| path.is_file())?)
            .ok()?
            .take(MOST_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(
            String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .into(),
        )
    }

    fn has(&self, name: &str) -> bool {
        self.folder
            .is_some_and(|folder| folder.root.join(name).exists())
    }

    /// Whether an instruction file has this record as a sentence of its own, or as a line.
    pub fn already_says(&self, record: &Record) -> bool {
        let said = self.instructions.get_or_init(|| {
            let files = self
                .instruction_files
                .iter()
                .filter_map(|name| self.read(name))
                .join("\n");
            let gist = |line: &str| {
                crate::policy::capture::replacement::gist(
                    line.trim_start_matches(|c: char| c.is_ascii_digit()),
                )
            };
            format!(
                "\n{}\n",
                files
                    .lines()
                    .chain(text::sentences(&files))
                    .map(gist)
                    .join("\n")
            )
        });
        said.len() > 2
            && !record.kind.is_history()
            && said.contains(&format!(
                "\n{}\n",
                crate::policy::capture::replacement::gist(&record.text)
            ))
    }

    /// A line on the stack and a line of commands. They name only what memcore knows, so no text of
    /// the repository reaches the agent this way.
    pub fn facts(&self) -> Vec<String> {
        let (mut stack, mut commands) = (Vec::new(), Vec::new());
        let mut add = |language: &str, manifest: &str, run: Vec<String>| {
            let names: Vec<_> = manifest
                .split(|c: char| !c.is_alphanumeric() && !"-_/@".contains(c))
                .collect();
            let used = FRAMEWORKS
                .iter()
                .filter(|name| names.contains(name))
                .join(", ");
            stack.push(if used.is_empty() {
                language.to_owned()
            } else {
                format!("{language} ({used})")
            });
            commands.extend(run);
        };
        if let Some(manifest) = self.read("Cargo.toml") {
            add(
                "Rust",
                &manifest,
                vec!["cargo build".into(), "cargo test".into()],
            );
        }
        if let Some(manifest) = self
            .read("package.json")
            .and_then(|json| serde_json::from_str::<serde_json::Value>(&json).ok())
        {
            let locks = [
                ("pnpm", "pnpm-lock.yaml"),
                ("yarn", "yarn.lock"),
                ("bun", "bun.lock"),
                ("bun", "bun.lockb"),
            ];
            let declared = manifest["packageManager"].as_str().unwrap_or_default();
            let tool = locks
                .iter()
                .find(|(tool, lock)| declared.starts_with(tool) || self.has(lock))
                .map_or("npm", |(tool, _)| tool);
            let scripts = TASKS
                .iter()
                .filter(|task| manifest["scripts"][**task].is_string());
            add(
                "Node",
                &format!(
                    "{} {}",
                    manifest["dependencies"], manifest["devDependencies"]
                ),
                scripts.map(|task| format!("{tool} run {task}")).collect(),
            );
        }
        if let Some(manifest) = self
            .read("pyproject.toml")
            .or_else(|| self.read("requirements.txt"))
        {
            let runner = [("uv run ", "uv.lock"), ("poetry run ", "poetry.lock")]
                .iter()
                .find(|(_, lock)| self.has(lock))
                .map_or("", |(run, _)| run);
            let tools = [
                ("pytest", "pytest"),
                ("ruff", "ruff check"),
                ("mypy", "mypy"),
            ]
            .into_iter()
            .filter(|(tool, _)| manifest.contains(tool));
            add(
                "Python",
                &manifest.to_lowercase(),
                tools.map(|(_, run)| format!("{runner}{run}")).collect(),
            );
        }
        for [_, language, run] in PLAIN.iter().filter(|[file, ..]| self.has(file)) {
            add(language, "", run.split(", ").map(Into::into).collect());
        }
        for (file, tool) in [("justfile", "just"), ("Makefile", "make")] {
            let rules = self.read(file).unwrap_or_default();
            let targets = TASKS.iter().filter(|task| {
                rules.lines().any(|line| {
                    line.strip_prefix(**task)
                        .is_some_and(|rest| rest.starts_with(':'))
                })
            });
            commands.splice(..0, targets.map(|task| format!("{tool} {task}")));
        }
        let commands = commands
            .iter()
            .take(10)
            .map(|command| format!("`{command}`"))
            .join(", ");
        let lines = [("Stack", stack.join(", ")), ("Commands", commands)]
            .into_iter()
            .filter(|(_, list)| !list.is_empty());
        lines
            .map(|(label, list)| format!("- {label}: {list}"))
            .collect()
    }
}
