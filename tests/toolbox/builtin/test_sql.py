import sqlite3
import threading
import time
from contextlib import closing
from datetime import date
from types import SimpleNamespace

import psycopg
import pyarrow as pa
import pyarrow.parquet
import pytest

from agent.attachments import databases
from agent.errors import ToolError
from agent.toolbox.builtin.sql import sql
from tests.support.databases import postgres_server  # noqa: F401
from tests.support.files import AttachmentChat, build_workbook
from tests.support.shared import ROOT

NON_TERMINATING_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.fixture
def chat(tmp_path):
    return AttachmentChat(tmp_path / "Ann's chat")


@pytest.fixture
def sqlite_chat(chat, tmp_path):
    """A chat with a SQLite file whose rows were still in its write-ahead log."""
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            'PRAGMA journal_mode = wal; CREATE TABLE "Order" (id INTEGER, total REAL);'
            'INSERT INTO "Order" VALUES (1, 0.1), (2, 0.2)'
        )
        chat.attach_file("shop.db", tmp_path / "shop.db")
    return chat


@pytest.fixture(scope="module")
def superuser(postgres_server):  # noqa: F811
    """A temporary PostgreSQL server: its superuser URL, and a connection as that user."""
    with psycopg.connect(postgres_server, autocommit=True) as connection:
        connection.execute(
            "CREATE ROLE clerk LOGIN; CREATE TABLE stock (item text, price numeric);"
            "INSERT INTO stock VALUES ('tea', 1.10), ('jam', 2.20); GRANT ALL ON stock TO clerk;"
            "CREATE FUNCTION clear() RETURNS void LANGUAGE sql AS 'DELETE FROM stock'"
        )
        yield SimpleNamespace(url=postgres_server, connection=connection)


@pytest.fixture
def postgresql_chat(superuser):
    return AttachmentChat(None, sql_url=superuser.url.replace("postgres@", "clerk@"))


def test_example_files_support_search_and_query(chat):
    assert sql.get_instructions(chat.workspace) is None
    for name in ("handbook.md", "sales.csv"):
        chat.attach_file(name, ROOT / "examples" / name)
    assert "bonus of 4%" in chat.search_documents(query="What bonus does Amara earn?").text
    result = chat.run_sql("SELECT sum(amount) * 0.04 AS bonus FROM sales WHERE salesperson = 'Amara';")
    assert (result.text, result.sources[0].title) == ("bonus\n443.88", "sales.csv")
    instructions = sql.get_instructions(chat.workspace)
    assert (
        "sales(date DATE, salesperson" in instructions
        and "| Amara |" in instructions
        and len(instructions) < 400
    )


@pytest.mark.parametrize(
    "data",
    [
        "shop,code,day,amount\nCafé Zoë,007,2025-01-31,1234.5\nBar,12,2025-02-01,2000\n",
        "Bericht\n\nShop;Code;Day;Amount\nCafé Zoë;007;31.01.2025;1.234,50 €\n;;;\n"
        "Bar;12;01.02.2025;2.000 €\n"
        "Summe;;;3.234,50 €\n".encode("cp1252"),
        "shop\tcode\tday\tamount\r\nCafé Zoë\t007\t1/31/25\t$1,234.50\r\nBar\t12\t2/1/25\t$2,000".encode(
            "utf-16"
        ),
    ],
    ids=["clean", "German", "American"],
)
def test_sql_result_is_independent_of_file_locale(chat, data):
    chat.attach_file("Q1 Sales.csv", data)
    rows = chat.query_rows("SELECT sum(amount), max(day), min(code), max(shop), count(*) FROM q1_sales")
    assert rows == [(3234.5, "2025-02-01", "007", "Café Zoë", 2)]


def test_sql_rejects_query_on_ambiguous_column(chat):
    assert (
        "column weight is ambiguous"
        in chat.attach_file("a.csv", "item;weight;n\nx;1.234;1\ny;2.500;2").summary
    )
    with pytest.raises(ToolError, match=r"column weight is ambiguous: “1\.234” could be 1\.234 or 1234"):
        chat.run_sql("SELECT sum(weight::DOUBLE) FROM a")
    assert chat.query_rows("SELECT sum(n) FROM a") == [(3,)]


def test_sql_error_names_non_numeric_cell(chat):
    chat.attach_file("a.csv", "item,cost\nx,1\ny,2\nz,about 3")
    with pytest.raises(ToolError, match="column cost holds “about 3”"):
        chat.run_sql("SELECT sum(cost) FROM a")


def test_sql_merges_label_variants_but_not_codes(chat):
    chat.attach_file("a.csv", "region,unit\nnorth,mW\nNorth,MW\nNorth,MW\nNORTH.,mW\n" + "South,mW\n" * 4)
    result = chat.run_sql("SELECT count(*), count(DISTINCT unit) FROM a WHERE region = 'North'")
    assert result.table.rows == ((4, 2),) and "“north” as “North”" in result.text


def test_sql_joins_sheets_and_files(chat, tmp_path):
    sales = [["Item", "Weight (kg)", "Day"], ["tea", 1.234, date(2025, 1, 2)]]
    chat.attach_file("Book.xlsx", build_workbook(Sales=sales, Towns=[["item", "town"], ["tea", "Hull"]]))
    pyarrow.parquet.write_table(pa.table({"item": ["tea"], "price": [2]}), tmp_path / "p")
    chat.attach_file("order.parquet", tmp_path / "p")
    result = chat.run_sql(
        'SELECT town, day, weight_kg * price FROM book_sales NATURAL JOIN book_towns NATURAL JOIN "order"'
    )
    assert result.table.rows == (("Hull", "2025-01-02", 2.468),)
    assert [source.title for source in result.sources] == [
        "Book.xlsx, sheet Sales",
        "Book.xlsx, sheet Towns",
        "order.parquet",
    ]


def test_sql_truncates_table_and_text_of_long_result(chat):
    chat.attach_file("a.csv", "x,y\n")
    result = chat.run_sql("SELECT * FROM range(1000000000)", max_characters=300)
    assert len(result.table.rows) == 1000 and len(result.text) <= 300
    assert "of more than 1,000 rows" in result.text


def test_sql_reports_empty_result(chat):
    chat.attach_file("a.csv", "x,y\n")
    assert chat.run_sql("FROM a").text.startswith("x | y\nNo rows match.")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DROP VIEW a", "read-only"),
        ("SELECT 1; COPY a TO 'out.csv'", "read-only"),
        ("SET enable_external_access = true", "read-only"),
        ("SELECT * FROM read_text('private.txt')", "disabled"),
        ("SELECT * FROM sqlite_scan('private.txt', 't')", "sqlite_scan"),
        ("SELECT * FROM salez", "The tables are a"),
        ("SELECT len(range(400000000))", "MB of memory"),
    ],
)
def test_duckdb_rejects_unsafe_or_invalid_query(chat, tmp_path, query, message):
    (tmp_path / "private.txt").write_text("private")
    chat.attach_file("a.csv", "x\n1")
    with pytest.raises(ToolError, match=message):
        chat.run_sql(query)
    assert not (tmp_path / "out.csv").exists()


def test_sql_routes_query_by_table_name(sqlite_chat):
    assert '"Order"(id INTEGER, total REAL)' in sql.get_instructions(sqlite_chat.workspace)
    sqlite_chat.attach_file("a.csv", "x\n1")
    assert sqlite_chat.query_rows('SELECT sum(total) FROM "Order"') == [(0.3,)]
    sqlite_chat.attach_file("order.csv", "total\n5")
    with pytest.raises(ToolError, match=r"set database to files or shop\.db"):
        sqlite_chat.run_sql('SELECT total FROM "Order"')
    assert sqlite_chat.run_sql('SELECT total FROM "Order"', "files").text == "total\n5"


@pytest.mark.parametrize("query", ['DELETE FROM "Order"', "ATTACH 'out.db' AS o", "VACUUM INTO 'out.db'"])
def test_sqlite_rejects_writes(sqlite_chat, tmp_path, query):
    with pytest.raises(ToolError, match=r"readonly|attached"):
        sqlite_chat.run_sql(query)
    assert not (tmp_path / "out.db").exists()


def test_sql_enforces_query_timeout(sqlite_chat, monkeypatch):
    monkeypatch.setattr(databases, "QUERY_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(ToolError, match=r"limit of 0\.3 s"):
        sqlite_chat.run_sql(NON_TERMINATING_QUERY)


def test_sql_describes_and_queries_postgresql(postgresql_chat):
    assert "stock(item text, price numeric), such as:\ntea | 1.1" in sql.get_instructions(
        postgresql_chat.workspace
    )
    result = postgresql_chat.run_sql("SELECT sum(price) FROM stock WHERE item LIKE '%a%';")
    assert (result.table.rows, result.sources[0].title) == (((3.3,),), "PostgreSQL, table stock")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DELETE FROM stock", "syntax error"),
        ("SELECT clear()", "read-only transaction"),
        ("SELECT 1; COMMIT; DELETE FROM stock", "multiple commands"),
        ("SELECT pg_read_file('PG_VERSION')", "permission denied"),
    ],
)
def test_postgresql_rejects_writes_by_role_with_write_privileges(postgresql_chat, superuser, query, message):
    with pytest.raises(ToolError, match=message):
        postgresql_chat.run_sql(query)
    assert superuser.connection.execute("SELECT count(*) FROM stock").fetchone() == (2,)


@pytest.mark.slow
def test_postgresql_rejects_superuser_role(superuser):
    with pytest.raises(ToolError, match="Use one that can only read"):
        AttachmentChat(None, sql_url=superuser.url).run_sql("SELECT 1")


def test_malformed_sql_url_is_reported_without_password():
    instructions = sql.get_instructions(AttachmentChat(None, sql_url="user:swordfish@nowhere").workspace)
    assert "THOUGHTLINE_SQL_URL must be like" in instructions and "swordfish" not in instructions


def test_stop_event_cancels_postgresql_query(postgresql_chat, superuser):
    stop_event = threading.Event()

    def wait_for_sleeping_queries(expected_count):
        query = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        for _ in range(200):
            if superuser.connection.execute(query).fetchone() == (expected_count,):
                return True
            time.sleep(0.05)
        return False

    threading.Thread(target=lambda: wait_for_sleeping_queries(1) and stop_event.set()).start()
    with pytest.raises(ToolError, match="stopped"):
        postgresql_chat.run_sql("SELECT pg_sleep(60)", stop=stop_event)
    assert wait_for_sleeping_queries(0)
