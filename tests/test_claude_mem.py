"""Importing claude-mem's database, export and settings."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from machine import FIXTURES

TO_THE_SECOND = len("2026-01-01T00:00:00")


@pytest.fixture
def claude_mem(machine):
    """claude-mem's data directory on the machine."""
    return shutil.copytree(FIXTURES / "claude-mem", machine.home / ".claude-mem")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_observation_arrived(observation, records):
    [record] = [record for record in records if record["title"] == observation["title"]]
    labels = {observation["type"], *json.loads(observation["concepts"])}
    assert labels <= {*record["tags"], record["kind"]}
    assert record["created_at"][:TO_THE_SECOND] == observation["created_at"][:TO_THE_SECOND]
    if json.loads(observation["files_modified"]):
        assert record["files"]


def test_everything_arrives_once_and_the_source_is_untouched(machine, claude_mem):
    export = claude_mem / "export.json"
    before = contents(claude_mem)

    report = machine.json("import", "claude-mem")
    assert report["observations"] == 12
    assert report["summaries"] == 4
    assert report["prompts"] == 5
    assert report["created"] >= 20
    assert report["redacted"] > 0

    records = machine.json("list", "--all")
    assert len(records) == report["created"]
    for observation in json.loads(export.read_text())["observations"]:
        assert_observation_arrived(observation, records)
    shop_projects = {record["project"] for record in records if "shop-api" in record["project"]}
    assert len(shop_projects) >= 2

    assert machine.json("import", "claude-mem")["created"] == 0
    assert machine.json("import", "claude-mem", export)["created"] == 0
    assert contents(claude_mem) == before


def test_a_running_database_of_an_older_schema_is_read(machine, claude_mem):
    database = claude_mem / "claude-mem.db"
    link = machine.home / "link.db"
    link.symlink_to(database)
    # While the connection is open, its changes are in the write-ahead log alone.
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript("""
            DROP TABLE tool_uses;
            ALTER TABLE observations DROP COLUMN generated_by_model;
            UPDATE observations SET title = 'Only in the log' WHERE id = 1;
        """)
        assert machine.json("import", "claude-mem", link)["observations"] == 12
    assert machine.json("recall", "--all", "Only in the log")[0]["title"] == "Only in the log"


def test_install_notices_it_and_its_exclusions_carry_over(machine, claude_mem):
    exclusions = '{"CLAUDE_MEM_EXCLUDED_PROJECTS": "~/secret/*, shop-api"}'
    (claude_mem / "settings.json").write_text(exclusions)
    machine.write_file(".claude/settings.json", '{"enabledPlugins": {"claude-mem@market": true}}')

    output = machine.run("install", "--yes")
    assert "memcore import claude-mem" in output
    assert "still active" in output

    assert "excluded" in machine.run("import", "claude-mem")
    assert "~/secret/*" in machine.config.read_text()
    for project in machine.json("project", "list"):
        assert "shop-api" not in project["name"]
