import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from machine import FIXTURES


@pytest.fixture
def theirs(machine):
    return shutil.copytree(FIXTURES / "claude-mem", machine.home / ".claude-mem")


def test_everything_arrives_once_and_the_source_is_untouched(machine, theirs):
    before = {path.name: path.read_bytes() for path in theirs.iterdir()}
    report = machine.json("import", "claude-mem")
    assert [report[name] for name in ["observations", "summaries", "prompts"]] == [12, 4, 5]
    records = machine.json("list", "--all")
    assert len(records) == report["created"] >= 20 and report["redacted"] > 0
    for row in json.loads((theirs / "export.json").read_text())["observations"]:
        [record] = [own for own in records if own["title"] == row["title"]]
        assert {row["type"], *json.loads(row["concepts"])} <= {*record["tags"], record["kind"]}
        assert record["created_at"][:19] == row["created_at"][:19]
        assert record["files"] or not json.loads(row["files_modified"])
    assert len({record["project"] for record in records if "shop-api" in record["project"]}) >= 2
    assert machine.json("import", "claude-mem")["created"] == 0
    assert machine.json("import", "claude-mem", theirs / "export.json")["created"] == 0
    assert {path.name: path.read_bytes() for path in theirs.iterdir()} == before


def test_a_running_database_of_an_older_schema_is_read(machine, theirs):
    with closing(sqlite3.connect(theirs / "claude-mem.db", isolation_level=None)) as running:
        running.executescript(
            "DROP TABLE tool_uses; ALTER TABLE observations DROP COLUMN generated_by_model;"
            "UPDATE observations SET title = 'Only in the log' WHERE id = 1"
        )
        (machine.home / "link.db").symlink_to(theirs / "claude-mem.db")
        assert machine.json("import", "claude-mem", machine.home / "link.db")["observations"] == 12
    assert machine.json("recall", "--all", "Only in the log")[0]["title"] == "Only in the log"


def test_install_notices_it_and_its_exclusions_carry_over(machine, theirs):
    (theirs / "settings.json").write_text(
        '{"CLAUDE_MEM_EXCLUDED_PROJECTS": "~/secret/*, shop-api"}'
    )
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude/settings.json").write_text(
        '{"enabledPlugins": {"claude-mem@market": true}}'
    )
    said = machine.run("install", "--yes")
    assert "memcore import claude-mem" in said and "still active" in said
    assert "excluded" in machine.run("import", "claude-mem")
    assert "~/secret/*" in (machine.data / "config.toml").read_text()
    assert not any("shop-api" in project["name"] for project in machine.json("project", "list"))
