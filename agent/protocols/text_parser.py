"""Parse a reply in the ReAct paper's text format, tolerating the variations that models generate.

A directive is an action or a final answer. Only the first one counts, since the model generated the
rest without a real observation.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace

LABEL_PATTERN = "Thought|Action Input|Action|Observation|Final Answer|Answer|Assistant|AI"
# Markdown before a label, such as "### ", "- **" or "1. ".
MARKUP_PATTERN = r"[ \t>#*_`-]{0,12}(?:\d{1,3}[.)] [*_]{0,2})?"
# The end of a label, with any step number and emphasis, such as " 2:" or ":**".
COLON_PATTERN = r"(?: ?\d{1,3})?(?:[*_]{1,2} ?:| ?:(?:\*\*(?=\s)|__(?=\s)|\*\*\Z)?)"
JSON_CALL_PATTERN = r'\{\s*+"(?:thought|action|tool|name)"\s*+:'
# A label at the start of a line or a sentence, or the start of an unlabelled action or JSON call.
MARKER_PATTERN = re.compile(
    r"^(?:(?:Assistant|AI|Action):\s{0,8})?"
    rf"{MARKUP_PATTERN}(?P<label>(?i:{LABEL_PATTERN})){COLON_PATTERN}"
    rf"|(?<=[.!?] )\**(?P<inline>Action|Observation|Final Answer){COLON_PATTERN}"
    rf"|^{MARKUP_PATTERN}(?=(?i:finish)\[|[A-Z]\w*+\[[^\n]*\][*`. \t]{{0,8}}$)"
    r"|(?<=[.!?] )(?=Finish\[)"
    rf"|(?:^[ \t]*+|(?<=```json))(?={JSON_CALL_PATTERN})",
    re.MULTILINE,
)
# Whitespace, emphasis and opening code fences between a label and its content.
CONTENT_PREFIX_PATTERN = re.compile(r"(?:```\w*+[ \t]*+\n|```json|[\s*`])*+")
# The three call syntaxes: "Name[input]", "Name\nAction Input: input" and "Name(input)".
BRACKET_CALL_PATTERN = re.compile(r"(\w[\w .-]{0,80}?)[*` ]{0,3}\[")
NAMED_CALL_PATTERN = re.compile(
    rf"([^\n\[]{{1,200}}?)\s++{MARKUP_PATTERN}(?i:(?:action[ _])?input){COLON_PATTERN}"
)
FUNCTION_CALL_PATTERN = re.compile(r"([\w.-]++)\((?!\w+=)([^\n]*)\)[*`. \t]{0,8}$", re.MULTILINE)
NEXT_STEP_PATTERN = rf"\n{MARKUP_PATTERN}(?i:{LABEL_PATTERN}|Question){COLON_PATTERN}"
BRACKET_OR_STEP_PATTERN = re.compile(rf"[\[\]]|{NEXT_STEP_PATTERN}")
LAST_BRACKET_PATTERN = re.compile(rf"\](?=\s*+\Z|[ \t\n]{{0,8}}{NEXT_STEP_PATTERN})")
# An answer may explain ReAct, so only a label without markup and outside a code block ends it.
FENCE_OR_STEP_PATTERN = re.compile(
    r"^[ \t]*+```|^Observation ?\d*:|^Question:.*\n+Thought ?\d*:", re.MULTILINE
)
LABEL_PREFIX_PATTERN = "|".join(
    label[:length] for label in f"{LABEL_PATTERN}|Finish".split("|") for length in range(1, len(label) + 1)
)
# The end of a partial reply that may be the start of a label, an action or a JSON call.
INCOMPLETE_SUFFIX_PATTERN = re.compile(
    rf"(?:^{MARKUP_PATTERN}|(?<=[.!?] )\*{{0,2}})(?:(?i:{LABEL_PREFIX_PATTERN})[\d *_]{{0,8}}(?::\*)?)?\Z"
    rf"|^{MARKUP_PATTERN}(?!Finish)[A-Z]\w*+\[[^\]\n]*+\Z"
    r'|^```\w*+\Z|^[ \t]*+\{\s*+(?:"\w*+"?)?\Z',
    re.MULTILINE,
)
NO_ACTION_PATTERN = re.compile(r"(?i:none|n/a|null|no action)\b")
FINISH_ACTION_NAMES = ("finish", "final answer", "final_answer", "finalanswer", "answer")
JSON_INPUT_KEYS = ("action_input", "tool_input", "input", "arguments", "parameters")


@dataclass(frozen=True)
class ParsedReply:
    """A thought, and either a tool with its input or an answer. With neither, the reply is unusable."""

    thought: str = ""
    tool: str | None = None
    input: str = ""
    answer: str | None = None


def parse_react_text(text: str) -> ParsedReply:
    """Return the first directive in `text`, with the thought that precedes it."""
    text = text.replace("\r\n", "\n")
    thoughts: list[str] = []
    directive, position, is_thought = ParsedReply(), 0, True
    for marker in MARKER_PATTERN.finditer(text):
        if is_thought:
            thoughts.append(text[position : marker.start()])
        label, position = (marker["label"] or marker["inline"] or "").lower(), marker.end()
        start = _find_content_start(text, position)
        is_thought = label == "thought"
        if (
            is_thought
            or label == "action input"
            or (label == "action" and NO_ACTION_PATTERN.match(text, start))
        ):
            continue
        is_json_call = label in ("ai", "assistant") and re.match(JSON_CALL_PATTERN, text[start:])
        if label in ("action", "") or is_json_call:
            directive = _parse_directive(text[start:])
        elif label != "observation":
            directive = _build_directive("finish", _extract_undelimited_text(text[position:]))
        break
    else:
        thoughts.append(text[position:] if is_thought else "")
    thought = "\n".join(filter(None, map(_strip_unpaired_fence, [*thoughts, directive.thought])))
    return replace(directive, thought=thought)


def parse_partial_react_text(draft: str) -> tuple[str, str]:
    """Return the thought and the answer so far in `draft`, without any incomplete label or action."""
    parsed = parse_react_text(INCOMPLETE_SUFFIX_PATTERN.sub("", draft))
    return parsed.thought, parsed.answer or ""


def _find_content_start(text: str, position: int) -> int:
    match = CONTENT_PREFIX_PATTERN.match(text, position)
    return match.end() if match else position


def _parse_directive(text: str) -> ParsedReply:
    if text.startswith("{"):
        return _parse_json_directive(text)
    if match := NAMED_CALL_PATTERN.match(text):
        name, remainder = match[1].strip("*`'\", "), text[match.end() :]
        if name.lower() in FINISH_ACTION_NAMES:
            return _build_directive(name, _strip_quotes(_extract_undelimited_text(remainder)))
        return _build_directive(name, _extract_action_input(remainder))
    if match := BRACKET_CALL_PATTERN.match(text):
        name, remainder = match[1], text[match.end() :]
        end = _find_closing_bracket(remainder)
        if end is not None:
            return _build_directive(name, remainder[:end].strip())
        # Without its closing bracket, an answer is still usable, but a tool's input is not.
        is_answer = name.lower() in FINISH_ACTION_NAMES
        return _build_directive(name, _extract_undelimited_text(remainder)) if is_answer else ParsedReply()
    if match := FUNCTION_CALL_PATTERN.match(text):
        return _build_directive(match[1], _strip_quotes(match[2].strip(), quote_characters="\"'"))
    return ParsedReply()


def _build_directive(name: str, argument: str) -> ParsedReply:
    if name.lower() in FINISH_ACTION_NAMES:
        return ParsedReply(answer=argument or None)
    if not name or NO_ACTION_PATTERN.fullmatch(name):
        return ParsedReply()
    return ParsedReply(tool=name, input=argument)


def _parse_json_directive(text: str) -> ParsedReply:
    with suppress(ValueError, RecursionError):
        payload, _ = json.JSONDecoder(strict=False).raw_decode(text)
        name = payload.get("action") or payload.get("tool") or payload.get("name")
        input_keys = [key for key in JSON_INPUT_KEYS if key in payload]
        if isinstance(name, str) and input_keys:
            value = payload[input_keys[0]]
            argument = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            return replace(
                _build_directive(name.strip(), argument.strip()), thought=str(payload.get("thought", ""))
            )
    return ParsedReply()


def _extract_action_input(text: str) -> str:
    start = _find_content_start(text, 0)
    if text.startswith("{", start):
        with suppress(ValueError, RecursionError):
            return text[start : json.JSONDecoder(strict=False).raw_decode(text, start)[1]]
    argument = _extract_undelimited_text(re.split(NEXT_STEP_PATTERN, text, maxsplit=1)[0])
    code_match = re.match(r"```\w*\n(.*?)\n?```|`([^`]+)`\Z", argument, re.DOTALL)
    return (code_match[1] or code_match[2] or "") if code_match else _strip_quotes(argument)


def _find_closing_bracket(text: str) -> int | None:
    """Return the index of the last unmatched "]", so that the input may contain "(0, 1]" and "a[0]"."""
    depth, end = 0, None
    for token in BRACKET_OR_STEP_PATTERN.finditer(text):
        if token[0] == "[":
            depth += 1
        elif token[0] == "]":
            depth, end = (depth - 1, end) if depth else (0, token.start())
        elif end is not None:
            break
    if end is None and (last_bracket := LAST_BRACKET_PATTERN.search(text)):
        return last_bracket.start()
    return end


def _extract_undelimited_text(text: str) -> str:
    """Return `text` up to a hallucinated next step, or the code fence that closes the whole reply."""
    is_in_code_block = False
    for match in FENCE_OR_STEP_PATTERN.finditer(text):
        if match[0].endswith("```"):
            is_in_code_block = not is_in_code_block
        elif not is_in_code_block:
            text = text[: match.start()]
            break
    text = text.strip()
    return text.removesuffix("```").rstrip() if text.count("```") % 2 else text


def _strip_quotes(text: str, quote_characters: str = '"') -> str:
    is_quoted = len(text) > 1 and text[0] in quote_characters and text.find(text[0], 1) == len(text) - 1
    return text[1:-1] if is_quoted else text


def _strip_unpaired_fence(thought: str) -> str:
    """Remove a code fence around the reply or its action, and preserve code blocks within `thought`."""
    for fence_pattern in (r"```\w*\Z", r"\A```\w*"):
        if thought.count("```") % 2:
            thought = re.sub(fence_pattern, "", thought.strip())
    return thought.strip()
