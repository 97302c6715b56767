import docx
import pytest

from agent.attachments import document_index
from agent.errors import ToolError
from agent.text import tokenization
from agent.toolbox.builtin.documents import documents
from tests.support.files import AttachmentChat, build_pdf, serialize_document


@pytest.fixture
def chat(tmp_path):
    return AttachmentChat(tmp_path / "chat")


def list_source_titles(result):
    return [source.title for source in result.sources]


def build_word_file():
    document = docx.Document()
    document.add_paragraph("Welcome.")
    document.add_page_break()
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Café budget", "$40"
    return serialize_document(document)


def test_documents_tool_is_available_only_with_document(chat):
    chat.attach_file("a.csv", "x\n1")
    assert documents.get_instructions(chat.workspace) is None
    with pytest.raises(ToolError, match="No document"):
        chat.search_documents(query="x")
    chat.attach_file("Rules.pdf", build_pdf("One", "Two"))
    assert "Rules.pdf (2 pages)" in documents.get_instructions(chat.workspace)


@pytest.mark.parametrize(
    ("name", "data", "location"),
    [
        ("a.pdf", build_pdf("Welcome.", "", "The cafe budget is $40."), "page 3"),
        ("a.docx", build_word_file(), "page 2"),
        ("a.md", "Welcome.\r\n# Food\r\nThe café budget is $40.".encode("utf-16"), "part 2 (Food)"),
        ("a.txt", "The café budget is $40, déjà payé.".encode("cp1252"), "part 1"),
        ("a.html", "<script>budget</script><p>Hi<h2>Food</h2><li>Caf&eacute;: <b>$</b>40", "part 2 (Food)"),
    ],
    ids=["pdf", "word", "markdown", "text", "html"],
)
def test_search_cites_file_and_page(chat, name, data, location):
    chat.attach_file(name, data)
    result = chat.search_documents(query='What are the "cafe" budgets?')
    assert list_source_titles(result) == [f"{name}, {location}"]
    assert result.text.startswith(f"[{name}, {location}]") and "$40" in result.text


def test_search_ranks_best_passage_first_within_max_characters(chat):
    padding = "Staff are welcome to bring a bicycle.\n" * 30
    chat.attach_file(
        "long.pdf", build_pdf(*[padding] * 9, padding + "The bicycle shed code\nis 4711.\n" + padding)
    )
    chat.attach_file("short.txt", "A bicycle has two wheels.")
    result = chat.search_documents(query="bicycle shed code", max_characters=300)
    assert list_source_titles(result) == ["long.pdf, page 10"]
    assert "The bicycle shed code is 4711." in result.text and len(result.text) <= 300


def test_search_filters_by_file_name(chat):
    chat.attach_file("long.pdf", build_pdf("Staff are welcome to bring a bicycle."))
    chat.attach_file("short.txt", "A bicycle has two wheels.")
    assert list_source_titles(chat.search_documents(query="bicycle", file="SHORT")) == ["short.txt, part 1"]


def test_search_matches_unspaced_script(chat):
    chat.attach_file("a.md", "# 一\n会社は東京にあります。\n# 二\n有給休暇は二十日です。")
    assert "二十日" in chat.search_documents(query="休暇").text


def test_documents_tool_reads_page_by_number(chat):
    chat.attach_file("a.pdf", build_pdf("One", "Two"))
    assert chat.search_documents(page=2).text == "[a.pdf, page 2]\nTwo"


def test_documents_tool_rejects_unknown_page_or_file(chat):
    chat.attach_file("a.pdf", build_pdf("One", "Two"))
    with pytest.raises(ToolError, match=r"page 3 of a.pdf \(2 pages"):
        chat.search_documents(page=3)
    with pytest.raises(ToolError, match=r"called b\.pdf"):
        chat.search_documents(query="One", file="b.pdf")


def test_search_without_match_returns_first_page(chat):
    chat.attach_file("a.pdf", build_pdf("One", "Two"))
    text = chat.search_documents(query="summary").text
    assert text.startswith("Nothing matches") and text.endswith("[a.pdf, page 1]\nOne")


@pytest.mark.parametrize("stored_version", [0, 1_928_482_641], ids=["unset", "legacy checksum"])
def test_search_rebuilds_index_with_other_tokenizer_version(chat, monkeypatch, stored_version):
    with monkeypatch.context() as patch:
        patch.setattr(
            tokenization,
            "extract_stems",
            lambda text: [f"old{word}" for word in tokenization.split_words(text)],
        )
        patch.setattr(document_index, "TOKENIZER_VERSION", stored_version)
        chat.attach_file("a.pdf", build_pdf("Welcome.", "Parking is free."))
    assert list_source_titles(chat.search_documents(query="parking")) == ["a.pdf, page 2"]
    assert "Nothing matches" in chat.search_documents(query="oldfree").text


def test_search_reports_missing_index(chat):
    (chat.directory / chat.attach_file("a.txt", "Parking is free.").index).unlink()
    with pytest.raises(ToolError, match="attach it again"):
        chat.search_documents(query="parking")
