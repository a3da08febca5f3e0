//! `memcore demo`: two days of work, played through the real hooks in a temporary home.

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use itertools::Itertools;
use memcore::{ErrorKind, Result, config};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::output::print_line;

/// The error that the tests fail with on both days.
const TEST_ERROR: &str = "RangeError: Invalid currency code: undefined";

pub fn run() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let played = play_story(&sandbox);
    // The service is stopped even if the story has failed.
    let stopped = sandbox.memcore(&["stop"]);
    played?;
    stopped?;
    Ok(())
}

fn play_story(sandbox: &Sandbox) -> Result<()> {
    play_day_one(sandbox)?;
    play_day_two(sandbox)?;
    print_line(
        "\nThe temporary home is removed. `memcore install` sets this up for your own agents.",
    );
    Ok(())
}

fn play_day_one(sandbox: &Sandbox) -> Result<()> {
    print_line("Day one\n");
    let session = Session {
        sandbox,
        id: "day-one",
    };
    session.prompt(
        "We use pnpm in this repo, not npm. Always store prices as integer cents. \
         以后提交信息都用英文写。",
    )?;
    session.prompt(
        "Add a coupon field to the checkout. \
         The staging API key is sk_test_4fGh7Jk2Lm9Np3Qr6St8.",
    )?;
    session.edit("checkout.ts")?;
    session.run_tests(Some(TEST_ERROR))?;
    session.edit("fixtures.ts")?;
    session.run_tests(None)?;
    session.answer(
        "The checkout now takes a coupon code, and the tests pass. \
         Expired coupons are not rejected yet.",
    )?;
    session.send_hook("SessionEnd", json!({}))?;

    let note = "退款必须原路返回，不能退到账户余额";
    print_line(format!("\n  $ memcore remember \"{note}\""));
    sandbox.memcore(&["remember", note])?;
    if sandbox.memcore(&["flush"]).is_err() {
        print_line("  (Going on with keywords alone.)");
    }
    Ok(())
}

fn play_day_two(sandbox: &Sandbox) -> Result<()> {
    print_line("\nDay two: a new session");
    let session = Session {
        sandbox,
        id: "day-two",
    };
    session.send_hook("SessionStart", json!({"source": "startup"}))?;
    session.prompt("Reject expired coupons.")?;
    session.run_tests(Some(TEST_ERROR))?;

    let question = "can a refund go to the account balance?";
    print_line(format!("  $ memcore recall \"{question}\" --limit 1"));
    let hits = sandbox.memcore(&["recall", question, "--limit", "1"])?;
    print_line(indented(&hits));
    Ok(())
}

/// A temporary home with one project in it.
struct Sandbox {
    home: TempDir,
    project: PathBuf,
}

impl Sandbox {
    fn new() -> Result<Self> {
        let home = tempfile::tempdir()?;
        let project = home.path().join("shop");
        fs::create_dir(&project)?;
        let manifest = json!({
            "packageManager": "pnpm@10",
            "scripts": {"build": "vite build", "test": "vitest"},
            "devDependencies": {"vite": "7", "vitest": "3"},
        });
        fs::write(project.join("package.json"), manifest.to_string())?;
        Ok(Self { home, project })
    }

    /// Runs this program in the project, and returns what it prints.
    fn memcore(&self, arguments: &[&str]) -> Result<String> {
        self.memcore_with_input(arguments, "")
    }

    fn memcore_with_input(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut child = Command::new(env::current_exe()?)
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| is_needed_for_model(name)))
            .env("HOME", self.home.path())
            .env("MEMCORE_HOME", self.home.path().join("data"))
            .env("MEMCORE_CACHE", config::cache())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes())?;
        }
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(ErrorKind::Unavailable.error(format!("`memcore {}` failed", arguments[0])));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
    }
}

/// Whether an environment variable helps to find or fetch the model.
fn is_needed_for_model(name: &OsStr) -> bool {
    const PREFIXES: [&str; 7] = ["PATH", "SYSTEMROOT", "HF_", "SSL_", "PIP_", "NPM_", "ORT_"];
    let name = name.to_string_lossy().to_uppercase();
    PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || name.ends_with("_PROXY")
}

/// A scripted session of Claude Code. Each step is shown, and then sent to the hook.
struct Session<'a> {
    sandbox: &'a Sandbox,
    id: &'a str,
}

impl Session<'_> {
    fn prompt(&self, prompt: &str) -> Result<()> {
        print_line(format!("  you    {prompt}"));
        self.send_hook("UserPromptSubmit", json!({"prompt": prompt}))
    }

    fn edit(&self, file: &str) -> Result<()> {
        print_line(format!("  agent  edits {file}"));
        fs::write(self.sandbox.project.join(file), "")?;
        let call = json!({"tool_name": "Edit", "tool_input": {"file_path": file}});
        self.send_hook("PostToolUse", call)
    }

    /// Runs the tests, which fail with `error` if there is one.
    fn run_tests(&self, error: Option<&str>) -> Result<()> {
        let outcome = error.unwrap_or("it passes");
        print_line(format!("  agent  runs pnpm test: {outcome}"));
        let event_name = match error {
            Some(_) => "PostToolUseFailure",
            None => "PostToolUse",
        };
        let call = json!({
            "tool_name": "Bash",
            "tool_input": {"command": "pnpm test"},
            "error": error,
        });
        self.send_hook(event_name, call)
    }

    fn answer(&self, answer: &str) -> Result<()> {
        print_line(format!("  agent  {answer}"));
        self.send_hook("Stop", json!({"last_assistant_message": answer}))
    }

    /// Sends an event to the hook, and shows what the agent is told in return.
    fn send_hook(&self, event_name: &str, mut payload: Value) -> Result<()> {
        payload["session_id"] = self.id.into();
        payload["hook_event_name"] = event_name.into();
        payload["cwd"] = json!(self.sandbox.project);
        let reply = self
            .sandbox
            .memcore_with_input(&["hook", "claude-code"], &payload.to_string())?;
        let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
        if let Some(context) = reply["hookSpecificOutput"]["additionalContext"].as_str() {
            print_line(format!(
                "\n  memcore tells the agent:\n{}\n",
                indented(context)
            ));
        }
        Ok(())
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  │ {line}")).join("\n")
}
