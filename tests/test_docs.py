"""The manual's commands run, its settings parse, and its links lead somewhere."""

import re

import pytest
from machine import ROOT

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


def code_blocks(text, language):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [code for label, code in blocks if label == language]


def local_links(text):
    """The paths that a page links to, without their anchors."""
    return re.findall(r"\]\((?!http)([^)#]+)", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(machine, page):
    text = page.read_text()

    machine.add_memcore_to_path()
    machine.call("sh", "-ec", "".join(code_blocks(text, "sh")))

    for settings in code_blocks(text, "toml"):
        is_cargo_manifest = "[dependencies]" in settings
        if not is_cargo_manifest:
            machine.config.write_text(settings)
            machine.run("install", "claude-code", "--dry-run")

    broken_links = [link for link in local_links(text) if not (page.parent / link).exists()]
    assert broken_links == []
