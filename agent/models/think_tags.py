"""Separate the reasoning that some servers embed in a reply's text, inside <think> tags."""

import re

from agent.events import Delta

CLOSING_TAGS = {"<think>": "</think>", "<thought>": "</thought>"}  # By opening tag.
NON_SPACE_PATTERN = re.compile(r"\S|\Z")


class ThinkSplitter:
    """An incremental parser. It recognizes tags only before the answer, so an answer may contain them."""

    def __init__(self) -> None:
        self.is_in_answer = False  # Once True, the caller bypasses the splitter.
        self._leading_space: list[str] = []  # Part of the answer only if no tag follows it.
        self._partial_tag = ""
        self._closing_tag = ""  # Empty outside a reasoning block.
        self._has_closed_block = False

    def feed_text(self, text: str) -> list[Delta]:
        """Return the deltas in `text`, and buffer a suffix that may be the start of a tag."""
        text, offset = self._partial_tag + text, 0
        deltas: list[Delta] = []
        while True:
            if self._closing_tag:
                end = text.find(self._closing_tag, offset)
                if end < 0:
                    return deltas + self._buffer_partial_tag(text[offset:])
                deltas.append(Delta(text=text[offset:end], reasoning=True))
                offset, self._closing_tag, self._has_closed_block = end + len(self._closing_tag), "", True
            start = next(NON_SPACE_PATTERN.finditer(text, offset)).start()
            if not self._has_closed_block:
                self._leading_space.append(text[offset:start])
            opening_tag = next((tag for tag in CLOSING_TAGS if text.startswith(tag, start)), None)
            if opening_tag is None:
                break
            self._leading_space.clear()
            offset, self._closing_tag = start + len(opening_tag), CLOSING_TAGS[opening_tag]
        self._partial_tag = text[start:]
        if any(tag.startswith(self._partial_tag) for tag in CLOSING_TAGS):
            return deltas
        self.is_in_answer = True
        return deltas + self.flush_buffer()

    def flush_buffer(self) -> list[Delta]:
        """Return any buffered text as a delta, and clear the buffer."""
        text = "".join([*self._leading_space, self._partial_tag])
        self._leading_space, self._partial_tag = [], ""
        return [Delta(text=text, reasoning=bool(self._closing_tag))] if text else []

    def _buffer_partial_tag(self, reasoning: str) -> list[Delta]:
        """Buffer a suffix that may start the closing tag, and return the text before it."""
        tag_index = reasoning.rfind("<")
        if tag_index < 0 or not self._closing_tag.startswith(reasoning[tag_index:]):
            tag_index = len(reasoning)
        self._partial_tag = reasoning[tag_index:]
        return [Delta(text=reasoning[:tag_index], reasoning=True)] if tag_index else []
