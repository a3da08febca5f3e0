import shutil
import stat

import pytest


def test_namesakes_stay_apart_and_copies_of_one_repository_share(machine):
    one = machine.repository("a/api", "https://ann:hunter2pass@example.com/a/api.git")
    other = machine.repository("b/api", "git@example.com:b/api.git")
    clone = machine.repository("clone", "git@example.com:a/api")
    machine.git(one, "commit", "--allow-empty", "-m", "first")
    machine.git(one, "worktree", "add", machine.home / "tree")
    (one / "src").mkdir()
    machine.run("remember", "of the first", cwd=one)
    machine.run("remember", "of the second", cwd=other)
    for folder in [one / "src", clone, machine.home / "tree"]:
        assert machine.texts("list", cwd=folder) == ["of the first"]
    assert machine.texts("list", cwd=other) == ["of the second"]
    assert not any(
        b"hunter2pass" in path.read_bytes() for path in machine.data.rglob("*") if path.is_file()
    )
    assert sorted(path.name for path in one.iterdir()) == [".git", "src"]


def test_moving_a_folder_and_adding_a_remote_lose_nothing(machine):
    machine.run("remember", "it follows")
    moved = machine.shop.rename(machine.home / "moved")
    assert machine.texts("list", cwd=moved) == ["it follows"]
    machine.git(moved, "remote", "add", "origin", "https://example.com/a/shop")
    machine.run("remember", "and grows", cwd=moved)
    clone = machine.repository("clone", "https://example.com/a/shop.git")
    assert machine.texts("list", cwd=clone) == ["and grows", "it follows"]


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
    assert [
        (project["name"], project["records"]) for project in machine.json("project", "list")
    ] == [("store", 2)]
    assert [topic["name"] for topic in machine.json("topic", "list")] == ["walrus"]
    assert "--yes" in machine.refused("project", "forget", "store")
    machine.run("project", "forget", "store", "--yes")
    assert machine.texts("list", "--all") == []
    assert not any(
        b"walrus" in path.read_bytes() for path in machine.data.rglob("*") if path.is_file()
    )


def test_chosen_folders_have_a_private_data_directory_of_their_own(machine):
    client = machine.repository("clients/acme")
    machine.configure('[[stores]]\nfolders = ["~/clients"]\nhome = "~/vault"\n')
    machine.turn("Never name the client.", cwd=client)
    assert machine.texts("list", "--kind", "rule", cwd=client) == ["Never name the client."]
    assert machine.texts("list", "--all") == []
    assert stat.S_IMODE((machine.home / "vault").stat().st_mode) == 0o700
    machine.run("uninstall", "--purge", "--yes")
    assert not (machine.home / "vault").exists()


def set_remote(machine, folder, name):
    machine.git(folder, "remote", "set-url", "origin", f"https://example.com/{name}")


@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_clones_of_a_starter_part_with_their_own_records(machine, order):
    clones = {name: machine.repository(name, "https://example.com/org/starter") for name in "ab"}
    for name, folder in clones.items():
        machine.run("remember", f"early in {name}", cwd=folder)
        machine.turn("Always use pnpm.", session=name, cwd=folder)
    for name in order:
        set_remote(machine, clones[name], f"me/{name}")
        machine.run("remember", f"late in {name}", cwd=clones[name])
    for name, folder in clones.items():
        expected = ["Always use pnpm.", f"early in {name}", f"late in {name}"]
        assert sorted(machine.texts("list", "--kind", "note,rule", cwd=folder)) == expected
    assert (
        machine.texts("list", cwd=machine.repository("c", "https://example.com/org/starter")) == []
    )


def test_clones_part_on_a_read_when_both_have_changed(machine):
    clones = {name: machine.repository(name, "https://example.com/org/starter") for name in "ab"}
    for name, folder in clones.items():
        machine.run("remember", name, cwd=folder)
    for name, folder in clones.items():
        set_remote(machine, folder, f"client-{name}/starter")
    assert [machine.texts("list", cwd=folder) for folder in clones.values()] == [["a"], ["b"]]


@pytest.mark.parametrize("moved", ["other/api", "org/renamed"])
@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_a_repository_whose_remote_moved_keeps_its_memory(machine, moved, order):
    clones = {name: machine.repository(name, "https://example.com/org/api") for name in "ab"}
    for name, folder in clones.items():
        machine.run("remember", name, cwd=folder)
    for name in order:
        set_remote(machine, clones[name], moved)
        assert name in machine.texts("list", cwd=clones[name])
    for folder in [*clones.values(), machine.repository("c", f"https://example.com/{moved}")]:
        assert machine.texts("list", cwd=folder) == ["b", "a"]
    assert [project["name"] for project in machine.json("project", "list")] == ["a"]


@pytest.mark.parametrize("step", ["moved", "started anew", "without a remote"])
def test_clones_part_whatever_else_is_done_to_them(machine, step):
    clones = {name: machine.repository(name, "https://example.com/org/starter") for name in "ab"}
    for name, folder in clones.items():
        machine.run("remember", name, cwd=folder)
    for name, folder in clones.items():
        machine.git(folder, "remote", "remove", "origin")
        if step == "moved":
            clones[name] = folder.rename(machine.home / f"new-{name}")
        elif step == "started anew":
            shutil.rmtree(folder / ".git")
            machine.git(folder, "init")
        else:
            machine.run("remember", name, cwd=folder)
    for name, folder in clones.items():
        machine.git(folder, "remote", "add", "origin", f"https://example.com/me/{name}")
    for folder in clones.values():
        machine.run("list", cwd=folder)
    assert [set(machine.texts("list", cwd=folder)) for folder in clones.values()] == [{"a"}, {"b"}]


def test_records_that_do_not_say_where_they_were_made_stay_with_both_sides(machine):
    clones = [machine.repository(name, "https://example.com/org/api") for name in "ab"]
    for folder in clones:
        machine.hook("SessionStart", source="startup", cwd=folder)
    machine.run("remember", "--project", "a", "of both")
    for folder in reversed(clones):
        set_remote(machine, folder, "org/backend")
        assert [machine.texts("list", cwd=folder) for folder in clones] == [["of both"]] * 2
