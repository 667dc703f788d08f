"""The manual is true: its examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(python|sh|console)\n(.*?)^```", text_of(page), flags=re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem
)
def test_examples(page, tmp_path, monkeypatch, cli):
    """A page's blocks run in order, in a folder that has only the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "__main__"}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), scope)
            continue
        for line in block.replace("\\\n", "").splitlines():
            if found := re.match(r"(\$ )?multiweights (.*)", line):
                outcome = cli(*shlex.split(found[2], comments=True))
                assert outcome.status == 0, f"{line}: {outcome.err}"


def test_links():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", text_of(page))
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_is_current():
    built = runpy.run_path(ROOT / "docs" / "build_reference.py")["page"]()
    assert built == text_of(ROOT / "docs" / "reference.md"), "run python docs/build_reference.py"
