"""Memory follows a session into worktrees and repositories, and a note follows its file."""

import pytest
from claude_session import ClaudeSession
from machine import AGENT_ENV

from_either_source = pytest.mark.parametrize("live", [True, False], ids=["hooks", "transcript"])

NOTE = "Prices are in cents"


def commit_cart(machine, repository):
    (repository / "src").mkdir()
    (repository / "src/cart.py").write_text("total = 0\n")
    machine.git(repository, "add", ".")
    machine.git(repository, "commit", "-m", "Add the cart")


def remember_note(machine, file="src/cart.py", **options):
    machine.run("remember", NOTE, "--file", file, **options)


def history(machine, folder):
    """The texts of a project's turns and episodes."""
    return sorted(machine.texts("list", "--kind", "turn,episode", cwd=folder))


@pytest.mark.parametrize("name", [".claude/worktrees/x", ".worktrees/fix/x", "../shop-x"])
def test_a_session_that_enters_a_worktree_works_in_it(machine, name):
    commit_cart(machine, machine.shop)
    remember_note(machine)
    machine.git(machine.shop, "worktree", "add", "-b", "totals", name)
    tree = (machine.shop / name).resolve()
    session = ClaudeSession(machine)
    session.prompt("Round the totals")
    session.cwd = tree

    context = session.edit(tree / "src/cart.py")
    assert NOTE in context
    session.bash(f"pytest {tree}/src")
    session.answer("The totals are rounded.")
    session.import_transcript()

    answer, episode, _ = machine.json("list", "--kind", "turn,episode")
    assert episode["text"] == "Changed: src/cart.py\nRan: `pytest src`"
    assert episode["metadata"] == {"host": "claude-code", "branch": "totals"}
    assert answer["metadata"] == episode["metadata"]


@pytest.mark.parametrize("repository", ["shop", "gone"])
@pytest.mark.parametrize("starts_inside", [True, False])
def test_a_worktree_that_is_gone_is_known_by_its_path(machine, repository, starts_inside):
    root = machine.home / repository
    tree = root / ".claude/worktrees/x"
    session = ClaudeSession(machine, tree if starts_inside else root, live=False)
    session.prompt("Round the totals")
    session.edit(tree / "src/cart.py")
    session.import_transcript()

    [episode] = machine.json("list", "--all", "--kind", "episode")
    assert episode["files"] == ["src/cart.py"]
    assert "subfolder" not in episode["metadata"]


def test_a_folder_that_is_excluded_is_so_in_a_worktree(machine):
    commit_cart(machine, machine.shop)
    machine.git(machine.shop, "worktree", "add", "../shop-x")
    machine.configure('[capture]\nexclude = ["~/shop/src"]\n')
    ClaudeSession(machine).edit(machine.home / "shop-x/src/cart.py")
    assert machine.json("list") == []


def test_a_session_above_a_repository_gets_its_brief_once(machine):
    commit_cart(machine, machine.shop)
    machine.run("remember", "--kind", "rule", "Use pnpm")
    remember_note(machine)
    session = ClaudeSession(machine, machine.home)
    assert "pnpm" not in session.hook("SessionStart", source="startup")
    session.prompt("Round the totals")

    assert "pnpm" not in session.read(machine.shop / "README.md", agent_id="a1")
    context = session.read(machine.shop / "src/cart.py")
    assert "Use pnpm" in context
    assert NOTE in context
    assert session.read(machine.shop / "setup.py") == ""


@from_either_source
def test_a_session_above_repositories_adds_to_each(machine, live):
    docs = machine.create_repository("docs")
    tool = machine.create_repository(".tools/linter")
    session = ClaudeSession(machine, machine.home, live=live)
    session.prompt("Round the totals")
    session.edit(machine.shop / "cart.py")
    session.read(tool / "rules.py")
    session.answer("The totals are rounded.")
    session.prompt("Describe that")
    session.bash("cd docs && make")
    session.answer("It is described.")

    def projects():
        return [history(machine, folder) for folder in [machine.home, machine.shop, docs]]

    expected = [
        ["Round the totals"],
        ["Changed: cart.py", "Describe that", "Round the totals", "The totals are rounded."],
        ["Describe that", "It is described.", "Ran: `cd docs && make`"],
    ]
    assert projects() == expected or not live
    session.import_transcript()
    assert projects() == expected


@from_either_source
@pytest.mark.parametrize(
    "settings",
    ['[capture]\nexclude = ["~/acme"]', '[[stores]]\nfolders = ["~/acme"]\nhome = "~/vault"'],
    ids=["excluded", "own store"],
)
def test_nothing_leaks_from_a_repository_that_is_kept_apart(machine, live, settings):
    acme = machine.create_repository("acme")
    machine.configure(settings)
    session = ClaudeSession(machine, machine.home, live=live)
    session.prompt("Look around")
    session.read(acme / "walrus.py")
    session.edit(machine.shop / "walrus.py")
    session.answer("The walrus is fed.")
    session.prompt("And the other walrus?")
    session.import_transcript()

    assert machine.texts("list", "--all") == ["Look around"]
    assert machine.files_containing("walrus") == []
    if "stores" in settings:
        assert "Look around" in history(machine, acme)
        assert "The walrus is fed." in history(machine, acme)
        machine.run("stop", cwd=acme)


def test_a_private_turn_stays_private_in_the_repository_that_it_enters(machine):
    session = ClaudeSession(machine, machine.home)
    session.prompt("Look around")
    session.prompt("<private>Feed the walrus</private>")
    session.edit(machine.shop / "walrus.py")

    assert history(machine, machine.shop) == []
    for folder in [machine.home, machine.shop]:
        refusal = machine.run_failing("remember", "walrus", cwd=folder, env=AGENT_ENV)
        assert "private" in refusal


def plain_subfolder(machine):
    inner = machine.home / "thesis/lib"
    inner.mkdir(parents=True)
    return inner


def submodule(machine):
    library = machine.create_repository("library")
    machine.git(library, "commit", "--allow-empty", "-m", "first")
    allow_local = ["-c", "protocol.file.allow=always"]
    machine.git(machine.shop, *allow_local, "submodule", "add", library, "lib")
    return machine.shop / "lib"


@pytest.mark.parametrize("make_inner", [plain_subfolder, submodule])
def test_an_inner_folder_reads_the_outer_memory_and_cannot_change_it(machine, make_inner):
    inner = make_inner(machine)
    outer = inner.parent
    (inner / "cart.py").touch()
    machine.run("remember", "--kind", "rule", "Use pnpm", cwd=outer)
    remember_note(machine, "lib/cart.py", cwd=outer)

    assert "Use pnpm" in machine.start_session(cwd=inner)
    context = ClaudeSession(machine, inner, name="s2").read("cart.py")
    assert NOTE in context
    assert "file gone" not in context

    machine.run("remember", "--kind", "rule", "Use bun instead of pnpm", cwd=inner)
    assert "Use pnpm" not in machine.run("export", cwd=inner)
    machine.run_failing("forget", 1, cwd=inner)
    machine.run("forget", "--query", "pnpm", "--yes", cwd=inner)
    assert machine.rules(cwd=outer) == ["Use pnpm"]


@pytest.mark.parametrize("name", [".", "tmp"])
def test_nothing_is_inherited_from_the_home_or_the_temporary_folder(machine, name):
    inner = machine.home / name / "inner"
    inner.mkdir()
    machine.run("remember", NOTE, cwd=inner.parent)
    assert machine.texts("list", cwd=inner) == []


def test_a_repository_inside_another_inherits_nothing(machine):
    machine.run("remember", NOTE)
    assert machine.texts("list", cwd=machine.create_repository("shop/other")) == []


def test_a_note_follows_its_file(machine):
    commit_cart(machine, machine.shop)
    remember_note(machine)

    def is_told(name):
        context = ClaudeSession(machine, name=name).read(f"src/{name}.py")
        assert "file gone" not in context
        return NOTE in context

    machine.git(machine.shop, "mv", "src/cart.py", "src/basket.py")
    assert is_told("basket")
    machine.git(machine.shop, "commit", "-m", "Rename the cart")
    machine.git(machine.shop, "mv", "src/basket.py", "src/bag.py")
    machine.git(machine.shop, "commit", "-m", "Rename it again")
    machine.run("stop")
    machine.run("status")
    assert is_told("bag")
    assert not is_told("other")
