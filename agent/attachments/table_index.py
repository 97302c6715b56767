"""Load a CSV, Excel or Parquet file into a DuckDB file, with a typed table for each sheet."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet

from agent.attachments.query_worker import DUCKDB_SETTINGS, SAMPLE_ROW_COUNT, serialize_cell
from agent.attachments.schema import AttachmentContents, ProgressCallback, TableInfo
from agent.attachments.sql_format import format_row, make_unique_identifier, quote_identifier
from agent.errors import FileError, LimitError
from agent.tables import Sheet, read_sheets
from agent.tables.reader import StoredNumber
from agent.tables.sheet import MAX_ROWS, Row, build_row_limit_error
from agent.tables.summary_rows import find_non_data_rows
from agent.tables.type_inference import InferredColumn, infer_column, normalize_labels
from agent.text.file_decoding import MAX_UNCOMPRESSED_BYTES, MEGABYTE, build_corrupt_file_error
from agent.text.formatting import format_count

MAX_BATCH_CELLS = 100_000
MAX_PARQUET_COLUMNS = 10_000  # Beyond this, DuckDB's own cost is quadratic, even for SELECT *.
Connection = duckdb.DuckDBPyConnection


def build_index(
    name: str, data: bytes, index_path: Path, on_progress: ProgressCallback
) -> AttachmentContents:
    """Load a file's tables into DuckDB, and return their schemas.

    Args:
        name: The file name, for its suffix and for error messages.
        data: The whole file.
        index_path: The index file to create.
        on_progress: The progress callback, which receives the completed fraction, from 0 to 1.

    Raises:
        FileError: The file is empty, corrupt, encrypted or malformed.
        LimitError: It exceeds a limit on rows, columns or uncompressed size.
    """
    try:
        with duckdb.connect(index_path, config=DUCKDB_SETTINGS) as database:
            if name.lower().endswith(".parquet"):
                tables = [_load_parquet(database, name, data)]
            else:
                tables = list(_load_sheets(database, read_sheets(name, data), on_progress))
    except duckdb.Error as error:
        raise FileError(f"Could not load {name}: {error}. Try a smaller or simpler file.") from None
    row_summary = format_count(sum(table.row_count or 0 for table in tables), "row")
    shape_summary = (
        format_count(len(tables), "sheet")
        if len(tables) > 1
        else format_count(len(tables[0].columns), "column")
    )
    notes = [
        note
        for table in tables
        for note in (*table.ambiguities.values(), *table.cautions.values(), *table.remarks)
    ]
    summary = f"{row_summary}, {shape_summary}" + (f". {' '.join(notes[:3])}" if notes else "")
    return AttachmentContents(summary=summary, tables=tuple(tables))


def _load_parquet(database: Connection, name: str, data: bytes) -> TableInfo:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        if file.metadata.num_rows > MAX_ROWS:
            raise build_row_limit_error(name)
        if file.metadata.num_columns > MAX_PARQUET_COLUMNS:
            raise LimitError(
                f"{name} has more than the limit of {MAX_PARQUET_COLUMNS:,} columns. Remove some."
            )
        if (
            sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
            > MAX_UNCOMPRESSED_BYTES
        ):
            raise LimitError(
                f"{name} unpacks to more than {MAX_UNCOMPRESSED_BYTES // MEGABYTE:,} MB. Split it."
            )
        database.register(
            "loading", pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
        )
        database.execute("CREATE TABLE sheet_0 AS FROM loading")
    except pa.ArrowException, OSError, duckdb.InvalidInputException:
        raise build_corrupt_file_error(name, "a Parquet file") from None
    return _describe_table(database.table("sheet_0"), "", {}, [])


def _load_sheets(
    database: Connection, sheets: list[Sheet], on_progress: ProgressCallback
) -> Iterator[TableInfo]:
    for sheet_index, sheet in enumerate(sheets):

        def report_progress(fraction: float, completed_count: int = sheet_index) -> None:
            on_progress((completed_count + fraction) / len(sheets))

        yield _load_sheet(database, f"sheet_{sheet_index}", sheet, report_progress)


def _load_sheet(
    database: Connection, table_name: str, sheet: Sheet, on_progress: ProgressCallback
) -> TableInfo:
    non_data_rows = find_non_data_rows(sheet)
    rows = (
        row for row_index, row in enumerate(sheet.iter_rows()) if row_index not in non_data_rows.row_indexes
    )
    texts = _dictionary_encode_columns(sheet, rows, lambda fraction: on_progress(0.2 + 0.3 * fraction))
    columns = _infer_columns(texts, sheet.separator, lambda fraction: on_progress(0.5 + 0.4 * fraction))
    arrays = {name: _build_array(texts[name], column) for name, column in columns.items()}
    database.register("loading", pa.table(arrays))
    # Only casts: with function calls on every column, DuckDB's optimizer is quadratic in the column count.
    casts = (
        f"{quote_identifier(name)}::{column.type} AS {quote_identifier(name)}"
        for name, column in columns.items()
    )
    database.execute(f"CREATE TABLE {table_name} AS SELECT {', '.join(casts)} FROM loading")
    remarks = (
        [f"Left out {format_count(non_data_rows.total_row_count, 'row')} of totals."]
        if non_data_rows.total_row_count
        else []
    )
    if not sheet.row_count:
        remarks.append("There is a header with no rows below it.")
    if non_data_rows.unverified_total_label:
        remarks.append(
            f"The row “{non_data_rows.unverified_total_label}” is not the sum of those above it, "
            "so it is kept as data."
        )
    return _describe_table(database.table(table_name), sheet.name, columns, remarks)


def _build_array(texts: pa.DictionaryArray, column: InferredColumn) -> pa.Array:
    """Return the column's cells in NFC, with null for an empty cell."""
    values = texts.dictionary.to_pylist() if column.values is None else column.values
    normalized = [unicodedata.normalize("NFC", value) if value else None for value in values]
    return pa.array(normalized, pa.string()).take(texts.indices)


def _dictionary_encode_columns(
    sheet: Sheet, rows: Iterator[Row], on_progress: ProgressCallback
) -> dict[str, pa.DictionaryArray]:
    """Return each column dictionary-encoded, so that each distinct value is parsed only once."""
    chunks: dict[str, list[pa.Array]] = {}
    for name in sheet.header:
        chunks[make_unique_identifier(name, chunks, "column")] = []
    row_count = 0
    while batch := list(islice(rows, MAX_BATCH_CELLS // len(chunks))):
        for column, cells in zip(chunks.values(), zip(*batch, strict=True), strict=True):
            column.append(
                pa.array(cells if sheet.separator else list(map(_disambiguate_stored_number, cells)))
            )
        row_count += len(batch)
        on_progress(row_count / sheet.row_count)
    return {
        name: pa.chunked_array(chunks.pop(name), pa.string()).combine_chunks().dictionary_encode()
        for name in list(chunks)
    }


def _disambiguate_stored_number(cell: str) -> str:
    """Pad a workbook's 1.234 to 1.2340, so that its point cannot be parsed as a group separator."""
    return f"{cell}0" if isinstance(cell, StoredNumber) and cell[-4:-3] == "." and "e" not in cell else cell


def _infer_columns(
    texts: dict[str, pa.DictionaryArray], separator: str, on_progress: ProgressCallback
) -> dict[str, InferredColumn]:
    columns = {}
    for name, array in texts.items():
        columns[name] = infer_column(name, array.dictionary.to_pylist())
        if columns[name] == InferredColumn() and len(array.dictionary) <= len(array) / 2:
            value_counts = Counter(array.indices.to_pylist())
            columns[name] = normalize_labels(
                {text: value_counts[index] for index, text in enumerate(array.dictionary.to_pylist())}
            )
        on_progress(len(columns) / len(texts))
    file_conventions = frozenset().union(*(column.locale_conventions for column in columns.values()))
    if separator == "," and "," not in file_conventions:
        # Locales with a decimal comma use semicolons as the field separator.
        file_conventions |= {"."}
    return {
        name: infer_column(name, texts[name].dictionary.to_pylist(), file_conventions)
        if column.ambiguity
        else column
        for name, column in columns.items()
    }


def _describe_table(
    table: duckdb.DuckDBPyRelation, sheet_name: str, columns: dict[str, InferredColumn], remarks: list[str]
) -> TableInfo:
    types = {
        name: str(column_type).split("(")[0]
        for name, column_type in zip(table.columns, table.types, strict=True)
    }
    return TableInfo(
        name=sheet_name,
        columns=types
        | {name: f"{types[name]} in {column.unit}" for name, column in columns.items() if column.unit},
        sample=tuple(
            format_row(map(serialize_cell, row), 30) for row in table.limit(SAMPLE_ROW_COUNT).fetchall()
        ),
        row_count=len(table),
        remarks=tuple(remarks),
        cautions={
            name: f"The column {name} {column.warning}." for name, column in columns.items() if column.warning
        },
        ambiguities={
            name: f"The column {name} {column.ambiguity}, and attach the file again."
            for name, column in columns.items()
            if column.ambiguity
        },
    )
