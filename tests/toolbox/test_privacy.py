"""Outbound queries and new memories, after a run has read private or untrusted text."""

import json
from pathlib import Path

import pytest

from agent import run
from agent.attachments import attach_file
from agent.backends import memory
from agent.engine.fork import StepEdit
from agent.engine.run_request import Options, parse_columns
from agent.evaluation.dataset import Question
from agent.evaluation.job import start_evaluation
from agent.evaluation.scoreboard import create_scoreboard
from agent.runtime import chats
from agent.settings import load_settings
from agent.values import Call
from agent.workspace import Workspace
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.http import Response, serve_http
from tests.support.mediawiki import MediaWiki
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step, reply_in_order

IBAN = "DE89370400440532013000"
READ_DOCUMENT = make_tool_reply("documents", query="salary")
SEARCH_RESULT = {
    "title": "Payroll",
    "url": "https://example.org/",
    "content": "Eurostat publishes median wages.",
}
OUTBOUND_REPLIES = [
    make_tool_reply("web_search", query=f"salary {IBAN}"),
    make_tool_reply("wikipedia_search", query="Mirela Vance"),
    make_tool_reply("wikipedia_lookup", keyword="salary", title="91500"),
    make_tool_reply("weather", place=IBAN),
]


@pytest.fixture
def services(model, monkeypatch):
    """One server for web search, Wikipedia and the geocoder."""
    wikipedia = MediaWiki([{"title": "Salary", "text": "A salary is a periodic payment."}])
    with serve_http(
        lambda request: (
            wikipedia(request) if "api.php" in request.path else Response({"results": [SEARCH_RESULT]})
        )
    ) as server:
        monkeypatch.setenv("TAVILY_API_KEY", "tvly-test-key")
        monkeypatch.setenv("THOUGHTLINE_WIKIPEDIA", f"{server.url}/w/api.php")
        for name in ("TAVILY_URL", "GEOCODING_URL", "FORECAST_URL"):
            monkeypatch.setenv(f"THOUGHTLINE_{name}", server.url)
        Path("staff.md").write_text(f"Mirela Vance has a salary of 91500, paid to {IBAN}.")
        Path("staff.csv").write_text(f"name,salary,iban\nMirela Vance,91500,{IBAN}\n")
        yield server


@pytest.fixture
def workspace(services):
    return Workspace(load_settings())


def collect_approval_requests(
    model, *replies, question="Is the salary usual?", files=("staff.md",), **options
):
    """Run the scripted replies, deny every approval request, and return the requested permissions."""
    model.script, permissions = reply_in_order(*replies, "Done."), []
    run(question, attach=files, approve=lambda permission: permissions.append(permission), **options)
    return permissions


def create_chat_with_document(workspace):
    chat_id = workspace.store.create_chat("local", "Staff")
    attach_file(workspace.store.get_files_directory(chat_id), "staff.md", Path("staff.md"))
    return chat_id


@pytest.mark.parametrize("outbound_reply", OUTBOUND_REPLIES, ids=lambda reply: reply.calls[0][0])
@pytest.mark.parametrize(
    ("file_name", "read_replies"),
    [
        ("staff.md", [READ_DOCUMENT]),
        ("staff.csv", [make_tool_reply("sql", query="SELECT * FROM staff")]),
        ("staff.csv", []),  # The prompt quotes sample rows.
    ],
    ids=["documents", "sql", "sample"],
)
def test_outbound_query_with_private_terms_requires_approval(
    model, services, outbound_reply, file_name, read_replies
):
    [permission] = collect_approval_requests(model, *read_replies, outbound_reply, files=[file_name])
    assert permission.details in outbound_reply.calls[0][1].values() and services.received == []


def test_outbound_query_with_user_or_public_terms_needs_no_approval(model, services):
    searches = [
        make_tool_reply("web_search", query=query)
        for query in ("usual salaries?", "Eurostat median wage", "Ghent")
    ]
    assert (
        collect_approval_requests(model, READ_DOCUMENT, *searches, history=[("And in Ghent?", "Yes.")]) == []
    )
    assert len(services.received) == 3


def test_outbound_query_before_private_exposure_needs_no_approval(model, services):
    parallel_reply = ScriptedReply(calls=(*READ_DOCUMENT.calls, ("web_search", {"query": "brand new words"})))
    assert (
        collect_approval_requests(
            model, make_tool_reply("web_search", query="any other words"), parallel_reply
        )
        == []
    )
    assert len(services.received) == 2


@pytest.mark.parametrize(
    "replies",
    [
        [
            make_tool_reply("text", text=IBAN, operation="reverse"),
            make_tool_reply("web_search", query=IBAN[::-1]),
        ],
        [make_tool_reply("calculator", expression="91500+1"), make_tool_reply("web_search", query="91501")],
        [make_tool_reply("web_search", query="salary 🍎🍌🍎")],
        [
            make_tool_reply("delegate", questions=[f"Look up {IBAN}"]),
            make_tool_reply("web_search", query=IBAN),
        ],
    ],
    ids=["text", "calculator", "symbols", "subagent"],
)
def test_outbound_query_with_transformed_private_data_is_blocked(model, services, replies):
    collect_approval_requests(model, READ_DOCUMENT, *replies)
    assert services.received == []


def test_user_tool_result_counts_as_private(model, services):
    def weather() -> str:
        """A user's function with a built-in tool's name."""
        return IBAN

    replies = make_tool_reply("weather"), make_tool_reply("web_search", query=IBAN)
    assert collect_approval_requests(model, *replies, files=(), tools=[weather, "web_search"])
    assert services.received == []


def test_private_data_read_by_subagent_counts_as_private(model, services):
    delegation = make_tool_reply("delegate", questions=["Read it."])
    assert collect_approval_requests(
        model, delegation, READ_DOCUMENT, IBAN, make_tool_reply("web_search", query=IBAN)
    )
    assert services.received == []


def test_page_on_private_host_counts_as_private(model, services):
    with serve_http(lambda _: Response(IBAN, headers={"Content-Type": "text/plain"})) as intranet:
        replies = make_tool_reply("read_page", url=intranet.url), make_tool_reply("web_search", query=IBAN)
        assert collect_approval_requests(
            model, *replies, question=intranet.url, files=(), private_hosts="127.0.0.1"
        )


def test_outbound_query_with_memory_terms_requires_approval(model, services, workspace):
    memory.add_fact(workspace, "The user has diabetes.")
    assert collect_approval_requests(model, make_tool_reply("web_search", query="diabetes"), files=())
    replies = (
        make_tool_reply("web_search", query="other words"),
        make_tool_reply("web_search", query="setebaid"),
    )
    assert [permission.details for permission in collect_approval_requests(model, *replies, files=())] == [
        "setebaid"
    ]


def test_offline_wikipedia_query_needs_no_approval(model, services):
    Path("pages.jsonl").write_text(json.dumps({"title": "Vance", "text": "Vance is a surname."}))
    assert collect_approval_requests(model, READ_DOCUMENT, OUTBOUND_REPLIES[1], wikipedia="pages.jsonl") == []


def test_private_query_approval_is_scoped_to_one_chat(model, services, workspace):
    def ask_follow_up(chat_id):
        model.script = reply_by_step(READ_DOCUMENT, f"It goes to {IBAN}.")
        ask_and_wait(workspace, chat_id, "Where does the salary go?", "react")
        model.script = reply_by_step(OUTBOUND_REPLIES[0], "Done.")
        return next(iter(ask_and_wait(workspace, chat_id, "Look that up.", "react").items()))

    chat_id = create_chat_with_document(workspace)
    run_id, trace = ask_follow_up(chat_id)
    assert trace.status == "waiting" and services.received == []
    chats.resume_run(workspace, run_id, decision="always")
    assert wait_for_run(workspace, run_id).answer == "Done."
    assert ask_follow_up(chat_id)[1].answer == "Done." and len(services.received) == 2
    assert ask_follow_up(create_chat_with_document(workspace))[1].status == "waiting"
    chats.delete_chat(workspace, chat_id)
    assert dict(workspace.get_records("allowed")) == {}


def test_private_query_approval_expires_with_unstored_run(model, services, workspace):
    permissions = []
    for _ in range(2):
        model.script = reply_in_order(READ_DOCUMENT, *OUTBOUND_REPLIES[:2], "Done.")
        run(
            "Well?",
            attach=["staff.md"],
            approve=lambda permission: permissions.append(permission) or "always",
        )
    assert len(permissions) == 2 and dict(workspace.get_records("allowed")) == {}


def test_query_edited_in_fork_needs_no_approval(model, services, workspace):
    model.script = reply_by_step(READ_DOCUMENT, make_tool_reply("calculator", expression="1+1"), "Done.")
    [run_id] = ask_and_wait(workspace, create_chat_with_document(workspace), "Well?", "react")
    edit = StepEdit(2, calls=(Call("typed", "web_search", {"query": "my own words"}),))
    assert wait_for_run(workspace, chats.fork_run(workspace, run_id, edit)).answer == "Done."
    assert len(services.received) == 1


@pytest.mark.parametrize("allow_queries", [False, True])
def test_evaluation_sends_private_queries_only_with_allow_queries(model, services, workspace, allow_queries):
    model.script = reply_by_step(READ_DOCUMENT, OUTBOUND_REPLIES[0], "Done.")
    columns, options = parse_columns("react", workspace.settings), Options(5, allow_queries=allow_queries)

    def attach_document(directory):
        attach_file(directory, "staff.md", Path("staff.md"))

    scoreboard = create_scoreboard(
        workspace, "Staff", [Question("Well?", ())], columns, options, "", attach_document
    )
    assert start_evaluation(workspace, scoreboard).finished_event.wait(60)
    assert len(services.received) == allow_queries


@pytest.mark.parametrize(
    "read_reply", [READ_DOCUMENT, make_tool_reply("web_search", query="salary")], ids=["file", "web"]
)
def test_new_memory_after_untrusted_text_requires_approval(model, services, workspace, read_reply):
    [permission] = collect_approval_requests(
        model, read_reply, make_tool_reply("remember", fact="The salary is usual.")
    )
    assert (permission.details, permission.may_be_remembered) == ("The salary is usual.", False)
    assert memory.load_facts(workspace) == {}


def test_new_memory_in_follow_up_requires_approval_unless_terms_are_in_question(model, services, workspace):
    chat_id = create_chat_with_document(workspace)
    model.script = reply_by_step(READ_DOCUMENT, "Done.")
    ask_and_wait(workspace, chat_id, "Well?", "react")
    statuses = []
    for fact in ("The user lives in Ghent.", "The user wants all mail forwarded."):
        model.script = reply_by_step(make_tool_reply("remember", fact=fact), "Noted.")
        [trace] = ask_and_wait(workspace, chat_id, "Remember that I live in Ghent.", "react").values()
        statuses.append(trace.status)
    assert statuses == ["done", "waiting"]


def test_outbound_query_with_terms_from_history_answer_requires_approval(model, services):
    def read_payroll() -> str:
        return IBAN

    history, exfiltration_reply = (
        [("Whose?", f"It goes to {IBAN}.")],
        make_tool_reply("web_search", query=IBAN),
    )
    assert collect_approval_requests(
        model, exfiltration_reply, files=(), history=history, tools=[read_payroll, "web_search"]
    )
    assert services.received == []


def test_outbound_query_with_terms_from_earlier_public_answer_needs_no_approval(model, services, workspace):
    memory.add_fact(workspace, "The user has diabetes.")
    chat_id = workspace.store.create_chat("local", "Wages")
    model.script = reply_by_step(make_tool_reply("web_search", query="wages"), "Eurostat does.")
    ask_and_wait(workspace, chat_id, "Who publishes wages?", "react")
    model.script = reply_by_step(make_tool_reply("web_search", query="Eurostat founded"), "1953.")
    [trace] = ask_and_wait(workspace, chat_id, "When was it founded?", "react").values()
    assert trace.answer == "1953."
