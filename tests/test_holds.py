"""A shell command that the user forbade is denied once."""

import json
import signal
import time

import pytest

RULE = "Never run terraform apply from a laptop."
FORBIDDEN = "terraform apply -var name=quokka"


@pytest.fixture(autouse=True)
def rule(machine):
    machine.run("remember", "--kind", "rule", RULE)


def before_command(machine, command=FORBIDDEN, **fields):
    tool = {"tool_name": "Bash", "tool_input": {"command": command}}
    return machine.hook_reply("PreToolUse", **tool, **fields)


def test_a_command_is_denied_once_for_each_session_and_agent(machine):
    assert before_command(machine, "terraform plan") == {}
    reply = before_command(machine)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    reason = reply["hookSpecificOutput"]["permissionDecisionReason"]
    assert f"\n- #1 rule · user · just now: {RULE}\n" in reason
    assert "repeating the command will let it through" in reason
    assert reply["systemMessage"] == f"memcore held a command once for rule #1: {RULE}"

    assert before_command(machine) == {}
    machine.hook("SessionStart", source="compact")
    assert before_command(machine) == {}
    assert before_command(machine, agent_id="a1")
    assert before_command(machine, agent_id="a1") == {}
    assert before_command(machine, session="s2")


def test_a_repeat_passes_however_many_rules_forbid_it(machine):
    for reason in ["it is slow", "CI does that", "the state is shared", "Ann said so"]:
        machine.run("remember", "--kind", "rule", f"Don't use terraform, because {reason}")
    assert before_command(machine)
    assert before_command(machine) == {}


def test_a_rule_holds_in_the_session_that_stated_it_and_knows_the_branch(machine):
    machine.git(machine.shop, "checkout", "-b", "cart")
    machine.turn("From now on, never push to main.")
    assert before_command(machine, "git push") == {}
    machine.git(machine.shop, "checkout", "-b", "main")
    assert before_command(machine, "git push")


def test_only_the_users_current_rules_hold(machine):
    machine.run("remember", "--global", "--kind", "rule", "Don't use sudo")
    machine.run("remember", "--kind", "note", "Don't use yarn")
    machine.import_records([{"text": "Don't use npm", "kind": "rule", "source": "assistant"}])
    machine.run("forget", "1", "--yes")
    assert before_command(machine, f"yarn; npm ci; {FORBIDDEN}") == {}
    assert before_command(machine, "sudo ls")


def test_the_command_is_kept_nowhere(machine):
    assert before_command(machine)
    before_command(machine, "ls quokka")
    machine.flush()
    assert machine.files_containing("quokka") == []
    assert "held once" in machine.run("log")


def test_nothing_is_held_when_turned_off_excluded_or_paused(machine):
    for settings in ["[context]\nholds = false", f'[capture]\nexclude = ["{machine.shop}"]']:
        machine.configure(settings)
        assert before_command(machine) == {}
    machine.configure("")
    machine.run("pause")
    assert before_command(machine) == {}
    machine.run("resume")
    assert before_command(machine)


def test_a_stuck_service_holds_nothing(machine):
    machine.signal_services(signal.SIGSTOP)
    start = time.monotonic()
    assert before_command(machine) == {}
    assert time.monotonic() - start < 1


def test_gemini_is_denied_in_its_own_words(machine):
    tool = {"tool_name": "run_shell_command", "tool_input": {"command": FORBIDDEN}}
    payload = machine.hook_payload("BeforeTool", **tool)
    reply = json.loads(machine.run("hook", "gemini", stdin=payload))
    assert reply["decision"] == "deny"
    assert RULE in reply["reason"]
