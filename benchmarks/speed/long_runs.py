"""A mock model that replies in long Markdown: the five runs of ../shared/cases/support, in rotation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

from benchmarks.paced import PROBES_DIRECTORY
from tests.support.scripted import make_tool_reply, reply_by_step, serve_scripted_model
from tests.support.support_desk import load_runs

CASE_DIRECTORY = PROBES_DIRECTORY.parent / "cases" / "support"


@contextmanager
def serve_long_runs() -> Iterator[str]:
    """Start the server, and yield its base URL. It adds the markers that time_page.py waits for."""
    runs = load_runs(CASE_DIRECTORY)

    def select_reply(request: dict[str, Any]) -> object:
        questions = [message["content"] for message in request["messages"] if message["role"] == "user"]
        tag = questions[-1].split()[0]
        # The rotation starts at question 2, since questions 2 to 4 are timed and the first run is longest.
        run = runs[(int(tag.strip("askx")) - 1) % len(runs)]
        # The peers' pages have only a calculator that adds.
        step_replies = (
            make_tool_reply("calculator", f"THINK-{tag} {step['thought']}", expression=f"{index} + 1")
            for index, step in enumerate(run["steps"])
        )
        # In a link, the evidence check does not split the marker with a tooltip.
        answer = f"{run['answer']}\n\n[DONE-{tag}](https://example.org)"
        return reply_by_step(*step_replies, answer, without_tools=run["baseline_answer"])(request)

    with serve_scripted_model() as server:
        server.script = select_reply
        yield f"{server.url}/v1"


def build_long_answer(word_count: int) -> str:
    """Return the answers of the runs, repeated until they have at least `word_count` words."""
    answers, parts = cycle(run["answer"] for run in load_runs(CASE_DIRECTORY)), list[str]()
    while sum(len(part.split()) for part in parts) < word_count:
        # The number makes each repetition's paragraphs differ, so that few can come from a cache.
        parts.append(re.sub(r"(?<=[a-z])\.(?=\s)", f" ({len(parts)}).", next(answers)))
    return "\n\n".join(parts)
