import io
import unicodedata
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.errors import FileError, LimitError, ThoughtlineError
from agent.runtime.assistants import library, zip_file
from agent.runtime.assistants.zip_file import export_assistant, import_assistant
from agent.settings import load_settings
from agent.workspace import Workspace
from tests.support.assistants import FILES, build_zip, format_definition, write_assistant

MEMBERS = {"assistant.toml": format_definition(), **FILES}


def list_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def test_export_holds_only_listed_files_and_imports_equal(workspace, home):
    directory = write_assistant(home / "assistants/acme", {"data/orders.csv": FILES["orders.csv"]})
    (directory / ".env").write_text("OPENAI_API_KEY=sk-private")
    original = library.find_assistant(workspace, "acme")
    data = export_assistant(workspace, original)
    assert zipfile.ZipFile(io.BytesIO(data)).namelist() == ["assistant.toml", "data/orders.csv"]
    imported = import_assistant(workspace, data)
    assert imported.definition == original.definition.model_copy(update={"name": "Acme desk (2)"})
    assert (imported.directory / "data/orders.csv").read_text() == FILES["orders.csv"]


def test_import_extracts_no_unlisted_member(workspace, home, tmp_path):
    extra_members = {"../escape.txt": "x", "tools/run.py": "x", "mcp.json": "{}", ".env": "x"}
    import_assistant(workspace, build_zip(MEMBERS | extra_members))
    assert list_files(home / "assistants/acme-desk") == ["assistant.toml", "handbook.md", "orders.csv"]
    assert not list(tmp_path.rglob("escape.txt"))


def test_import_reads_zip_from_another_system(workspace):
    decomposed_name = unicodedata.normalize("NFD", "Café.MD").encode().decode("cp437")
    data = build_zip(
        {
            "Desk/Assistant.TOML": format_definition(files=["docs/café.md"]),
            f"Desk\\Docs\\{'?' * len(decomposed_name)}": FILES["handbook.md"],
            "__MACOSX/Desk/._Assistant.TOML": "x",
        }
    ).replace(b"?" * len(decomposed_name), decomposed_name.encode("cp437"))
    assert list(import_assistant(workspace, data).locate_files()) == ["docs/café.md"]


@pytest.mark.parametrize(
    ("data", "error_class", "message"),
    [
        (b"", FileError, "not a zip"),
        (build_zip(MEMBERS)[:-30], FileError, "not a zip, or is damaged"),
        (build_zip(FILES), FileError, "no assistant.toml"),
        (build_zip({"a/assistant.toml": "", "b/assistant.toml": ""}), FileError, "several assistants"),
        (
            build_zip({"assistant.toml": format_definition()}),
            FileError,
            "lists handbook.md, which is missing",
        ),
        (build_zip(MEMBERS, zipfile.ZIP_BZIP2), FileError, "unusual compression"),
        (build_zip(MEMBERS | {"orders.csv": ""}), FileError, "orders.csv is empty"),
        (build_zip(MEMBERS | {"recordings.json": "{"}), FileError, "recordings.json of Acme desk is damaged"),
        (build_zip(MEMBERS | {"assistant.toml": "#" * 2**21}), LimitError, "limit for it is 1 MB"),
        (build_zip(MEMBERS) + b"PK\x01\x02" * 50_001, LimitError, "more than 50,000 entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_import_rejects_invalid_zip_and_saves_nothing(workspace, home, data, error_class, message):
    with pytest.raises(error_class, match=message):
        import_assistant(workspace, data)
    assert list_files(home) == []


def test_extract_rejects_declared_size_before_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_file, "MAX_FILES_BYTES", 2**20)
    (tmp_path / "output").mkdir()
    with pytest.raises(LimitError, match=r"all its files is 2\.0 MB"):
        zip_file.extract_assistant(build_zip(MEMBERS | {"handbook.md": " " * 2**21}), tmp_path / "output")
    assert list_files(tmp_path / "output") == []


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(build_zip(MEMBERS)) - 1), st.integers(0, 255))
def test_corrupted_zip_gives_same_files_or_clear_error(tmp_path, index, value):
    data = bytearray(build_zip(MEMBERS))
    data[index] = value
    try:
        zip_file.extract_assistant(bytes(data), tmp_path)
    except ThoughtlineError:
        return
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES


def test_export_redacts_key_that_was_typed_into_the_file(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-long-private-key")
    workspace = Workspace(load_settings())
    write_assistant(home / "assistants/acme", {}, instructions="Use sk-a-long-private-key.")
    data = export_assistant(workspace, library.find_assistant(workspace, "acme"))
    assert "sk-a-long" not in zip_file.read_zip_definition(data).instructions
