//! Telling a project's languages, frameworks and commands from its manifests.

use itertools::Itertools;
use serde_json::Value;

use super::working_tree::WorkingTree;

const MAX_COMMANDS: usize = 10;

/// The scripts and targets that are worth naming.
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

/// Each of Node's package managers other than npm, with its lock file.
const NODE_PACKAGE_MANAGERS: [(&str, &str); 4] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
];
/// Each Python tool, with the command that runs it.
const PYTHON_TOOLS: [(&str, &str); 3] = [
    ("pytest", "pytest"),
    ("ruff", "ruff check"),
    ("mypy", "mypy"),
];
/// Each task runner, with the file of its targets.
const TASK_RUNNERS: [(&str, &str); 2] = [("make", "Makefile"), ("just", "justfile")];

/// A manifest that is not read, since its presence says enough.
struct Marker {
    file: &'static str,
    language: &'static str,
    commands: &'static [&'static str],
}

const MARKERS: [Marker; 8] = [
    Marker {
        file: "go.mod",
        language: "Go",
        commands: &["go build ./...", "go test ./..."],
    },
    Marker {
        file: "pom.xml",
        language: "Java (Maven)",
        commands: &["mvn package", "mvn test"],
    },
    Marker {
        file: "gradlew",
        language: "JVM (Gradle)",
        commands: &["./gradlew build", "./gradlew test"],
    },
    Marker {
        file: "Gemfile",
        language: "Ruby",
        commands: &["bundle install"],
    },
    Marker {
        file: "composer.json",
        language: "PHP",
        commands: &["composer install"],
    },
    Marker {
        file: "mix.exs",
        language: "Elixir",
        commands: &["mix compile", "mix test"],
    },
    Marker {
        file: "Package.swift",
        language: "Swift",
        commands: &["swift build", "swift test"],
    },
    Marker {
        file: "CMakeLists.txt",
        language: "C or C++ (CMake)",
        commands: &["cmake --build", "ctest"],
    },
];

/// A language of the project, with its frameworks and the commands of its tools.
struct Toolchain {
    language: &'static str,
    frameworks: Vec<&'static str>,
    commands: Vec<String>,
}

impl Toolchain {
    fn name(&self) -> String {
        if self.frameworks.is_empty() {
            return self.language.into();
        }
        format!("{} ({})", self.language, self.frameworks.join(", "))
    }
}

/// A line on the stack and a line of commands. They name only what memcore knows, so no text of
/// the repository reaches the agent this way.
pub fn describe(tree: &WorkingTree) -> Vec<String> {
    let mut toolchains = Vec::new();
    toolchains.extend(detect_rust(tree));
    toolchains.extend(detect_node(tree));
    toolchains.extend(detect_python(tree));
    toolchains.extend(detect_by_markers(tree));
    let stack = toolchains.iter().map(Toolchain::name).join(", ");
    let commands = task_runner_commands(tree)
        .iter()
        .chain(toolchains.iter().flat_map(|toolchain| &toolchain.commands))
        .take(MAX_COMMANDS)
        .map(|command| format!("`{command}`"))
        .join(", ");

    let mut lines = Vec::new();
    if !stack.is_empty() {
        lines.push(format!("- Stack: {stack}"));
    }
    if !commands.is_empty() {
        lines.push(format!("- Commands: {commands}"));
    }
    lines
}

fn detect_rust(tree: &WorkingTree) -> Option<Toolchain> {
    let manifest = tree.read("Cargo.toml")?;
    Some(Toolchain {
        language: "Rust",
        frameworks: frameworks_in(&manifest),
        commands: vec!["cargo build".into(), "cargo test".into()],
    })
}

fn detect_node(tree: &WorkingTree) -> Option<Toolchain> {
    let manifest: Value = serde_json::from_str(&tree.read("package.json")?).ok()?;
    let declared_manager = manifest["packageManager"].as_str().unwrap_or_default();
    let manager = NODE_PACKAGE_MANAGERS
        .into_iter()
        .find(|(manager, lock_file)| declared_manager.starts_with(manager) || tree.has(lock_file))
        .map_or("npm", |(manager, _)| manager);
    let commands = TASKS
        .into_iter()
        .filter(|task| manifest["scripts"][task].is_string())
        .map(|task| format!("{manager} run {task}"))
        .collect();
    let dependencies = format!(
        "{} {}",
        manifest["dependencies"], manifest["devDependencies"]
    );
    Some(Toolchain {
        language: "Node",
        frameworks: frameworks_in(&dependencies),
        commands,
    })
}

fn detect_python(tree: &WorkingTree) -> Option<Toolchain> {
    let manifest = tree
        .read("pyproject.toml")
        .or_else(|| tree.read("requirements.txt"))?;
    let runner = if tree.has("uv.lock") {
        "uv run "
    } else if tree.has("poetry.lock") {
        "poetry run "
    } else {
        ""
    };
    let commands = PYTHON_TOOLS
        .into_iter()
        .filter(|(tool, _)| manifest.contains(tool))
        .map(|(_, command)| format!("{runner}{command}"))
        .collect();
    Some(Toolchain {
        language: "Python",
        frameworks: frameworks_in(&manifest.to_lowercase()),
        commands,
    })
}

fn detect_by_markers(tree: &WorkingTree) -> impl Iterator<Item = Toolchain> {
    let present = MARKERS.iter().filter(|marker| tree.has(marker.file));
    present.map(|marker| Toolchain {
        language: marker.language,
        frameworks: Vec::new(),
        commands: marker.commands.iter().map(ToString::to_string).collect(),
    })
}

/// The known frameworks that `manifest` has as whole package names.
fn frameworks_in(manifest: &str) -> Vec<&'static str> {
    let names: Vec<_> = manifest
        .split(|c: char| !c.is_alphanumeric() && !"-_/@".contains(c))
        .collect();
    FRAMEWORKS
        .into_iter()
        .filter(|framework| names.contains(framework))
        .collect()
}

/// The commands that run the project's own targets, such as `make test`.
fn task_runner_commands(tree: &WorkingTree) -> Vec<String> {
    let mut commands = Vec::new();
    for (runner, file) in TASK_RUNNERS {
        let recipes = tree.read(file).unwrap_or_default();
        for task in TASKS {
            if has_target(&recipes, task) {
                commands.push(format!("{runner} {task}"));
            }
        }
    }
    commands
}

fn has_target(recipes: &str, target: &str) -> bool {
    recipes
        .lines()
        .filter_map(|line| line.strip_prefix(target))
        .any(|rest| rest.starts_with(':'))
}
