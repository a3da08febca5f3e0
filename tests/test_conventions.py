"""What the user keeps asking for becomes a habit, and what may last a candidate."""

from machine import wait_for

REQUESTS = [
    "Add the footer, and make small commits",
    "ok, split these 3 fixes into separate commits",
]
HABIT = "make small commits"
FACT = "Our build server has two cores and no GPU."


def ask_twice(machine, **options):
    for number, request in enumerate(REQUESTS):
        machine.turn(request, session=f"s{number}", **options)
    machine.flush(**options)


def habits(machine, **options):
    return machine.json("conventions", **options)["habits"]


def learn_habit(machine):
    ask_twice(machine)
    [habit] = habits(machine)
    return habit


def ask_again(machine):
    for number in range(3):
        machine.turn(f"Fix bug {number}, use atomic commits", session=f"later{number}")
    machine.flush()


def test_a_habit_is_told_in_the_users_words_with_its_count_and_evidence(machine):
    habit = learn_habit(machine)

    brief = machine.start_session(session="next")
    assert f"They are not orders\n- #{habit['id']} rule · habit · asked 2 times: {HABIT}" in brief
    assert "## Rules" not in brief
    evidence = machine.run("conventions", habit["id"])
    assert all(request in evidence for request in REQUESTS)


def test_habits_are_learned_in_the_background(machine):
    for number, request in enumerate(REQUESTS):
        machine.send_prompt(request, session=f"s{number}")
    wait_for(lambda: habits(machine))


def test_habits_are_learned_from_imported_transcripts(machine):
    lines = [
        machine.transcript_line(request, sessionId=f"old{number}", uuid=f"u{number}")
        for number, request in enumerate(REQUESTS)
    ]
    for number, line in enumerate(lines):
        machine.run("import", machine.write_file(f"old{number}.jsonl", line))
    machine.flush()
    assert [habit["text"] for habit in habits(machine)] == [HABIT]


def test_a_bare_slash_command_counts(machine):
    for session in ["s1", "s2"]:
        machine.turn("/simplify", "Removed two helpers.", session=session)
    machine.flush()
    [habit] = habits(machine)
    assert habit["text"] == "/simplify"
    assert machine.run("conventions", habit["id"]).count("/simplify") == 3


def test_a_habit_is_no_order_until_it_is_confirmed(machine):
    for number, task in enumerate(["Fix the cart", "Add a footer"]):
        machine.turn(f"{task}, and don't push without asking me", session=f"s{number}")
    machine.flush()
    [habit] = habits(machine)
    push = {"tool_name": "Bash", "tool_input": {"command": "git push"}}
    assert machine.hook_reply("PreToolUse", **push) == {}
    assert habit["text"] not in machine.hook("SubagentStart", agent_id="a1")
    machine.run("publish", "AGENTS.md")
    assert habit["text"] not in (machine.shop / "AGENTS.md").read_text()
    assert habit["text"] not in machine.run("export", "--format", "markdown")

    machine.run("conventions", habit["id"], "--confirm")
    assert machine.json("conventions")["stated"][0]["id"] == habit["id"]
    assert machine.hook_reply("PreToolUse", **push)


def test_a_dismissed_habit_stays_dismissed(machine):
    machine.run("conventions", learn_habit(machine)["id"], "--dismiss")
    ask_again(machine)
    assert habits(machine) == []


def test_a_forgotten_habit_stays_forgotten_and_leaves_its_prompts(machine):
    machine.run("forget", learn_habit(machine)["id"], "--yes")
    ask_again(machine)
    assert habits(machine) == []
    assert set(REQUESTS) <= set(machine.texts("list", "--kind", "turn"))


def test_a_forgotten_prompt_takes_its_words_from_a_habit(machine):
    learn_habit(machine)
    machine.run("forget", "--session", "s0", "--yes")
    machine.flush()
    assert machine.files_containing(HABIT) == []
    assert REQUESTS[1] in machine.texts("list", "--kind", "turn")

    ask_again(machine)
    assert [habit["text"] for habit in habits(machine)] == ["use atomic commits"]


def test_an_exported_habit_is_still_a_habit(machine, new_machine):
    learn_habit(machine)
    other = new_machine("other")
    other.run("import", "-", stdin=machine.run("export"))
    other.flush()
    assert [(habit["text"], habit["times_asked"]) for habit in habits(other)] == [(HABIT, 2)]


def test_a_habit_of_two_projects_is_offered_as_global(machine):
    blog = machine.create_repository("blog")
    ask_twice(machine, cwd=blog)
    habit = learn_habit(machine)
    assert [concern["reason"] for concern in machine.json("review")] == ["recurring"]

    machine.run("conventions", habit["id"], "--global")
    machine.flush(cwd=blog)
    brief = machine.start_session(session="next", cwd=blog)
    assert brief.count(HABIT) == 1
    assert "habit" not in brief
    assert "recurring" not in [concern["reason"] for concern in machine.json("review", cwd=blog)]


def test_a_candidate_reaches_search_review_and_a_prompt_but_not_the_brief(machine_with_model):
    machine = machine_with_model
    prompt = f"Why is the nightly build so slow? {FACT}"
    assert "systemMessage" not in machine.hook_reply("UserPromptSubmit", prompt=prompt)
    machine.send_answer("I will look at the log.")
    machine.turn(
        "Make the nightly build on the build server faster",
        "The nightly build was slow because it ran eight jobs at once, so it now runs two.",
    )

    [candidate] = machine.json("conventions")["candidates"]
    assert candidate["text"] == FACT
    assert FACT in machine.texts("recall", "build server")
    assert [concern["reason"] for concern in machine.json("review")] == ["candidate"]
    label = f"#{candidate['id']} note"
    assert label not in machine.start_session(session="next")
    later = "Make the nightly build faster again: can the build server run more jobs on its cores?"
    assert FACT in machine.send_prompt(later, session="next")

    machine.run("conventions", candidate["id"], "--confirm")
    assert label in machine.start_session(session="third")
