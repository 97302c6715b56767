"""GBNF grammars that leave a small model no way to write a malformed turn."""

import json
from collections.abc import Iterable

from agent.values import Json, ToolSpec

THOUGHT_CHARACTERS = 300
SUM_CHARACTERS = 200
QUERY_CHARACTERS = 200

# A `line` that began with the closing bracket could not end there, and the model would ramble.
# `opening` is the start of any sentence but the conclusion, "The answer is".
# `unsummed` may pass an equals sign that follows a word, as in "Total = 2 + 3", since no sum ends there.
RULES = rf"""
line ::= [^\]\n] [^\n]*
query ::= [^\[\]\n]{{1,{QUERY_CHARACTERS}}}
thought ::= [^\n ] [^\n]{{0,{THOUGHT_CHARACTERS}}}
step ::= opening [^\n]{{0,{THOUGHT_CHARACTERS}}}
unsummed ::= opening ([^=\n] | [a-zA-Z] " ="){{0,{THOUGHT_CHARACTERS}}}
opening ::= [A-SU-Z] | "T" ([^h\n] | "h" ([^e\n] | "e" ([^ \n] | " " ([^a\n] | "a" ([^n\n] | "n" [^s\n])))))
sum ::= ([-(0-9] [(0-9., ]{{0,{SUM_CHARACTERS}}} operation | function) sumtail
operation ::= [-+*/^%!] | function
sumtail ::= ([-+*/^%!()0-9., ] | function){{0,{SUM_CHARACTERS}}}
function ::= "pi" | ("sqrt" | "factorial" | "log" | "sin" | "cos" | "tan" | "min" | "max" | "round") "("
string ::= "\"" ([^"\\\x00-\x1f] | "\\" ["\\/nt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{{0,30}})
number ::= integer ("." [0-9]{{1,15}})?
boolean ::= "true" | "false"
array ::= "[" (value (", " value)*)? "]"
object ::= "{{" (string ": " value (", " string ": " value)*)? "}}"
value ::= string | number | boolean | array | object | "null"
"""
JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def grammar(root: str) -> str:
    return f"root ::= {root}{RULES}"


def literal(text: str) -> str:
    escaped = (f"\\x{ord(letter):02x}" if letter < " " or letter in '"\\' else letter for letter in text)
    return f'"{"".join(escaped)}"'


def one_of(rules: Iterable[str]) -> str:
    return f"({' | '.join(rules)})"


def takes_text(tool: ToolSpec) -> bool:
    """Whether the tool can be called with its main argument's text alone."""
    main = tool.main_parameter
    others = set(tool.parameters.get("required", ())) - {main}
    return bool(main) and not others and _schema(tool, str(main)).get("type", "string") == "string"


def arguments(tool: ToolSpec) -> str:
    """A JSON object with each required argument, then any of the others, each of its own type."""
    properties = tool.parameters.get("properties", {})
    if not properties:
        return '""'
    required = [name for name in properties if name in tool.parameters.get("required", ())]
    first, *rest = dict.fromkeys([*required, *properties])

    def pair(name: str) -> str:
        return f"{literal(f'{json.dumps(name)}: ')} {_value(_schema(tool, name))}"

    later = (f'(", " {pair(name)}){"" if name in required else "?"}' for name in rest)
    return f'"{{" ({pair(first)} {" ".join(later)}){"" if required else "?"} "}}"'


def _schema(tool: ToolSpec, name: str) -> Json:
    schema = tool.parameters["properties"][name]
    return schema if isinstance(schema, dict) else {}


def _value(schema: Json) -> str:
    if schema.get("enum"):
        return one_of(literal(json.dumps(choice)) for choice in schema["enum"])
    if schema.get("type") == "array" and isinstance(schema.get("items"), dict):
        item = _value(schema["items"])
        return f'"[" ({item} (", " {item})*)? "]"'
    return str(schema["type"]) if schema.get("type") in JSON_TYPES else "value"
