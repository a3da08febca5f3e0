"""`install`, `uninstall` and `doctor`, on the settings files of each host."""

import json
import tomllib

import pytest

CLAUDE_SETTINGS = """\
{
    "zebra": 1,
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]
    },
    "apple": [1, 2]
}
"""
# What the user has before memcore is installed, each file in a style of its own.
USERS_FILES = {
    ".claude/settings.json": CLAUDE_SETTINGS,
    ".claude.json": '{"numStartups": 3, "mcpServers": {"other": {"command": "x"}}}',
    ".codex/config.toml": (
        '# mine\nmodel = "m"  # the usual\n\n[mcp_servers.other]\ncommand = "x"\n'
    ),
    ".gemini/settings.json": '{\r\n  // my theme\r\n  "ui": {"theme": "dark"}\r\n}\r\n',
    ".config/opencode/opencode.json": '{\n  "theme": "dark"\n}\n',
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
}


def read_users_files(machine):
    # Reading bytes keeps the line ends as they are.
    return {name: (machine.home / name).read_bytes().decode() for name in USERS_FILES}


def test_install_and_uninstall_leave_everything_else_as_it_was(new_machine):
    machine = new_machine("张 三")
    for name, text in USERS_FILES.items():
        machine.write_file(name, text)
    assert "would change" in machine.run("install", "--dry-run")
    assert read_users_files(machine) == USERS_FILES

    machine.run("install", "--yes")
    installed = read_users_files(machine)
    for text in installed.values():
        assert "memcore" in text
    claude_keys = list(json.loads(installed[".claude/settings.json"]))
    assert claude_keys[:3] == ["zebra", "hooks", "apple"]
    codex_servers = tomllib.loads(installed[".codex/config.toml"])["mcp_servers"]
    assert set(codex_servers) == {"other", "memcore"}
    backups = [path.read_text() for path in (machine.home / ".claude").glob("*.json.*")]
    assert CLAUDE_SETTINGS in backups

    assert machine.run("install", "--yes").count("already set up") == 5
    assert read_users_files(machine) == installed

    [failed] = [check for check in machine.json("doctor", code=1) if not check["ok"]]
    assert failed["check"] == "Codex"
    assert "/hooks" in failed["detail"]

    machine.run("remember", "It stays")
    machine.run("uninstall", "--yes")
    assert read_users_files(machine) == USERS_FILES
    assert machine.texts("list") == ["It stays"]

    machine.run("uninstall", "--purge", "--yes")
    assert not machine.data.exists()


def test_a_symlink_is_followed(machine):
    target = machine.write_file("dotfiles/settings.json", "\ufeff{}")
    link = machine.home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to("../dotfiles/settings.json")

    machine.run("install", "--yes")
    assert link.is_symlink()
    assert "memcore" in target.read_text()


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/config.toml"])
def test_settings_that_do_not_parse_are_left_alone(machine, name):
    settings = machine.write_file(name, '{"torn": [')
    assert name in machine.run_failing("install", "--yes")
    assert settings.read_text() == '{"torn": ['


def test_project_scope_stays_out_of_the_users_hooks(machine):
    machine.run("install", "claude-code", "--scope", "project", "--yes")
    assert not (machine.home / ".claude/settings.json").exists()
    assert any("memcore" in path.read_text() for path in (machine.shop / ".claude").glob("*.json"))
    assert all(check["ok"] for check in machine.json("doctor"))


def test_doctor_names_the_fix_for_a_program_that_moved(machine):
    machine.run("install", "claude-code", "--yes")
    settings = machine.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("/bin/memcore", "/gone/memcore"))
    assert "memcore install" in machine.run("doctor", code=1)

    machine.run("install", "claude-code", "--yes")
    assert "/gone/" not in settings.read_text()


def test_nothing_changes_without_a_yes(machine):
    assert "--yes" in machine.run_failing("install", "claude-code")
    printed = json.loads(machine.run("install", "--print"))
    assert printed["mcpServers"]["memcore"]["command"].startswith("/")
    assert not (machine.home / ".claude").exists()
