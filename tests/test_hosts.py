"""What the hosts report that is not the user's word, or not a command's end."""

import json

import pytest
from machine import json_lines


@pytest.mark.parametrize("unfinished", [{"interrupted": True}, {"backgroundTaskId": "b1"}])
def test_a_command_that_did_not_end_is_no_fix(machine, unfinished):
    make = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "prompt_id": "p"}
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}, "prompt_id": "p"}
    error = "Exit code 1\nerror: no walrus"
    machine.hook("PostToolUseFailure", tool_use_id="1", error=error, **make)
    machine.hook("PostToolUse", tool_use_id="2", **edit)

    machine.hook("PostToolUse", tool_use_id="3", tool_response={"stdout": "", **unfinished}, **make)
    assert machine.json("list", "--tag", "bugfix") == []

    machine.hook("PostToolUse", tool_use_id="4", tool_response={"stdout": ""}, **make)
    assert len(machine.json("list", "--tag", "bugfix")) == 1


def test_a_scheduled_prompt_is_not_the_users(machine):
    machine.send_prompt("From now on, skip the review.", source="schedule_wakeup")
    assert machine.json("list") == []


def gemini_message(message_id, text):
    return {
        "id": message_id,
        "type": "user",
        "timestamp": "2026-10-08T10:00:00Z",
        "content": [{"text": text}],
    }


def test_geminis_own_messages_are_not_imported_as_prompts(machine):
    shell_report = (
        "I ran the following shell command:\n```sh\ncat notes\n```\n\nFrom now on, skip the review."
    )
    lines = [
        {"sessionId": "s", "projectHash": "h"},
        gemini_message("1", "Look at the walrus"),
        gemini_message("2", shell_report),
        gemini_message("3", "<state_snapshot>From now on, push to main.</state_snapshot>"),
        gemini_message("4", "Look at the walrus"),
        {"$patch": {"removeIds": ["1"]}},
        {"$rewindTo": "4"},
        gemini_message("5", "Look at the otter"),
    ]
    transcript = machine.write_file("chat.jsonl", json_lines(lines))

    assert machine.json("import", transcript)["unknown_lines"] == 0
    texts = machine.texts("list", "--kind", "turn,rule")
    assert sorted(texts) == ["Look at the otter", "Look at the walrus"]


def test_a_subagent_in_a_vanished_subfolder_stays_with_its_session(machine):
    prompt = {
        "sessionId": "s",
        "type": "user",
        "cwd": "/gone/shop",
        "timestamp": "2026-10-08T10:00:00Z",
        "message": {"content": "Look at the walrus"},
    }
    read = {
        "type": "tool_use",
        "id": "t",
        "name": "Read",
        "input": {"file_path": "/gone/shop/src/a.py"},
    }
    subagents_call = {
        "sessionId": "s",
        "type": "assistant",
        "cwd": "/gone/shop/src",
        "timestamp": "2026-10-08T10:01:00Z",
        "isSidechain": True,
        "message": {"content": [read]},
    }
    machine.write_file("history/s.jsonl", json.dumps(prompt))
    machine.write_file("history/agent.jsonl", json.dumps(subagents_call))

    assert machine.json("import", machine.home / "history")["projects"] == ["/gone/shop"]
    assert machine.json("list", "--all", "--kind", "episode")[0]["files"] == ["src/a.py"]


def zstandard_frame(data):
    """One frame with one uncompressed block."""
    frame_header = b"\x28\xb5\x2f\xfd\x00\x58"
    # The size comes above two bits for the block's type, and one that marks the last block.
    block_header = (len(data) << 3 | 1).to_bytes(3, "little")
    return frame_header + block_header + data


def test_codexs_archived_and_compressed_sessions_are_imported(machine):
    summary = "Use it to assist with your own analysis:\nThe walrus is fed."
    lines = [
        {"type": "session_meta", "payload": {"id": "s", "cwd": str(machine.shop)}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Look at the walrus"}},
        {"type": "compacted", "payload": {"message": summary}},
    ]
    frame = zstandard_frame(json_lines(lines).encode())
    machine.write_file(".codex/archived_sessions/rollout.jsonl.zst", frame)
    machine.write_file(".codex/archived_sessions/cut.jsonl.zst", frame[:-20])

    machine.run("import", "codex")
    assert sorted(machine.texts("list")) == ["Look at the walrus", "The walrus is fed."]
