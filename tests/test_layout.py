"""The layers and the style that docs/architecture.md describes."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORE = ROOT / "memcore/src"

DATA = {"base", "git", "model"}
DECISIONS = DATA | {"privacy", "api", "config", "policy"}
PARTS = DECISIONS | {"store", "embed", "retrieve", "distil", "db"}
# Each module of the core, and the modules that it may use.
LAYERS = {
    "base": set(),
    "git": {"base"},
    "model": {"base", "git"},
    "privacy": {"base"},
    "api": DATA,
    "config": DATA,
    "policy": DATA | {"privacy"},
    "client": DECISIONS,
    "store": DATA,
    "embed": DATA,
    "retrieve": DATA | {"embed"},
    "distil": {"base", "privacy", "config", "client"},
    "db": DATA | {"policy", "store", "retrieve"},
    "ops": PARTS,
    "sync": PARTS | {"client", "ops"},
    "engine": PARTS | {"client", "ops", "sync"},
}


def code(file):
    """A Rust file without its comments."""
    return re.sub(r"^\s*//.*", "", file.read_text(encoding="utf-8"), flags=re.MULTILINE)


def files_of(layer):
    return [*CORE.glob(f"{layer}.rs"), *CORE.glob(f"{layer}/**/*.rs")]


def matching(pattern, files):
    return [str(file.relative_to(ROOT)) for file in files if re.search(pattern, code(file))]


def rust_files():
    return [*ROOT.glob("memcore*/**/*.rs"), *ROOT.glob("benches/*.rs")]


def dependencies(package, *options):
    command = ["cargo", "tree", "--locked", "--edges=normal", "--prefix=none", "-p", package]
    tree = subprocess.check_output([*command, *options], cwd=ROOT, text=True)
    return {line.split()[0] for line in tree.splitlines()} - {package}


def test_every_module_is_a_layer():
    assert {path.stem for path in CORE.iterdir()} == {"lib", *LAYERS}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_uses_only_those_below_it(layer):
    for file in files_of(layer):
        paths = re.findall(r"\bcrate::(\w+|\{[^}]*)", code(file))
        used = set(re.findall(r"(?<!::)\b\w+", " ".join(paths)))
        assert used <= {layer, *LAYERS[layer]}, file


@pytest.mark.parametrize(
    ("name", "layer"), [("Engine", "engine"), ("Db", "db"), ("Transaction", "db")]
)
def test_only_its_own_layer_extends_a_type(name, layer):
    others = set(rust_files()) - set(files_of(layer))
    assert matching(rf"(?m)^impl(<.*?>)? {name}\b", others) == []


def test_decisions_are_pure():
    assert matching(r"\basync\b|std::fs|\bnow\(\)", files_of("policy")) == []


@pytest.mark.parametrize("package", ["memcore-cli", "memcore-server"])
def test_a_light_crate_has_no_store_and_no_model(package):
    assert not dependencies(package) & {"lancedb", "ort"}


def test_the_command_links_no_store():
    """A build of the whole workspace merges the features of its crates."""
    assert b"datafusion" not in (ROOT / "bin/memcore").read_bytes()


def test_the_core_stays_small():
    assert len(dependencies("memcore", "--no-default-features", "--depth=1")) <= 29
    public = set(re.findall(r"^pub mod (\w+)", code(CORE / "lib.rs"), flags=re.MULTILINE))
    re_exported = {"transfer"}
    assert len((public | re_exported) - {"internal"}) <= 8


def test_rust_is_written_one_thing_to_a_line():
    assert not list(ROOT.glob("*rustfmt.toml"))
    assert matching(r"\blet \([^=;]*\)(: [^=;]*)? =\s+\(", rust_files()) == []
    for file in rust_files():
        lines = file.read_text(encoding="utf-8").splitlines()
        assert max(map(len, lines)) <= 100, file


def test_things_have_their_ordinary_names():
    metaphors = "Shelf|Desk|Told|Occasion|Letter|Gate|Secrecy|Place|foresee|hand_over|heir"
    assert matching(rf'(?<!")\b({metaphors}|patience)\b(?!")', rust_files()) == []
