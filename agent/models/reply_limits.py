"""The size limits of one reply, and the meter that distinguishes its content from keep-alive traffic."""

# Each limit allows three times the 128,000 output tokens of the largest models.
MAX_CONTENT_CHARACTERS = 4_000_000  # Text, reasoning, calls and signatures together.
MAX_BUFFER_BYTES = 16_000_000  # One line of a stream, or one non-streaming body.
MAX_STREAM_LINES = 1_200_000  # An event takes two or three lines, and may contain a single token.
MAX_STREAM_BYTES = 256_000_000  # An event's envelope can be 100 times the size of its token.


class ReplyTooLargeError(Exception):
    """A response exceeded a limit. The argument is that limit with its unit."""


def check_limit(size: int, limit: int, unit: str) -> None:
    """Enforce one size limit.

    Args:
        size: The amount received so far.
        limit: The inclusive maximum.
        unit: The limit's unit, which follows `limit` in the error message, as in "bytes in one line".

    Raises:
        ReplyTooLargeError: `size` exceeds `limit`.
    """
    if size > limit:
        raise ReplyTooLargeError(f"{limit:,} {unit}")


class ReplyMeter:
    """Counts the content that a stream parser reports. No other event resets the idle timeout."""

    def __init__(self) -> None:
        self.activity_count = 0
        self._character_count = 0
        self._prompt_token_count = 0

    def add_content(self, character_count: int) -> None:
        """Count `character_count` characters of output, which reset the idle timeout unless it is 0.

        Raises:
            ReplyTooLargeError: The total exceeds MAX_CONTENT_CHARACTERS.
        """
        if character_count:
            self.activity_count += 1
            self.add_overhead(character_count)

    def add_overhead(self, character_count: int) -> None:
        """Count `character_count` characters that the parser retains, without resetting the idle timeout.

        Raises:
            ReplyTooLargeError: The total exceeds MAX_CONTENT_CHARACTERS.
        """
        self._character_count += character_count
        check_limit(self._character_count, MAX_CONTENT_CHARACTERS, "characters")

    def record_prompt_progress(self, token_count: int) -> None:
        """Record llama.cpp's prefill progress. Only an increase of `token_count` resets the idle timeout."""
        if token_count > self._prompt_token_count:
            self._prompt_token_count = token_count
            self.activity_count += 1
