import subprocess
import sys

import pytest

from agent.attachments import attach_file, detach_file, list_attachments
from agent.errors import FileError, LimitError
from agent.tables import sheet
from agent.text.file_decoding import COMPOUND_FILE_SIGNATURE, MAX_FILE_BYTES
from tests.support.files import build_pdf
from tests.support.shared import ROOT

ENCRYPTED_OFFICE_FILE = COMPOUND_FILE_SIGNATURE + "EncryptedPackage".encode("utf-16-le")


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "chat"


def test_attachments_are_listed_replaced_and_detached(directory):
    assert list_attachments(None) == list_attachments(directory) == []
    attach_file(directory, "a.TXT", b"Hello")
    attach_file(directory, "b.csv", b"x,y\n1,2\n")
    attach_file(directory, "b.csv", b"x,y\n1,2\n3,4\n")
    assert [(file.name, file.kind, file.summary) for file in list_attachments(directory)] == [
        ("a.TXT", "document", "1 part"),
        ("b.csv", "table", "2 rows, 2 columns"),
    ]
    detach_file(directory, "a.TXT")
    detach_file(directory, "b.csv")
    assert list(directory.iterdir()) == []


def test_attach_file_reuses_index_of_identical_content(directory):
    original_progress, duplicate_progress = [], []
    attach_file(directory, "a.pdf", build_pdf("One", "Two"), original_progress.append)
    duplicate = attach_file(directory, "b.pdf", build_pdf("One", "Two"), duplicate_progress.append)
    assert (original_progress, duplicate_progress) == ([0, 0.25, 0.5, 1], [1])
    detach_file(directory, "a.pdf")
    assert (directory / duplicate.index).exists()


@pytest.mark.parametrize("name", ["../../out.txt", "C:\\Users\\me\\out.txt", "/out.txt\n"])
def test_attach_file_strips_directories_from_name(directory, name):
    assert attach_file(directory, name, b"Hello").name == "out.txt"
    assert not list(directory.parent.rglob("out*"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("scan.pdf", build_pdf("", ""), "looks scanned"),
        ("locked.pdf", build_pdf("Secret", is_encrypted=True), "is encrypted"),
        ("cut.pdf", build_pdf("Hello")[:90], "is damaged"),
        ("locked.docx", ENCRYPTED_OFFICE_FILE, "is encrypted"),
        ("locked.xlsx", ENCRYPTED_OFFICE_FILE, "is encrypted"),
        ("cut.docx", b"PK\x03\x04", "is damaged"),
        ("cut.parquet", b"PAR1", "is damaged"),
        ("cut.db", b"SQLite format 3\0" + bytes(200), "is damaged"),
        ("empty.md", b"", "is empty"),
        ("blank.html", b"<script>draw()</script>", "has no text"),
        ("photo.png", b"x", "unsupported file type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_attach_file_rejects_invalid_file_and_cleans_up(directory, name, data, message):
    with pytest.raises(FileError, match=f"{name} .*{message}"):
        attach_file(directory, name, data)
    assert list(directory.glob("*")) == []


def test_attach_file_keeps_original_when_replacement_fails(directory):
    original = attach_file(directory, "a.pdf", build_pdf("One", ""))
    with pytest.raises(FileError):
        attach_file(directory, "a.pdf", b"broken")
    assert list_attachments(directory) == [original] and "1 page with no text" in original.summary


def test_attach_file_rejects_oversized_file(directory, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match="200 MB"):
        attach_file(directory, "a.csv", tmp_path / "large.csv")


def test_attach_file_rejects_missing_file(directory, tmp_path):
    with pytest.raises(FileError, match="No such"):
        attach_file(directory, "a.csv", tmp_path / "missing.csv")


def test_attach_file_enforces_max_rows(directory, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 2)
    with pytest.raises(LimitError, match="2 rows"):
        attach_file(directory, "a.csv", b"x\n1\n2\n3")


def test_importing_file_tools_loads_no_heavy_library():
    code = "import sys, agent.toolbox.builtin.sql, agent.toolbox.builtin.documents; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"duckdb", "pyarrow", "pypdfium2", "docx", "chardet", "psycopg"} & set(loaded_modules)
