"""Estimate a model's token count for a text, without its tokenizer."""

import re
from functools import lru_cache

# A short word, two letters of an alphabet such as Cyrillic, or any other character but a space. Some
# tokenizers merge digits, but not those of the local models whose servers silently cut a long prompt.
TOKEN_PATTERN = re.compile(r"[A-Za-z]{1,7}|[\u00c0-\u07ff]{1,2}|[^ ]")


@lru_cache(maxsize=8)
def estimate_token_count(text: str) -> int:
    """Return the approximate token count of `text`. It errs high, most of all for numbers."""
    return TOKEN_PATTERN.subn("", text)[1]
