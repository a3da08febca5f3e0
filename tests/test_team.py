"""What a team's members and servers share, and that no mishap costs them a record."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import postgres
import pytest
from machine import AGENT_ENV, wait_for
from team import TeamServer, create_token


@pytest.fixture
def host(new_machine):
    """The machine that runs the server."""
    return new_machine("host")


def link(member, server, token, *flags):
    member.run("remote", "add", server.url, *flags, stdin=token)


def sync(*machines):
    # The second round brings the first machine what the last one sent.
    for _ in range(2):
        for machine in machines:
            machine.flush()


def assert_synced_to(machines, expected):
    """Syncs, and checks that every machine has these texts, which are in alphabetical order."""
    sync(*machines)
    for machine in machines:
        assert sorted(machine.texts("list", "--project", "shop")) == expected, machine.home.name


def test_members_share_what_was_saved_on_purpose_and_writes_wait_for_the_server(host, new_machine):
    author = new_machine("one")
    teammate = new_machine("two")
    authors_token = create_token(host, "one")
    teammates_token = create_token(host, "two")
    refusal = author.run_failing("remote", "add", "http://team.invalid", stdin=authors_token)
    assert "unencrypted" in refusal

    with TeamServer(host) as server:
        link(author, server, authors_token)
        link(teammate, server, teammates_token)
        author.turn("Always feed the otter.")
        author.run("remember", "--kind", "decision", "Orders live in Postgres")
        teammate.flush()
        assert "Orders live in Postgres" in teammate.start_session()
        assert host.texts("list", "--all") == ["Orders live in Postgres"]

    author.run("remember", "Written while it was away")
    assert "Orders live in Postgres" in author.start_session(session="s2")

    with TeamServer(host, server.address):
        author.run("forget", author.json("list", "--kind", "decision")[0]["id"])
        author.flush()
        teammate.flush()
        assert teammate.texts("list") == ["Written while it was away"]


def test_linking_again_neither_erases_nor_doubles_anything(host, new_machine):
    member = new_machine("member")
    token = create_token(host, "one")
    with TeamServer(host) as server:
        link(member, server, token, "--everything")
        member.turn("Always feed the otter.")
        member.flush()
        members_texts = member.texts("list", "--all")
        hosts_texts = host.texts("list", "--all")
        assert members_texts + hosts_texts != []

        for unlink_first in [False, True]:
            if unlink_first:
                member.run("remote", "remove")
            link(member, server, token)
            member.flush()
            assert member.texts("list", "--all") == members_texts
            assert host.texts("list", "--all") == hosts_texts


def test_tidying_up_locally_erases_nothing_of_the_teams(host, new_machine):
    member = new_machine("member")
    token = create_token(host, "one")
    old_turn = {"kind": "turn", "created_at": "2020-01-01"}
    with TeamServer(host) as server:
        member.import_records([{"text": "an old turn", **old_turn}])
        link(member, server, token, "--everything", "--existing")
        member.flush()

        # This record's erasure shows when retention has run.
        member.import_records([{"text": "an old turn elsewhere", **old_turn}], "--project", "b")
        member.configure("[retention]\ndays = 30\n")
        wait_for(lambda: member.texts("list", "--all") == ["an old turn"])

        member.run("project", "forget", "shop", "--yes")
        member.flush()
        assert host.texts("list", "--all") == ["an old turn"]
        assert list((member.data / "keys").iterdir()) == []


def cause_mishap(host, mishap):
    """The host has the backups "empty" and "early"."""
    match mishap:
        case "restored":
            host.run("restore", "early", "--yes")
        case "emptied":
            host.run("project", "forget", "shop", "--yes")
        case "replaced":
            shutil.rmtree(host.data / "store")
            host.run("restore", "empty", "--yes")
        case "renamed":
            host.run("project", "rename", "shop", "store")


@pytest.mark.parametrize("mishap", ["restored", "emptied", "replaced", "renamed"])
def test_what_a_server_loses_is_sent_again_and_erases_nothing(host, new_machine, mishap):
    author = new_machine("one")
    teammate = new_machine("two")
    everyone = [host, author, teammate]
    authors_token = create_token(host, "one")
    teammates_token = create_token(host, "two")
    host.run("backup", "empty")

    with TeamServer(host) as server:
        link(author, server, authors_token)
        link(teammate, server, teammates_token)
        author.run("remember", "first draft")
        host.run("backup", "early")
        author.run("update", 1, "--text", "first")
        teammate.run("remember", "second")
        server.call(authors_token, "remember", {"text": "third"})
        assert_synced_to(everyone, ["first", "second", "third"])

    author.run("stop")
    teammate.run("stop")
    cause_mishap(host, mishap)

    with TeamServer(host, server.address):
        server.call(authors_token, "remember", {"text": "fourth"})
        assert_synced_to(everyone, ["first", "fourth", "second", "third"])
        teammate.run("forget", "--query", "first", "--yes")
        assert_synced_to(everyone, ["fourth", "second", "third"])


def test_an_erasure_reaches_readers_and_the_history_of_shared_records(host, new_machine):
    writer = new_machine("writer")
    reader = new_machine("reader")
    everyone = [writer, host, reader]
    writers_token = create_token(host, "writer")
    readers_token = create_token(host, "reader", write=False)
    with TeamServer(host) as server:
        link(writer, server, writers_token, "--everything")
        link(reader, server, readers_token, "--everything")
        writer.turn("Fix the cart. Never deploy to Zanzibar.")
        writer.run("remember", "--key", "owner", "Ask the walrus")
        sync(writer, reader)
        writer.run("remember", "--key", "owner", "Ask the otter")
        sync(writer, reader)

        writer.run("forget", 2)
        writer.run("forget", "--query", "walrus", "--yes")
        assert_synced_to(everyone, ["Ask the otter", "Fix the cart. [forgotten]."])
        for machine in everyone:
            exported = machine.run("export", "--all")
            assert "Zanzibar" not in exported
            assert "walrus" not in exported


def test_an_erasure_outlasts_a_copy_of_the_servers_files_and_travels_from_the_server(
    host, new_machine
):
    member = new_machine("member")
    token = create_token(host, "one")
    with TeamServer(host) as server:
        link(member, server, token)
        member.run("remember", "Ask the walrus")
        member.run("remember", "--key", "owner", "Ask the okapi")
        member.run("remember", "--key", "owner", "Ask the otter")

    store = host.data / "store"
    old_copy = shutil.copytree(store, host.home / "copy")
    with TeamServer(host, server.address):
        member.run("forget", 1)
        member.flush()

    shutil.rmtree(store)
    shutil.copytree(old_copy, store)
    with TeamServer(host, server.address):
        host.run("forget", "--project", "shop", "--query", "okapi", "--yes")
        assert_synced_to([member, host], ["Ask the otter"])
        assert "okapi" not in member.run("export")


def test_a_confirmation_holds_against_a_teammates_agent(host, new_machine):
    author = new_machine("one")
    teammate = new_machine("two")
    authors_token = create_token(host, "one")
    teammates_token = create_token(host, "two")
    with TeamServer(host) as server:
        link(author, server, authors_token)
        link(teammate, server, teammates_token)
        author.run("remember", "--kind", "rule", "Use npm", env=AGENT_ENV)
        sync(author, teammate)
        author.run("update", 1, "--confirm")
        sync(author, teammate)

        teammate.run("remember", "--kind", "rule", "Use pnpm instead of npm", env=AGENT_ENV)
        assert_synced_to([author, teammate], ["Use npm", "Use pnpm instead of npm"])


@pytest.fixture
def database():
    with postgres.database() as url:
        yield url


def write_while_one_is_killed(victim, survivor, token):
    """Writes to both servers from several threads, and returns the texts that they acknowledged."""
    acknowledged = []
    numbers = itertools.count()
    stop = threading.Event()

    def keep_writing(server):
        while not stop.is_set():
            try:
                written = server.call(token, "remember", {"text": f"note {next(numbers)}"})
            except (OSError, HTTPException):
                return
            acknowledged.append(written["text"])

    targets = [victim, survivor] * 3
    with ThreadPoolExecutor(len(targets)) as pool:
        futures = [pool.submit(keep_writing, server) for server in targets]
        try:
            wait_for(lambda: len(acknowledged) > 100)
            victim.process.kill()
            wait_for(lambda: len(acknowledged) > 200)
        finally:
            stop.set()
        for future in futures:
            future.result()
    return acknowledged


def test_two_servers_share_postgres_and_one_is_killed_under_load(new_machine, database):
    first_host = new_machine("first")
    second_host = new_machine("second")
    for host in [first_host, second_host]:
        host.configure(f'[server]\ndatabase = "{database}"\nrequests_per_second = 100000\n')
    laptop = new_machine("local")
    laptop.run("remember", "--project", "shop", "moved from a laptop")
    laptop.run("remember", "--project", "shop", "and one more, for the statistics")
    first_host.run("import", "-", stdin=laptop.run("export", "--all"))
    token = create_token(first_host, "one")

    with TeamServer(first_host) as first, TeamServer(second_host) as second:
        [moved] = second.call(token, "recall", {"text": "laptop"})
        # The planner's statistics must hold no samples, which would outlive an erasure.
        statistics = "ANALYZE; SELECT attname FROM pg_stats WHERE attname = 'vectors'"
        assert postgres.query(database, statistics) == ""
        first.call(token, "forget", {"ids": [moved["id"]]})
        assert second.call(token, "recall", {"text": "laptop"}) == []

        acknowledged = write_while_one_is_killed(first, second, token)
        stored = [record["text"] for record in second.call(token, "export", {})]
    assert set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored))

    laptop.run("import", "-", stdin=second_host.run("export", "--all"))
    assert sorted(laptop.texts("list", "--all")) == sorted([*stored, "moved from a laptop"])
