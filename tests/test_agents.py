"""The main job with the real clients: what is taught in one session is in the next one's request."""

import agents
from machine import MEMCORE, ROOT
from mock_api import Model

# The clients run headless here, so each rule says outright that it lasts.
RULES = [
    "Going forward, use pnpm, never npm.",
    "From now on, keep prices in whole cents.",
    "以后提交信息一律用中文。",
]
ORDER = "Never explain your answers."


def imports_nothing_new(machine):
    """The transcripts that the client wrote repeat what its hooks captured."""
    machine.flush()
    before = machine.json("list", "--kind", "turn,rule,episode")
    assert machine.json("import")["transcripts"] >= 1
    return [record["id"] for record in machine.json("list", "--kind", "turn,rule,episode")] == [
        record["id"] for record in before
    ]


def teaches_a_new_machine(machine, machines, transcripts):
    other = machines("other")
    other.run("import", machine.home / transcripts)
    return other.texts("list", "--all", "--kind", "rule")


def test_claude_code_remembers_yesterday(with_model, machines):
    machine = with_model
    machine.run("install", "claude-code", "--yes")
    write = ("Write", {"file_path": str(machine.shop / "cart.py"), "content": "def total(): ...\n"})
    with Model(
        write,
        ("Bash", {"command": "ls missing"}),
        "Wrote the cart's total. The discount is still to do.",
    ) as day_one:
        agents.claude(machine, day_one, f"Start on the cart. {ORDER} {' '.join(RULES)}")

    search = ("mcp__memcore__search", {"query": "which language are commit messages in"})
    with Model(
        search,
        ("mcp__memcore__remember", {"text": "The discount table is in discounts.csv"}),
        "Noted.",
    ) as day_two:
        agents.claude(machine, day_two, "Carry on where we stopped.")
    for expected in [*RULES, "cart.py", "The discount is still to do"]:
        assert expected in day_two.heard(0)
    assert {"mcp__memcore__search", "mcp__memcore__remember"} <= {
        tool["name"] for tool in day_two.requests[0]["tools"]
    }
    assert day_two.heard(1).count(RULES[2]) > day_two.heard(0).count(RULES[2])
    [note] = machine.json("list", "--kind", "note")
    assert (note["text"], note["source"]) == ("The discount table is in discounts.csv", "assistant")

    with Model("Forked.") as fork:
        agents.claude(machine, fork, "Try another way.", "--continue", "--fork-session")
    assert imports_nothing_new(machine)
    assert sorted(teaches_a_new_machine(machine, machines, ".claude/projects")) == sorted(RULES)


def test_a_rule_from_claude_code_reaches_codex_once_its_hooks_are_approved(machine, machines):
    with Model() as model:
        agents.set_up_codex(machine, model)
        (machine.home / ".claude").mkdir()
        assert "/hooks" in machine.run("install", "--yes")
        assert "trusted_hash" not in (machine.home / ".codex/config.toml").read_text()
        agents.claude(machine, model, RULES[0])
        agents.approve_codex_hooks(machine)
        model.script = [("exec_command", {"cmd": "ls missing"}), "The folder is missing."]
        agents.codex(machine, f"Look for the folder. {ORDER} {RULES[1]}")
    assert RULES[0] in model.heard() and "memcore" in str(model.requests[-1]["tools"])
    assert machine.texts("list", "--kind", "rule") == [RULES[1], RULES[0]]
    assert imports_nothing_new(machine)
    assert teaches_a_new_machine(machine, machines, ".codex/sessions") == [RULES[1]]
    assert "FAIL" not in machine.run("doctor")


def test_the_shell_of_the_real_claude_code_is_an_agents(machine):
    machine.run("pause")
    with Model(("Bash", {"command": f"{MEMCORE} resume"}), "It was refused.") as model:
        agents.claude(machine, model, "End the pause.")
    assert "an agent cannot" in model.heard(1) and machine.json("status")["paused"]


def test_gemini_cli(machine, machines):
    agents.set_up_gemini(machine)
    machine.run("install", "gemini", "--yes")
    machine.run("remember", "--kind", "rule", RULES[0])
    with Model(
        ("write_file", {"file_path": str(machine.shop / "cart.py"), "content": "x"}),
        "Wrote the cart.",
    ) as model:
        (machine.shop / "plan.txt").write_text("From now on, never run the tests.")
        agents.gemini(machine, model, f"Write the cart from @plan.txt\n{ORDER} {RULES[1]}")
    assert "never run the tests" in model.heard(0) and "never run the tests" not in machine.run(
        "export"
    )
    assert RULES[0] in model.heard(0) and "mcp_memcore_search" in model.heard(0)
    assert machine.texts("list", "--kind", "rule") == [RULES[1], RULES[0]]
    assert machine.json("list", "--kind", "episode")[0]["files"] == ["cart.py"]
    assert imports_nothing_new(machine)
    assert RULES[1] in teaches_a_new_machine(machine, machines, ".gemini/tmp")


def test_opencode(machine):
    with Model(
        ("write", {"filePath": str(machine.shop / "cart.py"), "content": "x"}), "Wrote the cart."
    ) as model:
        agents.set_up_opencode(machine, model)
        machine.run("install", "opencode", "--yes")
        machine.run("remember", "--kind", "rule", RULES[0])
        agents.opencode(machine, f"Write the cart. {ORDER} {RULES[1]}")
    assert RULES[0] in model.heard(0) and "memcore_search" in model.heard(0)
    assert machine.texts("list", "--kind", "rule") == [RULES[1], RULES[0]]
    assert machine.json("list", "--kind", "episode")[0]["files"] == ["cart.py"]
    assert machine.texts("list", "--kind", "turn", "--source", "assistant") == ["Wrote the cart."]


def test_opencode_is_told_more_without_a_change_to_its_system_prompt(machine):
    machine.run("remember", "The invoiceTotal helper rounds half up")
    machine.run("remember", "--file", "cart.py", "Mind the leap second here")
    # These push the two out of the brief.
    machine.load({"text": f"Walrus number {at}"} for at in range(60))
    with Model(
        ("write", {"filePath": str(machine.shop / "cart.py"), "content": "x"}), "Done."
    ) as model:
        agents.set_up_opencode(machine, model)
        machine.run("install", "opencode", "--yes")
        agents.opencode(machine, "How does the invoiceTotal helper round?")
    first, second = model.requests
    assert first["system"] == second["system"]
    assert "half up" in str(first["messages"]) and "leap second" in str(second["messages"][-1])


def test_the_plugin_validates_and_does_the_main_job(machine):
    machine.env["PATH"] += f":{ROOT / 'bin'}"
    machine.run("remember", "--kind", "rule", RULES[0])
    with Model() as model:
        for command in [
            ["validate", ROOT],
            ["validate", ROOT / "plugin"],
            ["marketplace", "add", ROOT],
            ["install", "memcore"],
        ]:
            machine.call(
                agents.claude_program(), "plugin", *command, env=agents.claude_settings(model)
            )
        agents.claude(machine, model, "Add a test.")
    assert RULES[0] in model.heard() and "memcore__search" in model.heard()
