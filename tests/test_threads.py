"""What an agent is told of earlier work: the thread in the brief, exchanges, and sessions."""

import uuid

GUESS = "Logins time out because the session cache is too small."
CURE = "The clock of the auth server was behind, so every token looked expired. Fixed its NTP."
COUPONS = "Added `Coupon` to the cart model. The expiry check still needs a test."
LOGO = "The logo is now drawn from a vector file, at every size."


def switch_to(machine, branch):
    machine.git(machine.shop, "symbolic-ref", "HEAD", f"refs/heads/{branch}")


def work(machine, session, prompt, answer, *, edits=(), commands=(), **options):
    """One turn, which changes these files and runs these commands."""
    common = {"session": session, "prompt_id": str(uuid.uuid4()), **options}
    machine.send_prompt(prompt, **common)
    for name in edits:
        path = machine.write_file(f"shop/{name}", "")
        machine.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(path)}, **common)
    for command, output in commands:
        call = {"tool_input": {"command": command}, "tool_response": {"stdout": output}}
        machine.hook("PostToolUse", tool_name="Bash", **call, **common)
    machine.send_answer(answer, **common)
    machine.flush()


def thread_of(brief):
    return brief.split("## This thread")[1].split("\n## ")[0]


def test_the_thread_is_that_of_the_branch(machine):
    switch_to(machine, "coupons")
    work(machine, "a", "add coupons to the cart", COUPONS, edits=["cart.py"])
    work(machine, "a", "[Image #1]", "Thanks.")
    switch_to(machine, "logo")
    work(machine, "b", "swap the logo", LOGO, edits=["logo.svg"])

    switch_to(machine, "coupons")
    brief = machine.start_session(session="c")
    for part in ("Goal: add coupons", "Added `Coupon`", "still needs a test", "cart.py"):
        assert part in thread_of(brief)
    assert "logo" not in thread_of(brief)
    assert "[logo] swap the logo" in brief

    switch_to(machine, "fresh")
    assert "This thread" not in machine.start_session(session="d")


def test_a_headless_run_or_a_parallel_session_does_not_take_the_thread(machine):
    work(machine, "mine", "add coupons to the cart", COUPONS)
    work(machine, "script", "swap the logo", LOGO, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    assert "coupons" in thread_of(machine.start_session(session="next"))

    work(machine, "parallel", "why do logins time out?", CURE)
    machine.hook("SessionEnd", session="mine", reason="clear")
    assert "coupons" in thread_of(machine.hook("SessionStart", session="new", source="clear"))


def test_a_package_has_its_own_thread_and_the_roots_rules(machine):
    machine.run("remember", "--kind", "rule", "Prices are integer cents")
    work(machine, "a", "add coupons to the cart", COUPONS, edits=["api/cart.py"])
    work(machine, "b", "swap the logo", LOGO, edits=["web/logo.svg"])

    brief = machine.start_session(session="c", cwd=machine.shop / "api")
    assert "integer cents" in brief
    assert "coupons" in thread_of(brief)


def test_a_compaction_hands_back_the_sessions_files_and_commands(machine):
    commands = [("uv run pytest tests/cart -x", "3 passed"), ("git status", "")]
    work(machine, "a", "add coupons to the cart", COUPONS, edits=["cart.py"], commands=commands)
    work(machine, "b", "swap the logo", LOGO)

    thread = thread_of(machine.hook("SessionStart", session="a", source="compact"))
    assert "Changed: cart.py" in thread
    assert "Commands that worked: `uv run pytest tests/cart -x`\n" in thread + "\n"


def test_a_resumed_session_is_told_once_which_rules_have_gone(machine):
    machine.run("remember", "--kind", "rule", "Deploy from the laptop")
    machine.run("remember", "--kind", "rule", "Ask the night desk first")
    machine.start_session()
    machine.run("remember", "--kind", "rule", "Only the pipeline deploys", "--replaces", "1")
    machine.run("forget", "2", "--yes")

    gone = machine.hook("SessionStart", source="resume").split("## ")[1]
    assert gone.startswith("No longer holds")
    assert "superseded by #3: Deploy from the laptop" in gone
    assert "#2 rule · forgotten" in gone
    assert "night desk" not in gone
    assert "No longer holds" not in machine.hook("SessionStart", source="resume")


def test_a_symptom_brings_the_last_word_and_its_files_once(machine):
    work(machine, "a", "why do logins time out?", GUESS)
    work(machine, "a", "still failing", CURE, edits=["ntp.conf"])

    (hit,) = machine.json("recall", "logins time out")
    assert hit["answer"] == CURE
    assert hit["exchange"]["files"] == ["ntp.conf"]

    reply = machine.hook_reply("UserPromptSubmit", session="b", prompt="logins time out on staging")
    told = reply["hookSpecificOutput"]["additionalContext"]
    assert "clock of the auth server" in told
    assert "ntp.conf" in told
    assert "cache" not in told
    assert reply["systemMessage"].startswith("memcore recalled 1 session")
    assert machine.send_prompt("why do those logins time out?", session="b") == ""


def test_a_later_session_corrects_an_earlier_one(machine):
    work(machine, "a", "why do logins time out?", GUESS)
    work(machine, "b", "the logins on staging are still timing out", CURE)
    work(machine, "b", "swap the logo", LOGO)

    assert all("cache" not in hit["answer"] for hit in machine.json("recall", "logins time out"))


def test_a_generic_request_does_not_bring_back_others_like_it(machine):
    request = "Review the changes in this branch"
    for number, answer in enumerate([COUPONS, LOGO, CURE]):
        switch_to(machine, f"topic-{number}")
        work(machine, f"review-{number}", request, answer)

    switch_to(machine, "another")
    assert machine.send_prompt(request, session="new") == ""
    assert "nearest session" in machine.run("log")


def test_a_rule_gets_a_receipt_and_a_subagent_its_own_file_note(machine):
    reply = machine.hook_reply("UserPromptSubmit", prompt="From now on, keep prices in cents.")
    assert reply["systemMessage"].startswith("memcore saved rule #2")

    machine.run("remember", "Totals are cached", "--file", "cart.py")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(machine.shop / "cart.py")}}
    for agent in ({"agent_id": "one"}, {}, {"agent_id": "two"}):
        assert "Totals are cached" in machine.hook("PostToolUse", **read, **agent)
        assert machine.hook("PostToolUse", **read, **agent) == ""


def test_sessions_are_listed_and_read(machine):
    switch_to(machine, "coupons")
    commands = [
        ("git commit -m 'Add coupons'", "[coupons 1a2b3c4] Add coupons"),
        ("gh pr create --fill", "https://example.com/me/shop/pull/53"),
    ]
    work(machine, "first", "add coupons to the cart", COUPONS, commands=commands)
    switch_to(machine, "logo")
    work(machine, "second", "swap the logo", LOGO)

    work(machine, "second", "update the changelog", "Added PR #53 and PR #54 to the changelog.")
    assert machine.json("recall", "PR 53")[0]["session"] == "first"

    latest, earlier = machine.json("sessions")
    assert latest["id"] == "second"
    assert earlier["goal"] == "add coupons to the cart"
    assert earlier["outcome"].startswith("Added `Coupon`")
    assert earlier["commits"] == ["1a2b3c4 Add coupons"]
    assert earlier["pull_requests"] == [53]
    assert machine.json("sessions", "--branch", "coupons") == [earlier]

    assert machine.json("sessions", "fir")["exchanges"][0]["ids"] == [1, 2, 3]
    assert COUPONS in machine.run("sessions", "#2", "--full")
    assert "no session" in machine.run_failing("sessions", "third")
    assert "no session" in machine.run_failing("sessions", "first", "--project", "other")
