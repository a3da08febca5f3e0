"""An older statement is never told without the one that changed it."""


def test_a_move_replaces_what_had_that_purpose(machine):
    machine.turn("We use Solr for search.")
    machine.turn("We moved to Typesense for search.")

    brief = machine.start_session(session="next")
    assert "Typesense" in brief
    assert "Solr" not in brief


def test_a_successor_is_found_by_the_subject_of_what_it_replaced(machine):
    machine.turn("We use Solr for search.")
    machine.turn("We moved from Solr to Typesense.")

    assert machine.json("recall", "search")[0]["kind"] == "decision"
    assert machine.texts("recall", "search")[0] == "We moved from Solr to Typesense."
    superseded = machine.texts("recall", "search", "--status", "superseded")
    assert superseded == ["We use Solr for search."]


def test_a_statement_that_may_still_hold_comes_after_its_change(machine):
    old = "Search runs on Solr, and `reindex_all` rebuilds it every night"
    machine.run("remember", "--kind", "decision", "--pin", old)
    machine.run("remember", "--kind", "decision", "We moved from Solr to Typesense")

    at_prompt = machine.send_prompt("when does reindex_all run?")
    for told in (at_prompt, machine.start_session(session="next")):
        assert told.index("Typesense") < told.index("every night")


def test_a_note_that_announces_a_change_is_found_first(machine_with_model):
    machine = machine_with_model
    machine.run("remember", "The user lives in Lisbon")
    machine.run("remember", "The user moved to Oslo")
    machine.flush()

    assert machine.texts("recall", "where does the user live?")[0] == "The user moved to Oslo"
