"""Every example in the manual runs: Python blocks in one namespace a page, and `eigenspike` commands beside them."""

import re
import shlex
from pathlib import Path

import pytest

from eigenspike.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def succeeds(arguments):
    try:
        main(arguments)
    except SystemExit as stop:
        return not stop.code
    return True


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        for command in re.findall(r"^\$ eigenspike (.*)", text.replace("\\\n", " "), re.MULTILINE):
            assert succeeds(shlex.split(command, comments=True)), command


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
