import io
import json

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest

from agent.errors import LimitError
from tests.support.files import AttachmentChat, build_workbook


def build_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def build_parquet(column_count):
    table = pa.table({f"c{index}": [index] for index in range(column_count)})
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def count_function_calls(statement):
    """Count the function calls in the SELECT of `statement`, as DuckDB parses it."""
    query = statement[statement.index("SELECT") :]
    with duckdb.connect() as database:
        (tree,) = database.execute("SELECT json_serialize_sql(?)", [query]).fetchone()
    assert not json.loads(tree)["error"]
    return tree.count('"function_name"')


@pytest.fixture
def statements(monkeypatch):
    """The SQL statements that this process executes."""
    executed_statements, execute = [], duckdb.DuckDBPyConnection.execute

    def record_statement(connection, statement, *arguments):
        executed_statements.append(statement)
        return execute(connection, statement, *arguments)

    monkeypatch.setattr(duckdb.DuckDBPyConnection, "execute", record_statement)
    return executed_statements


@pytest.mark.parametrize(
    ("name", "build_file"), [("wide.csv", build_csv), ("wide.xlsx", lambda rows: build_workbook(data=rows))]
)
def test_sql_function_call_count_is_independent_of_column_count(tmp_path, statements, name, build_file):
    """DuckDB's optimizer is quadratic in the function calls of a statement."""

    def count_load_work(column_count):
        header = [f"c{index}" for index in range(column_count)]
        rows = [header, [7, "Cafe\u0301"] * (column_count // 2), [8, ""] * (column_count // 2)]
        chat = AttachmentChat(tmp_path / str(column_count))
        statements.clear()
        chat.attach_file(name, build_file(rows))
        load_statements = [statement for statement in statements if "SELECT" in statement]
        assert load_statements
        assert chat.query_rows(f"SELECT {header[-2]}, {header[-1]} FROM wide") == [
            (7, "Caf\u00e9"),
            (8, None),
        ]
        return len(load_statements), sum(map(count_function_calls, load_statements))

    assert count_load_work(200) == count_load_work(20)


def test_parquet_file_can_exceed_sheet_column_limit(tmp_path):
    chat = AttachmentChat(tmp_path / "chat")
    assert chat.attach_file("wide.parquet", build_parquet(2_001)).summary == "1 row, 2,001 columns"
    assert chat.query_rows("SELECT c2000 FROM wide") == [(2000,)]


def test_attach_file_enforces_max_parquet_columns(tmp_path):
    with pytest.raises(LimitError, match="limit of 10,000 columns"):
        AttachmentChat(tmp_path / "chat").attach_file("wide.parquet", build_parquet(10_001))
