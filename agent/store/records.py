"""An owner's small persistent values (memories, approvals, generated tools) as a mapping."""

from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView

from agent.settings import Settings
from agent.store import has_store, open_store
from agent.values import Json


class Records(MutableMapping[str, Json]):
    """One owner's records of one kind. Each access queries the database, and reading never creates it."""

    def __init__(self, settings: Settings, owner: str, kind: str) -> None:
        self._settings, self._owner, self._kind = settings, owner, kind

    def _read_records(self, key: str | None = None) -> dict[str, Json]:
        if not has_store(self._settings):
            return {}
        return open_store(self._settings).read_records(self._owner, self._kind, key)

    def __getitem__(self, key: str) -> Json:
        return self._read_records(key)[key]

    def __setitem__(self, key: str, value: Json) -> None:
        open_store(self._settings).write_record(self._owner, self._kind, key, value)

    def __delitem__(self, key: str) -> None:
        if not open_store(self._settings).delete_records(self._owner, self._kind, key):
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._read_records())

    def __len__(self) -> int:
        return len(self._read_records())

    def clear(self) -> None:
        open_store(self._settings).delete_records(self._owner, self._kind)

    def items(self) -> ItemsView[str, Json]:
        return self._read_records().items()

    def values(self) -> ValuesView[Json]:
        return self._read_records().values()
