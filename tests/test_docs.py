"""Runs the `>>>` examples of each page, in order and in an empty folder."""

import doctest
import re
from collections.abc import Sequence
from pathlib import Path

import pytest

import ctok

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A page whose examples import one of these runs with the suite that installs it.
HEAVY_IMPORTS = {
    "transformers": "transformers|torch|datasets|sentence_transformers",
    "cluster": "ray|pyspark|pandas|polars",
}


def pages_with_examples():
    for page in PAGES:
        text = page.read_text("utf-8")
        marks = [
            getattr(pytest.mark, marker)
            for marker, names in HEAVY_IMPORTS.items()
            if re.search(rf"^>>> (from|import) (\w+, )*({names})\b", text, re.MULTILINE)
        ]
        if ">>> " in text:
            yield pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A blank line in place of each fence ends the expected output.
    text = re.sub(r"^ *```.*", "", page.read_text("utf-8"), flags=re.MULTILINE)
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    results = runner.run(test, out=report.append)
    assert results.attempted
    assert not results.failed, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    classes = ctok.Tokenizer, ctok.Batch, ctok.Encodings
    members = {name for kind in classes for name in dir(kind) if not name.startswith("_")}
    code = re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", page.replace("```", ""))))
    assert {*ctok.__all__, *members} - {*code, *dir(Sequence)} == set()
