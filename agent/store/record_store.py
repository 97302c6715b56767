"""Queries on the `records` table: JSON values by owner, kind and key."""

import json
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from sqlalchemy import delete, select

from agent.errors import StoreError
from agent.store import event_codec
from agent.store.database import Database
from agent.store.schema import records
from agent.values import Json


class RecordStore:
    """The part of `Store` that reads and writes records."""

    database: Database

    def read_records(self, owner: str, kind: str, key: str | None = None) -> dict[str, Json]:
        """Return records by key, oldest first.

        Args:
            owner: The user whose records are read.
            kind: The category, such as "memory".
            key: The only record to read, or None for all of the kind.

        Raises:
            StoreError: If a stored value is not valid JSON.
        """
        query = select(records.c.key, records.c.value).filter_by(owner=owner, kind=kind)
        query = query.order_by(records.c.created) if key is None else query.filter_by(key=key)
        with self.database.open_read_connection() as connection:
            rows = connection.execute(query).all()
        try:
            return {key or stored_key: json.loads(value) for stored_key, value in rows}
        except ValueError:
            raise StoreError(f"{self.database.name} has a damaged {kind} record. Restore a backup.") from None

    def write_record(self, owner: str, kind: str, key: str, value: Json) -> None:
        """Insert or replace a record. A replaced record keeps its position in the order.

        Args:
            owner: The only user who can read the record.
            kind: The category, such as "memory".
            key: The record's key, unique within `owner` and `kind`.
            value: The record's value, stored as JSON text.
        """
        primary_key, new_values = (
            {"owner": owner, "kind": kind, "key": key},
            {"value": event_codec.encode_json(value)},
        )
        statement = self.database.build_insert(records).values(
            primary_key | new_values | {"created": time.time()}
        )
        with self.database.open_write_connection() as connection:
            connection.execute(
                statement.on_conflict_do_update(index_elements=list(primary_key), set_=new_values)
            )

    def delete_records(self, owner: str, kind: str, key: str | None = None) -> bool:
        """Delete records, and return whether any existed.

        Args:
            owner: The user whose records are deleted.
            kind: The category, such as "memory".
            key: The only record to delete, or None for all of the kind.
        """
        statement = delete(records).filter_by(owner=owner, kind=kind)
        with self.database.open_write_connection() as connection:
            return bool(
                connection.execute(statement if key is None else statement.filter_by(key=key)).rowcount
            )

    def delete_matching_records(
        self, kinds: Collection[str], should_delete: Callable[[str, Json], bool]
    ) -> None:
        """Delete the records of every owner that satisfy a predicate.

        Args:
            kinds: The categories to scan.
            should_delete: The deletion predicate, which receives each record's key and value.
        """
        with self.database.open_read_connection() as connection:
            rows = connection.execute(select(records).where(records.c.kind.in_(kinds))).all()
        for row in rows:
            with suppress(ValueError):  # A corrupt record is reported by `read_records`.
                if should_delete(row.key, json.loads(row.value)):
                    self.delete_records(row.owner, row.kind, row.key)
