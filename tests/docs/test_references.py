"""The files, functions and attributes that the manual names exist."""

import ast
import re
from typing import get_args

import pytest

from agent import errors, events
from agent.toolbox.tool import ToolContext, ToolResult
from agent.trace import Step, Trace
from agent.values import ModelChoice
from tests.support.documentation import DOCUMENTATION_PATHS
from tests.support.shared import ROOT

API_REFERENCE = (ROOT / "docs/api.md").read_text("utf-8")


def read_table(heading):
    """Return the second cell of each row under `heading` in the API reference, by the row's name."""
    section = API_REFERENCE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(\w+)` \|([^|]*)\|", section, re.MULTILINE))


def list_definitions(path):
    nodes = ast.walk(ast.parse(path.read_text("utf-8")))
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}


@pytest.mark.parametrize("document_path", DOCUMENTATION_PATHS, ids=lambda document_path: document_path.name)
def test_source_paths_exist(document_path):
    paths = re.findall(
        r"`((?:agent|components|tests|examples|benchmarks)/[\w/.]*)`", document_path.read_text("utf-8")
    )
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_walkthrough_links_name_definitions_in_their_files():
    walkthrough = (ROOT / "docs/walkthrough.md").read_text("utf-8")
    links = re.findall(r"\[`([\w.]+)`\]\(\.\./([\w/]+\.py)\)", walkthrough)
    assert len(links) > 20
    assert [name for name, path in links if not set(name.split(".")) <= list_definitions(ROOT / path)] == []


def test_api_reference_attributes_exist(workspace):
    started = events.Started(question="Why?", strategy="react", model=ModelChoice("openai", "m"), max_steps=1)
    trace = Trace([started, events.Thought(text="Because.")])
    instances = {
        Trace: trace,
        Step: trace.steps[0],
        ToolContext: ToolContext(workspace),
        ToolResult: ToolResult(""),
    }
    for documented_class, instance in instances.items():
        attributes = read_table(documented_class.__name__)
        assert attributes and set(attributes) <= set(dir(instance))


def test_api_reference_lists_every_event_with_real_fields():
    rows = read_table("Events")
    assert rows.keys() == {event_class.__name__ for event_class in get_args(events.Event)}
    for name, cell in rows.items():
        assert set(re.findall(r"`(\w+)`", cell)) <= getattr(events, name).__dataclass_fields__.keys()


def test_api_reference_lists_every_error():
    subclass_names = {name for name, value in vars(errors).items() if isinstance(value, type)}
    assert read_table("Errors").keys() == subclass_names - {"ThoughtlineError"}
