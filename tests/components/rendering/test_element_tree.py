from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup

from components.rendering.element_tree import Container, diff_containers, serialize_node

LEAVES = st.sampled_from([Markup(), Markup("<p>a</p>"), Markup("<p>b</p>"), Markup("<p>c</p>")])


def build_containers(children, element_ids=("x", "y")):
    return st.builds(
        Container, st.sampled_from(element_ids), st.sampled_from(["", "on"]), st.lists(children, max_size=4)
    )


ROOTS = build_containers(st.recursive(LEAVES, build_containers, max_leaves=8), element_ids=["root"])


def apply_patch(container, patch):
    """Do what live_view.js does."""
    previous_children = list(filter(None, container.children))

    def resolve_child(change):
        if isinstance(change, dict):
            return apply_patch(previous_children[change["index"]], change)
        return previous_children[change] if isinstance(change, int) else Markup(change)

    return Container(container.element_id, patch["className"], list(map(resolve_child, patch["children"])))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(ROOTS, ROOTS)
def test_patch_turns_any_tree_into_any_other(previous, current):
    patch = diff_containers(previous, current)
    assert serialize_node(apply_patch(previous, patch) if patch else previous) == serialize_node(current)
    assert (patch is None) == (serialize_node(previous) == serialize_node(current))


def test_patch_holds_only_the_changed_html():
    def build_tree(*texts):
        return Container(
            "root", "", [Markup("<h2>Q</h2>"), Container("answer", "", list(map(Markup, texts)))]
        )

    patch = diff_containers(build_tree("<p>One</p>", "<p>Tw</p>"), build_tree("<p>One</p>", "<p>Two</p>"))
    assert patch["children"] == [0, {"index": 1, "className": "", "children": [0, "<p>Two</p>"]}]
