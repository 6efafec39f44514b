"""Consistency of the documentation with the code and with itself."""

import re

import pytest

from tests.support.command_reference import render_command_reference
from tests.support.paths import REPOSITORY_ROOT

DOCUMENT_PATHS = sorted([*REPOSITORY_ROOT.glob("*.md"), *REPOSITORY_ROOT.glob("docs/*.md")])


def read_without_code_blocks(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))


def list_heading_anchors(path):
    """Return the anchors that GitHub generates for the headings of the Markdown file `path`."""
    headings = re.findall(r"(?m)^#+ (.+)", read_without_code_blocks(path))
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_command_reference_matches_the_click_commands():
    assert (REPOSITORY_ROOT / "docs/commands.md").read_text(
        "utf-8"
    ) == render_command_reference(), (
        "Run: python -m tests.support.command_reference > docs/commands.md"
    )


@pytest.mark.parametrize("path", DOCUMENT_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(path):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", read_without_code_blocks(path)):
        relative_path, _, anchor = link.partition("#")
        target_path = (path.parent / relative_path).resolve() if relative_path else path
        assert target_path.exists() and target_path.is_relative_to(REPOSITORY_ROOT), link
        assert not anchor or anchor in list_heading_anchors(target_path), link


def test_readme_links_to_every_page():
    readme = (REPOSITORY_ROOT / "README.md").read_text("utf-8")
    page_paths = REPOSITORY_ROOT.glob("docs/*.md")
    assert [path.name for path in page_paths if f"(docs/{path.name})" not in readme] == []
