"""Extract the values that an answer states, excluding list numbers, links, formulas and code."""

import re
from collections.abc import Callable, Iterable

from agent.evidence.index import Mention
from agent.evidence.named_entities import find_named_entities
from agent.evidence.numeric_entities import find_numeric_entities
from agent.text.numbers import ORDINAL_VALUES

URL_OR_CITATION_PATTERN = re.compile(
    r"https?://[^\s)\]>]+|\[\d{1,3}\]|\((?i:result|match) \d+ ?(?:/|of) ?\d+\)"
    r"|(?<=, )(?:part|page) \d+(?=\]| \(|, in part)"
)
CODE_PATTERN = r"^[ >]*(?P<fence>```|~~~)(?s:.*?)(?:^[ >]*(?P=fence)|\Z)|`[^`\n]++`"
# Pandoc's rule, by which "$5 and $6" is money: no space inside either dollar sign, and no digit after.
FORMULA_PATTERN = (
    r"\$\$[^$]++\$\$|\\\((?:[^\\]|\\[^()])*+\\\)|\\\[(?:[^\\]|\\[^\[\]])*+\\\]"
    r"|(?<!\\)\$(?![\s$])(?:[^$\n\\]|\\.)++(?<!\s)\$(?!\d)"
)
REFERENCE_PATTERN = r"\b(?:[Ss]teps?|[Pp]age|[Pp]art|[Oo]ption) \d{1,3}\b(?![.,]\d)"
TASK_MARKER_PATTERN = r"(?<=[-*+] )\[[ xX]\]"
SKIPPED_TEXT_PATTERN = re.compile(
    f"{CODE_PATTERN}|{FORMULA_PATTERN}|{REFERENCE_PATTERN}|{TASK_MARKER_PATTERN}", re.MULTILINE
)
LIST_NUMBER_PATTERN = re.compile(r"^[ #*>]{0,8}(\d{1,3})[.)]\** (?=\S)", re.MULTILINE)
IDIOMATIC_NUMBER_WORDS = {"one", *ORDINAL_VALUES}


def mask_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Replace spans of `text` with NUL characters.

    Args:
        text: The text, whose length and offsets are preserved.
        spans: Start and end offsets, ascending and non-overlapping.
    """
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], "\0" * (end - start)]
        position = end
    return "".join([*parts, text[position:]])


def mask_urls_and_citations(text: str) -> str:
    """Mask the URLs, citation markers and list numbers in `text`, whose digits are not claims."""
    list_numbers = list(LIST_NUMBER_PATTERN.finditer(text))
    if any(match[1] == "1" for match in list_numbers):
        text = mask_spans(text, (match.span(1) for match in list_numbers))
    return mask_spans(text, (match.span() for match in URL_OR_CITATION_PATTERN.finditer(text)))


def mask_skipped_text(answer: str) -> str:
    """Mask the code, formulas, references, URLs and list numbers in the Markdown text `answer`."""
    spans = (match.span() for match in SKIPPED_TEXT_PATTERN.finditer(answer))
    return mask_urls_and_citations(mask_spans(answer, spans))


def find_mentions(text: str, is_common_word: Callable[[str], bool], *, is_english: bool) -> list[Mention]:
    """Return the numbers, dates and names in an answer, in order.

    Args:
        text: The result of `mask_skipped_text`.
        is_common_word: A predicate, which returns whether a capitalized word occurs only in lower case in the
            run's texts.
        is_english: If False, names and number words are omitted, and a number may have a decimal comma.
    """
    if not is_english:
        entities = find_numeric_entities(text, is_localized=True)
        return [entity for entity in entities if not text[entity.start : entity.end].isalpha()]
    numeric_entities = [
        entity
        for entity in find_numeric_entities(text)
        if _is_numeric_mention(text, entity.start, entity.end)
    ]
    named_entities = find_named_entities(
        mask_spans(text, ((entity.start, entity.end) for entity in numeric_entities)), is_common_word
    )
    return sorted([*numeric_entities, *named_entities], key=lambda mention: mention.start)


def _is_numeric_mention(text: str, start: int, end: int) -> bool:
    entity_text = text[start:end]
    if not entity_text.isalpha() or len(text) <= len(entity_text) + 1:
        return True
    is_in_name = entity_text.istitle() and (
        re.match(r" [A-Z]", text[end : end + 2]) or _is_mid_sentence(text, start)
    )
    return entity_text.lower() not in IDIOMATIC_NUMBER_WORDS and not is_in_name


def _is_mid_sentence(text: str, start: int) -> bool:
    return bool(re.fullmatch(r"\w ", text[max(start - 2, 0) : start]))
