"""A prompt that the user took back leaves no rule."""

from datetime import UTC, datetime

from machine import json_lines

OLD = "From now on, use npm."
REWOUND = "From now on, use pnpm instead of npm."
KEPT = "From now on, write commit messages in English."


def stated(machine):
    return sorted(rule["text"] for rule in machine.json("conventions")["stated"])


def times():
    start = datetime.now(UTC).replace(microsecond=0)
    return [start.replace(microsecond=step * 1000).isoformat() for step in range(4)]


def claude_transcript(machine):
    prompts = [(OLD, "root"), (REWOUND, "a1"), (KEPT, "a1")]
    lines = [
        machine.transcript_line(
            text, uuid=f"u{number}", promptId=f"p{number}", parentUuid=parent, timestamp=time
        )
        for number, ((text, parent), time) in enumerate(zip(prompts, times(), strict=False))
    ]
    lines.insert(1, json_lines([{"type": "system", "sessionId": "t", "uuid": "a1"}]))
    return machine.write_file("session.jsonl", "".join(lines))


def test_claude_codes_hook_sees_a_rewind_and_brings_back_what_was_replaced(machine):
    for number, prompt in enumerate([OLD, REWOUND, KEPT]):
        machine.send_prompt(prompt, prompt_id=f"p{number}")
    machine.flush()
    assert stated(machine) == [REWOUND, KEPT]

    transcript = str(claude_transcript(machine))
    machine.send_answer("Noted that.", prompt_id="p2", transcript_path=transcript)
    machine.flush()
    assert stated(machine) == [OLD, KEPT]
    assert "pnpm" not in machine.start_session(session="next")


def test_claude_codes_transcript(machine):
    machine.run("import", claude_transcript(machine))
    assert stated(machine) == [OLD, KEPT]


def test_what_the_host_sends_rewinds_nothing(machine):
    lines = [
        machine.transcript_line(text, uuid=text, promptId=text, parentUuid="a1", timestamp=time)
        for text, time in zip([KEPT, "<task-notification>Done"], times(), strict=False)
    ]
    machine.run("import", machine.write_file("session.jsonl", "".join(lines)))
    assert stated(machine) == [KEPT]


def test_codexs_transcript(machine):
    payloads = [
        {"type": "user_message", "message": OLD},
        {"type": "user_message", "message": REWOUND},
        {"type": "thread_rolled_back", "num_turns": 1},
        {"type": "user_message", "message": KEPT},
    ]
    lines = [{"type": "session_meta", "payload": {"id": "c", "cwd": str(machine.shop)}}]
    for payload, time in zip(payloads, times(), strict=True):
        lines.append({"type": "event_msg", "timestamp": time, "payload": payload})
    machine.run("import", machine.write_file("rollout.jsonl", json_lines(lines)))
    assert stated(machine) == [OLD, KEPT]


def test_geminis_transcript(machine):
    changes = [
        {"type": "user", "id": "m1", "content": OLD},
        {"type": "user", "id": "m2", "content": REWOUND},
        {"$rewindTo": "m2"},
        {"type": "user", "id": "m3", "content": KEPT},
    ]
    lines = [{"sessionId": "g", "projectHash": "h"}]
    lines += [change | {"timestamp": time} for change, time in zip(changes, times(), strict=True)]
    machine.write_file("gemini/.project_root", str(machine.shop))
    machine.run("import", machine.write_file("gemini/chats/session-g.jsonl", json_lines(lines)))
    assert stated(machine) == [OLD, KEPT]
