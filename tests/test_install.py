import json
import tomllib

import pytest

OTHERS = {
    ".claude/settings.json": '{\n    "zebra": 1,\n    "hooks": {\n        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]\n    },\n    "apple": [1, 2]\n}\n',
    ".claude.json": '{"numStartups": 3, "mcpServers": {"other": {"command": "x"}}}',
    ".codex/config.toml": '# mine\nmodel = "m"  # the usual\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".gemini/settings.json": '{\r\n  // my theme\r\n  "ui": {"theme": "dark"}\r\n}\r\n',
    ".config/opencode/opencode.json": '{\n  "theme": "dark"\n}\n',
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
}


def write(machine, files):
    for name, text in files.items():
        (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.home / name).write_bytes(text.encode())


def contents(machine):
    return {name: (machine.home / name).read_bytes().decode() for name in OTHERS}


def test_install_and_uninstall_leave_everything_else_as_it_was(machines):
    machine = machines("张 三")
    write(machine, OTHERS)
    assert "would change" in machine.run("install", "--dry-run")
    assert contents(machine) == OTHERS
    machine.run("install", "--yes")
    installed = contents(machine)
    assert all("memcore" in text for text in installed.values())
    assert list(json.loads(installed[".claude/settings.json"]))[:3] == ["zebra", "hooks", "apple"]
    assert set(tomllib.loads(installed[".codex/config.toml"])["mcp_servers"]) == {
        "other",
        "memcore",
    }
    assert any(
        path.read_text() == OTHERS[".claude/settings.json"]
        for path in (machine.home / ".claude").glob("*.json.*")
    )
    assert machine.run("install", "--yes").count("already set up") == 5
    assert contents(machine) == installed
    failed = [check for check in machine.json("doctor", code=1) if not check["ok"]]
    assert [check["check"] for check in failed] == ["Codex"] and "/hooks" in failed[0]["detail"]
    machine.run("remember", "It stays")
    machine.run("uninstall", "--yes")
    assert contents(machine) == OTHERS
    assert machine.texts("list") == ["It stays"]
    machine.run("uninstall", "--purge", "--yes")
    assert not machine.data.exists()


def test_a_symlink_is_followed(machine):
    write(machine, {"dotfiles/settings.json": "\ufeff{}"})
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/settings.json").symlink_to("../dotfiles/settings.json")
    machine.run("install", "--yes")
    assert (machine.home / ".claude/settings.json").is_symlink()
    assert "memcore" in (machine.home / "dotfiles/settings.json").read_text()


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/config.toml"])
def test_settings_that_do_not_parse_are_left_alone(machine, name):
    write(machine, {name: '{"torn": ['})
    assert name in machine.refused("install", "--yes")
    assert (machine.home / name).read_text() == '{"torn": ['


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
    assert "--yes" in machine.refused("install", "claude-code")
    assert json.loads(machine.run("install", "--print"))["mcpServers"]["memcore"][
        "command"
    ].startswith("/")
    assert not (machine.home / ".claude").exists()
