"""The manual names all that is public, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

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
    """Those in its code spans, with `a_{b,c}` as both `a_b` and `a_c`."""
    code = " ".join(each.content for _, parts in inline_parts(DOCS / page) for each in parts if each.markup == "`")
    code = re.sub(
        r"(\w+_)\{([\w,]+)\}(\w*)", lambda m: " ".join(m[1] + choice + m[3] for choice in m[2].split(",")), code
    )
    return set(re.findall(r"[\w-]+", code))


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, target)
        for page in (ROOT / "README.md", *DOCS.glob("*.md"))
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


def test_each_verbs_page_has_its_options():
    options = [line.split()[1:3] for line in pinned("command.txt") if not re.search(r" (-h|--help|--version)$", line)]
    pages = {verb: words_of(f"{verb}.md") for verb in {verb for verb, _ in options}}
    assert [(verb, option) for verb, option in options if option not in pages[verb]] == []


@pytest.mark.parametrize(
    ("pins", "pattern", "page"),
    [
        ("environment.txt", r"(\w+)", "env.md"),
        ("metrics.txt", r"(?:counter|gauge|histogram) (\w+)", "exported-metrics.md"),
        ("keys.txt", r'report \.losses\.\(key\) may be "(\w+)"', "report.md"),
        ("keys.txt", r'report \$line may be "(\w+)"', "report.md"),
        (
            "keys.txt",
            r'report \$(?:finding.kind|slow_step.cause|phase.verdict.cannot_tell) may be "(\w+)"',
            "findings.md",
        ),
    ],
)
def test_a_page_explains_every_name(pins, pattern, page):
    names = {found[1] for line in pinned(pins) if (found := re.fullmatch(pattern, line))}
    assert names
    assert names - words_of(page) == set()
