"""The manual's commands run, its settings parse, and its links lead somewhere."""

import re

import pytest
from machine import ROOT

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(machine, page):
    text = page.read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    machine.env["PATH"] += f":{ROOT / 'bin'}"
    machine.call("sh", "-ec", "".join(body for kind, body in blocks if kind == "sh"))
    for settings in (
        body for kind, body in blocks if kind == "toml" and "[dependencies]" not in body
    ):
        (machine.data / "config.toml").write_text(settings)
        machine.run("install", "claude-code", "--dry-run")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
