"""Everyday commands, and those that keep the memory in order."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from machine import AGENT_ENV, DOWNLOAD_SECONDS, MEMCORE, NETWORK_ENV

RECORDS = (
    '{"text": "Prices are in cents", "kind": "rule", "created_at": "2026-03-01T00:00:00Z"}\n'
    '{"text": "用 pnpm"}\n'
)


def test_the_demo_tells_day_two_about_day_one(machine):
    output = machine.run("demo", env=NETWORK_ENV, timeout=DOWNLOAD_SECONDS)
    day_two = output.split("Day two")[1]
    assert "<memcore>" in day_two
    assert "pnpm" in day_two


@pytest.mark.parametrize(
    "contents",
    [
        "\ufeff" + RECORDS,
        RECORDS.replace("\n", "\r\n\r\n"),
        RECORDS.replace('"rule"', '"Rule"').replace("T00:00:00Z", "").strip(),
    ],
    ids=["byte order mark", "windows line ends", "loose spelling"],
)
def test_a_file_reads_the_same_however_it_was_saved(machine, contents):
    machine.run("import", "-", stdin=contents)
    [_, rule] = machine.json("list")
    assert rule["text"] == "Prices are in cents"
    assert rule["kind"] == "rule"
    assert rule["created_at"] == "2026-03-01T00:00:00Z"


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
    assert cause in machine.run_failing("import", "-", stdin=RECORDS + line)
    assert machine.json("list") == []


def test_edit_applies_what_the_editor_changed(machine):
    machine.run("remember", "--kind", "rule", "Use npm")
    machine.run("remember", "--kind", "rule", "No emoji")
    machine.run("remember", "--kind", "todo", "Ship it")
    # The editor rewords the first, deletes the second and ticks the third.
    editor = machine.write_script(
        "editor",
        r"""sed -i.old -e 's/Use npm/Use pnpm/' -e '/No emoji/d' -e 's/\[ \]/[x]/' "$1" """,
    )

    machine.run("edit", env={"EDITOR": str(editor)})
    statuses = [record["status"] for record in machine.json("get", 1, 2, 3)]
    assert statuses == ["active", "archived", "done"]
    history = machine.run("history", 1)
    assert "Use pnpm" in history
    assert "Use npm" in history


def press_in_review(machine, key):
    """Runs `memcore review` in a terminal, and presses the key until it exits."""
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        [MEMCORE, "review"],
        cwd=machine.shop,
        env={**machine.env, "TERM": "xterm"},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    ) as review:
        screen = b""
        while b"q quit" not in screen:
            screen += os.read(controller, 4096)
        while review.poll() is None:
            os.write(controller, key)
            with suppress(subprocess.TimeoutExpired):
                review.wait(0.2)


def test_review_settles_a_pair_with_one_key(machine):
    for port in ["8000", "8080"]:
        text = f"The public API listens on port {port} in production"
        machine.run("remember", "--kind", "decision", text)
    press_in_review(machine, b"s")
    assert machine.record(1)["superseded_by"] == 2


def test_merging_keeps_the_users_rule_over_an_agents_newer_copy(machine):
    machine.run("remember", "--kind", "rule", "Squash every merge")
    machine.run("remember", "--tag", "git", "Squash every single merge", env=AGENT_ENV)
    press_in_review(machine, b"m")

    [rule] = machine.json("list")
    assert rule["text"] == "Squash every merge"
    assert rule["kind"] == "rule"
    assert rule["source"] == "user"
    assert rule["tags"] == ["git"]


@pytest.mark.parametrize("key", [b"m", b"s", b"a"])
def test_review_never_retires_a_global_rule_for_one_projects(machine, key):
    machine.run("remember", "--global", "--kind", "rule", "Squash every merge")
    machine.run("remember", "--kind", "rule", "Squash every single merge")
    press_in_review(machine, key)
    other = machine.create_repository("other")
    assert machine.texts("list", cwd=other) == ["Squash every merge"]


def test_publish_empties_a_block_only_of_this_projects_own_rules(machine):
    file = machine.shop / "AGENTS.md"
    machine.run("remember", "--kind", "rule", "Use npm for installs")
    machine.run("remember", "--project", "other", "--kind", "rule", "Use tabs")
    machine.run("publish", file)

    for options in [["--project", "shpo"], ["--project", "other"], ["--all"]]:
        machine.run_failing("publish", file, *options)
        assert "Use npm" in file.read_text()

    machine.run("forget", 1)
    machine.run("publish", file)
    assert "Use npm" not in file.read_text()


def test_what_a_store_wrote_out_adds_nothing_to_it(machine):
    machine.turn("Always use pnpm.", "Switched the scripts to pnpm.")
    machine.run("remember", "--kind", "rule", "Ask @ops first")
    machine.run("remember", "--kind", "decision", "Use Solr")
    machine.run("remember", "--kind", "todo", "Ship it")
    machine.run("remember", "--kind", "note", "CI is slow")
    machine.run("publish", "AGENTS.md")
    (machine.shop / "export.jsonl").write_text(machine.run("export", "--all"))

    # These leave the first two files out of date.
    machine.run("remember", "--kind", "decision", "Use Typesense instead of Solr")
    machine.run("update", 2, "--text", "Always use bun.")
    (machine.shop / "log.md").write_text(machine.run("export", "--format", "markdown"))

    before = machine.run("export", "--all")
    for file in ["AGENTS.md", "export.jsonl", "log.md"]:
        machine.run("import", file)
        assert machine.run("export", "--all") == before, file


def test_an_imported_item_keeps_its_lead_in(machine):
    markdown = "# Rules\n\nNever:\n\n- push to main\n\nIn a hotfix:\n\n- push to main\n"
    (machine.shop / "rules.md").write_text(markdown)
    machine.run("import", "rules.md")
    assert machine.rules() == ["In a hotfix: push to main", "Never: push to main"]


def test_a_dry_run_shows_what_is_reworded_and_a_backup_gives_it_back(machine):
    machine.turn("Fix the cart. Never deploy to Zanzibar.")
    before = machine.run("export")
    machine.run("backup", "saved")

    dry_run = machine.call(MEMCORE, "forget", 2, "--dry-run")
    assert dry_run.stdout == "This would erase 1 record and reword 1 record.\n"
    assert "To reword:\n  #1" in dry_run.stderr

    machine.run("forget", 2)
    assert "#2 rule" in machine.run_failing("restore", "saved", "--forgotten")
    machine.run("restore", "saved", "--forgotten", "1,2", "--yes")
    assert machine.run("export") == before


def test_publish_touches_its_own_block_alone(machine):
    file = machine.shop / "CLAUDE.md"
    users_start = b"\xef\xbb\xbf# Mine\r\n\r\nKeep this.\r\n"
    users_end = b"And this."
    file.write_bytes(users_start)
    machine.run("remember", "--kind", "rule", "Use npm for installs")
    machine.run("publish", "CLAUDE.md")

    file.write_bytes(file.read_bytes() + users_end)
    machine.run("update", 1, "--text", "Use pnpm for installs")
    machine.run("publish", "CLAUDE.md")

    published = file.read_bytes()
    assert published.startswith(users_start)
    assert published.endswith(users_end)
    assert b"pnpm" in published
    assert b"Use npm" not in published
    assert "pnpm" not in machine.start_session()


def test_markdown_goes_in_and_out(machine):
    (machine.shop / "notes.md").write_text("# Deploys\n\nDeploys go through the heron box.\n")
    assert machine.json("import", "notes.md")["created"] == 1
    assert machine.json("import", "notes.md")["created"] == 0
    assert "heron box" in machine.run("export", "--format", "markdown")


def test_forgetting_by_query_shows_and_asks_first(machine):
    old_turn = {"text": "old", "kind": "turn", "created_at": "2020-01-01"}
    machine.import_records([{"text": "the walrus sleeps"}, {"text": "the otter swims"}, old_turn])
    assert "the walrus sleeps" in machine.run_failing("forget", "--query", "walrus")
    assert len(machine.json("list")) == 3

    machine.run("forget", "--query", "walrus", "--yes")
    machine.run("forget", "--older-than", "90d", "--yes")
    assert machine.texts("list") == ["the otter swims"]


def test_a_backup_gives_back_every_field(machine, new_machine):
    other = new_machine("other")
    backup = machine.home / "saved"
    machine.turn("Always use pnpm.")
    fields = ["--pin", "--tag", "a", "--meta", "n=1", "--expires", "9d"]
    machine.run("remember", "--global", "--key", "k", *fields, "first")
    machine.run("remember", "--global", "--key", "k", "second")
    before = machine.run("export", "--all")
    machine.run("backup", backup)
    machine.run("remember", "later")

    for target in [machine, other]:
        target.run("restore", "--yes", backup)
        assert target.run("export", "--all") == before

    # What was forgotten since stays away.
    rule_id = machine.json("list", "--kind", "rule")[0]["id"]
    other.run("forget", "--all", rule_id)
    other.run("restore", "--yes", backup)
    assert "pnpm" not in other.run("export", "--all")
    assert "second" in other.texts("list")

    # A backup that is cut short changes nothing.
    backup.write_bytes(backup.read_bytes()[:-20])
    machine.run_failing("restore", "--yes", backup)
    assert machine.run("export", "--all") == before


def test_a_transcript_that_grows_is_resumed_past_unknown_and_torn_lines(machine):
    first = machine.transcript_line("Fix walrus 1", uuid="u1", timestamp="2026-05-01T10:01:00Z")
    unknown = '{"type": "of-the-future"}\n'
    second = machine.transcript_line("Fix walrus 2", uuid="u2", timestamp="2026-05-01T10:02:00Z")

    file = machine.write_file("t.jsonl", first + unknown + second[:40])
    report = machine.json("import", file)
    assert report["unknown_lines"] == 1
    assert report["torn_lines"] == 1

    file.write_text(first + unknown + second)
    machine.run("import", file)
    assert machine.texts("list", "--kind", "turn") == ["Fix walrus 2", "Fix walrus 1"]
    assert machine.json("import", file)["unchanged"] == 1


def test_time_in_a_query_is_read_in_the_users_zone(machine):
    machine.import_records(
        {"text": f"Deployed build {day}", "created_at": f"2026-10-0{day}T20:00:00Z"}
        for day in [6, 7, 8]
    )
    for zone, build in [("UTC", "8"), ("Asia/Shanghai", "7")]:
        hits = machine.texts("recall", "deployed on 2026-10-08", env={"TZ": zone})
        assert hits[0].endswith(build)


def test_a_newcomers_guesses_work(machine):
    machine.run("todo", "Feed the walrus")
    assert machine.texts("todo") == ["Feed the walrus"]
    assert machine.texts("search", "walrus", "--since", "yesterday") == ["Feed the walrus"]

    machine.run("todo", "--done", "#1")
    assert machine.json("todo") == []
    assert machine.json("show", 1)[0]["status"] == "done"

    misspelt = machine.call(MEMCORE, "recall", "walrus", "--project", "shpo")
    assert "no project" in misspelt.stderr
