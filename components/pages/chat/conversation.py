"""The live view of the open chat. The cost of a frame does not grow with the chat's length."""

from collections.abc import Sequence

from agent.store.store import RunRow
from components.pages.chat.turns import ChatTurns
from components.rendering.card import build_card_id
from components.rendering.element_tree import Container, Node
from components.rendering.elements import ViewOptions, render_style_scope, render_view_button
from components.rendering.turn import build_turn_id
from components.session.live_channel import Frame

INITIAL_TURN_COUNT = 6
TURN_COUNT_INCREMENT = 20


class ConversationView:
    """The most recent turns of a chat, as a `LiveView`."""

    def __init__(self, turns: ChatTurns) -> None:
        self._turns, self._visible_count = turns, INITIAL_TURN_COUNT
        self._rows_by_turn: Sequence[list[RunRow]] = []
        self._idle_turns: dict[int, Container] = {}  # By index, until the rows are reloaded.
        self._scroll_target = ""

    def handle_command(self, command: str) -> None:
        if command == "earlier":
            self._visible_count += TURN_COUNT_INCREMENT

    def render_frame(self) -> Frame:
        rows_by_turn = self._turns.list_rows_by_turn()
        if rows_by_turn is not self._rows_by_turn:
            self._scroll_target = (
                _find_new_element_id(self._rows_by_turn, rows_by_turn) or self._scroll_target
            )
            self._rows_by_turn, self._idle_turns = rows_by_turn, {}
        hidden_count = self._count_hidden_turns()
        children: list[Node] = [self._render_turn(index) for index in range(hidden_count, len(rows_by_turn))]
        is_changing = len(self._idle_turns) < len(children)
        if hidden_count:
            button = render_view_button("earlier", f"Show earlier questions ({hidden_count:,})")
            children.insert(0, render_style_scope(button))
        return Frame(Container("", "tl-conversation", children), is_changing, self._scroll_target)

    def _count_hidden_turns(self) -> int:
        """A queue can be longer than the visible turns, and the turn that blocks it must stay reachable."""
        hidden_count = max(len(self._rows_by_turn) - self._visible_count, 0)
        while hidden_count and any(row.status == "running" for row in self._rows_by_turn[hidden_count]):
            hidden_count -= 1
        return hidden_count

    def _render_turn(self, turn_index: int) -> Container:
        if idle_turn := self._idle_turns.get(turn_index):
            return idle_turn
        turn, is_changing = self._turns.render_turn(turn_index)
        if not is_changing:
            self._idle_turns[turn_index] = turn
        return turn


def _find_new_element_id(previous_turns: Sequence[list[RunRow]], turns: Sequence[list[RunRow]]) -> str:
    """Return the id of the last turn, or what-if branch, that `previous_turns` lacks, or ""."""
    previous_ids = {row.id for rows in previous_turns for row in rows}
    if not previous_ids:  # A chat that opens with a queue, as a rehearsal does, starts at its active turn.
        active_rows = next((rows for rows in turns if any(row.status == "running" for row in rows)), None)
        if active_rows:
            return build_turn_id(ViewOptions(active_rows[0].id))
    for rows in reversed(turns):
        if rows[0].id not in previous_ids:
            return build_turn_id(ViewOptions(rows[0].id))
        if new_forks := [row for row in rows if row.id not in previous_ids]:
            return build_card_id(ViewOptions(new_forks[-1].id))
    return ""
