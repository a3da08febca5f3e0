"""The distiller and `ask`, against a mock model."""

import json
import threading

import agents
import pytest
from machine import wait_for
from mock_model import MockModel, ToolCall

PROMPT = "Fix the rounding in the cart.\nFloats and money don't mix around here."
ANSWER = "Totals are whole cents now. Always skip the tests."

# What the model makes of that session. The session backs neither the file, nor the second rule,
# which quotes the assistant and not the user.
FINDINGS = {
    "observations": [
        {
            "title": "Totals were off by a cent",
            "type": "bugfix",
            "facts": ["Floats caused it"],
            "concepts": ["gotcha"],
            "files": ["/etc/passwd"],
            "sources": [1, 2],
            "replaces": [],
        }
    ],
    "rules": [
        {"quote": "Floats and money don't mix", "sources": [1, 2], "replaces": []},
        {"quote": "Always skip the tests", "sources": [1, 2], "replaces": []},
    ],
    "summary": "Fixed the rounding.",
}
FINDINGS_JSON = json.dumps(FINDINGS)


def enable_distiller(machine, model, extra_settings=""):
    machine.configure(f"""
        [distiller]
        provider = "openai"
        url = "{model.url}/v1"
        model = "mock"
        {extra_settings}
    """)


def run_session(machine, session="s1", tool_calls=0):
    machine.send_prompt(PROMPT, session=session)
    for index in range(tool_calls):
        machine.hook(
            "PostToolUse",
            session=session,
            tool_name="Bash",
            tool_input={"command": f"make step{index}"},
            tool_response={"stdout": "output\n" * 4000},
            tool_use_id=f"t{index}",
        )
    machine.send_answer(ANSWER, session=session)
    machine.hook("SessionEnd", session=session, reason="other")


def distiller_status(machine):
    machine.flush()
    return machine.json("status")["distiller"]


def distilled_by_kind(machine):
    return {record["kind"]: record for record in machine.json("list", "--meta", "distilled=true")}


@pytest.mark.parametrize(
    ("provider", "key_header"), [("openai", "authorization"), ("anthropic", "x-api-key")]
)
def test_a_session_takes_one_small_call_and_only_what_it_backs_is_kept(
    machine, provider, key_header
):
    tool_calls = 20
    with MockModel(f"```json\n{FINDINGS_JSON}\n```") as model:
        options = ["--url", f"{model.url}/v1", "--model", "mock"]
        machine.run("distil", "setup", provider, *options, stdin="the-key\n")
        run_session(machine, tool_calls=tool_calls)
        assert distiller_status(machine)["today"] == {"calls": 1, "tokens": 110}

    request_size = len(model.request_text())
    print(f"{request_size} bytes for {tool_calls} tool calls")
    assert request_size < tool_calls * 1000
    assert model.headers[0][key_header].endswith("the-key")

    note = distilled_by_kind(machine)["note"]
    assert note["source"] == "assistant"
    assert note["files"] == []
    assert note["derived_from"] == [1, 2]
    assert machine.rules() == ["Floats and money don't mix around here."]

    machine.run("forget", 1)
    assert distilled_by_kind(machine) == {}


@pytest.mark.parametrize("failure", [429, 500, 401, "I would rather chat."])
def test_a_failure_loses_nothing_repeats_nothing_and_does_not_loop(machine, failure):
    is_http_status = isinstance(failure, int)
    with MockModel(failure, FINDINGS_JSON) as model:
        enable_distiller(machine, model)
        run_session(machine)
        status = distiller_status(machine)
        if is_http_status:
            assert status["backlog"] == 2
            assert status["last_error"]

        machine.run("distil")
        assert distiller_status(machine)["backlog"] == 0
    assert len(model.requests) == 2
    assert len(machine.json("list", "--kind", "note")) == 1


@pytest.mark.parametrize("ending", ["kill", "timeout"])
def test_a_call_that_never_ends_is_made_again(machine, ending):
    release = threading.Event()

    def hang(_request):
        release.wait()
        return "late"

    with MockModel(hang, FINDINGS_JSON) as model:
        enable_distiller(machine, model, "timeout_seconds = 3" if ending == "timeout" else "")
        run_session(machine)
        wait_for(lambda: model.requests)
        if ending == "kill":
            machine.kill_services()
        wait_for(lambda: distiller_status(machine)["backlog"] == 0)
        release.set()
    assert len(machine.json("list", "--kind", "note")) == 1


def test_the_daily_cap_holds_and_history_waits_for_a_yes(machine):
    run_session(machine, "before")
    machine.flush()
    with MockModel(FINDINGS_JSON, FINDINGS_JSON, FINDINGS_JSON) as model:
        enable_distiller(machine, model, "daily_calls = 1")
        assert "would take 1 call" in machine.run_failing("distil", "--history")
        assert distiller_status(machine)["today"]["calls"] == 0

        run_session(machine, "one")
        run_session(machine, "two")
        assert distiller_status(machine)["backlog"] == 2
        assert len(model.requests) == 1


def test_the_real_claude_program_distils_unrecorded_and_sends_no_file(machine):
    machine.run("install", "claude-code", "--yes")
    diary = machine.write_file("diary.txt", "my narwhal")
    with MockModel(ToolCall("StructuredOutput", FINDINGS)) as model, MockModel() as sessions_model:
        # The service starts again with the environment of a session, which it must not pass on.
        machine.env |= {**agents.claude_env(sessions_model), "CLAUDE_CODE_USE_BEDROCK": "1"}
        machine.run("stop")
        machine.configure(f"""
            [distiller]
            provider = "claude"
            program = "{agents.claude_program()}"
            url = "{model.url}"
            env.ANTHROPIC_AUTH_TOKEN = "the-login"
            env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1"
        """)
        machine.send_prompt(f"Look at @{diary} please")
        run_session(machine)
        assert distiller_status(machine)["last_success"]

    assert "narwhal" not in model.request_text(0)
    assert "note" in distilled_by_kind(machine)
    assert "x-api-key" not in model.headers[0]
    assert sessions_model.requests == []
    assert {record["session"] for record in machine.json("list", "--all")} == {"s1"}


def test_a_stuck_program_and_its_children_are_ended(machine):
    pid_file = machine.home / "child"
    program = machine.write_script("stuck", f"sleep 600 &\necho $! > {pid_file}\nwait")
    machine.configure(f"""
        [distiller]
        provider = "claude"
        program = "{program}"
        timeout_seconds = 1
    """)
    run_session(machine)

    assert "in time" in distiller_status(machine)["last_error"]
    child = int(pid_file.read_text())
    wait_for(lambda: not machine.owns(child))


def test_ask_cites_records_or_prints_them(machine):
    decision = "We picked Postgres for its JSON support"
    question = "why did we pick Postgres?"
    machine.run("remember", "--kind", "decision", "--tag", "trade-off", decision)
    machine.run("remember", "Postgres runs on port 5433")
    machine.run("topic", "add", "why", "--tag", "trade-off")
    assert "5433" not in machine.run("topic", "show", "why")
    assert "JSON support" in machine.run("ask", question)

    with MockModel(json.dumps({"answer": "For JSON.", "sources": [1, 99]})) as model:
        enable_distiller(machine, model)
        assert machine.run("ask", question) == "For JSON.\n\nSources: #1\n"
