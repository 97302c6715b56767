from concurrent.futures import ThreadPoolExecutor

import pytest


def test_records_are_an_ordered_mapping_per_owner_and_kind(store, workspace):
    notes, other_records = workspace.get_records("notes"), workspace.get_records("other")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: notes.update(b={"n": 1}), range(8)))
    notes["a"] = other_records["a"] = {"n": 2}
    notes["b"] = {"n": 3}
    store.write_record("bob", "notes", "a", {"n": 4})
    assert list(notes.items()) == [("b", {"n": 3}), ("a", {"n": 2})]
    with pytest.raises(KeyError):
        del notes[""]
    notes.clear()
    assert (dict(notes), dict(other_records)) == ({}, {"a": {"n": 2}})
    assert store.read_records("bob", "notes") == {"a": {"n": 4}}
