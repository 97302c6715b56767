"""Reassemble OpenRouter's `reasoning_details`, which arrive in fragments but are replayed as blocks."""

from agent.models import sse
from agent.models.reply_limits import ReplyMeter
from agent.values import Json

STREAMED_FIELDS = ("text", "summary")
CONTENT_FIELDS = (*STREAMED_FIELDS, "data", "signature")


class ReasoningDetails:
    """Accumulates the reasoning blocks of one reply, and reports their size to `meter`."""

    def __init__(self, meter: ReplyMeter) -> None:
        self._meter = meter
        self._blocks: list[Json] = []
        self._fragments: dict[tuple[int, str], list[str]] = {}  # By block index and field name.

    def add_fragment(self, fragment: Json) -> None:
        """Merge `fragment` into the last block, or start a new block with it.

        Raises:
            ReplyTooLargeError: The reply exceeds MAX_CONTENT_CHARACTERS.
        """
        block = self._blocks[-1] if self._blocks else {}
        is_same_block = all(block.get(name) == fragment.get(name) for name in ("type", "index"))
        if not self._blocks or not is_same_block or "data" in fragment:
            self._blocks.append(fragment)
            self._record_size(fragment, is_content=any(map(fragment.get, CONTENT_FIELDS)))
            return
        for name, value in fragment.items():
            if value and name in STREAMED_FIELDS:
                self._fragments.setdefault((len(self._blocks) - 1, name), []).append(value)
                self._meter.add_content(len(value))
            elif value and value != block.get(name):
                block[name] = value
                self._record_size({name: value}, is_content=name in CONTENT_FIELDS)

    def join_blocks(self) -> list[Json]:
        """Return the blocks with the fragments of each streamed field concatenated."""
        blocks = [dict(block) for block in self._blocks]
        for (index, name), fragments in self._fragments.items():
            blocks[index][name] = (blocks[index].get(name) or "") + "".join(fragments)
        return blocks

    def _record_size(self, fields: Json, *, is_content: bool) -> None:
        add_characters = self._meter.add_content if is_content else self._meter.add_overhead
        add_characters(len(sse.serialize_json(fields)))
