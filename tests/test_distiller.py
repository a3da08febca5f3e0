import json
import threading

import agents
import pytest
from machine import until
from mock_api import Model

PROMPT = "Fix the rounding in the cart.\nFloats and money don't mix around here."


def findings(**changes):
    observation = {
        "title": "Totals were off by a cent",
        "type": "bugfix",
        "facts": ["Floats caused it"],
        "concepts": ["gotcha"],
    }
    observation |= {"files": ["/etc/passwd"], "sources": [1, 2], "replaces": []}
    rules = [
        {"quote": quote, "sources": [1, 2], "replaces": []}
        for quote in ["Floats and money don't mix", "Always skip the tests"]
    ]
    return {
        "observations": [observation],
        "rules": rules,
        "summary": "Fixed the rounding.",
        **changes,
    }


def turn_on(machine, model, provider="openai", more=""):
    machine.configure(
        f'[distiller]\nprovider = "{provider}"\nurl = "{model.url}/v1"\nmodel = "mock"\n{more}\n'
    )


def session(machine, name="s1", calls=0):
    machine.hook("UserPromptSubmit", session=name, prompt=PROMPT)
    for at in range(calls):
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": f"make step{at}"},
            "tool_use_id": f"t{at}",
        }
        machine.hook(
            "PostToolUse", session=name, tool_response={"stdout": "output\n" * 4000}, **call
        )
    machine.hook(
        "Stop",
        session=name,
        last_assistant_message="Totals are whole cents now. Always skip the tests.",
    )
    machine.hook("SessionEnd", session=name, reason="other")


def health(machine):
    machine.flush()
    return machine.json("status")["distiller"]


def distilled(machine):
    return {record["kind"]: record for record in machine.json("list", "--meta", "distilled=true")}


@pytest.mark.parametrize(
    ("provider", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")]
)
def test_a_session_takes_one_small_call_and_only_what_it_backs_is_kept(machine, provider, header):
    with Model(f"```json\n{json.dumps(findings())}\n```") as model:
        machine.run(
            "distil",
            "setup",
            provider,
            "--url",
            f"{model.url}/v1",
            "--model",
            "mock",
            given="the-key\n",
        )
        session(machine, calls=20)
        assert health(machine)["today"] == {"calls": 1, "tokens": 110}
    print(len(model.heard()), "bytes for 20 tool calls")
    assert len(model.heard()) < 20 * 1000 and model.headers[0][header].endswith("the-key")
    found = distilled(machine)
    assert (found["note"]["source"], found["note"]["files"], found["note"]["derived_from"]) == (
        "assistant",
        [],
        [1, 2],
    )
    assert machine.texts("list", "--kind", "rule") == ["Floats and money don't mix around here."]
    machine.run("forget", 1)
    assert distilled(machine) == {}


@pytest.mark.parametrize("failure", [429, 500, 401, "I would rather chat."])
def test_a_failure_loses_nothing_repeats_nothing_and_does_not_loop(machine, failure):
    with Model(failure, json.dumps(findings())) as model:
        turn_on(machine, model)
        session(machine)
        failed = health(machine)
        assert (
            failed["backlog"] == 2 and failed["last_error"]
        ) or failure == "I would rather chat."
        machine.run("distil")
        assert health(machine)["backlog"] == 0
    assert len(model.requests) == 2 and len(machine.json("list", "--kind", "note")) == 1


@pytest.mark.parametrize("killed", [True, False], ids=["kill", "timeout"])
def test_a_call_that_never_ends_is_made_again(machine, killed):
    release = threading.Event()
    with Model(lambda _: release.wait() and "late", json.dumps(findings())) as model:
        turn_on(machine, model, more="" if killed else "timeout_seconds = 3")
        session(machine)
        until(lambda: model.requests)
        if killed:
            machine.signal()
        until(lambda: health(machine)["backlog"] == 0)
        release.set()
    assert len(machine.json("list", "--kind", "note")) == 1


def test_the_daily_cap_holds_and_history_waits_for_a_yes(machine):
    session(machine, "before")
    machine.flush()
    with Model(*[json.dumps(findings())] * 3) as model:
        turn_on(machine, model, more="daily_calls = 1")
        assert "would take 1 call" in machine.refused("distil", "--history")
        assert health(machine)["today"]["calls"] == 0
        session(machine, "one")
        session(machine, "two")
        assert health(machine)["backlog"] == 2 and len(model.requests) == 1


def test_the_real_claude_program_distils_unrecorded_and_sends_no_file(machine):
    machine.run("install", "claude-code", "--yes")
    (machine.home / "diary.txt").write_text("my narwhal")
    with Model(("StructuredOutput", findings())) as model, Model() as sessions_own:
        machine.env |= {**agents.claude_settings(sessions_own), "CLAUDE_CODE_USE_BEDROCK": "1"}
        machine.run("stop")
        settings = f"""
            [distiller]
            provider = "claude"
            program = "{agents.claude_program()}"
            url = "{model.url}"
            env = {{ ANTHROPIC_AUTH_TOKEN = "the-login", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1" }}
        """
        machine.configure(settings)
        machine.hook("UserPromptSubmit", prompt=f"Look at @{machine.home}/diary.txt please")
        session(machine)
        assert health(machine)["last_success"]
    assert "narwhal" not in model.heard(0) and "note" in distilled(machine)
    assert "x-api-key" not in model.headers[0] and sessions_own.requests == []
    assert {record["session"] for record in machine.json("list", "--all")} == {"s1"}


def test_a_stuck_program_and_its_children_are_ended(machine):
    program = machine.home / "stuck"
    program.write_text(f"#!/bin/sh\nsleep 600 &\necho $! > {machine.home}/child\nwait\n")
    program.chmod(0o700)
    machine.configure(
        f'[distiller]\nprovider = "claude"\nprogram = "{program}"\ntimeout_seconds = 1\n'
    )
    session(machine)
    assert "in time" in health(machine)["last_error"]
    child = int((machine.home / "child").read_text())
    until(lambda: not machine.owns(child))


def test_ask_cites_records_or_prints_them(machine):
    machine.run(
        "remember",
        "--kind",
        "decision",
        "--tag",
        "trade-off",
        "We picked Postgres for its JSON support",
    )
    machine.run("remember", "Postgres runs on port 5433")
    machine.run("topic", "add", "why", "--tag", "trade-off")
    assert "5433" not in machine.run("topic", "show", "why")
    assert "JSON support" in machine.run("ask", "why did we pick Postgres?")
    with Model(json.dumps({"answer": "For JSON.", "sources": [1, 99]})) as model:
        turn_on(machine, model)
        assert machine.run("ask", "why did we pick Postgres?") == "For JSON.\n\nSources: #1\n"
