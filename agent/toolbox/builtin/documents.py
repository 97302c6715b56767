"""The documents tool, which searches and reads attached documents."""

from pathlib import PurePath

from agent.attachments import Attachment, document_index, list_attachments
from agent.attachments.document_index import Passage
from agent.errors import ToolError
from agent.text.passages import compute_idf_weights, select_passages, sum_term_weights
from agent.text.tokenization import extract_stems
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.values import Source
from agent.workspace import Workspace

SETUP_HINT = "Attach a PDF, Word, HTML, Markdown or text file."
MAX_CANDIDATES_PER_FILE = 12
MAX_PASSAGES = 5
MIN_PASSAGE_CHARACTERS = 400  # A shorter passage has too little context.


def _build_instructions(workspace: Workspace) -> str | None:
    files = _list_documents(workspace)
    return f"Files for documents: {_format_file_list(files)}." if files else None


@tool(get_instructions=_build_instructions, setup_hint=SETUP_HINT)
def documents(context: ToolContext, query: str = "", file: str = "", page: int | None = None) -> ToolResult:
    """Search the user's attached documents, or read one page.

    Args:
        query: Words to look for.
        file: Look in this file only.
        page: Read this page or part instead of searching.
    """
    files = _list_documents(context.workspace)
    if not files:
        raise ToolError(f"No document is attached. {SETUP_HINT}")
    if file and not _filter_files_by_name(files, file):
        raise ToolError(f"No document is called {file}. There is {_format_file_list(files)}.")
    files = _filter_files_by_name(files, file) or files
    if page is not None or not query.strip():
        passages = [_read_page(files, page or 1)]
    else:
        passage_limit = min(context.max_characters // MIN_PASSAGE_CHARACTERS or 1, MAX_PASSAGES)
        passages = _search_documents(files, query)[:passage_limit]
    if not passages:  # A query such as "Summarise the handbook" may share no term with the document.
        first_pages = [
            document_index.read_document_page(attachment, 1)
            for attachment in _filter_files_by_name(files, query) or files[:1]
        ]
        heading = "Nothing matches those words; try others. The opening:\n"
        return _format_passages(list(filter(None, first_pages)), "", context.max_characters, heading)
    return _format_passages(passages, query, context.max_characters)


def _list_documents(workspace: Workspace) -> list[Attachment]:
    return [file for file in list_attachments(*workspace.file_directories) if file.kind == "document"]


def _format_file_list(files: list[Attachment]) -> str:
    return ", ".join(f"{file.name} ({file.summary})" for file in files)


def _filter_files_by_name(files: list[Attachment], name: str) -> list[Attachment]:
    return [
        file
        for file in files
        if name.strip().casefold() in (file.name.casefold(), PurePath(file.name).stem.casefold())
    ]


def _read_page(files: list[Attachment], page: int) -> Passage:
    if len(files) > 1:
        raise ToolError(f"Give words to look for, or the file to read: {_format_file_list(files)}.")
    if passage := document_index.read_document_page(files[0], page):
        return passage
    raise ToolError(f"There is no text on page {page} of {_format_file_list(files)}. Try another page.")


def _search_documents(files: list[Attachment], query: str) -> list[Passage]:
    """Return the matching pages, best first. Scores of separate indexes are not comparable, so rerank."""
    passages = [
        passage
        for file in files
        for passage in document_index.search_passages(file, query, MAX_CANDIDATES_PER_FILE)
    ]
    passage_stems = [set(extract_stems(f"{passage.citation} {passage.text}")) for passage in passages]
    weights = compute_idf_weights(set(extract_stems(query)), passage_stems)
    scores = [sum_term_weights(stems, weights) for stems in passage_stems]
    texts_by_citation: dict[str, list[str]] = {}
    for score, passage in sorted(
        zip(scores, passages, strict=True), key=lambda scored_passage: -scored_passage[0]
    ):
        if score >= max(scores) / 3:
            texts_by_citation.setdefault(passage.citation, []).append(passage.text)
    return [Passage(citation, "\n".join(texts)) for citation, texts in texts_by_citation.items()]


def _format_passages(
    passages: list[Passage], query: str, remaining_characters: int, heading: str = ""
) -> ToolResult:
    remaining_characters -= len(heading)
    sections = []
    for index, (citation, text) in enumerate(passages):
        character_budget = remaining_characters // (len(passages) - index) - len(f"[{citation}]\n\n\n")
        if len(text) > character_budget:
            citation += ", in part"
            # Join the lines, because a PDF has line breaks inside sentences.
            text = select_passages(
                " ".join(text.split()), query, max(character_budget - len(", in part"), 40)
            )
        sections.append(f"[{citation}]\n{text}")
        remaining_characters -= len(sections[-1]) + 2
    return ToolResult(
        heading + "\n\n".join(sections), tuple(Source(passage.citation) for passage in passages)
    )
