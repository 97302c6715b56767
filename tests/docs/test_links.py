"""Each relative link in the manual leads to a file, and to a heading if it has a fragment."""

import re

import pytest

from tests.support.documentation import DOCUMENTATION_PATHS
from tests.support.shared import ROOT


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_valid_link(document_path, link):
    relative_path, _, fragment = link.partition("#")
    target = document_path.parent / relative_path if relative_path else document_path
    return target.exists() and (not fragment or fragment in list_anchors(target))


@pytest.mark.parametrize(
    "document_path",
    [*DOCUMENTATION_PATHS, ROOT / "CHANGELOG.md"],
    ids=lambda document_path: document_path.name,
)
def test_links_resolve(document_path):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", document_path.read_text("utf-8"))
    assert [link for link in links if not is_valid_link(document_path, link)] == []
