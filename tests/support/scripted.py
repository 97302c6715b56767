"""A scripted model: a Chat Completions server on loopback that streams the replies that a test sets."""

import itertools
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.http import Response, serve_http

SSE_HEADERS = {"Content-Type": "text/event-stream"}

_call_ids = itertools.count()


@dataclass
class ScriptedReply:
    text: str = ""
    calls: tuple = ()  # (name, arguments) pairs; arguments of type str are sent verbatim.
    finish_reason: str | None = None
    word_delay_seconds: float = 0


def make_tool_reply(name, thought="I need a tool.", /, **arguments):
    return ScriptedReply(thought, ((name, arguments),))


def reply_in_order(*replies):
    """Return a script that sends `replies` in order, and then repeats the last."""
    remaining_replies = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: next(remaining_replies)


def reply_by_step(*replies, without_tools="From memory."):
    """Return a script that sends `replies[step_index]`, or `without_tools` if a request has no tools."""

    def select_reply(request):
        if not request.get("tools"):
            return without_tools
        roles = [message["role"] for message in reversed(request["messages"])]
        step_index = list(itertools.takewhile(lambda role: role != "user", roles)).count("assistant")
        return replies[min(step_index, len(replies) - 1)]

    return select_reply


def _generate_sse_chunks(reply):
    def format_chunk(delta, finish_reason=None, **extra_fields):
        chunk = {"choices": [{"delta": delta, "finish_reason": finish_reason}], **extra_fields}
        return f"data: {json.dumps(chunk)}\n\n"

    for word_index, word in enumerate(reply.text.split(" ")):
        yield format_chunk({"content": " " * bool(word_index) + word})
        time.sleep(reply.word_delay_seconds)
    for index, (name, arguments) in enumerate(reply.calls):
        function = {
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        yield format_chunk(
            {"tool_calls": [{"index": index, "id": f"call_{next(_call_ids)}", "function": function}]}
        )
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield format_chunk({}, reply.finish_reason or ("tool_calls" if reply.calls else "stop"), usage=usage)
    yield "data: [DONE]\n\n"


@contextmanager
def serve_scripted_model():
    """Yield a server whose `.script` maps a request's JSON to a ScriptedReply, a str or a raw Response."""

    def handle_request(request):
        if request.method == "GET":
            return Response({"data": [{"id": "scripted"}]})
        server.requests.append(request.json)
        reply = server.script(request.json)
        if isinstance(reply, Response):
            return reply
        if isinstance(reply, str):
            reply = ScriptedReply(reply)
        return Response(_generate_sse_chunks(reply), 200, SSE_HEADERS)

    with serve_http(handle_request) as server:
        server.requests, server.script = [], reply_in_order("Hello.")
        server.variables = {
            "THOUGHTLINE_PROVIDER": "compatible",
            "THOUGHTLINE_MODEL": "scripted",
            "THOUGHTLINE_BASE_URL": f"{server.url}/v1",
        }
        yield server
