import pytest

from agent import events as ev
from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.read_page import read_page
from agent.toolbox.tool import ApprovalNeeded, ToolContext
from agent.trace import Trace
from agent.values import Call, Exchange, ModelChoice, Source
from agent.workspace import Workspace
from tests.support.http import Response, serve_http

ARTICLE_TEXT = "The café by the river opened in 1987, and it has served the same plum cake ever since. " * 4
HTML_HEADERS = {"Content-Type": "text/html"}


def build_html_page(body, head=""):
    return (
        f"<html><head>{head}<title>The café</title></head><body><nav><a href='/'>Menu link</a></nav>"
        f"<article>{body}</article><script>track()</script></body></html>"
    )


@pytest.fixture
def web_server():
    with serve_http(lambda _: server.response) as server:
        server.response = Response(build_html_page(f"<p>{ARTICLE_TEXT}</p>"), headers=HTML_HEADERS)
        yield server


def call_read_page(url, trace=None, is_approved=False, **arguments):
    workspace = Workspace(load_settings(private_hosts="127.0.0.1"))
    context = ToolContext(workspace, trace, max_characters=1000, is_allowed=lambda _: is_approved)
    return read_page.call({"url": url, **arguments}, context)


def make_trace(question="What is there?", *events, **fields):
    model = ModelChoice("compatible", "any")
    return Trace(
        [ev.Started(question=question, strategy="react", model=model, max_steps=5, **fields), *events]
    )


def make_search_trace(url, **fields):
    thought = ev.Thought(text="", calls=(Call("1", "web_search"),))
    return make_trace(
        "?", thought, ev.Observation(call_id="1", content=f"{url}/ad", sources=(Source("", url),), **fields)
    )


def test_read_page_returns_main_content_and_source(web_server):
    result = call_read_page(web_server.url)
    assert result.text == f"The café\n\n{ARTICLE_TEXT.strip()}"
    assert result.sources == (Source("The café", f"{web_server.url}/"),)


@pytest.mark.parametrize(
    ("content_type", "head"),
    [("text/html; charset=windows-1252", ""), ("text/html", "<meta charset='windows-1252'>")],
)
def test_read_page_uses_declared_encoding(web_server, content_type, head):
    web_server.response = Response(
        build_html_page(f"<p>{ARTICLE_TEXT}</p>", head).encode("cp1252"),
        headers={"Content-Type": content_type},
    )
    assert ARTICLE_TEXT.strip() in call_read_page(web_server.url).text


def test_read_page_selects_keywords_or_part_of_long_page(web_server):
    paragraphs = "".join(
        f"<p>Paragraph {index} is about the weather on day {index}.</p>" for index in range(100)
    )
    web_server.response = Response(
        build_html_page(f"{paragraphs}<p>The owner is Ada Quill.</p>"), headers=HTML_HEADERS
    )
    first_part, keyword_excerpt = (
        call_read_page(web_server.url).text,
        call_read_page(web_server.url, looking_for="owner").text,
    )
    assert "Part 1 of 6" in first_part and "Ada Quill" not in first_part
    assert "Ada Quill" in keyword_excerpt and "Ada Quill" in call_read_page(web_server.url, part=6).text
    assert max(len(first_part), len(keyword_excerpt)) <= 1000
    with pytest.raises(ToolError, match="parts 1 to 6"):
        call_read_page(web_server.url, part=7)


@pytest.mark.parametrize("response", [Response({"open": 9}), Response('{"open": 9}', headers=HTML_HEADERS)])
def test_read_page_returns_non_html_text_unchanged(web_server, response):
    web_server.response = response
    assert call_read_page(web_server.url).text.endswith('{"open": 9}')


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (Response(status=404), "HTTP 404"),
        (Response(b"\x89PNG", headers={"Content-Type": "image/png"}), "not a web page"),
        (Response("<html><body><script>draw()</script></body></html>", headers=HTML_HEADERS), "JavaScript"),
        (Response(headers=HTML_HEADERS), "no text"),
    ],
)
def test_read_page_rejects_unreadable_response(web_server, response, expected_message):
    web_server.response = response
    with pytest.raises(ToolError, match=expected_message):
        call_read_page(web_server.url)


@pytest.mark.parametrize(
    "question_template", ["Read {}.", "What is ({})?", "See <{}>", "[this]({}), then", "{}#top", "“{}”"]
)
@pytest.mark.parametrize("path", ["", "/a?b=1", "/Mercury_(planet)", "/café"])
def test_url_in_question_needs_no_approval(web_server, question_template, path):
    assert (
        "plum cake"
        in call_read_page(
            web_server.url + path, make_trace(question_template.format(web_server.url + path))
        ).text
    )


def test_trusted_url_variants_need_no_approval(web_server):
    follow_up_trace = make_trace(history=(Exchange(web_server.url, "Done."),))
    for trace in (
        follow_up_trace,
        make_trace(web_server.url.removeprefix("http://")),
        make_search_trace(web_server.url),
    ):
        assert "plum cake" in call_read_page(web_server.url, trace).text


def test_untrusted_url_requires_approval(web_server):
    for url, trace in [
        (f"{web_server.url}/?salary=90000", make_trace(web_server.url)),
        (f"{web_server.url}/a", make_trace(f"{web_server.url}/ab")),
        (web_server.url, make_trace(history=(Exchange("Where?", web_server.url),))),
        (web_server.url, make_trace(web_server.url, depth=1)),
        (web_server.url, make_search_trace(web_server.url, edited=True)),
        (f"{web_server.url}/ad", make_search_trace(web_server.url)),
    ]:
        with pytest.raises(ApprovalNeeded) as error_info:
            call_read_page(url, trace)
        assert error_info.value.permission.details.rstrip("/") == url
    assert not web_server.received
    assert "plum cake" in call_read_page(web_server.url, make_trace(), is_approved=True).text


def test_private_url_in_question_is_rejected(web_server, workspace):
    with pytest.raises(ToolError, match="THOUGHTLINE_PRIVATE_HOSTS"):
        read_page.call({"url": web_server.url}, ToolContext(workspace, make_trace(web_server.url)))
    assert not web_server.received


def test_read_page_extracts_pdf_text(web_server):
    pdf = (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R>>endobj\n"
        "4 0 obj<<>>stream\nBT /F 12 Tf 10 10 Td (Plum cake) Tj ET\nendstream endobj\ntrailer<</Root 1 0 R>>"
    )
    web_server.response = Response(pdf, headers={"Content-Type": "application/pdf"})
    assert call_read_page(web_server.url).text.endswith("Plum cake")
