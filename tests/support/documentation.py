"""Extract commands and snippets from README.md and docs/*.md."""

import re
import shlex
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.support.shared import ROOT

DOCUMENTATION_PATHS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
INLINE_COMMAND_PATTERN = re.compile(r"(\w+=\S+ )*(thoughtline|python3?|pip|pytest|streamlit) \S")
ASSIGNMENT_PATTERN = re.compile(r"[A-Z_]+=")


class Snippet(NamedTuple):
    file_name: str
    text: str
    prelude: str = ""  # The variable assignments that precede a command in its block.

    def __str__(self):
        return f"{self.file_name}: {' '.join(self.text.split())[:100]}"


def parse_documentation():
    parser = MarkdownIt().enable("table")
    return [
        (path.name, token) for path in DOCUMENTATION_PATHS for token in parser.parse(path.read_text("utf-8"))
    ]


MARKDOWN_TOKENS = parse_documentation()


def find_blocks(language):
    return [
        Snippet(file_name, token.content)
        for file_name, token in MARKDOWN_TOKENS
        if (token.type, token.info) == ("fence", language)
    ]


def get_block(file_name, language):
    [text] = [block.text for block in find_blocks(language) if block.file_name == file_name]
    return text


def split_lines(block):
    """Return the block's logical lines, which a trailing backslash continues."""
    return [line for line in re.split(r"(?<!\\)\n", block.text) if shlex.split(line, comments=True)]


def split_arguments(line):
    """Return the program and its arguments, without the leading variable assignments."""
    arguments = shlex.split(line.replace("\\\n", ""), comments=True)
    while arguments and (arguments[0] == "export" or ASSIGNMENT_PATTERN.match(arguments[0])):
        del arguments[0]
    return arguments


def find_commands():
    """Return the commands in `sh` blocks and in inline code."""
    commands = []
    for block in find_blocks("sh"):
        prelude = ""
        for line in split_lines(block):
            if split_arguments(line):
                commands.append(Snippet(block.file_name, line, prelude))
            else:
                prelude += f"{line}\n"
    for file_name, token in MARKDOWN_TOKENS:
        spans = [child.content for child in token.children or () if child.type == "code_inline"]
        commands += [Snippet(file_name, span) for span in spans if INLINE_COMMAND_PATTERN.match(span)]
    return list(dict.fromkeys(commands))


def find_assignments():
    """Return the lines of `sh` blocks that only set a variable."""
    lines = [Snippet(block.file_name, line) for block in find_blocks("sh") for line in split_lines(block)]
    return [line for line in lines if not split_arguments(line.text)]


def match_entry(table, snippet):
    """Return the value of the first key of `table` that occurs in the snippet's text, or None."""
    return next((value for fragment, value in table.items() if fragment in snippet.text), None)


def find_unused_keys(table, snippets):
    return [fragment for fragment in table if not any(fragment in snippet.text for snippet in snippets)]
