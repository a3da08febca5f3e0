"""Plans, choices, refusals, reports, branches, commits and pull requests are captured once."""

import pytest
from claude_session import ClaudeSession
from machine import json_lines

from_either_source = pytest.mark.parametrize("live", [True, False], ids=["hooks", "transcript"])

NOTIFICATION = """<task-notification>
<status>completed</status>
<result>Only Vec&lt;Price&gt; is rounded.</result>
</task-notification>"""


def captured(machine, session, kind):
    """The records of a kind, oldest first. An import after the hooks must change none."""
    seen_by_hooks = machine.json("list", "--kind", kind)
    session.import_transcript()
    records = machine.json("list", "--kind", kind)
    assert records == seen_by_hooks or not session.live
    return records[::-1]


def report(text):
    return {"content": [{"type": "text", "text": text}]}


@from_either_source
def test_what_holds_the_reasons_is_kept(machine, live):
    session = ClaudeSession(machine, live=live)
    session.prompt("Round the totals")
    session.tool("Agent", {}, report("Two callers.\nagentId: a1 (to resume)\n<usage>9</usage>"))
    session.tool("Agent", {}, {"status": "async_launched"})
    session.tool("Task", {}, report("Async agent launched successfully."))
    session.tool("AskUserQuestion", {}, {"answers": {"Round\nhow?": "Half even"}})
    session.tool("ExitPlanMode", {"plan": "Round late"}, {"plan": "Round once, at the end"})
    session.refuse()
    session.refuse("The build takes an hour")
    session.answer("The totals are rounded.")
    session.prompt(NOTIFICATION)
    session.hook("SessionEnd")

    turns = captured(machine, session, "turn")
    assert [(turn["tags"], turn["source"], turn["text"]) for turn in turns] == [
        ([], "user", "Round the totals"),
        (["report"], "assistant", "Two callers."),
        (["choice"], "user", "Round how? → Half even"),
        (["plan"], "assistant", "Round once, at the end"),
        (["refusal"], "user", "The build takes an hour"),
        ([], "assistant", "The totals are rounded."),
        (["report"], "assistant", "Only Vec<Price> is rounded."),
    ]


def test_a_refusal_in_an_interrupted_turn_is_kept_at_the_end(machine):
    session = ClaudeSession(machine)
    session.prompt("Round the totals")
    session.refuse("The build takes an hour")
    session.write("user", "[Request interrupted by user]")
    session.hook("SessionEnd")
    assert machine.texts("list", "--tag", "refusal") == ["The build takes an hour"]


@from_either_source
def test_reasons_pass_the_privacy_filters(machine, live):
    session = ClaudeSession(machine, live=live)
    session.prompt("<private>Plan the walrus</private>")
    session.tool("ExitPlanMode", {}, {"plan": "Feed the walrus"})
    session.refuse("The walrus is asleep")
    session.answer("Done with the walrus.")
    session.hook("SessionEnd")
    session.prompt("Bill the client <private>Zorblatt</private>")
    session.tool("ExitPlanMode", {}, {"plan": "Bill Zorblatt with API_KEY=hT7xQ2mZp9LkW4vB"})
    session.refuse("Ask <private>Quuxley</private> first")
    session.answer("I will ask Quuxley.")

    assert len(captured(machine, session, "turn")) == 4
    for word in ["walrus", "Zorblatt", "hT7xQ2mZp9LkW4vB", "Quuxley"]:
        assert word not in machine.run("export")


def test_a_forgotten_plan_does_not_come_back(machine):
    session = ClaudeSession(machine)
    session.prompt("Plan the day")
    session.tool("ExitPlanMode", {}, {"plan": "Feed the walrus"})
    machine.run("forget", "--query", "walrus", "--yes")
    session.import_transcript()
    assert machine.texts("list") == ["Plan the day"]


@from_either_source
def test_records_name_their_branch_and_subfolder(machine, live):
    machine.git(machine.shop, "commit", "--allow-empty", "-m", "first")
    (machine.shop / "web").mkdir()
    session = ClaudeSession(machine, machine.shop / "web", live=live)
    machine.git(machine.shop, "checkout", "--detach")
    session.prompt("Round the totals")
    session.read("a.py")
    machine.git(machine.shop, "checkout", "-b", "fix/totals")
    session.branch = "fix/totals"
    session.edit("a.py")

    prompt, episode = captured(machine, session, "turn,episode")
    assert prompt["metadata"] == {"host": "claude-code", "subfolder": "web"}
    assert episode["metadata"] == {**prompt["metadata"], "branch": "fix/totals"}


def test_a_private_word_is_masked_in_a_branch(machine):
    machine.git(machine.shop, "checkout", "-b", "fix/zorblatt")
    machine.send_prompt("Bill the client <private>Zorblatt</private>")
    assert machine.json("list")[0]["metadata"]["branch"] == "fix/[private]"


def test_a_quiet_commit_gets_its_hash_from_the_reflog(machine):
    machine.git(machine.shop, "commit", "--allow-empty", "-m", "Round totals")
    commit_hash = machine.call("git", "rev-parse", "HEAD").stdout[:7]
    session = ClaudeSession(machine)
    session.prompt("Commit both")
    session.bash("git commit -q -F - <<'EOF'\nRound totals\n\nIt's due.\nEOF")
    session.bash("git -C ../docs commit -qm 'Describe rounding'")

    [episode] = captured(machine, session, "episode")
    assert episode["text"] == f"Committed: {commit_hash} Round totals\nCommitted: Describe rounding"


@from_either_source
def test_pull_requests_and_issues_are_named_once(machine, live):
    url = "https://example.com/me/shop/pull/53"
    session = ClaudeSession(machine, live=live)
    session.prompt("Publish it")
    session.write("pr-link", prUrl=url)
    session.bash("gh pr create --title 'Whole cents' --body x", url)
    session.bash("glab issue create", "https://example.com/me/shop/-/issues/12")
    session.prompt("Now rest a while")
    session.write("pr-link", prUrl=url)

    [episode] = captured(machine, session, "episode")
    assert episode["text"] == "Opened: PR #53 Whole cents\nOpened: issue #12"


def test_a_linked_pull_request_is_imported(machine):
    session = ClaudeSession(machine, live=False)
    session.prompt("Publish it")
    session.write("pr-link", prUrl="https://example.com/me/shop/pull/53")
    assert captured(machine, session, "episode")[0]["text"] == "Opened: PR #53"


@from_either_source
def test_codex_gives_its_branch_and_its_subagents_report(machine, live):
    machine.git(machine.shop, "checkout", "-b", "totals")
    if live:
        payload = machine.hook_payload("SubagentStop", last_assistant_message="Two callers.")
        machine.run("hook", "codex", stdin=payload)
        assert machine.texts("list") == ["Two callers."]
    meta = {"id": "s1", "cwd": str(machine.shop), "git": {"branch": "totals"}}
    message = [{"text": "Message Type: FINAL_ANSWER\nSender: /root/a\nPayload:\nTwo callers."}]
    lines = [
        {"type": "session_meta", "payload": meta},
        {"type": "response_item", "payload": {"type": "agent_message", "content": message}},
    ]
    machine.run("import", machine.write_file("rollout.jsonl", json_lines(lines)))

    [record] = machine.json("list")
    assert record["tags"] == ["report"]
    assert record["metadata"]["branch"] == "totals"
