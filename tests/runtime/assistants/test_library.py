"""Listing, editing and indexing assistants, for the local user and for visitors."""

import filecmp

import pytest

from agent.attachments import list_attachments
from agent.errors import FileError, LimitError, NotFoundError, StateError
from agent.runtime.assistants import editing, library
from agent.runtime.assistants.chat_binding import ChatBinding, save_chat_binding
from agent.runtime.assistants.columns import take_snapshot
from agent.runtime.assistants.definition import validate_definition
from agent.runtime.assistants.file_index import index_assistant
from agent.runtime.assistants.paths import open_assistant
from agent.runtime.visitor import VisitorWorkspace
from agent.settings import load_settings
from agent.workspace import get_index_directory
from tests.support.assistants import FILES, write_assistant
from tests.support.files import build_pdf
from tests.support.shared import ROOT

SOURCES = {name: text.encode() for name, text in FILES.items()}
EXAMPLE_IDS = ["larkfield-support", "wikipedia-researcher"]


def create_assistant(workspace, sources=SOURCES, **fields):
    definition = validate_definition({"name": "Acme desk", "files": list(sources)} | fields)
    return editing.create_assistant(workspace, definition, sources)


def list_indexed_names(workspace, assistant):
    """Return the names of the files that a call of `index_assistant` has to read."""
    names = set()
    index_assistant(workspace.settings, assistant, lambda name, _: names.add(name))
    return names


def read_index(workspace, assistant):
    directory = get_index_directory(workspace.settings, assistant.key)
    return {file.name: file.summary for file in list_attachments(directory)}


def make_visitor(owner, **settings):
    return VisitorWorkspace(load_settings(shared=True, **settings), owner)


def test_examples_load_with_all_their_tools_and_the_example_files(workspace):
    assistants = library.list_assistants(workspace)
    assert list(assistants) == EXAMPLE_IDS
    for assistant in assistants.values():
        assert take_snapshot(workspace, assistant).tools == assistant.definition.tools
    paths = assistants["larkfield-support"].locate_files()
    assert [name for name, path in paths.items() if filecmp.cmp(path, ROOT / "examples" / name)] == [
        "handbook.md",
        "sales.csv",
    ]


@pytest.mark.parametrize("name", ["acme-desk", "Acme desk", "ACME_DESK"])
def test_find_assistant_accepts_id_or_name(workspace, name):
    assert create_assistant(workspace, {}) == library.find_assistant(workspace, name)


def test_broken_assistant_is_reported_and_hides_no_other(workspace, home):
    write_assistant(home / "assistants/broken", api_key="x")
    assert list(library.list_assistants(workspace)) == EXAMPLE_IDS
    with pytest.raises(NotFoundError, match=r"broken did not load\. An assistant has no field api_key"):
        library.find_assistant(workspace, "broken")


def test_files_are_indexed_once_and_again_only_when_changed(workspace):
    assistant = create_assistant(workspace)
    assert list_indexed_names(workspace, assistant) == set()
    (assistant.directory / "orders.csv").write_text("order_id,amount\nB-1,5\n")
    assert list_indexed_names(workspace, assistant) == {"orders.csv"}
    assert read_index(workspace, assistant)["orders.csv"] == "1 row, 2 columns"


def test_update_adds_and_deletes_files_and_keeps_id(workspace):
    assistant = create_assistant(workspace)
    definition = validate_definition({"name": "Renamed", "files": ["handbook.md", "faq.txt"]})
    updated = editing.update_assistant(workspace, assistant, definition, {"faq.txt": b"Ask us."})
    assert (updated.id, updated.name) == ("acme-desk", "Renamed")
    assert sorted(read_index(workspace, updated)) == ["faq.txt", "handbook.md"]
    assert not (assistant.directory / "orders.csv").exists()
    assert list_indexed_names(workspace, updated) == set()


def test_failed_update_leaves_assistant_as_it_was(workspace):
    assistant = create_assistant(workspace)
    expected_index = read_index(workspace, assistant)
    sources = {"orders.csv": b"a,b\n1,2\n", "new.txt": b"New.", "bad.pdf": b"Not a PDF."}
    with pytest.raises(FileError, match=r"bad\.pdf"):
        editing.update_assistant(
            workspace, assistant, validate_definition({"name": "X", "files": list(sources)}), sources
        )
    assert library.find_assistant(workspace, "acme-desk") == assistant
    take_snapshot(workspace, assistant)
    assert read_index(workspace, assistant) == expected_index


def test_save_redacts_configured_key(monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-long-private-key")
    assistant = create_assistant(make_visitor("ann"), {}, instructions="Use sk-a-long-private-key.")
    assert "sk-a-long" not in (assistant.directory / "assistant.toml").read_text()


def test_delete_removes_files_and_index(workspace, home):
    editing.delete_assistant(workspace, create_assistant(workspace))
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_delete_removes_only_link_to_a_checkout(workspace, home, tmp_path):
    checkout = write_assistant(tmp_path / "checkout")
    (home / "assistants").mkdir()
    (home / "assistants/linked").symlink_to(checkout)
    editing.delete_assistant(workspace, library.find_assistant(workspace, "linked"))
    assert list(library.list_assistants(workspace)) == EXAMPLE_IDS and (checkout / "orders.csv").exists()


def test_link_to_outside_file_is_refused(workspace, tmp_path):
    directory = write_assistant(tmp_path / "foreign", {}, files=["notes.txt"])
    (tmp_path / "private.txt").write_text("Private.")
    (directory / "notes.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(FileError, match="links to a file outside"):
        take_snapshot(workspace, open_assistant(workspace, directory))


def test_index_of_deleted_path_is_removed(workspace, tmp_path):
    first = open_assistant(workspace, write_assistant(tmp_path / "first"))
    take_snapshot(workspace, first)
    second = open_assistant(workspace, first.directory.rename(tmp_path / "second") / "assistant.toml")
    assert read_index(workspace, first) == {} and second.name == "Acme desk"


def test_visitor_sees_only_own_and_published_assistants(workspace):
    create_assistant(workspace, name="Public")
    private = create_assistant(workspace, name="Private")
    ann, bob = (make_visitor(owner, shared_assistants="public") for owner in ("ann", "bob"))
    anns = create_assistant(ann, name="Anns")
    assert list(library.list_assistants(ann)) == ["anns", "public", *EXAMPLE_IDS]
    assert list(library.list_assistants(bob)) == ["public", *EXAMPLE_IDS]
    for assistant in (private, anns):
        assert bob.bind_assistant(assistant.key).assistant_directory is None
        with pytest.raises(NotFoundError):
            library.find_assistant(bob, str(assistant.directory))
    published = library.find_assistant(bob, "public")
    assert len(list_attachments(bob.bind_assistant(published.key).assistant_directory)) == 2


def test_visitor_can_copy_but_not_change_published_assistant(workspace):
    create_assistant(workspace, name="Public")
    visitor = make_visitor("ann", shared_assistants="public")
    published = library.find_assistant(visitor, "public")
    with pytest.raises(StateError, match="Duplicate it"):
        editing.delete_assistant(visitor, published)
    with pytest.raises(StateError, match="Duplicate it"):
        editing.update_assistant(visitor, published, published.definition, {})
    copy = editing.copy_assistant(visitor, published)
    assert (copy.name, copy.origin, list(copy.locate_files())) == ("Public (2)", "own", list(FILES))


def test_visitor_assistant_count_is_limited(home, monkeypatch):
    monkeypatch.setattr(editing, "MAX_VISITOR_ASSISTANTS", 1)
    create_assistant(make_visitor("ann"), {})
    with pytest.raises(LimitError, match="at most 1 assistants"):
        create_assistant(make_visitor("ann"), {})


def test_visitor_total_size_is_limited(home, monkeypatch):
    monkeypatch.setattr(editing, "MAX_VISITOR_BYTES", 2**20)
    with pytest.raises(LimitError, match="at most 1 MB in all"):
        create_assistant(make_visitor("ann"), {"large.txt": b"word " * 2**18})


def test_chats_of_deleted_assistant_do_not_pass_to_namesake(workspace):
    deleted = create_assistant(workspace, {})
    save_chat_binding(workspace, workspace.store.create_chat("local", "Chat"), ChatBinding(deleted.id))
    editing.delete_assistant(workspace, deleted)
    namesake = create_assistant(workspace, {})
    assert namesake.name == deleted.name and namesake.id != deleted.id and namesake.key != deleted.key


def test_update_reports_definition_that_became_invalid(workspace):
    assistant = create_assistant(workspace, {})
    (assistant.directory / "assistant.toml").write_text("<<<<<<< HEAD")
    with pytest.raises(FileError, match="not valid TOML"):
        editing.update_assistant(workspace, assistant, assistant.definition, {})


def test_damaged_file_is_parsed_once_until_it_changes(workspace, home):
    directory = write_assistant(home / "assistants/acme", {"notes.pdf": "Not a PDF."})
    assistant, fractions = library.find_assistant(workspace, "acme"), []
    for _ in range(3):
        with pytest.raises(FileError, match=r"notes\.pdf is damaged"):
            index_assistant(workspace.settings, assistant, lambda _, fraction: fractions.append(fraction))
    assert fractions == [0]
    (directory / "notes.pdf").write_bytes(build_pdf("Repaired."))
    assert list_indexed_names(workspace, assistant) == {"notes.pdf"}
