"""The read_page tool, which fetches a URL and extracts its main content."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from agent.errors import ToolError
from agent.text.html_text import extract_inline_text
from agent.text.passages import select_passages
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.trace import Trace
from agent.values import Permission, Source

if TYPE_CHECKING:
    from httpx2 import URL

    from agent.backends.safe_http import HttpResponse

URL_PATTERN = re.compile(
    r"""(?<![\w@./-])(?:https?://|[\w-]+\.\w|localhost\b)(?:(?!\]\()[^\s<>"“”])*""", re.I
)
TRAILING_PUNCTUATION = ".,;:!?)]}'’`*。，？"


@tool(is_advanced=True)
def read_page(url: str, context: ToolContext, looking_for: str = "", part: int = 1) -> ToolResult:
    """Read the main text of a web page or PDF.

    Args:
        url: The page's address.
        looking_for: Keywords, to get just the passages about them from a long page.
        part: Which part of a long page to read.
    """
    from httpx2 import Request

    from agent.backends import safe_http

    parsed_url = _parse_url(url)
    origin, private_hosts = safe_http.get_origin(parsed_url), context.workspace.settings.private_hosts
    safe_http.reject_private_ip_literal(parsed_url, private_hosts)
    if context.trace and not _is_trusted_url(parsed_url, context.trace):
        description = (
            f"The agent wants to open a page at {origin}. You did not type this address and no search "
            "returned it, so check that it holds nothing private."
        )
        context.require(Permission(f"read_page:{origin}", description, str(parsed_url)))
    response = safe_http.send_request(Request("GET", parsed_url), private_hosts, context.stop)
    if response.status >= 300:
        raise ToolError(f"{response.url} answered with HTTP {response.status}. Try another page.")
    title, text = _extract_main_content(response)
    if not text.strip():
        raise ToolError(
            f"{response.url} has no text to read. It may be a scan or need JavaScript. Try another page."
        )
    title = title[:150] or response.url.host
    excerpt = _select_excerpt(text, looking_for, part, max(context.max_characters - len(title) - 80, 200))
    sources = (Source(title, str(response.url)),)
    return ToolResult(f"{title}\n\n{excerpt}", sources, exposure="private" if response.is_private else None)


def _parse_url(text: str) -> URL:
    from agent.backends.safe_http import parse_url

    return parse_url(text if re.match(r"\s*\w+://", text) else f"https://{text.strip()}")


def _is_trusted_url(url: URL, trace: Trace) -> bool:
    """Return whether `url` came from the user or a tool's sources, so that it cannot exfiltrate data."""
    for trusted_url in _collect_trusted_urls(trace):
        with suppress(ToolError):
            if _parse_url(trusted_url) == url:
                return True
    return False


def _collect_trusted_urls(trace: Trace) -> Iterator[str]:
    observations = (
        observation for step in trace.all_steps for observation in step.observations if not observation.edited
    )
    yield from (source.url for observation in observations for source in observation.sources if source.url)
    if trace.started.depth:
        return  # A subagent's question was written by the model.
    for question in (trace.started.question, *(exchange.question for exchange in trace.started.history)):
        for user_url in URL_PATTERN.findall(question):
            # Trailing punctuation may belong to the sentence or to the URL.
            stripped_url = user_url.rstrip(TRAILING_PUNCTUATION)
            for candidate_url in {user_url, stripped_url, user_url[: len(stripped_url) + 1]}:
                yield from (
                    (candidate_url,)
                    if "://" in candidate_url
                    else (f"https://{candidate_url}", f"http://{candidate_url}")
                )


def _extract_main_content(response: HttpResponse) -> tuple[str, str]:
    """Return the title, or "" if there is none, and the text of `response`."""
    media_type = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if "html" in media_type:
        import trafilatura

        # Unlike parse_html, load_html detects the encoding of bytes and returns None for non-HTML text.
        has_charset = "charset" in response.headers.get("content-type", "").lower()
        tree = trafilatura.load_html(response.text if has_charset else response.content)
        if tree is None:
            return "", response.text
        title_element = tree.find(".//title")
        title = "" if title_element is None else extract_inline_text(title_element)
        return title, trafilatura.extract(tree, include_comments=False, fast=True) or ""
    if media_type == "application/pdf":
        from agent.attachments.document_reader import read_pages

        return "", "\n\n".join(page.text for page in read_pages("page.pdf", response.content, lambda _: None))
    if media_type.startswith("text/") or media_type.endswith(("json", "xml")):
        return "", response.text
    raise ToolError(
        f"{response.url} is a file ({media_type}), not a web page. The user can download and attach it."
    )


def _select_excerpt(text: str, keywords: str, part_number: int, max_characters: int) -> str:
    from agent.attachments.document_reader import split_into_chunks

    if len(text) <= max_characters:
        return text
    if keywords.strip():
        return select_passages(text, keywords, max_characters)
    parts = list(split_into_chunks(text, max_characters))
    if not 1 <= part_number <= len(parts):
        raise ToolError(f"The page has parts 1 to {len(parts)}. Ask for one of them.")
    footer = f"(Part {part_number} of {len(parts)}. For more, give part or looking_for.)"
    return f"{parts[part_number - 1]}\n\n{footer}"
