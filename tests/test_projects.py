"""Which project a folder belongs to, as it is cloned, moved or given another remote."""

import shutil
import stat

import pytest


def clone(machine, name, repository):
    """A folder whose remote is `repository`, such as "org/api"."""
    return machine.create_repository(name, f"https://example.com/{repository}")


def two_clones(machine, repository):
    """The folders "a" and "b", by name."""
    return {name: clone(machine, name, repository) for name in ["a", "b"]}


def set_remote(machine, folder, repository):
    machine.git(folder, "remote", "set-url", "origin", f"https://example.com/{repository}")


def add_remote(machine, folder, repository):
    machine.git(folder, "remote", "add", "origin", f"https://example.com/{repository}")


def remember_own_names(machine, clones):
    for name, folder in clones.items():
        machine.run("remember", name, cwd=folder)


def test_namesakes_stay_apart_and_copies_of_one_repository_share(machine):
    first = machine.create_repository("a/api", "https://ann:hunter2pass@example.com/a/api.git")
    namesake = machine.create_repository("b/api", "git@example.com:b/api.git")
    copy = machine.create_repository("clone", "git@example.com:a/api")
    worktree = machine.home / "tree"
    machine.git(first, "commit", "--allow-empty", "-m", "first")
    machine.git(first, "worktree", "add", worktree)
    (first / "src").mkdir()
    machine.run("remember", "of the first", cwd=first)
    machine.run("remember", "of the second", cwd=namesake)

    for folder in [first / "src", copy, worktree]:
        assert machine.texts("list", cwd=folder) == ["of the first"]
    assert machine.texts("list", cwd=namesake) == ["of the second"]
    assert machine.files_containing("hunter2pass") == []
    assert sorted(path.name for path in first.iterdir()) == [".git", "src"]


def test_moving_a_folder_and_adding_a_remote_lose_nothing(machine):
    machine.run("remember", "it follows")
    moved = machine.shop.rename(machine.home / "moved")
    assert machine.texts("list", cwd=moved) == ["it follows"]

    add_remote(machine, moved, "a/shop")
    machine.run("remember", "and grows", cwd=moved)
    copy = clone(machine, "clone", "a/shop.git")
    assert machine.texts("list", cwd=copy) == ["and grows", "it follows"]


def test_a_marker_makes_a_project_of_a_plain_folder(machine):
    (machine.home / "notes/deep").mkdir(parents=True)
    (machine.home / "notes/.memcore-project").touch()
    machine.run("remember", "shared", cwd=machine.home / "notes/deep")
    assert machine.texts("list", cwd=machine.home / "notes") == ["shared"]


def test_rename_merge_and_forget(machine):
    machine.run("remember", "one")
    machine.run("remember", "--project", "old", "two")
    machine.run("topic", "add", "walrus", "--project", "old")

    machine.run("project", "rename", "shop", "store")
    machine.run("project", "merge", "old", "store")
    [project] = machine.json("project", "list")
    assert project["name"] == "store"
    assert project["records"] == 2
    assert [topic["name"] for topic in machine.json("topic", "list")] == ["walrus"]

    assert "--yes" in machine.run_failing("project", "forget", "store")
    machine.run("project", "forget", "store", "--yes")
    assert machine.texts("list", "--all") == []
    assert machine.files_containing("walrus") == []


def test_chosen_folders_have_a_private_data_directory_of_their_own(machine):
    client = machine.create_repository("clients/acme")
    vault = machine.home / "vault"
    machine.configure('[[stores]]\nfolders = ["~/clients"]\nhome = "~/vault"\n')

    machine.turn("Never name the client.", cwd=client)
    assert machine.rules(cwd=client) == ["Never name the client."]
    assert machine.texts("list", "--all") == []
    assert stat.S_IMODE(vault.stat().st_mode) == 0o700

    machine.run("uninstall", "--purge", "--yes")
    assert not vault.exists()


@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_clones_of_a_starter_part_with_their_own_records(machine, order):
    clones = two_clones(machine, "org/starter")
    for name, folder in clones.items():
        machine.run("remember", f"early in {name}", cwd=folder)
        machine.turn("Always use pnpm.", session=name, cwd=folder)

    for name in order:
        set_remote(machine, clones[name], f"me/{name}")
        machine.run("remember", f"late in {name}", cwd=clones[name])

    for name, folder in clones.items():
        expected = ["Always use pnpm.", f"early in {name}", f"late in {name}"]
        assert sorted(machine.texts("list", "--kind", "note,rule", cwd=folder)) == expected
    new_clone = clone(machine, "c", "org/starter")
    assert machine.texts("list", cwd=new_clone) == []


def test_clones_part_on_a_read_when_both_have_changed(machine):
    clones = two_clones(machine, "org/starter")
    remember_own_names(machine, clones)
    for name, folder in clones.items():
        set_remote(machine, folder, f"client-{name}/starter")

    assert machine.texts("list", cwd=clones["a"]) == ["a"]
    assert machine.texts("list", cwd=clones["b"]) == ["b"]


@pytest.mark.parametrize("new_remote", ["other/api", "org/renamed"])
@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_a_repository_whose_remote_moved_keeps_its_memory(machine, new_remote, order):
    clones = two_clones(machine, "org/api")
    remember_own_names(machine, clones)

    for name in order:
        set_remote(machine, clones[name], new_remote)
        assert name in machine.texts("list", cwd=clones[name])

    new_clone = clone(machine, "c", new_remote)
    for folder in [*clones.values(), new_clone]:
        assert machine.texts("list", cwd=folder) == ["b", "a"]
    assert [project["name"] for project in machine.json("project", "list")] == ["a"]


@pytest.mark.parametrize("meanwhile", ["moved", "started anew", "used without a remote"])
def test_clones_part_whatever_else_is_done_to_them(machine, meanwhile):
    clones = two_clones(machine, "org/starter")
    remember_own_names(machine, clones)

    for name, folder in clones.items():
        machine.git(folder, "remote", "remove", "origin")
        if meanwhile == "moved":
            clones[name] = folder.rename(machine.home / f"new-{name}")
        elif meanwhile == "started anew":
            shutil.rmtree(folder / ".git")
            machine.git(folder, "init")
        else:
            machine.run("remember", name, cwd=folder)
    for name, folder in clones.items():
        add_remote(machine, folder, f"me/{name}")
    for folder in clones.values():
        machine.run("list", cwd=folder)

    assert set(machine.texts("list", cwd=clones["a"])) == {"a"}
    assert set(machine.texts("list", cwd=clones["b"])) == {"b"}


def test_records_that_do_not_say_where_they_were_made_stay_with_both_sides(machine):
    clones = two_clones(machine, "org/api")
    for folder in clones.values():
        machine.start_session(cwd=folder)
    machine.run("remember", "--project", "a", "of both")

    for name in ["b", "a"]:
        set_remote(machine, clones[name], "org/backend")
        assert machine.texts("list", cwd=clones["a"]) == ["of both"]
        assert machine.texts("list", cwd=clones["b"]) == ["of both"]
