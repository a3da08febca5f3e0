"""A wrong clock erases nothing, and does not decide what came last."""

from datetime import UTC, datetime

from machine import AGENT_ENV, wait_for

CLOCK_A_YEAR_AHEAD = """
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
    a_year_ahead = machine.build_preload(CLOCK_A_YEAR_AHEAD)
    machine.turn("Fix the cart", "The cart total is fixed.")
    hidden_id = machine.json("remember", "A doubtful note", env=AGENT_ENV)["id"]
    machine.run("forget", hidden_id, env=AGENT_ENV)
    before = machine.run("export")

    # This record's erasure shows when retention has run.
    machine.import_records([{"text": "truly old", "kind": "turn", "created_at": "2020-01-01"}])
    machine.run("stop")
    machine.configure("[retention]\ndays = 30\n")

    # The service that this starts inherits the wrong clock.
    later = machine.json("remember", "--project", "other", "later", env=a_year_ahead)
    assert (datetime.fromisoformat(later["created_at"]) - datetime.now(UTC)).days > 360
    wait_for(lambda: "truly old" not in machine.run("export"))

    machine.run("stop")
    assert machine.run("export") == before


def test_a_session_dated_in_the_future_is_not_the_last_one(machine):
    line = machine.transcript_line("Feed the walrus", timestamp="2099-01-01T00:00:00Z")
    machine.run("import", machine.write_file("t.jsonl", line))
    machine.turn("Fix the cart", "The cart total is fixed.")

    brief = machine.start_session(session="next")
    assert "Fix the cart" in brief
    assert "walrus" not in brief
