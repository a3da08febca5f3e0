"""A wrong clock erases nothing, and does not decide what came last."""

import json
from datetime import UTC, datetime

from machine import AGENT, until

YEAR_AHEAD = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += 365 * 86400;
    return result;
}
"""


def test_a_clock_that_jumps_forward_and_back_erases_nothing(machine):
    library = machine.home / "clock.so"
    machine.call("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, given=YEAR_AHEAD)
    machine.turn("Fix the cart", "The cart total is fixed.")
    hidden = machine.json("remember", "A doubtful note", env=AGENT)["id"]
    machine.run("forget", hidden, env=AGENT)
    before = machine.run("export")
    machine.load([{"text": "truly old", "kind": "turn", "created_at": "2020-01-01"}])
    machine.run("stop")
    machine.configure("[retention]\ndays = 30\n")

    later = machine.json(
        "remember", "--project", "other", "later", env={"LD_PRELOAD": str(library)}
    )
    assert (datetime.fromisoformat(later["created_at"]) - datetime.now(UTC)).days > 360
    until(lambda: "truly old" not in machine.run("export"))
    machine.run("stop")
    assert machine.run("export") == before


def test_a_session_dated_in_the_future_is_not_the_last_one(machine):
    line = {
        "type": "user",
        "sessionId": "t",
        "cwd": str(machine.shop),
        "timestamp": "2099-01-01T00:00:00Z",
    }
    (machine.home / "t.jsonl").write_text(
        json.dumps({**line, "message": {"content": "Feed the walrus"}}) + "\n"
    )
    machine.run("import", machine.home / "t.jsonl")
    machine.turn("Fix the cart", "The cart total is fixed.")
    brief = machine.hook("SessionStart", session="next", source="startup")
    assert "Fix the cart" in brief and "walrus" not in brief
