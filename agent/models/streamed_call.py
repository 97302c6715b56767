"""A Chat Completions tool call that arrives in fragments."""

from agent.models import sse
from agent.models.tool_calls import PartialToolCall


class StreamedCall:
    """Accumulates one tool call, starting with `first_fragment`, in linear time."""

    def __init__(self, first_fragment: PartialToolCall) -> None:
        self.id, self.name = first_fragment.id, first_fragment.name
        self._fragments = [first_fragment.arguments]
        self._scanned_count = self._brace_depth = 0
        self._is_in_string = self._is_escaped = self._is_malformed = False

    def add_fragment(self, fragment: PartialToolCall) -> int:
        """Append `fragment`, and return the number of new characters. A repeated id or name adds none."""
        previous_length = len(self.id) + len(self.name)
        self.id, self.name = self.id or fragment.id, self.name or fragment.name
        if fragment.arguments:
            self._fragments.append(fragment.arguments)
        return len(self.id) + len(self.name) - previous_length + len(fragment.arguments)

    def is_continued_by(self, fragment: PartialToolCall) -> bool:
        """Return whether `fragment` belongs to this call instead of starting another.

        Some servers give all calls one index or none, and some repeat the name in every fragment.
        """
        if not (self.name and fragment.name):
            return True
        if fragment.name != self.name or (fragment.id and self.id and fragment.id != self.id):
            return False
        return not (fragment.arguments.startswith("{") and self._has_complete_arguments())

    def to_partial_call(self) -> PartialToolCall:
        """Return the call with its argument fragments concatenated."""
        return PartialToolCall(self.id, self.name, "".join(self._fragments))

    def _has_complete_arguments(self) -> bool:
        """Parse only once the outermost brace has closed: parsing at every fragment is quadratic."""
        if self._is_malformed or not self._scan_to_closing_brace():
            return False
        self._is_malformed = not isinstance(sse.decode_body(self.to_partial_call().arguments.encode()), dict)
        return not self._is_malformed

    def _scan_to_closing_brace(self) -> bool:
        """Scan the fragments added since the last call, and return whether the outermost brace closed."""
        text = "".join(self._fragments[self._scanned_count :])
        self._scanned_count = len(self._fragments)
        for character in text:
            if self._is_escaped:
                self._is_escaped = False
            elif character == '"':
                self._is_in_string = not self._is_in_string
            elif self._is_in_string:
                self._is_escaped = character == "\\"
            elif character in "{}":
                self._brace_depth += 1 if character == "{" else -1
                if self._brace_depth <= 0:
                    return True
        return False
