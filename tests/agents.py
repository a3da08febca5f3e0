"""The real agent programs, as the tests' own copies from npm, each pointed at a mock."""

import json
import subprocess

from machine import NODE_MODULES, json_lines

CODEX = NODE_MODULES / ".bin/codex"
GEMINI = NODE_MODULES / ".bin/gemini"


def is_variant_build(program):
    """Whether it is from a package such as `opencode-linux-x64-musl`, made for other systems."""
    package = str(program.relative_to(NODE_MODULES)).split("/bin")[0]
    words = package.replace("/", "-").split("-")
    return "musl" in words or "baseline" in words


def find_native_program(pattern):
    programs = [
        path for path in NODE_MODULES.glob(pattern) if path.is_file() and not is_variant_build(path)
    ]
    assert programs, f"{pattern} is missing: run make test"
    return min(programs)


def claude_program():
    return find_native_program("@anthropic-ai/claude-code-*/claude")


def claude_env(model):
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "sk-ant-dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def run_claude(machine, model, prompt, *flags):
    tools = ["--allowedTools", "Read,Edit,Write,Bash,mcp__memcore__remember"]
    machine.call(claude_program(), "-p", *flags, *tools, stdin=prompt, env=claude_env(model))


def set_up_codex(machine, model):
    settings = f"""\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "{model.url}/v1"
wire_api = "responses"
"""
    machine.write_file(".codex/config.toml", settings)


def list_codex_hooks(machine):
    client = {"name": "test", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.shop)]}},
    ]
    with subprocess.Popen(
        [CODEX, "app-server"],
        cwd=machine.shop,
        env=machine.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        server.stdin.write(json_lines(messages))
        server.stdin.flush()
        replies = map(json.loads, server.stdout)
        listing = next(reply for reply in replies if reply.get("id") == 2)
    return listing["result"]["data"][0]["hooks"]


def approve_codex_hooks(machine):
    """Does what the user does with `/hooks`."""
    hooks = list_codex_hooks(machine)
    with (machine.home / ".codex/config.toml").open("a") as config:
        for hook in hooks:
            config.write(f'\n[hooks.state."{hook["key"]}"]\n')
            config.write(f'trusted_hash = "{hook["currentHash"]}"\n')


def run_codex(machine, prompt):
    machine.call(CODEX, "exec", "-s", "danger-full-access", prompt)


def set_up_gemini(machine):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    machine.write_file(".gemini/settings.json", json.dumps(settings))


def run_gemini(machine, model, prompt):
    env = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    machine.call(GEMINI, "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", prompt, env=env)


def set_up_opencode(machine, model):
    options = {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}
    settings = {
        "provider": {"anthropic": {"options": options}},
        "model": "anthropic/claude-haiku-4-5",
    }
    machine.write_file(".config/opencode/opencode.json", json.dumps(settings))


def run_opencode(machine, prompt):
    env = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "npm_config_offline": "true",
        "PWD": str(machine.shop),
    }
    program = find_native_program("opencode-*/bin/opencode")
    machine.call(program, "run", "--title", "test", prompt, env=env)
