"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import json
import re
import runpy

import pytest
from harness import ROOT
from harness.expectations import read_run

from larva.antril.syntax.lexer import RESERVED

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": text
    for page in PAGES
    for number, text in enumerate(re.findall(r"^```antril\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE), 1)
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_does_what_it_says(name, build, larva_command, tmp_path):
    path = tmp_path / "example.ant"
    path.write_text(EXAMPLES[name])
    expected = read_run(path)
    if expected.stdout:
        program = build(path, flags=expected.flags)
        assert program.output(*expected.arguments, stdin=expected.stdin) == expected.stdout.decode()
    else:
        assert larva_command("build", "--check", path).stderr == ""


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_library_reference_is_current():
    generator = runpy.run_path(str(ROOT / "tools" / "generate_library_reference.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run tools/generate_library_reference.py"


def test_the_library_reference_skips_internal_bases():
    assert "`final class NetworkStream : HandleStream`" in (ROOT / "docs" / "library.md").read_text()


def test_the_editor_grammar_knows_every_reserved_word():
    grammar = json.loads((ROOT / "editors" / "antril.tmLanguage.json").read_text())
    rules = [rule for rule in grammar["repository"]["code"]["patterns"] if "match" in rule]
    unknown = [word for word in sorted(RESERVED) if not any(re.match(rule["match"], f"{word} Name") for rule in rules)]
    assert unknown == []
