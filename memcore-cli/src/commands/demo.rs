//! `memcore demo`: two days of work, played through the real hooks in a temporary home.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use memcore::{ErrorKind, Result};
use serde_json::{Value, json};

use crate::output::say;

struct Stage {
    home: tempfile::TempDir,
    project: PathBuf,
}

impl Stage {
    /// Runs this program in the temporary home, and returns what it prints.
    fn memcore(&self, arguments: &[&str], input: &str) -> Result<String> {
        // Only what finds and fetches the model is passed on.
        let passed = |name: &str| {
            ["PATH", "SYSTEMROOT", "HF_", "SSL_", "PIP_", "NPM_", "ORT_"]
                .iter()
                .any(|start| name.starts_with(start))
                || name.ends_with("_PROXY")
        };
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .envs(
                std::env::vars_os()
                    .filter(|(name, _)| passed(&name.to_string_lossy().to_uppercase())),
            );
        command
            .env("HOME", self.home.path())
            .env("MEMCORE_HOME", self.home.path().join("data"))
            .env("MEMCORE_CACHE", memcore::config::cache());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        child
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(input.as_bytes()))
            .transpose()?;
        let output = child.wait_with_output()?;
        let printed = String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned();
        if output.status.success() {
            Ok(printed)
        } else {
            Err(ErrorKind::Unavailable.error(format!("`memcore {}` failed", arguments[0])))
        }
    }

    /// Sends a hook event, and shows what the agent is told in return.
    fn hook(&self, day: &str, event: &str, mut fields: Value) -> Result<()> {
        (
            fields["session_id"],
            fields["hook_event_name"],
            fields["cwd"],
        ) = (day.into(), event.into(), json!(self.project));
        let reply: Value =
            serde_json::from_str(&self.memcore(&["hook", "claude-code"], &fields.to_string())?)
                .unwrap_or_default();
        if let Some(context) = reply["hookSpecificOutput"]["additionalContext"].as_str() {
            say(format!(
                "\n  memcore tells the agent:\n{}\n",
                indented(context)
            ));
        }
        Ok(())
    }

    fn prompt(&self, day: &str, prompt: &str) -> Result<()> {
        say(format!("  you    {prompt}"));
        self.hook(day, "UserPromptSubmit", json!({"prompt": prompt}))
    }

    fn edit(&self, day: &str, file: &str) -> Result<()> {
        say(format!("  agent  edits {file}"));
        std::fs::write(self.project.join(file), "")?;
        self.hook(
            day,
            "PostToolUse",
            json!({"tool_name": "Edit", "tool_input": {"file_path": file}}),
        )
    }

    fn test(&self, day: &str, error: Option<&str>) -> Result<()> {
        say(format!(
            "  agent  runs pnpm test: {}",
            error.unwrap_or("it passes")
        ));
        let event = if error.is_some() {
            "PostToolUseFailure"
        } else {
            "PostToolUse"
        };
        self.hook(
            day,
            event,
            json!({"tool_name": "Bash", "tool_input": {"command": "pnpm test"}, "error": error}),
        )
    }

    fn answer(&self, day: &str, answer: &str) -> Result<()> {
        say(format!("  agent  {answer}"));
        self.hook(day, "Stop", json!({"last_assistant_message": answer}))
    }

    fn play(&self) -> Result<()> {
        const ERROR: &str = "RangeError: Invalid currency code: undefined";
        let day = "day-one";
        say("Day one\n");
        self.prompt(
            day,
            "We use pnpm in this repo, not npm. Always store prices as integer cents. 以后提交信息都用英文写。",
        )?;
        self.prompt(day, "Add a coupon field to the checkout. The staging API key is sk_test_4fGh7Jk2Lm9Np3Qr6St8.")?;
        self.edit(day, "checkout.ts")?;
        self.test(day, Some(ERROR))?;
        self.edit(day, "fixtures.ts")?;
        self.test(day, None)?;
        self.answer(
            day,
            "The checkout now takes a coupon code, and the tests pass. Expired coupons are not rejected yet.",
        )?;
        self.hook(day, "SessionEnd", json!({}))?;
        say("\n  $ memcore remember \"退款必须原路返回，不能退到账户余额\"");
        self.memcore(&["remember", "退款必须原路返回，不能退到账户余额"], "")?;
        if self.memcore(&["flush"], "").is_err() {
            say("  (Going on with keywords alone.)");
        }

        let day = "day-two";
        say("\nDay two: a new session");
        self.hook(day, "SessionStart", json!({"source": "startup"}))?;
        self.prompt(day, "Reject expired coupons.")?;
        self.test(day, Some(ERROR))?;
        say("  $ memcore recall \"can a refund go to the account balance?\" --limit 1");
        say(indented(&self.memcore(
            &[
                "recall",
                "can a refund go to the account balance?",
                "--limit",
                "1",
            ],
            "",
        )?));
        say("\nThe temporary home is removed. `memcore install` sets this up for your own agents.");
        Ok(())
    }
}

fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("  │ {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn play() -> Result<()> {
    let home = tempfile::tempdir()?;
    let stage = Stage {
        project: home.path().join("shop"),
        home,
    };
    std::fs::create_dir(&stage.project)?;
    let manifest = json!({"packageManager": "pnpm@10", "scripts": {"build": "vite build", "test": "vitest"}, "devDependencies": {"vite": "7", "vitest": "3"}});
    std::fs::write(stage.project.join("package.json"), manifest.to_string())?;
    let played = stage.play();
    played.and(stage.memcore(&["stop"], "").map(drop))
}
