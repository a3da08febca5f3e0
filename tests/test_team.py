import asyncio
import http.client
import itertools
import json
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import postgres
import pytest
from machine import AGENT, SERVER, until
from mcp import ClientSession
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from openapi_spec_validator import validate


class Server:
    def __init__(self, machine, address="127.0.0.1:0"):
        self.process = subprocess.Popen(
            [SERVER, "serve", "--http", address], env=machine.env, stderr=subprocess.PIPE, text=True
        )
        self.url = next(line for line in self.process.stderr if "serves" in line).split()[-1]
        self.address = self.url.removeprefix("http://")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def fetch(self, path, token="", body=None, headers=()):
        with closing(http.client.HTTPConnection(self.address)) as connection:
            headers = {"authorization": f"Bearer {token}", **dict(headers)}
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def call(self, token, operation, request=None, status=200, **scope):
        own, reply = self.fetch(
            f"/v1/{operation}", token, json.dumps({"scope": scope, "request": request}).encode()
        )
        assert own == status, reply
        return json.loads(reply)


def token(machine, name, projects="shop", *flags):
    return machine.run(
        "token", "create", name, "--project", projects, *(flags or ["--write"])
    ).strip()


def test_a_token_reaches_its_own_projects_alone(machine):
    assert "token" in machine.call(SERVER, "serve", "--http", "127.0.0.1:0", code=1).stderr
    one, two, other = token(machine, "one"), token(machine, "two"), token(machine, "other", "bank")
    reader = machine.json("token", "create", "reader", "--project", "shop")["token"]
    with Server(machine) as server:
        assert [server.fetch(path)[0] for path in ["/health", "/metrics", "/v1/list", "/mcp"]] == [
            200,
            401,
            401,
            401,
        ]
        assert server.fetch("/mcp", one, b"{}", {"origin": "https://example.com"})[0] == 403
        validate(json.loads(server.fetch("/openapi.json")[1]))
        shared = server.call(one, "remember", {"text": "the walrus sleeps"})
        server.call(one, "remember", {"text": "my own walrus", "global": True}, **{"global": True})
        assert [
            (hit["text"], hit["owner"])
            for hit in server.call(two, "recall", {"text": "walrus"}, all=True)
        ] == [("the walrus sleeps", "one")]
        for operation, request in [
            ("recall", {"text": "walrus"}),
            ("list", {}),
            ("export", {}),
            ("projects", None),
            ("status", None),
        ]:
            reply = str(server.call(other, operation, request, all=True))
            assert "walrus" not in reply and "shop" not in reply
        theirs, nobodys = (server.call(other, "get", [id], 404) for id in [shared["id"], 99])
        assert str(theirs).replace(f"#{shared['id']}", "#99") == str(nobodys)
        server.call(other, "list", {}, 403, project="shop")
        server.call(reader, "remember", {"text": "no"}, 403)
        assert 'operation="remember"' in server.fetch("/metrics", one)[1]
        machine.run("token", "revoke", "one")
        server.call(one, "list", {}, 401)
    assert not any(
        two.encode() in path.read_bytes() for path in machine.data.rglob("*") if path.is_file()
    )


def test_the_official_mcp_client_works_over_http(machine):
    async def use(url, key):
        async with (
            create_mcp_http_client(headers={"authorization": f"Bearer {key}"}) as web,
            streamable_http_client(f"{url}/mcp", http_client=web) as streams,
            ClientSession(*streams[:2]) as session,
        ):
            await session.initialize()
            await session.call_tool("remember", {"text": "the walrus sleeps"})
            return (await session.call_tool("search", {"query": "walrus"})).content[0].text

    key = token(machine, "one")
    with Server(machine) as server:
        assert "the walrus sleeps" in asyncio.run(use(server.url, key))


def test_size_and_rate_limits_hold(machine):
    machine.configure("[server]\nrequests_per_second = 2\nrequest_megabytes = 1\n")
    key = token(machine, "one")
    with Server(machine) as server:
        assert server.fetch("/v1/remember", key, b"", {"content-length": 2**20 + 1})[0] == 413
        assert 429 in [server.fetch("/v1/status", key, b"{}")[0] for _ in range(50)]


def test_members_share_what_was_saved_on_purpose_and_writes_wait_for_the_server(machines):
    host, one, two = machines("host"), machines("one"), machines("two")
    keys = [token(host, name) for name in ["one", "two"]]
    assert "unencrypted" in one.refused("remote", "add", "http://team.invalid", given=keys[0])
    with Server(host) as server:
        for member, key in zip([one, two], keys, strict=True):
            member.run("remote", "add", server.url, given=key)
        one.turn("Always feed the otter.")
        one.run("remember", "--kind", "decision", "Orders live in Postgres")
        two.flush()
        assert "Orders live in Postgres" in two.hook("SessionStart", source="startup")
        assert host.texts("list", "--all") == ["Orders live in Postgres"]
    one.run("remember", "Written while it was away")
    assert "Orders live in Postgres" in one.hook("SessionStart", session="s2", source="startup")
    with Server(host, server.address):
        one.run("forget", one.json("list", "--kind", "decision")[0]["id"])
        one.flush()
        two.flush()
        assert two.texts("list") == ["Written while it was away"]


def test_linking_again_neither_erases_nor_doubles_anything(machines):
    host, member = machines("host"), machines("member")
    key = token(host, "one")
    with Server(host) as server:
        member.run("remote", "add", server.url, "--everything", given=key)
        member.turn("Always feed the otter.")
        member.flush()
        before = [own.texts("list", "--all") for own in [member, host]]
        for removed in [False, True]:
            if removed:
                member.run("remote", "remove")
            member.run("remote", "add", server.url, given=key)
            member.flush()
            assert [own.texts("list", "--all") for own in [member, host]] == before != [[], []]


def test_tidying_up_locally_erases_nothing_of_the_teams(machines):
    host, member = machines("host"), machines("member")
    key = token(host, "one")
    with Server(host) as server:
        member.load([{"text": "an old turn", "kind": "turn", "created_at": "2020-01-01"}])
        member.run("remote", "add", server.url, "--everything", "--existing", given=key)
        member.flush()
        member.load(
            [{"text": "an old turn elsewhere", "kind": "turn", "created_at": "2020-01-01"}],
            "--project",
            "b",
        )
        member.configure("[retention]\ndays = 30\n")
        until(lambda: member.texts("list", "--all") == ["an old turn"])
        member.run("project", "forget", "shop", "--yes")
        member.flush()
        assert (
            host.texts("list", "--all") == ["an old turn"]
            and list((member.data / "keys").iterdir()) == []
        )


def shared_texts(*machines):
    """What each machine has once all have synced."""
    for machine in machines * 2:
        machine.flush()
    return [sorted(machine.texts("list", "--project", "shop")) for machine in machines]


@pytest.mark.parametrize("mishap", ["restored", "emptied", "replaced", "renamed"])
def test_what_a_server_loses_is_sent_again_and_erases_nothing(machines, mishap):
    host = machines("host")
    members = [machines("one"), machines("two")]
    keys = [token(host, name) for name in ["one", "two"]]
    host.run("backup", "empty")
    with Server(host) as server:
        for member, key in zip(members, keys, strict=True):
            member.run("remote", "add", server.url, given=key)
        members[0].run("remember", "first draft")
        host.run("backup", "early")
        members[0].run("update", 1, "--text", "first")
        members[1].run("remember", "second")
        server.call(keys[0], "remember", {"text": "third"})
        assert shared_texts(host, *members) == [["first", "second", "third"]] * 3
    for member in members:
        member.run("stop")
    if mishap == "replaced":
        shutil.rmtree(host.data / "store")
    commands = {
        "restored": ["restore", "early", "--yes"],
        "emptied": ["project", "forget", "shop", "--yes"],
        "replaced": ["restore", "empty", "--yes"],
        "renamed": ["project", "rename", "shop", "store"],
    }
    host.run(*commands[mishap])
    with Server(host, server.address):
        server.call(keys[0], "remember", {"text": "fourth"})
        assert shared_texts(host, *members) == [["first", "fourth", "second", "third"]] * 3
        members[1].run("forget", "--query", "first", "--yes")
        assert shared_texts(host, *members) == [["fourth", "second", "third"]] * 3


def test_an_erasure_reaches_readers_and_the_history_of_shared_records(machines):
    host = machines("host")
    writer = machines("writer")
    reader = machines("reader")
    writing = token(host, "writer")
    reading = host.json("token", "create", "reader", "--project", "shop")["token"]
    with Server(host) as server:
        writer.run("remote", "add", server.url, "--everything", given=writing)
        reader.run("remote", "add", server.url, "--everything", given=reading)
        writer.turn("Fix the cart. Never deploy to Zanzibar.")
        writer.run("remember", "--key", "owner", "Ask the walrus")
        shared_texts(writer, reader)
        writer.run("remember", "--key", "owner", "Ask the otter")
        shared_texts(writer, reader)
        writer.run("forget", 2)
        writer.run("forget", "--query", "walrus", "--yes")
        assert (
            shared_texts(writer, host, reader)
            == [["Ask the otter", "Fix the cart. [forgotten]."]] * 3
        )
        for machine in [writer, host, reader]:
            exported = machine.run("export", "--all")
            assert "Zanzibar" not in exported and "walrus" not in exported


def test_an_erasure_outlasts_a_copy_of_the_servers_files_and_travels_from_the_server(machines):
    host = machines("host")
    member = machines("member")
    key = token(host, "one")
    with Server(host) as server:
        member.run("remote", "add", server.url, given=key)
        member.run("remember", "Ask the walrus")
        for text in ["Ask the okapi", "Ask the otter"]:
            member.run("remember", "--key", "owner", text)
    shutil.copytree(host.data / "store", host.home / "copy")
    with Server(host, server.address):
        member.run("forget", 1)
        member.flush()
    shutil.rmtree(host.data / "store")
    shutil.copytree(host.home / "copy", host.data / "store")
    with Server(host, server.address):
        host.run("forget", "--project", "shop", "--query", "okapi", "--yes")
        assert shared_texts(member, host) == [["Ask the otter"]] * 2
        assert "okapi" not in member.run("export")


def test_a_confirmation_holds_against_a_teammates_agent(machines):
    host = machines("host")
    members = [machines("one"), machines("two")]
    keys = [token(host, name) for name in ["one", "two"]]
    with Server(host) as server:
        for member, key in zip(members, keys, strict=True):
            member.run("remote", "add", server.url, given=key)
        members[0].run("remember", "--kind", "rule", "Use npm", env=AGENT)
        shared_texts(*members)
        members[0].run("update", 1, "--confirm")
        shared_texts(*members)
        members[1].run("remember", "--kind", "rule", "Use pnpm instead of npm", env=AGENT)
        assert shared_texts(*members) == [["Use npm", "Use pnpm instead of npm"]] * 2


@pytest.fixture
def database():
    with postgres.database() as url:
        yield url


def test_two_servers_share_postgres_and_one_is_killed_under_load(machines, database):
    hosts, local = [machines("first"), machines("second")], machines("local")
    for host in hosts:
        host.configure(f'[server]\ndatabase = "{database}"\nrequests_per_second = 100000\n')
    local.run("remember", "--project", "shop", "moved from a laptop")
    local.run("remember", "--project", "shop", "and one more, for the statistics")
    hosts[0].run("import", "-", given=local.run("export", "--all"))
    key, acknowledged, numbers, done = (
        token(hosts[0], "one"),
        [],
        itertools.count(),
        threading.Event(),
    )

    def write(server):
        while not done.is_set():
            try:
                acknowledged.append(
                    server.call(key, "remember", {"text": f"note {next(numbers)}"})["text"]
                )
            except (OSError, http.client.HTTPException):
                return

    with Server(hosts[0]) as first, Server(hosts[1]) as second, ThreadPoolExecutor(6) as pool:
        [moved] = second.call(key, "recall", {"text": "laptop"})
        assert (
            postgres.query(
                database, "ANALYZE; SELECT attname FROM pg_stats WHERE attname = 'vectors'"
            )
            == ""
        )
        first.call(key, "forget", {"ids": [moved["id"]]})
        assert second.call(key, "recall", {"text": "laptop"}) == []
        writers = [pool.submit(write, server) for server in [first, second] * 3]
        try:
            until(lambda: len(acknowledged) > 100)
            first.process.kill()
            until(lambda: len(acknowledged) > 200)
        finally:
            done.set()
        [writer.result() for writer in writers]
        stored = [record["text"] for record in second.call(key, "export", {})]
    assert set(acknowledged) <= set(stored) and len(stored) == len(set(stored))
    local.run("import", "-", given=hosts[1].run("export", "--all"))
    assert sorted(local.texts("list", "--all")) == sorted([*stored, "moved from a laptop"])
