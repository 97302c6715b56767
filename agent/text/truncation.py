"""Shorten text to a character limit."""


def truncate_text(text: str, max_characters: int, *, at_word: bool = False) -> str:
    """Return `text`, or its start and an ellipsis if it is too long.

    Args:
        text: The text to shorten.
        max_characters: The maximum length of the result, including the ellipsis.
        at_word: Whether to drop a word that the limit would split.
    """
    if len(text) <= max_characters:
        return text
    prefix = text[: max(max_characters - 1, 0)]
    return f"{prefix.rsplit(' ', 1)[0] if at_word else prefix}…"


def truncate_to_line(text: str, max_characters: int, *, at_word: bool = False) -> str:
    """Like `truncate_text`, after replacing each run of whitespace with one space.

    Args:
        text: The text to shorten, which may have several lines.
        max_characters: The maximum length of the result, including the ellipsis.
        at_word: Whether to drop a word that the limit would split.
    """
    words = text.split(maxsplit=max_characters)[: max_characters + 1]
    return truncate_text(" ".join(words), max_characters, at_word=at_word)
