"""The manual names all that is public, its links lead somewhere, and its generated reference is current."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from devkit import manual
from devkit.paths import ROOT
from support.pins import pinned

DOCS = ROOT / "docs"


def inline_parts(page: Path) -> list[tuple[bool, list]]:
    """For each run of text, whether it is a heading, and its tokens."""
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    return [(tokens[i - 1].type == "heading_open", each.children) for i, each in enumerate(tokens) if each.children]


def anchors(page: Path) -> set[str]:
    titles = ("".join(each.content for each in parts) for is_heading, parts in inline_parts(page) if is_heading)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def words_of(page: str) -> set[str]:
    """Those in its code spans."""
    code = " ".join(each.content for _, parts in inline_parts(DOCS / page) for each in parts if each.markup == "`")
    return set(re.findall(r"[\w-]+", code))


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, target)
        for page in (*ROOT.glob("*.md"), *DOCS.glob("*.md"))
        for _, parts in inline_parts(page)
        for each in parts
        if (target := each.attrs.get("href") or each.attrs.get("src")) and "://" not in target
    ]
    broken = []
    for page, target in links:
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{page.name}: {target}")
    assert links
    assert broken == []


def test_the_reference_has_the_commands_current_help(pertoken):
    assert manual.REFERENCE.read_text() == manual.current_reference(pertoken.path), "run ./dev manual"


def test_the_reference_has_every_verbs_options():
    options = [line.split()[1:3] for line in pinned("command.txt") if not re.search(r" (-h|--help|--version)$", line)]
    sections = dict(re.findall(r"^### (\w+)\n\n```text\n(.*?)```", manual.REFERENCE.read_text(), re.M | re.S))
    assert options
    assert [(verb, option) for verb, option in options if option not in re.findall(r"[\w-]+", sections[verb])] == []


def test_the_readme_takes_the_heading_and_the_decode_section():
    report = "model (a=1,\nb=2)\n\nprefill 1 step\n  op 1 ms\n\ndecode 9 steps\n  op 2 ms\n\nrequests 1\n"
    assert manual.excerpt(report) == "model (a=1,\nb=2)\n\ndecode 9 steps\n  op 2 ms"


@pytest.mark.parametrize(
    ("pins", "pattern", "page"),
    [
        ("environment.txt", r"(\w+)", "reference.md"),
        ("metrics.txt", r"(?:counter|gauge|histogram) (\w+)", "reference.md"),
        ("keys.txt", r'report \.losses\.\(key\) may be "(\w+)"', "report.md"),
        ("keys.txt", r'report \$line may be "(\w+)"', "report.md"),
        (
            "keys.txt",
            r'report \$(?:finding.kind|slow_step.cause|phase.verdict.cannot_tell) may be "(\w+)"',
            "report.md",
        ),
    ],
)
def test_a_page_explains_every_name(pins, pattern, page):
    names = {found[1] for line in pinned(pins) if (found := re.fullmatch(pattern, line))}
    assert names
    assert names - words_of(page) == set()
