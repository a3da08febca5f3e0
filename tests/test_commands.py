"""Everyday commands, and those that keep the memory in order."""

import json
import os
import pty
import subprocess

import pytest
from machine import AGENT, MEMCORE, NETWORK

RECORDS = '{"text": "Prices are in cents", "kind": "rule", "created_at": "2026-03-01T00:00:00Z"}\n{"text": "用 pnpm"}\n'


def test_the_demo_tells_day_two_about_day_one(machine):
    day_two = machine.run("demo", env=NETWORK, timeout=1200).split("Day two")[1]
    assert "<memcore>" in day_two and "pnpm" in day_two


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + RECORDS,
        RECORDS.replace("\n", "\r\n\r\n"),
        RECORDS.replace('"rule"', '"Rule"').replace("T00:00:00Z", "").strip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(machine, saved):
    machine.run("import", "-", given=saved)
    [_, rule] = machine.json("list")
    assert (rule["text"], rule["kind"], rule["created_at"]) == (
        "Prices are in cents",
        "rule",
        "2026-03-01T00:00:00Z",
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{torn", "line 3"),
        ('{"text": ""}', 'needs a "text"'),
        (json.dumps({"text": "x " * 600_000}), "limit"),
        ('{"text": "x", "kind": "law"}', "law"),
    ],
    ids=["torn", "empty", "huge", "kind"],
)
def test_a_bad_record_is_named_and_nothing_is_stored(machine, line, cause):
    assert cause in machine.refused("import", "-", given=RECORDS + line)
    assert machine.json("list") == []


def test_edit_applies_what_the_editor_changed(machine):
    for kind, text in [("rule", "Use npm"), ("rule", "No emoji"), ("todo", "Ship it")]:
        machine.run("remember", "--kind", kind, text)
    editor = machine.home / "editor"
    editor.write_text(
        "#!/bin/sh\nsed -i.old -e 's/Use npm/Use pnpm/' -e '/No emoji/d' -e 's/\\[ \\]/[x]/' \"$1\"\n"
    )
    editor.chmod(0o700)
    machine.run("edit", env={"EDITOR": str(editor)})
    assert [record["status"] for record in machine.json("get", 1, 2, 3)] == [
        "active",
        "archived",
        "done",
    ]
    assert "Use pnpm" in machine.run("history", 1) and "Use npm" in machine.run("history", 1)


def press_in_review(machine, key):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        [MEMCORE, "review"], cwd=machine.shop, env={**machine.env, "TERM": "xterm"}, **streams
    ) as review:
        shown = b""
        while b"q quit" not in shown:
            shown += os.read(ours, 4096)
        while review.poll() is None:
            os.write(ours, key)
            try:
                review.wait(0.2)
            except subprocess.TimeoutExpired:
                continue


def test_review_settles_a_pair_with_one_key(machine):
    for port in ["8000", "8080"]:
        machine.run(
            "remember", "--kind", "decision", f"The public API listens on port {port} in production"
        )
    press_in_review(machine, b"s")
    assert machine.json("get", 1)[0]["superseded_by"] == 2


def test_merging_keeps_the_users_rule_over_an_agents_newer_copy(machine):
    machine.run("remember", "--kind", "rule", "Squash every merge")
    machine.run("remember", "--tag", "git", "Squash every single merge", env=AGENT)
    press_in_review(machine, b"m")
    [rule] = machine.json("list")
    assert [rule[name] for name in ["text", "kind", "source", "tags"]] == [
        "Squash every merge",
        "rule",
        "user",
        ["git"],
    ]


@pytest.mark.parametrize("key", [b"m", b"s", b"a"])
def test_review_never_retires_a_global_rule_for_one_projects(machine, key):
    machine.run("remember", "--global", "--kind", "rule", "Squash every merge")
    machine.run("remember", "--kind", "rule", "Squash every single merge")
    press_in_review(machine, key)
    assert machine.texts("list", cwd=machine.repository("other")) == ["Squash every merge"]


def test_publish_empties_a_block_only_of_this_projects_own_rules(machine):
    file = machine.shop / "AGENTS.md"
    machine.run("remember", "--kind", "rule", "Use npm for installs")
    machine.run("remember", "--project", "other", "--kind", "rule", "Use tabs")
    machine.run("publish", file)
    for options in [["--project", "shpo"], ["--project", "other"], ["--all"]]:
        machine.refused("publish", file, *options)
        assert "Use npm" in file.read_text()
    machine.run("forget", 1)
    machine.run("publish", file)
    assert "Use npm" not in file.read_text()


def test_what_a_store_wrote_out_adds_nothing_to_it(machine):
    machine.turn("Always use pnpm.", "Switched the scripts to pnpm.")
    for kind, text in [
        ("rule", "Ask @ops first"),
        ("decision", "Use Solr"),
        ("todo", "Ship it"),
        ("note", "CI is slow"),
    ]:
        machine.run("remember", "--kind", kind, text)
    machine.run("publish", "AGENTS.md")
    (machine.shop / "export.jsonl").write_text(machine.run("export", "--all"))
    machine.run("remember", "--kind", "decision", "Use Typesense instead of Solr")
    machine.run("update", 2, "--text", "Always use bun.")
    (machine.shop / "log.md").write_text(machine.run("export", "--format", "markdown"))
    before = machine.run("export", "--all")
    for file in ["AGENTS.md", "export.jsonl", "log.md"]:
        machine.run("import", file)
        assert machine.run("export", "--all") == before, file


def test_an_imported_item_keeps_its_lead_in(machine):
    (machine.shop / "rules.md").write_text(
        "# Rules\n\nNever:\n\n- push to main\n\nIn a hotfix:\n\n- push to main\n"
    )
    machine.run("import", "rules.md")
    assert machine.texts("list", "--kind", "rule") == [
        "In a hotfix: push to main",
        "Never: push to main",
    ]


def test_a_dry_run_shows_what_is_reworded_and_a_backup_gives_it_back(machine):
    machine.turn("Fix the cart. Never deploy to Zanzibar.")
    before = machine.run("export")
    machine.run("backup", "saved")
    shown = machine.call(MEMCORE, "forget", 2, "--dry-run")
    assert (
        shown.stdout == "This would erase 1 record and reword 1 record.\n"
        and "To reword:\n  #1" in shown.stderr
    )
    machine.run("forget", 2)
    assert "#2 rule" in machine.refused("restore", "saved", "--forgotten")
    machine.run("restore", "saved", "--forgotten", "1,2", "--yes")
    assert machine.run("export") == before


def test_publish_touches_its_own_block_alone(machine):
    file, own = machine.shop / "CLAUDE.md", b"\xef\xbb\xbf# Mine\r\n\r\nKeep this.\r\n"
    file.write_bytes(own)
    machine.run("remember", "--kind", "rule", "Use npm for installs")
    machine.run("publish", "CLAUDE.md")
    file.write_bytes(file.read_bytes() + b"And this.")
    machine.run("update", 1, "--text", "Use pnpm for installs")
    machine.run("publish", "CLAUDE.md")
    after = file.read_bytes()
    assert (
        after.startswith(own)
        and after.endswith(b"And this.")
        and b"pnpm" in after
        and b"Use npm" not in after
    )
    assert "pnpm" not in machine.hook("SessionStart", source="startup")


def test_markdown_goes_in_and_out(machine):
    (machine.shop / "notes.md").write_text("# Deploys\n\nDeploys go through the heron box.\n")
    assert [machine.json("import", "notes.md")["created"] for _ in range(2)] == [1, 0]
    assert "heron box" in machine.run("export", "--format", "markdown")


def test_forgetting_by_query_shows_and_asks_first(machine):
    old_turn = {"text": "old", "kind": "turn", "created_at": "2020-01-01"}
    machine.load([{"text": "the walrus sleeps"}, {"text": "the otter swims"}, old_turn])
    assert "the walrus sleeps" in machine.refused("forget", "--query", "walrus")
    assert len(machine.json("list")) == 3
    machine.run("forget", "--query", "walrus", "--yes")
    machine.run("forget", "--older-than", "90d", "--yes")
    assert machine.texts("list") == ["the otter swims"]


def test_a_backup_gives_back_every_field(machine, machines):
    machine.turn("Always use pnpm.")
    machine.run(
        "remember",
        "--global",
        "--pin",
        "--tag",
        "a",
        "--meta",
        "n=1",
        "--key",
        "k",
        "--expires",
        "9d",
        "first",
    )
    machine.run("remember", "--global", "--key", "k", "second")
    before = machine.run("export", "--all")
    machine.run("backup", machine.home / "saved")
    machine.run("remember", "later")
    for target in [machine, other := machines("other")]:
        target.run("restore", "--yes", machine.home / "saved")
        assert target.run("export", "--all") == before
    other.run("forget", "--all", machine.json("list", "--kind", "rule")[0]["id"])
    other.run("restore", "--yes", machine.home / "saved")
    assert "pnpm" not in other.run("export", "--all") and "second" in other.texts("list")
    (machine.home / "saved").write_bytes((machine.home / "saved").read_bytes()[:-20])
    machine.refused("restore", "--yes", machine.home / "saved")
    assert machine.run("export", "--all") == before


def test_a_transcript_that_grows_is_resumed_past_unknown_and_torn_lines(machine):
    def line(at):
        common = {
            "type": "user",
            "sessionId": "t",
            "cwd": str(machine.shop),
            "timestamp": f"2026-05-01T10:0{at}:00Z",
        }
        return (
            json.dumps(
                {
                    **common,
                    "uuid": f"u{at}",
                    "message": {"role": "user", "content": f"Fix walrus {at}"},
                }
            )
            + "\n"
        )

    file = machine.home / "t.jsonl"
    file.write_text(line(1) + '{"type": "of-the-future"}\n' + line(2)[:40])
    report = machine.json("import", file)
    assert [report[name] for name in ["unknown_lines", "torn_lines"]] == [1, 1]
    file.write_text(file.read_text() + line(2)[40:])
    machine.run("import", file)
    assert machine.texts("list", "--kind", "turn") == ["Fix walrus 2", "Fix walrus 1"]
    assert machine.json("import", file)["unchanged"] == 1


def test_time_in_a_query_is_read_in_the_users_zone(machine):
    machine.load(
        {"text": f"Deployed build {day}", "created_at": f"2026-10-0{day}T20:00:00Z"}
        for day in [6, 7, 8]
    )
    for zone, expected in [("UTC", "8"), ("Asia/Shanghai", "7")]:
        assert machine.texts("recall", "deployed on 2026-10-08", env={"TZ": zone})[0].endswith(
            expected
        )


def test_a_newcomers_guesses_work(machine):
    machine.run("todo", "Feed the walrus")
    assert (
        machine.texts("todo")
        == machine.texts("search", "walrus", "--since", "yesterday")
        == ["Feed the walrus"]
    )
    machine.run("todo", "--done", "#1")
    assert machine.json("todo") == [] and machine.json("show", 1)[0]["status"] == "done"
    assert "no project" in machine.call(MEMCORE, "recall", "walrus", "--project", "shpo").stderr
