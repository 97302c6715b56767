"""The stored metadata of an attachment."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

AttachmentKind = Literal["document", "table", "database"]
ProgressCallback = Callable[[float], None]


class FrozenModel(BaseModel):
    """The base class of the immutable models below."""

    model_config = ConfigDict(frozen=True)


class TableInfo(FrozenModel):
    """A table's schema, sample rows and data quality notes."""

    name: str  # A database's table, a workbook's sheet, or empty.
    columns: dict[str, str]  # The SQL type of each column.
    sample: tuple[str, ...] = ()
    row_count: int | None = None
    remarks: tuple[str, ...] = ()  # Notes on the whole table.
    cautions: dict[str, str] = {}  # By column: warnings included in every result that uses it.
    ambiguities: dict[str, str] = {}  # By column: why a query that uses it is rejected.


class AttachmentContents(FrozenModel):
    """The metadata that depends only on a file's content, and is reused for a duplicate."""

    summary: str
    tables: tuple[TableInfo, ...] = ()


class Attachment(AttachmentContents):
    """The record of one attached file."""

    name: str
    kind: AttachmentKind
    index: str  # The index's file name: a hash of the content.
    attached_at: float
    directory: Path = Field(exclude=True)  # Where the record was read from, since a home can be moved.

    @property
    def index_path(self) -> Path:
        """The path of the index."""
        return self.directory / self.index

    @property
    def source_path(self) -> Path:
        """The path of a copy of the file, which may not have been kept. A database is its own index."""
        return self.index_path if self.kind == "database" else self.index_path.with_suffix(".source")
