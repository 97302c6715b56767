"""The files and model replies that the documented commands need."""

import gzip
import json

from tests.support.documentation import find_blocks, get_block
from tests.support.files import build_pdf
from tests.support.scripted import make_tool_reply

WIKIPEDIA_PAGES = [
    {"title": "Tokyo", "text": "Tokyo has a population of 14 million. Its highest mountain is Kumotori."}
]
CALLS_BY_QUESTION = {
    "1337 multiplied by 42": [make_tool_reply("calculator", expression="1337 * 42")],
    "17% of 2,350": [make_tool_reply("calculator", expression="17% of 2350")],
    "35% of 8640": [make_tool_reply("calculator", expression="35% of 8640")],
    "12.5% of 4,096": [make_tool_reply("calculator", expression="12.5% of 4096")],
    "population of Rome": [make_tool_reply("calculator", expression="7 * 2750000")],
    "more bolts than nuts": [
        make_tool_reply("stock", item="bolts"),
        make_tool_reply("calculator", expression="1200 - 860"),
    ],
    "days of leave": [make_tool_reply("documents", query="leave")],
    "bonus does Amara": [
        make_tool_reply("documents", query="bonus"),
        make_tool_reply("sql", query="SELECT sum(amount) * 0.04 FROM sales WHERE salesperson = 'Amara'"),
    ],
    "(123 * 456) + (789 / 3)": [
        make_tool_reply("multiply", a=123, b=456),
        make_tool_reply("divide", a=789, b=3),
        make_tool_reply("add", a=56088, b=263),
    ],
    "Restart nginx": [make_tool_reply("restart", service="nginx")],
}


def reply_to_request(request):
    """Make the question's tool calls, then answer with the last result, so that a tool error is visible."""
    messages = request["messages"]
    question = next(message["content"] for message in messages if message["role"] == "user")
    calls = next((calls for text, calls in CALLS_BY_QUESTION.items() if text in question), None)
    if not (calls and request.get("tools")):
        return "From memory."
    results = [message["content"] for message in messages if message["role"] == "tool"]
    return calls[len(results)] if len(results) < len(calls) else results[-1]


def format_json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def create_named_files(directory, clone):
    """Create the input files that the documented commands name, relative to `directory`."""
    (directory / "examples").symlink_to(clone.root / "examples")
    (directory / "handbook.pdf").write_bytes(build_pdf("Staff get 27 days of leave a year."))
    (directory / "question.txt").write_text("What is 1337 multiplied by 42?")
    (directory / "questions.csv").write_text(get_block("scoreboard.md", "csv"))
    data_directory = directory.parent / "shared" / "data"
    data_directory.mkdir(parents=True)
    (data_directory / "hotpotqa_pages.jsonl.gz").write_bytes(
        gzip.compress(format_json_lines(WIKIPEDIA_PAGES).encode())
    )
    # Each file has two rows more than its commands' --skip, which keeps the runs short.
    for name, row_count in {"hotpotqa": 302, "gsm8k": 312, "fever": 2}.items():
        rows = (
            {"question": f"Row {index}: what is 35% of 8640?", "answer": "3024"} for index in range(row_count)
        )
        (data_directory / f"{name}.jsonl").write_text(format_json_lines(rows))


def save_documented_tools(home):
    (home / "tools").mkdir()
    for index, block in enumerate(find_blocks("python")):
        if block.file_name == "tools.md" and "def " in block.text:
            (home / "tools" / f"example_{index}.py").write_text(block.text, "utf-8")


def save_documented_servers(home, root):
    (home / "mcp.json").write_text(get_block("mcp.md", "json").replace("/path/to/thoughtline", str(root)))
