"""The real agent programs, as the tests' own copies from npm, each pointed at a mock."""

import json
import subprocess

from machine import TOOLS

MODULES = TOOLS / "node/node_modules"


def native(pattern):
    found = sorted(
        path
        for path in MODULES.glob(pattern)
        if path.is_file()
        and not {"musl", "baseline"}
        & set(str(path.relative_to(MODULES)).split("/bin")[0].replace("/", "-").split("-"))
    )
    assert found, f"{pattern} is missing: run make test"
    return found[0]


def claude_program():
    return native("@anthropic-ai/claude-code-*/claude")


def claude_settings(model):
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "sk-ant-dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def claude(machine, model, prompt, *flags):
    allowed = "Read,Edit,Write,Bash,mcp__memcore__remember"
    machine.call(
        claude_program(),
        "-p",
        *flags,
        "--allowedTools",
        allowed,
        given=prompt,
        env=claude_settings(model),
    )


def set_up_codex(machine, model):
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text(
        'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
        "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n"
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    )


def approve_codex_hooks(machine):
    """Does what the user does with `/hooks`."""
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "test", "version": "1"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.shop)]}},
    ]
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "text": True,
    }
    with subprocess.Popen(
        [MODULES / ".bin/codex", "app-server"], cwd=machine.shop, env=machine.env, **pipes
    ) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
    with (machine.home / ".codex/config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(
                f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )


def codex(machine, prompt):
    machine.call(MODULES / ".bin/codex", "exec", "-s", "danger-full-access", prompt)


def set_up_gemini(machine):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (machine.home / ".gemini").mkdir()
    (machine.home / ".gemini/settings.json").write_text(json.dumps(settings))


def gemini(machine, model, prompt):
    env = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    machine.call(
        MODULES / ".bin/gemini",
        "-m",
        "gemini-2.5-flash",
        "--approval-mode",
        "yolo",
        "-p",
        prompt,
        env=env,
    )


def set_up_opencode(machine, model):
    options = {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}
    settings = {
        "provider": {"anthropic": {"options": options}},
        "model": "anthropic/claude-haiku-4-5",
    }
    (machine.home / ".config/opencode").mkdir(parents=True)
    (machine.home / ".config/opencode/opencode.json").write_text(json.dumps(settings))


def opencode(machine, prompt):
    off = {
        f"OPENCODE_DISABLE_{name}": "1"
        for name in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
    }
    env = {**off, "npm_config_offline": "true", "PWD": str(machine.shop)}
    machine.call(native("opencode-*/bin/opencode"), "run", "--title", "test", prompt, env=env)
