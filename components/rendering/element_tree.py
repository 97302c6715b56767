"""HTML as a tree whose changes can be sent to the browser without the parts that stayed the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from markupsafe import Markup

from components.rendering.markup import build_html, join_html


@dataclass(frozen=True, eq=False)
class Container:
    """An element whose children are updated one by one. An unchanged child keeps its focus and selection.

    Attributes:
        element_id: Identifies the container among its siblings, from one frame to the next.
        css_class: The value of the `class` attribute.
        children: Each is a container, or HTML with exactly one root element. Empty HTML is skipped.
        tag: The element's name.
    """

    element_id: str
    css_class: str
    children: Sequence[Node]
    tag: Literal["div", "details"] = "div"


type Node = Container | Markup


class Patch(TypedDict):
    """The changes to a container, which live_view.js applies.

    Attributes:
        index: The container's previous index among its siblings.
        className: The new `class` attribute.
        children: For each new child: its previous index if it is unchanged, its HTML, or its own patch.
    """

    index: int
    className: str
    children: list[int | str | Patch]


def serialize_node(node: Node) -> Markup:
    """Return `node` and its descendants as HTML."""
    if isinstance(node, Markup):
        return node
    content = join_html(map(serialize_node, node.children))
    return build_html(t'<{node.tag} id="{node.element_id}" class="{node.css_class}">{content}</{node.tag}>')


def diff_containers(previous: Container, current: Container, index: int = 0) -> Patch | None:
    """Return the patch that turns one container into another, or None if they are equal.

    Args:
        previous: What the browser shows.
        current: What it should show.
        index: The index of `previous` among its siblings.
    """
    if previous is current:
        return None
    previous_children = list(filter(None, previous.children))
    unused_indexes: dict[str, list[int]] = {}
    for child_index, child in enumerate(previous_children):
        unused_indexes.setdefault(_get_identity(child), []).append(child_index)
    changes: list[int | str | Patch] = []
    for child in filter(None, current.children):
        if not (candidate_indexes := unused_indexes.get(_get_identity(child))):
            changes.append(str(serialize_node(child)))
            continue
        child_index = candidate_indexes.pop(0)
        previous_child = previous_children[child_index]
        if isinstance(child, Container) and isinstance(previous_child, Container):
            changes.append(diff_containers(previous_child, child, child_index) or child_index)
        else:
            changes.append(child_index)
    if previous.css_class == current.css_class and changes == list(range(len(previous_children))):
        return None
    return Patch(index=index, className=current.css_class, children=changes)


def _get_identity(node: Node) -> str:
    return node.element_id if isinstance(node, Container) else node
