import pytest
from markdown_it import MarkdownIt

from agent import events as ev
from agent.runtime.archive import Archive, ArchivedRun
from agent.trace import Trace
from agent.values import Call, Image, ModelChoice, Source, Table
from components.rendering.exports import render_html_document, render_markdown_document

PAYLOAD = (
    '"><img src=http://127.0.0.1:1/a><script>alert(1)</script> ![x](http://127.0.0.1:1/b)\n```\n'
    "![y][r] [z](javascript:alert(1)) <iframe src=x>\n\n[r]: http://127.0.0.1:1/c"
)


def make_injection_archive():
    """Return an archive with PAYLOAD in every field that a model, tool or user controls."""
    events = [
        ev.Started(question=PAYLOAD, strategy="react", model=ModelChoice("openai", PAYLOAD), max_steps=1),
        ev.Thought(text=PAYLOAD, calls=(Call(PAYLOAD, PAYLOAD, {PAYLOAD: PAYLOAD}),), stop_reason=PAYLOAD),
        ev.Observation(
            call_id=PAYLOAD,
            content=PAYLOAD,
            sources=(Source(PAYLOAD, "javascript:alert(1)"),),
            table=Table((PAYLOAD, PAYLOAD), ((PAYLOAD, 1), ("b", 2))),
            images=(Image(PAYLOAD, PAYLOAD),),
            edited=True,
        ),
        ev.Voted(tally=((PAYLOAD, 1),), voters=5),
        ev.Thought(text="", answer=PAYLOAD),
        ev.Answer(text=PAYLOAD),
        ev.Ended(outcome="failed", error=PAYLOAD),
    ]
    return Archive(PAYLOAD, [ArchivedRun(0, 0, Trace(events))])


@pytest.fixture(params=["html", "markdown"])
def exported_document(request, html_parser):
    archive = make_injection_archive()
    if request.param == "html":
        return html_parser(render_html_document(archive))
    return html_parser(MarkdownIt("commonmark").render(render_markdown_document(archive)))


def test_export_escapes_every_untrusted_field(exported_document):
    assert not exported_document.tags & {"img", "script", "iframe"}
    assert all(url.startswith("http") for url in exported_document.urls)
    assert "<script>alert(1)</script>" in exported_document.text


def test_export_labels_edited_observation(exported_document):
    assert "edited by" in exported_document.text.lower()


def test_render_html_document_escapes_text_only_once(html_parser):
    assert "&lt;" not in html_parser(render_html_document(make_injection_archive())).text
