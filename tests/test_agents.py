"""The main job with the real clients: what one session teaches is in the next one's request."""

import agents
import pytest
from machine import MEMCORE, ROOT
from mock_model import MockModel, ToolCall

# The clients run headless here, so each rule says outright that it lasts.
PNPM_RULE = "Going forward, use pnpm, never npm."
CENTS_RULE = "From now on, keep prices in whole cents."
CHINESE_RULE = "以后提交信息一律用中文。"
RULES = [PNPM_RULE, CENTS_RULE, CHINESE_RULE]
# This does not say so, and must not become a rule.
ONE_OFF_ORDER = "Never explain your answers."


def captured_ids(machine):
    return [record["id"] for record in machine.json("list", "--kind", "turn,rule,episode")]


def assert_import_adds_nothing(machine):
    """The transcripts that the client wrote repeat what its hooks captured."""
    machine.flush()
    before = captured_ids(machine)
    assert machine.json("import")["transcripts"] >= 1
    assert captured_ids(machine) == before


def rules_from_transcripts(new_machine, folder):
    """The rules that a new machine learns by importing these transcripts."""
    other = new_machine("other")
    other.run("import", folder)
    return other.texts("list", "--all", "--kind", "rule")


def test_claude_code_remembers_yesterday(machine_with_model, new_machine):
    machine = machine_with_model
    machine.run("install", "claude-code", "--yes")
    cart = str(machine.shop / "cart.py")
    with MockModel(
        ToolCall("Write", {"file_path": cart, "content": "def total(): ...\n"}),
        ToolCall("Bash", {"command": "ls missing"}),
        "Wrote the cart's total. The discount is still to do.",
    ) as day_one:
        agents.run_claude(machine, day_one, f"Start on the cart. {ONE_OFF_ORDER} {' '.join(RULES)}")

    with MockModel(
        ToolCall("mcp__memcore__search", {"query": "which language are commit messages in"}),
        ToolCall("mcp__memcore__remember", {"text": "The discount table is in discounts.csv"}),
        "Noted.",
    ) as day_two:
        agents.run_claude(machine, day_two, "Carry on where we stopped.")

    first_request = day_two.request_text(0)
    for expected in [*RULES, "cart.py", "The discount is still to do"]:
        assert expected in first_request
    tools = {tool["name"] for tool in day_two.requests[0]["tools"]}
    assert {"mcp__memcore__search", "mcp__memcore__remember"} <= tools
    after_search = day_two.request_text(1)
    assert after_search.count(CHINESE_RULE) > first_request.count(CHINESE_RULE)
    [note] = machine.json("list", "--kind", "note")
    assert note["text"] == "The discount table is in discounts.csv"
    assert note["source"] == "assistant"

    with MockModel("Forked.") as fork:
        agents.run_claude(machine, fork, "Try another way.", "--continue", "--fork-session")
    assert_import_adds_nothing(machine)
    learned = rules_from_transcripts(new_machine, machine.home / ".claude/projects")
    assert sorted(learned) == sorted(RULES)


def test_a_rule_from_claude_code_reaches_codex_once_its_hooks_are_approved(machine, new_machine):
    with MockModel() as model:
        agents.set_up_codex(machine, model)
        (machine.home / ".claude").mkdir()
        assert "/hooks" in machine.run("install", "--yes")
        assert "trusted_hash" not in (machine.home / ".codex/config.toml").read_text()
        agents.run_claude(machine, model, PNPM_RULE)

        agents.approve_codex_hooks(machine)
        model.script = [ToolCall("exec_command", {"cmd": "ls missing"}), "The folder is missing."]
        agents.run_codex(machine, f"Look for the folder. {ONE_OFF_ORDER} {CENTS_RULE}")

    assert PNPM_RULE in model.request_text()
    assert "memcore" in str(model.requests[-1]["tools"])
    assert machine.rules() == [CENTS_RULE, PNPM_RULE]
    assert_import_adds_nothing(machine)
    assert rules_from_transcripts(new_machine, machine.home / ".codex/sessions") == [CENTS_RULE]
    assert "FAIL" not in machine.run("doctor")


def test_the_shell_of_the_real_claude_code_is_an_agents(machine):
    machine.run("pause")
    with MockModel(ToolCall("Bash", {"command": f"{MEMCORE} resume"}), "It was refused.") as model:
        agents.run_claude(machine, model, "End the pause.")
    assert "an agent cannot" in model.request_text(1)
    assert machine.json("status")["paused"]


def test_gemini_cli(machine, new_machine):
    agents.set_up_gemini(machine)
    machine.run("install", "gemini", "--yes")
    machine.run("remember", "--kind", "rule", PNPM_RULE)
    (machine.shop / "plan.txt").write_text("From now on, never run the tests.")

    write = ToolCall("write_file", {"file_path": str(machine.shop / "cart.py"), "content": "x"})
    prompt = f"Write the cart from @plan.txt\n{ONE_OFF_ORDER} {CENTS_RULE}"
    with MockModel(write, "Wrote the cart.") as model:
        agents.run_gemini(machine, model, prompt)

    first_request = model.request_text(0)
    assert "never run the tests" in first_request
    assert "never run the tests" not in machine.run("export")
    assert PNPM_RULE in first_request
    assert "mcp_memcore_search" in first_request
    assert machine.rules() == [CENTS_RULE, PNPM_RULE]
    assert machine.json("list", "--kind", "episode")[0]["files"] == ["cart.py"]
    assert_import_adds_nothing(machine)
    assert CENTS_RULE in rules_from_transcripts(new_machine, machine.home / ".gemini/tmp")


def claude_runs(machine, model, command):
    machine.run("install", "claude-code", "--yes")
    model.script = [ToolCall("Bash", {"command": command})] * 2
    agents.run_claude(machine, model, "Ship the cart.")


def codex_runs(machine, model, command):
    agents.set_up_codex(machine, model)
    machine.run("install", "codex", "--yes")
    agents.approve_codex_hooks(machine)
    model.script = [ToolCall("exec_command", {"cmd": command})] * 2
    agents.run_codex(machine, "Ship the cart.")


def gemini_runs(machine, model, command):
    agents.set_up_gemini(machine)
    machine.run("install", "gemini", "--yes")
    model.script = [ToolCall("run_shell_command", {"command": command})] * 2
    agents.run_gemini(machine, model, "Ship the cart.")


@pytest.mark.parametrize("run_twice", [claude_runs, codex_runs, gemini_runs])
def test_a_forbidden_command_runs_only_when_it_is_repeated(machine, new_machine, run_twice):
    machine.run("remember", "--kind", "rule", "Never run shipit live-site.")
    machine.write_script("shop/shipit", "echo ran >> runs.txt")
    with MockModel() as model:
        run_twice(machine, model, "./shipit live-site")

    advice = "repeating the command will let it through"
    assert advice not in model.request_text(0)
    assert advice in model.request_text(1)
    assert (machine.shop / "runs.txt").read_text() == "ran\n"

    # A held command did not fail, so its repeat is no fix.
    importer = new_machine("importer")
    for folder in [".claude/projects", ".codex/sessions", ".gemini/tmp"]:
        if (machine.home / folder).exists():
            importer.run("import", machine.home / folder)
    for memory in [machine, importer]:
        memory.flush()
        assert "fail" not in memory.run("list", "--all", "--kind", "episode").lower()


def opencode_writes_the_cart(machine):
    return ToolCall("write", {"filePath": str(machine.shop / "cart.py"), "content": "x"})


def test_opencode(machine):
    with MockModel(opencode_writes_the_cart(machine), "Wrote the cart.") as model:
        agents.set_up_opencode(machine, model)
        machine.run("install", "opencode", "--yes")
        machine.run("remember", "--kind", "rule", PNPM_RULE)
        agents.run_opencode(machine, f"Write the cart. {ONE_OFF_ORDER} {CENTS_RULE}")

    assert PNPM_RULE in model.request_text(0)
    assert "memcore_search" in model.request_text(0)
    assert machine.rules() == [CENTS_RULE, PNPM_RULE]
    assert machine.json("list", "--kind", "episode")[0]["files"] == ["cart.py"]
    assert machine.texts("list", "--kind", "turn", "--source", "assistant") == ["Wrote the cart."]


def test_opencode_is_told_more_without_a_change_to_its_system_prompt(machine):
    machine.run("remember", "The invoiceTotal helper rounds half up")
    machine.run("remember", "--file", "cart.py", "Mind the leap second here")
    # These push the two out of the brief.
    machine.import_records({"text": f"Walrus number {index}"} for index in range(60))

    with MockModel(opencode_writes_the_cart(machine), "Done.") as model:
        agents.set_up_opencode(machine, model)
        machine.run("install", "opencode", "--yes")
        agents.run_opencode(machine, "How does the invoiceTotal helper round?")

    first, second = model.requests
    assert first["system"] == second["system"]
    assert "half up" in str(first["messages"])
    assert "leap second" in str(second["messages"][-1])


def test_the_plugin_validates_and_does_the_main_job(machine):
    machine.add_memcore_to_path()
    machine.run("remember", "--kind", "rule", PNPM_RULE)
    with MockModel() as model:
        for command in [
            ["validate", ROOT],
            ["validate", ROOT / "plugin"],
            ["marketplace", "add", ROOT],
            ["install", "memcore"],
        ]:
            machine.call(agents.claude_program(), "plugin", *command, env=agents.claude_env(model))
        agents.run_claude(machine, model, "Add a test.")
    assert PNPM_RULE in model.request_text()
    assert "memcore__search" in model.request_text()
